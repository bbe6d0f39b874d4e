package reproduce

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/scenario"
)

// check is how a script knows the failure. Its kind says which fields are set.
type check struct {
	Kind finding.Kind
	// Message is an error, a warning or a crash. Instead, if set, is the error that the good release gives at the same step.
	Message, Instead *message

	// Address is a regular expression for a change's resource, and Actions are a plan's for it, sorted.
	Address, Actions string
	// Path leads to the attribute that changes, by names and indexes. It is empty if any change with these actions counts.
	Path []any

	// Want is an output's right value. Wrong, if set, is the only other value that counts as the failure.
	Want  string
	Wrong *string
}

// message fits a diagnostic of its kind that has all the words in this order, and is about no other resource block.
type message struct {
	Kind  finding.Kind
	Block string
	Words []string
}

var errAlike = errors.New("what the two releases show is too much alike for a script to tell apart")

// check says how to know the failure, or why a script cannot.
func (v *view) check() (c check, err error) {
	c.Kind = v.Failure.Kind
	switch c.Kind {
	case finding.Error, finding.Warning, finding.Crash:
		c.Message = messageOf(v.Failure, v.Found)
		if len(c.Message.Words) == 0 || slices.ContainsFunc(v.Good.Findings, c.Message.fits) {
			return c, errAlike
		}
	case finding.Change:
		err = v.checkChange(&c)
	case finding.Output:
		err = v.checkOutput(&c)
	case finding.Exec:
		if strings.Contains(strings.Join(v.FailureCommand(), " "), finding.Masked) {
			err = errors.New("its command holds a secret")
		}
	}
	if blocker, blocked := v.Good.Blocker(); blocked && blocker.Step == v.Failure.Step {
		if c.Instead = messageOf(blocker, blocker); len(c.Instead.Words) == 0 {
			return c, errAlike
		}
	}
	return c, err
}

// maxWords leaves out the end of a long message, which is mostly advice.
const maxWords = 40

var (
	// word is what the script takes for one.
	word = regexp.MustCompile(`[a-z0-9_-]+`)
	// nextMessage is where the script takes a message to end.
	nextMessage = regexp.MustCompile(`(?s)\n\s*\n(Error|Warning): .*`)
	hidden      = regexp.MustCompile(`\(sensitive\)|\(hidden: [^)]*\)|\$\{trial\.id\}`)
)

// printed is the part of a finding that a script looks for.
func printed(f finding.Finding) string {
	text := nextMessage.ReplaceAllString(f.Summary+"\n\n"+f.Detail, "")
	if f.Kind == finding.Crash {
		line, _, _ := strings.Cut(f.Summary, "\n")
		text = strings.TrimPrefix(line, "panic: ")
	}
	return hidden.ReplaceAllString(text, "#")
}

// messageOf keeps the words that two sightings share, since the others may be names that each run makes anew.
func messageOf(f, again finding.Finding) *message {
	steady := func(f finding.Finding) []string { return finding.WordingOf(finding.Finding{Summary: printed(f)}).Words }
	m, shared := &message{Kind: f.Kind}, steady(again)
	// Of warnings that read alike, the core prints only one.
	if f.Kind == finding.Error && f.Type() != "" {
		m.Block = address.Block(f.Address)
	}
	rest := word.FindAllString(strings.ToLower(printed(f)), -1)
	for _, w := range steady(f) {
		if i := slices.Index(rest, w); i >= 0 && slices.Contains(shared, w) && len(m.Words) < maxWords {
			m.Words, rest = append(m.Words, w), rest[i+1:]
		}
	}
	return m
}

// fits is the script's test, for a finding.
func (m *message) fits(f finding.Finding) bool {
	if f.Kind != m.Kind || m.Block != "" && f.Type() != "" && address.Block(f.Address) != m.Block {
		return false
	}
	missing := m.Words
	for _, w := range word.FindAllString(strings.ToLower(printed(f)), -1) {
		if len(missing) > 0 && w == missing[0] {
			missing = missing[1:]
		}
	}
	return len(missing) == 0
}

// checkChange finds the least that tells the change from what the good release plans.
func (v *view) checkChange(c *check) error {
	f := v.Failure
	parts := hidden.Split(f.Address, -1)
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	c.Address, c.Actions = "^"+strings.Join(parts, ".*")+"$", string(f.Action)
	if f.Action == finding.Replace {
		c.Actions = "create,delete"
	}
	alike := slices.DeleteFunc(slices.Clone(v.Good.Findings), func(g finding.Finding) bool {
		return g.Kind != finding.Change || g.Step != f.Step || g.Address != f.Address || g.Action != f.Action
	})
	var goodPaths [][]any
	for _, g := range alike {
		goodPaths = append(goodPaths, pathsOf(g)...)
	}
	// The attributes that the search found come first: the others may be their effects.
	for _, path := range slices.Concat(v.foundPaths(), pathsOf(f)) {
		for n := 1; n <= len(path); n++ {
			if !slices.ContainsFunc(goodPaths, func(good []any) bool { return overlap(good, path[:n]) }) {
				c.Path = path[:n]
				return nil
			}
		}
	}
	if len(alike) > 0 {
		return errAlike
	}
	return nil
}

// foundPaths lists the paths that tell most about the search's change, and that the reduced module's has too.
func (v *view) foundPaths() [][]any {
	found, own := v.Found, pathsOf(v.Failure)
	found.Attributes = found.Telling()
	return slices.DeleteFunc(pathsOf(found), func(path []any) bool {
		return !slices.ContainsFunc(own, func(other []any) bool { return slices.Equal(path, other) })
	})
}

func overlap(a, b []any) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}

// pathsOf lists the paths that identify a change, each as far as it can be followed in a plan's JSON.
func pathsOf(f finding.Finding) (paths [][]any) {
	for _, part := range f.Split() {
		for _, a := range part.Attributes {
			traversal, _ := hclsyntax.ParseTraversalAbs([]byte(a.Path), "", hcl.InitialPos)
			if path := follow(traversal); len(path) > 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func follow(traversal hcl.Traversal) (path []any) {
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseRoot:
			path = append(path, part.Name)
		case hcl.TraverseAttr:
			path = append(path, part.Name)
		case hcl.TraverseIndex:
			switch key := part.Key; {
			case key.Type() == cty.Number:
				index, _ := key.AsBigFloat().Int64()
				path = append(path, int(index))
			case key.Type() == cty.String && !hidden.MatchString(key.AsString()):
				path = append(path, key.AsString())
			default:
				return path
			}
		}
	}
	return path
}

// PathJSON is the path as the core's jsonencode gives it.
func (c check) PathJSON() (string, error) {
	text, err := json.Marshal(c.Path)
	return string(text), err
}

func (v *view) checkOutput(c *check) error {
	i := slices.IndexFunc(v.Good.Findings, func(f finding.Finding) bool { return f.Kind == finding.Output })
	if i < 0 || v.Good.Findings[i].Value == finding.Masked {
		return errors.New("the output's right value is secret")
	}
	c.Want = v.expand(scenario.Template(v.Good.Findings[i].Value))
	if v.Scenario.Failure.Want == nil && v.Failure.Value != finding.Masked {
		c.Wrong = new(v.expand(scenario.Template(v.Failure.Value)))
	}
	return nil
}
