package search_test

import (
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// board is the peers of roots that run one after the other.
type board struct{ guesses []job.Guess }

func (b *board) Await(string) []job.Guess  { return b.guesses }
func (b *board) Share(guesses []job.Guess) { b.guesses = append(b.guesses, guesses...) }

func (b *board) check(t *testing.T, j *job.Job, letter func(acme, other int) byte) search.Answer {
	t.Helper()
	runner := byBoth(letter)
	seen := runner.Observe
	runner.Observe = func(r trial.Request) finding.Observation {
		obs := seen(r)
		for i := range obs.Findings {
			obs.Findings[i].Provider = acme
		}
		return obs
	}
	answer, err := (&search.Session{Job: j, Runner: runner, Peers: b}).Run()
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func byAcme(letters string) func(acme, other int) byte {
	return func(a, _ int) byte { return letters[a] }
}

func TestALaterRootTriesBothSidesOfWhatTheFirstFound(t *testing.T) {
	for name, c := range map[string]struct {
		first, second, want string
		// most is how many trials the second root may take, if there is a limit.
		most int
	}{
		"the same error":         {"....BBBB", "....BBBB", "acme x regression 3-4; works 3 7", 4},
		"the same change":        {"....PPPP", "....PPPP", "acme x regression 3-4; works 3 7", 4},
		"milder in the newest":   {"....RRPP", "....RRPP", "acme x regression 3-4; works 3 7", 4},
		"on another resource":    {"....xxxx", "....yyyy", "acme y regression 3-4; works 3 7", 4},
		"an earlier boundary":    {"....BBBB", "..BBBBBB", "acme x regression 1-2; works 1 7", 0},
		"a later boundary":       {"....BBBB", "......BB", "acme x regression 5-6; works 5 7", 0},
		"another failure":        {"....BBBB", "....oooo", "acme x regression 3-4; works 3 7", 9},
		"a failure of its own":   {"..xxxxxx", "..xxx222", "acme x regression 1-2; acme y regression 4-5; works 1 7", 0},
		"two that both share":    {"..xxx222", "..xxx222", "acme x regression 1-2; acme y regression 4-5; works 1 7", 6},
		"an untestable boundary": {"....BBBB", "...uBBBB", "acme x regression 2-4; works 2 7", 0},
		"clean":                  {"....BBBB", "........", "works 7 7", 3},
	} {
		for _, slots := range []int{1, 3} {
			peers := &board{}
			peers.check(t, newCheck(slots), byAcme(c.first))
			a := peers.check(t, newCheck(slots), byAcme(c.second))
			if checked(a) != c.want || c.most > 0 && a.Ran > c.most {
				t.Errorf("%s, %d slots: got %q in %d trials, want %q", name, slots, checked(a), a.Ran, c.want)
			}
		}
	}
}

func TestAGuessDoesNotHideAnotherProvidersRegression(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("....BBBB"))
	a := peers.check(t, newCheck(1), func(_, o int) byte { return "......BB"[o] })
	if got := checked(a); got != "other x regression 5-6; works 7 5" {
		t.Error(got)
	}
}

func TestAGuessAboutAnotherFailureDoesNotVouchForChance(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("....PPPP"))
	a := peers.check(t, newCheck(1), inTurn(".", ".", ".", ".", "B.", ".", ".", "B"))
	if len(a.Searches) > 0 {
		t.Errorf("one failure of release 4 names %s", checked(a))
	}
}

func TestLastNightsBoundaryIsTonightsGuess(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("....BBBB"))
	for name, c := range map[string]struct {
		edited        bool
		letters, want string
		most          int
	}{
		"as it was":                 {false, "....BBBB", "acme x regression 3-4; works 3 7", 3},
		"after an edit":             {true, "....BBBB", "acme x regression 3-4; works 3 7", 4},
		"mended in the cloud":       {false, "........", "works 7 7", 4},
		"a new one behind it":       {false, "....BB22", "acme x regression 3-4; acme x regression 3-6; works 3 7", 0},
		"broken in the cloud":       {false, "oooooooo", "broken", 0},
		"drift in the cloud":        {false, "ddddBBBB", "acme x regression 3-4; works 3 7", 4},
		"mended, but not the later": {false, "......BB", "acme x regression 5-6; works 5 7", 0},
	} {
		for _, slots := range []int{1, 3} {
			j := newCheck(slots)
			j.Guesses, j.LastNight = peers.guesses, j.Tonight()
			if c.edited {
				j.FilesDigest = "another"
			}
			a := (&board{}).check(t, j, byAcme(c.letters))
			if checked(a) != c.want || c.most > 0 && a.Ran > c.most {
				t.Errorf("%s, %d slots: got %q in %d trials, want %q", name, slots, checked(a), a.Ran, c.want)
			}
		}
	}
}

func TestAGuessDoesNotVouchForAnErrorOfTheLockedRelease(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("....BBBB"))
	j := newCheck(1)
	j.Guesses = peers.guesses
	if got := checked(peers.check(t, j, inTurn("B.", ".", ".", ".", "B", "B", "B", "B"))); got != "acme x regression 3-4; works 3 7" {
		t.Error(got)
	}
}

func TestANightWithOtherStepsTriesTheLockedReleases(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("..xxxxxx"))
	j := newCheck(1)
	j.Guesses, j.LastNight = peers.guesses, j.Tonight()
	j.Scenario.Steps[0].NoRefresh = true
	if got := checked(peers.check(t, j, byAcme("o.xxxxxx"))); got != "broken" {
		t.Error(got)
	}
}

func TestAGuessedReleaseIsNotChargedWithAnotherProvidersFailure(t *testing.T) {
	peers := &board{}
	peers.check(t, newCheck(1), byAcme("....BBBB"))
	a := peers.check(t, newCheck(1), func(a, o int) byte { return map[bool]byte{true: 'B', false: "......PP"[o]}[a >= 4] })
	if len(a.Searches) != 2 || len(a.Searches[0].Others) > 0 {
		t.Errorf("got %s, and beside the first %+v", checked(a), a.Searches[0].Others)
	}
}
