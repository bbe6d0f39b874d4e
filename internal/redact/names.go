package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	credential = regexp.MustCompile(`(^|_)(\w*(password|passwd|secret|token)|passphrase|(db|admin|root|user|mysql|pg|smtp|ssh)?(pass|pwd?)|secrets|credentials?|(api|secret|access|private)key|authorization|auth|sas|connection_string|access_signature|(api|access|private|secret|client|account|license|master|encryption|signing|shared|fleet|app|auth)_key|access_key_id)\d*(_|$)`)
	// A name that ends like this is of the secret itself, and not of something about it, as token_audience is.
	itself = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd?|secret|token|key)\d*$`)
	// Every match of credential holds one of these.
	stems = []string{"pass", "pw", "secret", "token", "credential", "key", "auth", "sas", "connection", "signature"}
	// A name such as AWS_WEB_IDENTITY_TOKEN_FILE says something about a secret, and holds none.
	aboutOne   = regexp.MustCompile(`_(file|path|dir|sock|url|uri|arn|name|type|length|version|enabled|count|ttl|days|policy|mode|method|endpoint|host|required)$|(secret|token|pass)_id$`)
	separators = strings.NewReplacer("-", "_", ".", "_", "/", "_", ":", "_")
	camelHump  = regexp.MustCompile(`([a-z])([A-Z])`)
)

// Credential reports whether the name of a variable or attribute suggests that its value is a secret.
func Credential(name string) bool {
	if !hasStem(name) {
		return false
	}
	name = strings.ToLower(separators.Replace(camelHump.ReplaceAllString(name, "${1}_$2")))
	return strings.HasPrefix(name, "tf_token_") || credential.MatchString(name) && !aboutOne.MatchString(name)
}

// Unusual reports whether a piece of text is unlike the words and paths that a secret may be joined with.
func Unusual(piece string) bool {
	return len(piece) >= minAnywhere && hasDigit(piece) && strings.ContainsFunc(piece, unicode.IsLetter)
}

// hasStem is a quick test for whether a text may hold a credential's name. Every attribute of every state comes by
// here, and the patterns are slow.
func hasStem(text string) bool { return holdsAny(strings.ToLower(text), stems...) }

func holdsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// isWorkDir tells the shell's own variables from a password's name.
func isWorkDir(name string) bool { return name == "PWD" || name == "OLDPWD" }

// PairedValue reports whether a key of an object holds the value of a name and value pair whose name is a credential's,
// as in { name = "DB_PASSWORD", value = "…" }.
func PairedValue(object map[string]any, key string) bool { return PairedValues(object)(key) }

// PairedValues is [PairedValue] for many keys of one object, which it reads only once.
func PairedValues(object map[string]any) func(key string) bool {
	// naming has the keys, in lower case, that hold a credential's name.
	var naming map[string]bool
	return func(key string) bool {
		prefix, isValue := strings.CutSuffix(strings.ToLower(key), "value")
		if !isValue {
			return false
		}
		if naming == nil {
			naming = map[string]bool{}
			for other, content := range object {
				if name, _ := content.(string); Credential(name) {
					naming[strings.ToLower(other)] = true
				}
			}
		}
		return naming["name"] || naming["key"] || naming[prefix+"name"] || naming[prefix+"key"]
	}
}
