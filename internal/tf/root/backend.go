package root

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

var (
	backendBlock = regexp.MustCompile(`(?s)\bterraform\s*\{.*\b(backend\s+"[^"\n]+"|cloud)\s*\{|(?m:^)\s*remote_state\s*\{`)
	assignment   = regexp.MustCompile(`(?m)(?:^|[{,])\s*"?(\w+)"?\s*[=:{]`)
	namesState   = regexp.MustCompile(`(?m)^\s*"?(key|path)"?\s*[=:].*\.tfstate\b`)

	// strongSettings say where a backend finds a state. So do weakSettings, but many other things have those too.
	strongSettings = []string{"bucket", "conn_str", "container_name", "dynamodb_table", "key", "secret_suffix", "storage_account_name", "workspace_dir"}
	weakSettings   = []string{"address", "organization", "path", "prefix", "workspaces"}
	// settingGroups are settings that only a backend has together.
	settingGroups = [][]string{{"bucket", "key"}, {"bucket", "prefix"}, {"container_name", "key"}, {"address", "lock_address"}, {"conn_str"}, {"use_lockfile"}}

	// initEndings are what people call the files that they pass to init -backend-config.
	initEndings = []string{"", ".hcl", ".conf", ".config", ".cfg", ".backend"}
	dataEndings = []string{".tfvars", ".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".env", ".properties"}
)

// configuresBackend reports whether a file gives a backend its settings, or is what a backend block is made from.
// The name is its path from the module, in lower case. The less that says, the more the content must.
func configuresBackend(name string, start []byte) bool {
	base, ending := path.Base(name), path.Ext(name)
	saysBackend := strings.Contains(name, "backend")
	switch {
	case strings.Contains(base, ".tftest.") || base == scenario.FileName || ending == ".md":
		return false
	case module.IsConfig(base):
		// Any other configuration with a backend is a root module of its own.
		return saysBackend && strings.Contains(path.Dir(name), "backend") && backendBlock.Match(start)
	case backendBlock.Match(start):
		return saysBackend || strings.Contains(base, ".tf") || slices.Contains([]string{".hcl", ".tm", ".tftpl", ".tpl", ".tmpl"}, ending)
	}
	set := map[string]bool{}
	for _, match := range assignment.FindAllSubmatch(start, -1) {
		set[string(match[1])] = true
	}
	isSet := func(setting string) bool { return set[setting] }
	hasGroup := slices.ContainsFunc(settingGroups, func(group []string) bool {
		return !slices.ContainsFunc(group, func(setting string) bool { return !isSet(setting) })
	})
	switch {
	case slices.Contains(initEndings, ending):
		return hasGroup || namesState.Match(start) || saysBackend && slices.ContainsFunc(slices.Concat(strongSettings, weakSettings), isSet)
	case slices.Contains(dataEndings, ending):
		// A module's own variables may well be called bucket and key.
		return hasGroup && (saysBackend || namesState.Match(start)) || saysBackend && ending == ".tfvars" && slices.ContainsFunc(strongSettings, isSet)
	}
	return false
}
