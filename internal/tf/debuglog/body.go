package debuglog

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
)

// anyID stands for an id or another value, where one is part of a path or of a parameter's name.
const anyID = "*"

// leavesOf lists the values in a body of JSON, XML or a form, each named by its path without indexes. It reports false
// for any other body, and for one that was cut short.
func leavesOf(body, contentType string) (leaves fields, ok bool) {
	body = strings.TrimSpace(body)
	switch {
	case body == "":
		return nil, true
	case strings.HasSuffix(body, "[truncated...]"):
		return nil, false
	case body[0] == '{' || body[0] == '[':
		var document any
		err := json.Unmarshal([]byte(body), &document)
		return jsonLeaves(nil, nil, document), err == nil
	case body[0] == '<':
		return xmlLeaves(body)
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		return formLeaves(body), true
	}
	return nil, false
}

// maxDepth is how many names a path has at most.
const maxDepth = 12

var plainName = regexp.MustCompile(`^[$@]?[A-Za-z_][\w-]{0,63}$`)

// pathOf joins names. The keys of a map are among them, and may be ids.
func pathOf(names []string) string {
	names = slices.Clone(names[:min(len(names), maxDepth)])
	for i, name := range names {
		if !plainName.MatchString(name) || redact.Unusual(name) && !numberedName.MatchString(name) {
			names[i] = anyID
		}
	}
	return strings.Join(names, ".")
}

// numberedName has a digit and is no id, as Ipv6CidrBlock and checksum_sha256.
var numberedName = regexp.MustCompile(`^[A-Za-z_]+\d{1,3}(?:[A-Z_][A-Za-z_]+)?$`)

func jsonLeaves(leaves fields, path []string, value any) fields {
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			leaves = jsonLeaves(leaves, append(path, name), v[name])
		}
		if len(v) > 0 {
			return leaves
		}
		value = "{}"
	case []any:
		for _, item := range v {
			leaves = jsonLeaves(leaves, path, item)
		}
		if len(v) > 0 {
			return leaves
		}
	case nil:
		value = "null"
	}
	if len(path) == 0 {
		return leaves
	}
	return append(leaves, field{pathOf(path), fmt.Sprint(value)})
}

func xmlLeaves(body string) (leaves fields, ok bool) {
	var path []string
	text, isLeaf := "", false
	for d := xml.NewDecoder(strings.NewReader(body)); ; {
		token, err := d.Token()
		if err != nil {
			return leaves, errors.Is(err, io.EOF)
		}
		switch t := token.(type) {
		case xml.StartElement:
			path, text, isLeaf = append(path, t.Name.Local), "", true
		case xml.CharData:
			text = string(t)
		case xml.EndElement:
			if isLeaf {
				leaves = append(leaves, field{pathOf(path), text})
			}
			path, isLeaf = path[:len(path)-1], false
		}
	}
}

// listIndex is how a form numbers the items of a list.
var listIndex = regexp.MustCompile(`(?:\.member|\.entry)?\.\d+\b|\[\d*\]`)

// formLeaves reads a form or a query. A word by itself may be a token, and is taken for a value.
func formLeaves(form string) (leaves fields) {
	for pair := range strings.FieldsFuncSeq(form, func(r rune) bool { return r == '&' }) {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = anyID, pair
		}
		name, _ = url.QueryUnescape(name)
		names := strings.FieldsFunc(listIndex.ReplaceAllString(name, ""), func(r rune) bool { return strings.ContainsRune(".[]", r) })
		leaves = append(leaves, field{pathOf(names), value})
	}
	return leaves
}
