package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// Memory is the ledger over a run.
type Memory struct {
	// Ledgers has one for each snapshot, and Now is the latest of the widest scope.
	Ledgers []ledger.Ledger
	Now     ledger.Ledger
	// Neighbours counts the other processes in the cgroup. If they hold a good part of its memory,
	// the ledgers are of the process alone and Shared is set.
	Neighbours int
	Shared     bool
	Total      Trend
	Areas      []*Area

	heap heapGauge
}

// An Area is a part of memory outside the live heap, as a verdict names it.
type Area struct {
	Trend
	Parts []ledger.Part
	// Reclaimable says that the kernel can take it back, or may be able to.
	Reclaimable bool
	// Now is its size in the latest ledger.
	Now float64
}

func newAreas() []*Area {
	area := func(q Quantity, reclaimable bool, parts ...ledger.Part) *Area {
		return &Area{Trend: Trend{Quantity: q}, Parts: parts, Reclaimable: reclaimable}
	}
	return []*Area{
		area(StackArea, false, ledger.Stacks),
		area(IdleHeap, false, ledger.IdleHeap),
		area(NativeMemory, false, ledger.Native),
		area(HugePages, true, ledger.HugePages),
		area(AnonymousMemory, false, ledger.Anonymous),
		area(PageCache, true, ledger.ActiveCache, ledger.Cache),
		area(InactiveCache, true, ledger.InactiveCache),
		area(Tmpfs, false, ledger.Tmpfs),
		area(KernelMemory, true, ledger.ReclaimableKernel, ledger.Kernel),
		area(UnreclaimableKernel, false, ledger.UnreclaimableKernel),
		area(SocketMemory, false, ledger.Sockets),
		area(Remainder, true, ledger.Unexplained),
	}
}

// Vague reports whether the area may hold anything, the Go heap too.
func (a *Area) Vague() bool { return a.Quantity == AnonymousMemory || a.Quantity == Remainder }

const (
	// vagueFloor is the least growth of a remainder, which also takes up every error.
	vagueFloor = 16 * units.MiB
	// VagueShare is the same as a share.
	VagueShare = 0.1
	// ownShare is how much of a cgroup's anonymous memory must be the process's for the cgroup to
	// be taken as its container.
	ownShare = 0.8
	// usualHeadroom is the garbage and headroom that the default GOGC gives, in live heaps.
	usualHeadroom = 1.3
)

// newMemory draws up the ledgers. A working set from a dashboard, and a heap from a table, stand in for
// figures that the last snapshot lacks.
func (r *Run) newMemory(heap heapGauge) *Memory {
	m := &Memory{Areas: newAreas(), heap: heap}
	if processes, ok := r.Latest(evidence.Processes); ok && processes > 1 {
		own, known := r.Latest(evidence.ProcessAnon)
		all, _ := r.Latest(evidence.Anon)
		m.Neighbours, m.Shared = int(processes)-1, known && own < ownShare*all
	}
	for _, s := range r.Snapshots {
		l := m.split(&s.Figures, m.liveHeap(s, r.Tables.heapBytes()))
		m.Ledgers = append(m.Ledgers, l)
		if len(l.Parts) > 0 && Width(l) >= Width(m.Now) {
			m.Now = l
		}
	}
	m.fit(r.Axis)
	if set := r.Setup.workingSet; set > 0 && Width(m.Now) < Width(ledger.Ledger{Scope: ledger.WorkingSet}) {
		figures := r.Last().Figures
		figures.Set(evidence.WorkingSet, set)
		m.Shared, m.Now = false, ledger.Split(&figures, m.liveHeap(r.Last(), r.Tables.heapBytes()))
	}
	for _, a := range m.Areas {
		a.Now, _ = a.size(m.Now)
	}
	return m
}

// Width ranks a ledger by how much of the container it covers.
func Width(l ledger.Ledger) int {
	scopes := []ledger.Scope{ledger.Known, ledger.Process, ledger.WorkingSet, ledger.Container}
	if _, cgroup := l.Sum(ledger.ActiveCache, ledger.Kernel, ledger.ReclaimableKernel); cgroup && l.Scope == ledger.Known {
		return slices.Index(scopes, ledger.Process) // memory.stat with no total
	}
	return slices.Index(scopes, l.Scope)
}

// Split draws up the ledger of any snapshot, as those of this run were.
func (m *Memory) Split(s *evidence.Snapshot) ledger.Ledger {
	return m.split(&s.Figures, m.liveHeap(s, math.NaN()))
}

func (m *Memory) split(figures *evidence.Figures, live float64) ledger.Ledger {
	if m.Shared {
		figures = ledger.OfProcess(figures)
	}
	return ledger.Split(figures, live)
}

// liveHeap returns a snapshot's live heap, exact or sampled, or else the fallback.
func (m *Memory) liveHeap(s *evidence.Snapshot, fallback float64) float64 {
	if live, ok := m.heap.read(s); ok {
		return live
	}
	return cmp.Or(profiledHeap(s), fallback)
}

// fit finds the trend of the total and of each area.
func (m *Memory) fit(axis Axis) {
	m.Total = axis.Fit(TotalMemory, m.series(axis, func(l ledger.Ledger) (float64, bool) {
		if set, ok := l.WorkingSet(); ok {
			return set, true
		}
		return l.Total, l.Scope == m.Now.Scope && len(l.Parts) > 0
	}), AreaFloor)
	total, share := m.Total.Median(), levelShare
	if axis.Mature() {
		share = driftShare
	}
	for _, a := range m.Areas {
		floor := max(AreaFloor, share*total)
		if a.Quantity == Remainder {
			floor = max(vagueFloor, VagueShare*total)
		}
		a.Trend = axis.Fit(a.Quantity, m.series(axis, func(l ledger.Ledger) (float64, bool) {
			size, ok := a.size(l)
			// A remainder is comparable only between ledgers that explain the same parts.
			return size, ok && (!a.Vague() || len(l.Parts) == len(m.Now.Parts))
		}), floor)
	}
}

func (m *Memory) series(axis Axis, value func(ledger.Ledger) (float64, bool)) trend.Series {
	var s trend.Series
	for i, l := range m.Ledgers {
		if v, ok := value(l); ok {
			s.Add(axis.X[i], v)
		}
	}
	return s
}

func (a *Area) size(l ledger.Ledger) (float64, bool) {
	size, ok := l.Sum(a.Parts...)
	if a.Quantity == IdleHeap { // a large GOGC keeps unused heap just as well
		size += max(l.Parts[ledger.Garbage]-usualHeadroom*l.Parts[ledger.LiveHeap]-AreaFloor, 0)
	}
	return size, ok
}

// Area returns the area of a quantity that is one.
func (m *Memory) Area(q Quantity) *Area { return m.Areas[q-StackArea] }

// InUse is the latest working set, or the nearest thing to it.
func (m *Memory) InUse() float64 { return m.Now.Total - m.Now.Parts[ledger.InactiveCache] }

// Held is the memory that counts towards a kill, or may.
func Held(l ledger.Ledger) float64 { return l.Unreclaimable() + l.Parts[ledger.Unexplained] }

// Absent returns how much of the live heap cannot be resident, if that is enough to remark on.
func (r *Run) Absent() float64 {
	shown, ok := r.Memory.Now.Parts[ledger.LiveHeap]
	if absent := r.Live.Last() - shown; ok && absent >= max(AreaFloor, VagueShare*shown) {
		return absent
	}
	return 0
}
