package verdict

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/units"
)

// smallHeap is too little to be why anyone would ask.
const smallHeap = 32 * units.MiB

// Lacks says which evidence a run does not have and could use.
type Lacks struct {
	// Heap and Goroutines are whole profiles, and Container the figures of the cgroup.
	Heap, Goroutines, Container bool
}

// Lacks returns what is missing. A small heap needs the container's figures, and not its own profile.
func (r *Run) Lacks() Lacks {
	whole := func(pick func(*evidence.Snapshot) *evidence.Profile) bool {
		return slices.ContainsFunc(r.Snapshots, func(s *evidence.Snapshot) bool { p := pick(s); return p != nil && p.Total == 0 })
	}
	heap, known := r.Memory.Now.Parts[ledger.LiveHeap]
	small := known && heap < smallHeap
	_, split := r.Memory.Now.Sum(ledger.ActiveCache, ledger.InactiveCache)
	return Lacks{
		Heap:       !small && !whole(func(s *evidence.Snapshot) *evidence.Profile { return s.Heap }),
		Goroutines: !whole(func(s *evidence.Snapshot) *evidence.Profile { return s.Goroutines }),
		Container:  small && !split,
	}
}

// Crowded reports whether there are so many goroutines that they may be the trouble.
func (r *Run) Crowded() bool {
	return r.Goroutines.Last() >= attribute.ManyGoroutines || r.Goroutines.Moving() || r.Tables.Goroutines != nil
}
