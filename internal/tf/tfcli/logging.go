package tfcli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/tf/debuglog"
)

// logging is what a command logs, and where. The zero value is nothing. A log never goes to stderr, which is read for
// diagnostics and crashes.
type logging struct{ path, level, providerLevel string }

func (s *Session) logging() logging {
	switch {
	// The plugin SDK logs no request for TF_LOG_PROVIDER alone.
	case s.DebugLog != "":
		return logging{path: s.DebugLog, level: "DEBUG"}
	case s.Core.hidesPanics():
		return logging{path: filepath.Join(s.Env["TMPDIR"], "provider.log"), providerLevel: "ERROR"}
	}
	return logging{}
}

func (l logging) env() []string {
	if l.path == "" {
		return nil
	}
	return []string{"TF_LOG_PATH=" + l.path, "TF_LOG=" + l.level, "TF_LOG_PROVIDER=" + l.providerLevel}
}

// startLogging readies tf and the log for a command, and returns where the command's part of the log starts.
func (s *Session) startLogging(tf *tfexec.Terraform) (start int64) {
	l := s.logging()
	// Without a level, tfexec asks for all that the core can log.
	if l.path != "" && s.Core.HasLogLevels() {
		_ = cmp.Or(tf.SetLog(l.level), tf.SetLogProvider(l.providerLevel))
	}
	_ = tf.SetLogPath(l.path)
	if l.path == "" {
		return 0
	}
	// The core would let anyone read a file that it creates.
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		start, _ = file.Seek(0, io.SeekEnd)
		_ = file.Close()
	}
	return start
}

// endLogging gives stderr the panic that a core has put only in its log, and deletes a log that was kept just for that.
func (s *Session) endLogging(start int64, failed bool, stderr io.Writer) {
	if !s.Core.hidesPanics() {
		return
	}
	path := s.logging().path
	if s.DebugLog == "" {
		defer os.Remove(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	var logged Capped
	if _, err := file.Seek(start, io.SeekStart); err == nil && failed {
		debuglog.ProviderErrors(&logged, file)
	}
	if panicLine.MatchString(logged.String()) {
		_, _ = io.WriteString(stderr, logged.String())
	}
}
