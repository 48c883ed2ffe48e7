package holders

import (
	"math"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// A Base is the snapshot that growth is measured from.
type Base struct {
	Taken        time.Time `json:"taken,omitzero"`
	ReachedBytes uint64    `json:"reached_bytes"`
	// SameProcess is false for another run, where holders are matched by their paths.
	SameProcess bool `json:"same_process"`
}

// compare sets the growth of each holder in a report that is in the order of a.found.
func (a *analysis) compare(r *Report, base *goruntime.Heap, known *catalog.Catalog) error {
	earlier, err := survey(base)
	if err != nil {
		return err
	}
	r.Base = &Base{Taken: base.Info.Taken, ReachedBytes: earlier.reached(), SameProcess: base.Info.IsSameProcess(a.heap.Info)}
	if r.Base.SameProcess {
		a.measureGrowth(r.Holders, earlier)
		return nil
	}
	// Shared objects are gathered at the same size, or the groups would not correspond.
	earlier.chooseFrom(a.floor/baseDetail, a.sharedFloor)
	r.compareRuns(earlier.report(known, nil))
	return nil
}

// An identity finds a holder again in another run of its program.
type identity struct {
	root string
	// toHead has the keys of the steps to a shared object, if there is one, and steps those from
	// there on. Only the latter say what lies within what.
	toHead, steps string
	siblings      bool
}

// covers reports whether other is this holder or lies below it.
func (id identity) covers(other identity) bool {
	return id.root == other.root && id.toHead == other.toHead && id.siblings == other.siblings && strings.HasPrefix(other.steps, id.steps)
}

// compareRuns matches holders by their paths, since two runs have no object in common.
func (r *Report) compareRuns(before *Report) {
	was, blurred := make([]uint64, len(r.Holders)), make([]uint64, len(r.Holders))
	var strayed uint64
	for n, old := range before.Holders {
		id := before.identities[n]
		heirs := r.heirs(id)
		if len(heirs) == 0 && old.RetainedBytes >= floorFor(r.ReachedBytes) {
			strayed = max(strayed, old.RetainedBytes)
		}
		var now uint64
		for _, i := range heirs {
			now += r.Holders[i].RetainedBytes
		}
		for _, i := range heirs {
			// Holders that nothing tells apart divide the old bytes as they do the new.
			h := &r.Holders[i]
			was[i] += uint64(math.Round(float64(old.RetainedBytes) * float64(h.RetainedBytes) / float64(now)))
			if len(heirs) == 1 && r.identities[i] == id && h.Pile.Shape == old.Pile.Shape && min(h.Pile.Entries, old.Pile.Entries) > 0 {
				h.Pile.EntriesGrowth = new(int64(h.Pile.Entries) - int64(old.Pile.Entries))
			}
		}
		for i, other := range r.identities {
			if len(heirs) == 0 && id.covers(other) {
				blurred[i] += old.RetainedBytes
			}
		}
	}
	for i := range r.Holders {
		// A holder that the base lacks is new, unless it could have been part of an old one, or be an
		// old one that is now reached by another path.
		if h := &r.Holders[i]; was[i] > 0 || max(blurred[i], strayedInto(h, strayed)) < h.RetainedBytes/baseDetail {
			h.GrowthBytes = new(int64(h.RetainedBytes) - int64(was[i]))
		}
	}
}

// strayedInto is how much of the largest old holder with no heir could be in h. Only shared memory changes paths.
func strayedInto(h *evidence.Holder, strayed uint64) uint64 {
	if h.Shared {
		return strayed
	}
	return 0
}

// heirs indexes the holders that most closely cover an old one.
func (r *Report) heirs(old identity) []int {
	var heirs []int
	best := -1
	for i, id := range r.identities {
		if !id.covers(old) {
			continue
		}
		if closeness := len(id.steps); closeness > best {
			best, heirs = closeness, []int{i}
		} else if closeness == best {
			heirs = append(heirs, i)
		}
	}
	return heirs
}
