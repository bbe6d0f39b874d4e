package environ

import "testing"

func TestGetTakesTheLastEntry(t *testing.T) {
	env := []string{"A=first", "B=set", "A=a=b", "AB=other", "B="}
	for name, want := range map[string]string{"A": "a=b", "B": "", "C": ""} {
		if got := Get(env, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
