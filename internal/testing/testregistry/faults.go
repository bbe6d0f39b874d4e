package testregistry

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Fault answers a request in the server's place. The handler next gives the sound reply.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Always is the count for a fault that never passes.
const Always = -1

type injection struct {
	suffix string
	left   int
	fault  Fault
}

// Inject makes the fault answer the next so many requests whose path ends in suffix. Earlier injections go first.
func (s *Server) Inject(suffix string, times int, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &injection{suffix, times, fault})
}

// Heal removes all faults.
func (s *Server) Heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

func (s *Server) takeFault(path string) Fault {
	for _, in := range s.faults {
		if in.left != 0 && strings.HasSuffix(path, in.suffix) {
			in.left--
			return in.fault
		}
	}
	return nil
}

// Status answers with a bare status, and with headers given as name and value in turn.
func Status(code int, headers ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i+1 < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
	}
}

// Body answers 200 with other content, declared as JSON.
func Body(text string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, text) // the client may have gone
	}
}

// Alter flips a bit in the middle of the reply.
func Alter() Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := record(w, r, next)
		body[len(body)/2] ^= 1
		_, _ = w.Write(body) // the client may have gone
	}
}

// Truncate sends half of the reply and drops the connection.
func Truncate() Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		sendHalf(w, r, next)
		panic(http.ErrAbortHandler)
	}
}

// Stall sends half of the reply and then nothing, until the client leaves.
func Stall() Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		sendHalf(w, r, next)
		<-r.Context().Done()
	}
}

func sendHalf(w http.ResponseWriter, r *http.Request, next http.Handler) {
	body := record(w, r, next)
	if _, err := w.Write(body[:len(body)/2]); err == nil {
		_ = http.NewResponseController(w).Flush() // the client may have gone
	}
}

// record sets the headers of the sound reply, and returns its body.
func record(w http.ResponseWriter, r *http.Request, next http.Handler) []byte {
	recorder := httptest.NewRecorder()
	next.ServeHTTP(recorder, r)
	maps.Copy(w.Header(), recorder.Header())
	return recorder.Body.Bytes()
}
