package bisect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/tf/patch"
)

// member is a root of the run, while the roots' patches are made one.
type member struct {
	*session
	// reads has the paths of the files that it reads, and that any root's patch changes.
	reads []string
	// included is set while its own patch is part of the whole. LeftOut says why it is not, and withdrawn makes that final.
	included, withdrawn bool
	leftOut             string
	// harms has the answer of each recheck, by its key. Obstacle says why it can have no more of them.
	harms    map[string]string
	obstacle string
	// shown is set once the user has been shown what its trials do.
	shown bool
}

// unitePatches makes one patch of those in the sessions' results, which each root that reads a changed file has tried. What cannot
// be part of it is taken out of its result.
func (c *call) unitePatches(ctx context.Context, sessions []*session) {
	members := enlist(sessions)
	for {
		union, owners := unite(members)
		var wanted []*recheck
		for _, m := range members {
			wanted = append(wanted, m.recheckOf(union))
		}
		c.recheckAll(ctx, wanted)
		harmed := slices.DeleteFunc(wanted, func(r *recheck) bool { return r.harm() == "" })
		if len(harmed) > 0 {
			c.withdrawCauses(ctx, harmed, owners)
		} else if publish(members, union, owners) {
			return
		}
	}
}

// enlist lists the roots that were opened and have a patch, or read a file of one.
func enlist(sessions []*session) (members []*member) {
	readers := map[string][]string{}
	for _, s := range sessions {
		if s.local == nil {
			continue
		}
		m := &member{session: s, harms: map[string]string{}, shown: !s.job.Unmoved()}
		members = append(members, m)
		if !m.hasPatch() {
			continue
		}
		for _, change := range s.patch.Changes {
			// The root's other environments read its own files too.
			if !slices.Contains(readers[change.Path()], s.job.Dir) {
				readers[change.Path()] = slices.Concat(readers[change.Path()], change.Readers, []string{s.job.Dir})
			}
		}
	}
	reads := map[string][]string{}
	for path, dirs := range readers {
		for _, dir := range dirs {
			reads[dir] = append(reads[dir], path)
		}
	}
	for _, m := range members {
		m.reads = slices.Compact(slices.Sorted(slices.Values(reads[m.job.Dir])))
	}
	return slices.DeleteFunc(members, func(m *member) bool { return len(m.reads) == 0 })
}

func (m *member) hasPatch() bool { return m.result.Patch != nil && len(m.result.Patch.Files) > 0 }

func (m *member) withdraw(why string) { m.withdrawn, m.leftOut = true, redact.Printable(why) }

// unite takes each patch that is not withdrawn, and fits those before it. Owners has the roots that change each file.
func unite(members []*member) (union patch.Union, owners map[string][]*member) {
	union, owners = patch.Union{}, map[string][]*member{}
	for _, m := range members {
		m.included = false
		if !m.hasPatch() || m.withdrawn {
			continue
		}
		if err := union.Add(m.patch.Changes); err != nil {
			m.leftOut = redact.Printable(err.Error() + ": apply that one's patch, and check again")
			continue
		}
		m.included = true
		for _, change := range m.patch.Changes {
			owners[change.Path()] = append(owners[change.Path()], m)
		}
	}
	return union, owners
}

// suspect is a patch that may be what harms a root. Alone tries it there, beside nothing but that root's own.
type suspect struct {
	*member
	file  string
	alone *recheck
}

// withdrawCauses withdraws at least one patch. Where several roots are harmed through one file, only the first is asked
// which patch does it, since the others may well be mended by that.
func (c *call) withdrawCauses(ctx context.Context, harmed []*recheck, owners map[string][]*member) {
	own, suspects := make([]*recheck, len(harmed)), make([][]suspect, len(harmed))
	asked := map[string]bool{}
	var wanted []*recheck
	for i, r := range harmed {
		own[i] = r.root.recheckBeside()
		wanted = append(wanted, own[i])
		if slices.ContainsFunc(r.root.reads, func(path string) bool { return asked[path] }) {
			continue
		}
		for _, path := range r.root.reads {
			asked[path] = len(owners[path]) > 0
			for _, owner := range owners[path] {
				if alone := r.root.recheckBeside(owner); alone != nil && (own[i] == nil || alone.key != own[i].key) {
					suspects[i], wanted = append(suspects[i], suspect{owner, owner.nameOf(path), alone}), append(wanted, alone)
				}
			}
		}
	}
	c.recheckAll(ctx, wanted)
	for i, r := range harmed {
		r.blame(own[i], suspects[i], i == 0)
	}
}

// blame withdraws the root's own patch if that fails by itself, and else each suspect that does. If only the whole fails,
// the last suspect goes.
func (r *recheck) blame(own *recheck, suspects []suspect, must bool) {
	blame := func(s suspect, harm string) {
		s.withdraw(fmt.Sprintf("%s would have to change, and %s, which reads it too, does not pass a trial of that: %s", s.file, r.root.result.Place(), harm))
	}
	guilty := slices.DeleteFunc(slices.Clone(suspects), func(s suspect) bool { return s.alone.harm() == "" })
	switch {
	case own.harm() != "" || must && len(suspects) == 0:
		r.root.withdraw("a plain init and plan do not work after the patch: " + cmp.Or(own.harm(), r.harm()))
	case len(guilty) > 0:
		for _, s := range guilty {
			blame(s, s.alone.harm())
		}
	case len(suspects) > 0:
		blame(suspects[len(suspects)-1], r.harm())
	}
}

func (m *member) nameOf(path string) string {
	i := slices.IndexFunc(m.patch.Changes, func(c patch.Change) bool { return c.Path() == path })
	return m.patch.Changes[i].Name
}

// publish gives each result its part of the whole patch. It reports false if it had to withdraw one first.
func publish(members []*member, union patch.Union, owners map[string][]*member) bool {
	diffs := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		sharing := owners[path]
		if len(sharing) == 1 {
			continue
		}
		diff, err := union[path].Diff(func(text string) bool {
			return slices.ContainsFunc(sharing, func(m *member) bool { return m.hasSecret(text) })
		})
		if err != nil {
			sharing[len(sharing)-1].withdraw(err.Error())
			return false
		}
		diffs[path] = diff
	}
	for _, m := range members {
		switch r := m.result; {
		case m.included:
			for i, change := range m.patch.Changes {
				r.Patch.Files[i].Diff = cmp.Or(diffs[change.Path()], r.Patch.Files[i].Diff)
			}
		case m.hasPatch():
			r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return slices.Contains(r.Patch.Notes, note) })
			r.Patch = &Patch{Reason: m.leftOut}
		}
	}
	return true
}
