package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// maxBrackets bounds nesting, for which the parser has no limit of its own.
const maxBrackets = 5000

var errConfigSyntax = errors.New("it is not valid HCL or JSON")

// parse adds one file's settings. The cores read these files as HCL 1, which allows much that HCL 2 refuses.
// The parser's own messages quote the file, tokens included, so only a line number is passed on.
func (c *cliConfig) parse(data []byte) (err error) {
	defer func() {
		if recover() != nil { // HCL 1 panics on some malformed literals
			err = errConfigSyntax
		}
	}()
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) > maxBrackets {
		return fmt.Errorf("it has more than %d blocks and lists", maxBrackets)
	}
	if err := textfile.CheckLineEnds(data); err != nil && !json.Valid(data) {
		return err
	}
	file, err := hcl.ParseBytes(data)
	if at, ok := errors.AsType[*parser.PosError](err); ok {
		return fmt.Errorf("line %d is not valid HCL", at.Pos.Line)
	} else if err != nil {
		return errConfigSyntax
	}
	hadInstallation := c.installation != nil
	for _, block := range (setting{value: file.Node}).children() {
		switch block.name {
		case "credentials":
			err = eachHost(block, func(host svchost.Hostname, body setting) {
				if token, ok := body.child("token").text(); ok {
					c.tokens[host] = token
				}
			})
		case "host":
			err = eachHost(block, c.addServices)
		case "credentials_helper":
			for _, helper := range block.children() {
				args, _ := helper.child("args").texts()
				c.helper = &helperBlock{helper.name, args}
			}
		case "plugin_cache_dir":
			c.pluginCache, _ = block.text()
		case "oci_credentials":
			for _, repository := range block.children() {
				c.addOCI(block.name+" "+quote(repository.name), repository)
			}
		case "oci_default_credentials":
			c.addOCI(block.name, block)
		case "provider_installation":
			if hadInstallation {
				return errors.New("another file has a provider_installation block already")
			}
			err = c.addMethods(block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func eachHost(block setting, visit func(svchost.Hostname, setting)) error {
	for _, body := range block.children() {
		host, err := svchost.ForComparison(body.name)
		if _, isText := body.text(); err != nil || isText {
			return fmt.Errorf(`a %s block needs a host name, as in %[1]s "app.terraform.io" { ... }`, block.name)
		}
		visit(host, body)
	}
	return nil
}

func (c *cliConfig) addServices(host svchost.Hostname, body setting) {
	services := map[string]string{}
	for _, service := range body.child("services").children() {
		if location, ok := service.text(); ok {
			services[service.name] = location
		}
	}
	c.services[host] = services
}

// addOCI keeps a block by which OpenTofu gets at modules in OCI registries.
func (c *cliConfig) addOCI(header string, body setting) {
	c.oci += header + " {\n"
	for _, s := range body.children() {
		if text, ok := s.text(); ok {
			c.oci += fmt.Sprintf("  %s = %s\n", s.name, quote(text))
			if redact.Credential(s.name) {
				c.ociSecrets = append(c.ociSecrets, text)
			}
		} else if texts, ok := s.texts(); ok {
			c.oci += fmt.Sprintf("  %s = %s\n", s.name, quoteAll(texts))
		} else if literal, ok := s.value.(*ast.LiteralType); ok {
			c.oci += fmt.Sprintf("  %s = %s\n", s.name, literal.Token.Text)
		}
	}
	c.oci += "}\n"
}

func (c *cliConfig) addMethods(block setting) error {
	if c.installation == nil {
		c.installation = []method{}
	}
	for _, body := range block.children() {
		m := method{kind: body.name}
		switch m.kind {
		case "direct", "oci_mirror":
		case "filesystem_mirror":
			if m.location, _ = body.child("path").text(); m.location == "" {
				return errors.New("a filesystem_mirror block needs a path")
			}
		case "network_mirror":
			if m.location, _ = body.child("url").text(); m.location == "" {
				return errors.New("a network_mirror block needs a url")
			}
		case "dev_overrides":
			c.warnings = append(c.warnings, "the dev_overrides of the CLI configuration do not apply to trials, which use releases")
			continue
		default:
			return fmt.Errorf("%q is not a provider installation method", m.kind)
		}
		var err error
		if m.filter.include, err = parsePatterns(body.child("include")); err != nil {
			return err
		}
		if m.filter.exclude, err = parsePatterns(body.child("exclude")); err != nil {
			return err
		}
		c.installation = append(c.installation, m)
	}
	return nil
}

func parsePatterns(list setting) ([]pattern, error) {
	texts, ok := list.texts()
	if !ok && list.value != nil {
		return nil, fmt.Errorf(`%s needs a list, such as ["hashicorp/*"]`, list.name)
	}
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = parsePattern(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// setting is a named part of a file. It hides that HCL 1 has three spellings for nesting: labels, objects, and lists of objects.
type setting struct {
	name   string
	labels []*ast.ObjectKey // the keys between the name and the value
	value  ast.Node
}

func newSetting(keys []*ast.ObjectKey, value ast.Node) setting {
	name, _ := keys[0].Token.Value().(string)
	return setting{name, keys[1:], value}
}

func (s setting) children() []setting {
	if len(s.labels) > 0 {
		return []setting{newSetting(s.labels, s.value)}
	}
	var children []setting
	switch value := s.value.(type) {
	case *ast.ObjectType:
		return setting{value: value.List}.children()
	case *ast.ObjectList:
		for _, item := range value.Items {
			children = append(children, newSetting(item.Keys, item.Val))
		}
	case *ast.ListType:
		for _, element := range value.List {
			children = append(children, setting{value: element}.children()...)
		}
	}
	return children
}

// child has a nil value if there is none of that name.
func (s setting) child(name string) setting {
	found := setting{name: name}
	for _, child := range s.children() {
		if child.name == name {
			found = child
		}
	}
	return found
}

func (s setting) text() (string, bool) {
	literal, ok := s.value.(*ast.LiteralType)
	if !ok || len(s.labels) > 0 {
		return "", false
	}
	text, ok := literal.Token.Value().(string)
	return text, ok
}

func (s setting) texts() ([]string, bool) {
	list, ok := s.value.(*ast.ListType)
	if !ok {
		return nil, false
	}
	var texts []string
	for _, element := range list.List {
		text, ok := setting{value: element}.text()
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}
