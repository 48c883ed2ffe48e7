package verdict

import (
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// A FaultKind is something that is wrong with the container's set-up, whatever the verdict.
type FaultKind uint8

// The faults.
const (
	StartUpPeak FaultKind = iota
	NoCollector
	TinyLimit
	GoLimitAbove
	GoLimitEqual
	GoLimitUnset
	WasKilled
	UnboundedVolume
	HasZombies
	// Fragmented and MayBeLazy are only remarks on the heap that holds no object.
	Fragmented
	MayBeLazy
)

// A Fault is one of those in one run.
type Fault struct {
	Kind   FaultKind
	Run    *Run
	Volume evidence.MemoryVolume
}

const (
	// tinyLimit is less than a controller's runtime, binary and first list usually need.
	tinyLimit = 100 * units.MiB
	// threatShare is the share of the limit from which the GC's headroom is a danger.
	threatShare = 0.8
)

// Faults returns what is wrong with the run's set-up.
func (r *Run) Faults() []Fault {
	s := r.Setup
	var found []Fault
	for kind, holds := range [...]bool{
		NoCollector:  gcIsOff(r) != nil,
		TinyLimit:    s.Limit > 0 && s.Limit < tinyLimit,
		GoLimitAbove: s.Limit > 0 && s.GoLimit > s.Limit,
		GoLimitEqual: s.Limit > 0 && s.GoLimit == s.Limit,
		GoLimitUnset: s.GoLimitUnset && !s.GCOff && s.Limit >= tinyLimit && r.headroomThreatens(),
		WasKilled:    s.Kills > 0 && !r.DiedAtStart(),
		StartUpPeak:  r.DiedAtStart(),
		HasZombies:   r.Zombies() > 0,
		Fragmented:   r.SpanWaste() > 0,
		MayBeLazy:    r.LazilyReleased() > 0,
	} {
		if holds {
			found = append(found, Fault{Kind: FaultKind(kind), Run: r})
		}
	}
	if s.Container != nil {
		for _, v := range s.Container.MemoryVolumes {
			if v.SizeLimit == 0 {
				found = append(found, Fault{Kind: UnboundedVolume, Run: r, Volume: v})
			}
		}
	}
	return found
}

// Entry returns the catalogue's kind for a fault, and its role unless it is the cause.
func (f Fault) Entry() (catalog.Kind, result.Role) {
	switch f.Kind {
	case UnboundedVolume:
		return catalog.Tmpfs, result.Risk
	case HasZombies:
		return catalog.Zombies, result.Risk
	case Fragmented, MayBeLazy:
		return catalog.RuntimeRetained, result.Note
	default:
		return catalog.MemoryLimit, result.Risk
	}
}

// headroomThreatens reports whether GOMEMLIMIT would help: the heap with its garbage comes near
// the limit, or there was a kill and nothing shows that the heap was not behind it.
func (r *Run) headroomThreatens() bool {
	killed := r.Setup.Kills > 0
	if r.Heap().Len() == 0 {
		anonymous, known := r.Memory.Now.Parts[ledger.Anonymous]
		return killed && (!known || anonymous > r.Memory.InUse()/2)
	}
	p := r.Project(trend.Interval{})
	peak := p.GoalTimes * r.Heap().Max()
	return peak > p.Other && (killed || peak+p.Runtime+p.Other >= threatShare*r.Setup.Limit)
}
