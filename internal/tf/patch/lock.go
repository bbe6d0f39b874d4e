package patch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/release"
)

// relock edits the lock file, if there is one, as init would after the other edits. An entry changes with its
// provider's release, and with the constraints on that.
func (m *maker) relock(ctx context.Context) error {
	if len(m.Job.Lock) == 0 {
		return nil
	}
	needs, err := m.needs(ctx)
	if err != nil {
		return err
	}
	path := filepath.Join(m.Job.Dir, module.LockFile)
	src, err := textfile.Read(path, textfile.MaxConfig)
	if err != nil {
		return err
	}
	releases := m.remedy.Releases
	// A raised bound still allows what is locked.
	if m.remedy.Raises {
		releases.Providers = m.Job.Lock
	}
	for _, p := range releases.Sorted() {
		need, isNeeded := needs[p]
		before, wasNeeded := m.Job.Inventory.Providers[p]
		locked := m.Job.Lock[p]
		entry := module.LockEntry{Provider: p, Version: releases.Providers[p], Constraint: need.Constraint}
		isHeld := slices.ContainsFunc(m.Moves, func(move job.Move) bool { return move.Axis.Has(p) })
		switch had := module.LockedHashes(src, p, locked); {
		case locked == entry.Version && isNeeded && module.AsLocked(need.Constraint) != module.AsLocked(before.Constraint):
			entry.Hashes = had
		case locked != entry.Version && (isHeld || isNeeded && !wasNeeded):
			if entry.Hashes, err = m.hashes(ctx, p, entry.Version, had); err != nil {
				return err
			}
		default:
			continue
		}
		e, err := module.Relock(path, src, entry)
		if err != nil {
			return err
		}
		m.edits = append(m.edits, e)
	}
	return nil
}

// needs is what all modules ask of each provider after the edits so far.
func (m *maker) needs(ctx context.Context) (map[release.Provider]module.Need, error) {
	plain, _, err := m.plain()
	if err != nil {
		return nil, err
	}
	v, err := m.files.Plain(ctx, plain, m.remedy.Releases.Core)
	if err != nil {
		return nil, err
	}
	return v.Installs.Providers()
}

// hashes are those of a release, for the platforms that the hashes which the lock file had were for, as far as they can be got.
func (m *maker) hashes(ctx context.Context, p release.Provider, v release.Version, had []string) ([]string, error) {
	hashes, err := m.Box.Registry().ProviderHashes(ctx, p, v)
	if err != nil {
		return nil, err
	}
	hashes = append(hashes, root.LockedHashes(m.Job.Dir, m.files.Env)(p, v)...)
	if platforms(hashes) < platforms(had) {
		// The note says what to do if this fails.
		unlisted, _ := m.Box.Registry().UnlistedHashes(ctx, p, v)
		hashes = append(hashes, unlisted...)
	}
	if platforms(hashes) < platforms(had) && !slices.ContainsFunc(hashes, isOfArchive) {
		m.Notes = append(m.Notes, fmt.Sprintf("the patch has hashes for fewer platforms than the lock file had: add the others with `%s providers lock -platform=OS_ARCH`", m.Job.Scenario.Core.Command()))
	}
	return hashes, nil
}

func isOfArchive(hash string) bool { return strings.HasPrefix(hash, "zh:") }

// platforms counts those that some hashes serve. Each may have one for its archive, and one for its files.
func platforms(hashes []string) int {
	distinct := slices.Compact(slices.Sorted(slices.Values(hashes)))
	ofFiles := len(slices.DeleteFunc(slices.Clone(distinct), isOfArchive))
	return max(ofFiles, len(distinct)-ofFiles)
}
