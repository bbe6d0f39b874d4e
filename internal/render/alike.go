package render

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
)

// What several modules of a check have alike is said once.

// alike groups the things that have the same key, in the order in which each key first shows.
func alike[T any, K comparable](all []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, one := range all {
		k := key(one)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], one)
	}
	return groups
}

// unique keeps the first of each value.
func unique[T comparable](all []T) (first []T) {
	for _, same := range alike(all, func(one T) T { return one }) {
		first = append(first, same[0])
	}
	return first
}

func each[T, U any](all []T, of func(T) U) (out []U) {
	for _, one := range all {
		out = append(out, of(one))
	}
	return out
}

// roots are some modules of a check.
type roots []*bisect.Result

// How many names a list has: in passing, and where it says which modules are broken. An archive and JSON have them all.
const (
	fewNames  = 12
	manyNames = 100
)

func (d *document) names(all []string, most int) (s span) {
	if d.audience == archive || len(all) <= most+1 {
		most = len(all)
	}
	for i, name := range all[:most] {
		if i > 0 {
			s.Parts = append(s.Parts, own.of(", "))
		}
		s.Parts = append(s.Parts, literal.of(name))
	}
	if most < len(all) {
		s = say("%s and %s more", s, len(all)-most)
	}
	return s
}

func (d *document) places(of roots, most int) span {
	return d.names(each(of, (*bisect.Result).Place), most)
}

// once writes what each module has to say, but what several say alike only once. What not all of them say names its modules.
func (d *document) once(all roots, write func(*bisect.Result)) {
	type saying struct {
		root   *bisect.Result
		blocks []block
	}
	sayings := each(all, func(r *bisect.Result) saying { return saying{r, d.collect(func() { write(r) })} })
	for _, same := range alike(sayings, func(s saying) string { return printText(Terminal{}, manyLines, s.blocks...) }) {
		if len(same) < len(all) && len(same[0].blocks) > 0 {
			d.add(gap{})
			d.para("In %s:", d.places(each(same, func(s saying) *bisect.Result { return s.root }), fewNames))
			if _, isGap := same[0].blocks[0].(gap); isGap {
				same[0].blocks = same[0].blocks[1:]
			}
		}
		d.add(same[0].blocks...)
	}
}

// lines is [document.once] for sentences, of which a module may have several. Each follows the label.
func (d *document) lines(all roots, label span, of func(*bisect.Result) []string) {
	type line struct {
		root *bisect.Result
		text string
	}
	var lines []line
	for _, r := range all {
		for _, text := range unique(of(r)) {
			lines = append(lines, line{r, sentenceEnd(text)})
		}
	}
	for _, same := range alike(lines, func(l line) string { return l.text }) {
		if len(same) == len(all) {
			d.para("%s%s", label, same[0].text)
			continue
		}
		scope := d.places(each(same, func(l line) *bisect.Result { return l.root }), fewNames)
		d.para("%s%s (in %s).", label, strings.TrimSuffix(same[0].text, "."), scope)
	}
}

// rooted is a place in a module's files as seen from the current folder, so that a shared file has one name.
func rooted(module string, at *finding.Source) *finding.Source {
	if at == nil || filepath.IsAbs(at.File) {
		return at
	}
	return &finding.Source{File: filepath.ToSlash(filepath.Join(module, at.File)), Line: at.Line}
}

// withRootedPlaces is a result whose failure can be read without knowing its module.
func withRootedPlaces(r *bisect.Result) *bisect.Result {
	if r.Failure == nil {
		return r
	}
	f := *r.Failure
	f.Evidence.Source, f.Evidence.Cause = rooted(r.Module, f.Evidence.Source), slices.Clone(f.Evidence.Cause)
	for i, link := range f.Evidence.Cause {
		f.Evidence.Cause[i].Source = rooted(r.Module, link.Source)
	}
	out := *r
	out.Failure = &f
	return &out
}

// likeness is the same for failures that differ only in what each module calls its resource.
func likeness(f *bisect.Failure) string {
	if f == nil {
		return ""
	}
	evidence := f.Evidence
	evidence.Address, evidence.InFlight = evidence.Type(), nil
	return evidence.Line()
}
