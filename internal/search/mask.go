package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
)

// Mask hides secrets.
type Mask interface {
	Text(string) string
	Finding(finding.Finding) finding.Finding
}

// Masked returns a copy of the answer with every message and value masked, which is fit to be shown.
func (a Answer) Masked(m Mask) Answer {
	out := Answer{Searches: each(a.Searches, m, Search.masked), Ran: a.Ran}
	if a.Check != nil {
		c := *a.Check
		c.Baseline, c.Unknown = c.Baseline.masked(m), m.Text(c.Unknown)
		c.Tried = each(c.Tried, m, TriedSet.masked)
		out.Check = &c
	}
	if a.Compared != nil {
		c := *a.Compared
		c.Now, c.Unknown, c.Tried = c.Now.masked(m), m.Text(c.Unknown), each(c.Tried, m, TriedSet.masked)
		out.Compared = &c
	}
	if a.Remedy != nil {
		r := *a.Remedy
		r.Why = m.Text(r.Why)
		out.Remedy = &r
	}
	if a.Path != nil {
		p := *a.Path
		p.Updates, p.Unsure = each(p.Updates, m, maskFindings), m.Text(p.Unsure)
		out.Path = &p
	}
	return out
}

func each[T any](items []T, m Mask, mask func(T, Mask) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = mask(item, m)
	}
	return items
}

func maskFindings(findings []finding.Finding, m Mask) []finding.Finding {
	return each(findings, m, func(f finding.Finding, m Mask) finding.Finding { return m.Finding(f) })
}

func (s Search) masked(m Mask) Search {
	s.Why = m.Text(s.Why)
	s.Notes = each(s.Notes, m, func(note string, m Mask) string { return m.Text(note) })
	s.Trials, s.Others = each(s.Trials, m, Judged.masked), each(s.Others, m, Group.masked)
	s.Culprits, s.Builds = each(s.Culprits, m, Culprit.masked), each(s.Builds, m, Judged.masked)
	s.Effects, s.Doubts = s.Effects.masked(m), each(s.Doubts, m, Doubt.masked)
	if s.Failure != nil {
		s.Failure = new(s.Failure.masked(m))
	}
	if s.Extra != nil {
		s.Extra = new(s.Extra.masked(m))
	}
	return s
}

func (d Doubt) masked(m Mask) Doubt {
	d.Why = m.Text(d.Why)
	return d
}

func (g Group) masked(m Mask) Group {
	g.Finding = m.Finding(g.Finding)
	if g.Focus != nil {
		g.Focus = new(m.Finding(*g.Focus))
	}
	return g
}

func (j Judged) masked(m Mask) Judged {
	obs := &j.Observation
	j.Targets = each(j.Targets, m, maskAddress)
	j.Reason, obs.Findings = m.Text(j.Reason), maskFindings(obs.Findings, m)
	obs.Log, obs.Obstacle, obs.Halt, obs.Quotes = m.Text(obs.Log), m.Text(obs.Obstacle), m.Text(obs.Halt), nil
	return j
}

func (t TriedSet) masked(m Mask) TriedSet { return TriedSet{t.Releases, t.Trial.masked(m)} }

func (c Culprit) masked(m Mask) Culprit {
	c.Failure, c.Effects = c.Failure.masked(m), c.Effects.masked(m)
	return c
}

func (e Effects) masked(m Mask) Effects {
	return Effects{each(e.Brings, m, Alike.masked), each(e.Deprecations, m, Alike.masked)}
}

func (a Alike) masked(m Mask) Alike {
	return Alike{m.Finding(a.Finding), each(a.Addresses, m, maskAddress)}
}

func maskAddress(address string, m Mask) string { return finding.RewriteKeys(address, m.Text) }
