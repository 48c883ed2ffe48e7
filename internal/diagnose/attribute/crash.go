package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// An allocation that fails is to blame from this size, and this share of the heap that was in use. The
// runtime itself asks for 64 MiB at a time.
const refusedBytes, refusedShare = 128 * units.MiB, 0.1

// Crash returns the crash that asked for most, or nil.
func (r *Run) Crash() *evidence.Crash {
	if len(r.Source.Crashes) == 0 {
		return nil
	}
	return new(slices.MaxFunc(r.Source.Crashes, func(a, b evidence.Crash) int { return cmp.Compare(a.Request, b.Request) }))
}

// Refused returns the allocation that ended the program, if it is large enough to be the cause.
func (r *Run) Refused() []*Site {
	crash := r.Crash()
	if crash == nil || crash.Request < max(refusedBytes, refusedShare*crash.InUse) {
		return nil
	}
	site := &Site{Basis: Refused, Run: r, Entry: r.entry(catalog.Spike), Bytes: crash.Request}
	p := r.heapSurvey.place(&evidence.Stack{Frames: crash.Frames})
	if len(p.own) > 0 {
		site.Culprit = r.chain(p.frames[p.own[0]], p, p.own[0])
	} else if p.product >= 0 {
		site.Culprit = &result.Culprit{Frame: p.frames[p.product], Likely: true}
	}
	if !p.inRuntime() {
		site.Parts = []Part{{p.landmark(), crash.Request}}
	}
	return []*Site{site}
}
