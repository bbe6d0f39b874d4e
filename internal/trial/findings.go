package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
)

// Address is that of a resource instance. Only its keys can hold a secret.
type Address string

// A large plan has thousands of changes or errors, and each is a suspect that is looked for in every trial. So a trial
// that has ended files its findings.

// About lists the findings that are not changes, but for some that cannot be about this one's resource.
func (t *Trial) About(f finding.Finding) []*finding.Finding { return t.filed().About(f) }

// BesideChanges lists the findings that are not changes.
func (t *Trial) BesideChanges() []*finding.Finding { return t.filed().rest }

// Comparable lists the findings that [finding.Same] could take for this one.
func (t *Trial) Comparable(f finding.Finding) []*finding.Finding { return t.filed().Like(f) }

// Shows reports whether the trial saw the same as a finding.
func (t *Trial) Shows(f finding.Finding) bool {
	return slices.ContainsFunc(t.Comparable(f), func(own *finding.Finding) bool { return finding.Same(f, *own) })
}

// Has reports whether the trial has an error of a class.
func (t *Trial) Has(class finding.Class) bool { return t.filed().classes[class] }

// Edited is a copy of the trial with the findings that edit keeps, as it returns them.
func (t *Trial) Edited(edit func(finding.Finding) (_ finding.Finding, keep bool)) *Trial {
	c := *t
	c.Observation.Findings, c.index = nil, nil
	for _, f := range t.Observation.Findings {
		if f, keep := edit(f); keep {
			c.Observation.Findings = append(c.Observation.Findings, f)
		}
	}
	return &c
}

type filedFindings struct {
	Index[*finding.Finding]
	classes map[finding.Class]bool
	rest    []*finding.Finding
}

func (t *Trial) filed() *filedFindings {
	if t.index != nil {
		return t.index
	}
	t.index = &filedFindings{classes: map[finding.Class]bool{}}
	for i := range t.Observation.Findings {
		f := &t.Observation.Findings[i]
		t.index.Add(*f, f)
		if f.Kind != finding.Change {
			t.index.rest = append(t.index.rest, f)
			t.index.classes[f.Class] = true
		}
	}
	return t.index
}
