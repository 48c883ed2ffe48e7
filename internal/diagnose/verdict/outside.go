package verdict

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// The rules that claim that the memory is outside the Go heap.
const (
	AreaGrows   RuleID = "area-grows"
	AreaIsLarge RuleID = "area-large"
)

const (
	// A Go heap needs about this many times its live size, and this much for the runtime and the binary.
	heapNeedsTimes, runtimeNeeds = 2.5, 48 * units.MiB
	// farMoreBytes is the least excess over that which counts. It must also be most of the memory.
	farMoreBytes = 128 * units.MiB
	// pressingShare is how much of the memory the areas must be to be blamed for meeting the limit.
	pressingShare = 0.4
	// minorShare is the share of the largest area below which another is not worth a finding.
	minorShare = 0.2
	// An area that explains no verdict is noted from this size and this share of the total.
	noteBytes, noteShare = 32 * units.MiB, 0.25
)

// An areaName is what a verdict and a finding call an area.
type areaName struct {
	where result.Where
	kind  catalog.Kind
}

var areaNames = map[measure.Quantity]areaName{
	measure.StackArea:           {result.GoStacks, catalog.GoroutineStacks},
	measure.IdleHeap:            {result.GoIdle, catalog.RuntimeRetained},
	measure.NativeMemory:        {result.Native, catalog.Native},
	measure.HugePages:           {result.GoIdle, catalog.HugePages},
	measure.AnonymousMemory:     {result.Unknown, catalog.Native},
	measure.PageCache:           {result.PageCache, catalog.PageCache},
	measure.InactiveCache:       {result.PageCache, catalog.PageCache},
	measure.Tmpfs:               {result.Tmpfs, catalog.Tmpfs},
	measure.KernelMemory:        {result.Kernel, catalog.KernelSlab},
	measure.UnreclaimableKernel: {result.Kernel, catalog.KernelSlab},
	measure.SocketMemory:        {result.Sockets, catalog.Sockets},
	measure.Remainder:           {result.Unknown, catalog.Native},
}

func where(a *measure.Area) result.Where { return areaNames[a.Quantity].where }

func (r *Run) areaClaim(rule RuleID, areas []*measure.Area) *Claim {
	if len(areas) == 0 {
		return nil
	}
	c := &Claim{Rule: rule, Kind: Outside, Where: where(areas[0]), Figure: areas[0].Trend, Areas: areas}
	if areas[0].Quantity == measure.HugePages && !r.UsesHugePages() {
		c.Where = result.Unknown
	}
	if c.Figure.Rising() {
		c.Rate = c.Figure.Slope
	}
	return c
}

func areaGrows(r *Run) *Claim { return r.areaClaim(AreaGrows, r.GrowingAreas()) }

// GrowingAreas returns the areas of the working set that keep growing, fastest first.
func (r *Run) GrowingAreas() []*measure.Area {
	cache := r.Trend(measure.PageCache).Growth() + r.Trend(measure.InactiveCache).Growth()
	growing := slices.DeleteFunc(slices.Clone(r.Memory.Areas), func(a *measure.Area) bool {
		// Stacks and mappings grow in large steps, so a large rise need not be steady.
		grows := a.Rising() || a.Unsettled() && a.Growth() >= max(noteBytes, noteShare*r.Memory.InUse())
		// The kernel keeps a little of its own for every cached page.
		return !grows || a.Quantity == measure.InactiveCache || where(a) == result.Kernel && a.Growth() < minorShare*cache ||
			a.Vague() && !r.heapCleared(a.Growth()) || r.mayBeFirstUse(a)
	})
	return major(growing, func(a *measure.Area) float64 { return a.Slope.Value })
}

// mayBeFirstUse reports whether the growth of a process's remainder can be pages of the Go heap that
// are written for the first time. The runtime counts them from the start, so until then the remainder
// is too small for the program's own code.
func (r *Run) mayBeFirstUse(a *measure.Area) bool {
	heap, _ := r.Memory.Now.Sum(ledger.LiveHeap, ledger.Garbage, ledger.IdleHeap)
	return a.Quantity == measure.Remainder && r.Memory.Now.Scope == ledger.Process && a.Now <= runtimeNeeds && a.Growth() <= heap
}

// heapCleared reports whether the heap is known to be too small, or too level, to explain some growth.
func (r *Run) heapCleared(growth float64) bool {
	heap := r.Heap()
	if heap.Shape.Settled() {
		return heapNeedsTimes*(heap.Last()-slices.Min(heap.Y)) < growth/2
	}
	return heap.Len() > 0 && heapNeedsTimes*heap.Last() < growth/2
}

// areaIsLarge claims the areas that make the memory press on its limit, or far more than the heap needs.
func areaIsLarge(r *Run) *Claim {
	now, used := r.Memory.Now, r.Memory.InUse()
	live, heapKnown := now.Parts[ledger.LiveHeap]
	if heap := r.Heap(); heap.Len() > 0 { // a heap that swings needs room for its peaks
		live, heapKnown = slices.Max(heap.Y[heap.Len()/2:]), true
	}
	crowded := r.Goroutines.Last() >= attribute.ManyGoroutines // their stacks are for the goroutines to explain
	var outside float64
	areas := slices.DeleteFunc(slices.Clone(r.Memory.Areas), func(a *measure.Area) bool {
		return a.Now < measure.AreaFloor || a.Quantity == measure.InactiveCache || a.Vague() && !heapKnown && !r.BeyondAnonymous(a) ||
			a.Quantity == measure.StackArea && crowded
	})
	for _, a := range areas {
		outside += a.Now
	}
	if _, known := now.Parts[ledger.Stacks]; !known && crowded {
		remainder := r.Memory.Area(measure.Remainder).Now + r.Memory.Area(measure.AnonymousMemory).Now
		outside -= min(attribute.UsualStack*r.Goroutines.Last(), max(remainder, 0))
	}
	excess := min(outside, used-heapNeedsTimes*live-runtimeNeeds)
	if _, split := now.Parts[ledger.Garbage]; !split { // the heap's own headroom is among the areas
		outside = min(outside, used-heapNeedsTimes*live)
	}
	presses := (r.Setup.Pressed(used) || r.Setup.Kills > 0) && outside >= pressingShare*used && now.Scope != ledger.Process
	if excess < max(farMoreBytes, used/2) && !presses {
		return nil
	}
	return r.areaClaim(AreaIsLarge, major(areas, func(a *measure.Area) float64 { return a.Now }))
}

// BeyondAnonymous reports whether an area is the remainder of a cgroup whose anonymous memory is known,
// and so cannot be Go heap. A total from a dashboard or a kill may be of other containers too.
func (r *Run) BeyondAnonymous(a *measure.Area) bool {
	return a.Quantity == measure.Remainder && r.Last().Figures.Has(evidence.Anon) && r.Setup.Top == nil && r.Source.Observed == nil && len(r.Source.Kills) == 0
}

// major sorts areas by a size and drops those that are small beside the largest. One that cannot
// be reclaimed is never dropped for one that can.
func major(areas []*measure.Area, size func(*measure.Area) float64) []*measure.Area {
	slices.SortStableFunc(areas, func(x, y *measure.Area) int { return cmp.Compare(size(y), size(x)) })
	var kept []*measure.Area
	for _, a := range areas {
		if len(kept) == 0 || size(a) >= minorShare*size(kept[0]) || a.Rising() && !a.Reclaimable && kept[0].Reclaimable {
			kept = append(kept, a)
		}
	}
	return kept
}

// UsesHugePages reports whether a counter has shown any. Without that, they are only a guess at what
// anonymous memory that is not mapped may be.
func (r *Run) UsesHugePages() bool {
	return slices.ContainsFunc(r.Snapshots, func(s *evidence.Snapshot) bool {
		ofProcess, _ := s.Figures.Get(evidence.ProcessHuge)
		ofCgroup, _ := s.Figures.Get(evidence.AnonHuge)
		return ofProcess+ofCgroup > 0
	})
}

// AreaKind puts native memory down to huge pages where they can have filled in what the runtime released.
func (r *Run) AreaKind(a *measure.Area) catalog.Kind {
	released, _ := r.Latest(evidence.HeapReleased)
	ofProcess, _ := r.Latest(evidence.ProcessHuge)
	ofCgroup, _ := r.Latest(evidence.AnonHuge)
	runtime, _ := r.Memory.Now.Sum(ledger.LiveHeap, ledger.Garbage, ledger.IdleHeap)
	if r.Memory.Shared {
		ofCgroup = 0
	}
	if a.Quantity == measure.NativeMemory && a.Now <= released && max(ofProcess, ofCgroup) >= a.Now+runtime/2 {
		return catalog.HugePages
	}
	return areaNames[a.Quantity].kind
}

// AreaRole says what an area is where the verdict does not rest on it: a risk if it grows and cannot be
// reclaimed, a note if it grows or is large, and otherwise "".
func (r *Run) AreaRole(a *measure.Area, leaks bool) result.Role {
	ofProcess := r.Memory.Now.Scope == ledger.Process
	grows := slices.Contains(r.GrowingAreas(), a) || a.Quantity == measure.InactiveCache && a.Rising()
	switch in := where(a); {
	// A leak of goroutines or connections brings their stacks and sockets with it.
	case leaks && (in == result.GoStacks || in == result.GoIdle || r.Files.Rising() && (in == result.Kernel || in == result.Sockets)):
	case a.Vague() && (!grows || !ofProcess):
	case grows && !a.Reclaimable:
		return result.Risk
	case grows, a.Now >= max(noteBytes, noteShare*r.Memory.Now.Total) && !ofProcess:
		return result.Note
	}
	return ""
}

// Outgrown returns an area that grows much faster than the Go memory of a leak does, or nil.
func (r *Run) Outgrown() *measure.Area {
	areas := r.GrowingAreas()
	if len(areas) == 0 || areas[0].Slope.Value <= 2*(r.HeapSlope().Value+max(r.Stacks.Slope.Value, 0)) || where(areas[0]) == result.GoIdle || r.Files.Rising() {
		return nil
	}
	return areas[0]
}
