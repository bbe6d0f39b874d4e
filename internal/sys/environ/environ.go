// Package environ reads an environment that is given in the form of os.Environ.
package environ

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Get is a variable's value as a child process would see it: the last entry counts, and Windows ignores case.
func Get(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if have, value, _ := strings.Cut(pair, "="); have == name || runtime.GOOS == "windows" && strings.EqualFold(have, name) {
			return value
		}
	}
	return ""
}

// Under is a path below the folder that a variable names. It is empty if the variable is.
func Under(env []string, name string, elem ...string) string {
	if dir := Get(env, name); dir != "" {
		return filepath.Join(dir, filepath.Join(elem...))
	}
	return ""
}

// Variables lists the entries that give the module's variables their values.
func Variables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return !strings.HasPrefix(pair, "TF_VAR_") })
}

// SteersCore reports whether a variable would point a trial at the user's own state, plugins or arguments.
func SteersCore(name string) bool {
	return slices.Contains([]string{
		"TF_WORKSPACE", "TF_DATA_DIR", "TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "TF_INPUT", "TF_IN_AUTOMATION", "TF_REATTACH_PROVIDERS",
		"TF_APPEND_USER_AGENT", "TF_DISABLE_PLUGIN_TLS", "TF_SKIP_PROVIDER_VERIFY", "TF_TEMP_LOG_PATH", "PLUGIN_UNIX_SOCKET_DIR",
	}, name) || strings.HasPrefix(name, "TF_CLI_ARGS") || strings.HasPrefix(name, "TF_LOG") || strings.HasPrefix(name, "TF_PLUGIN_CACHE_")
}

// Unattended puts before an environment the settings that keep git and ssh from asking for a password. A command that
// asks on the terminal would be stopped until it times out, since it runs in the background.
func Unattended(env []string) []string {
	return slices.Concat([]string{"GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"}, env)
}

// ForGit is an environment in which git asks nothing, takes no lock to read, and finds its repository by its folder. A
// hook that runs tfbisect has variables which name the hook's own repository.
func ForGit(env []string) []string {
	env = slices.DeleteFunc(Unattended(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	return append(env, "GIT_OPTIONAL_LOCKS=0")
}
