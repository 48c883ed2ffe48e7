package read

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// An assembler writes out one lifetime, which has stacks of its own.
type assembler struct {
	table    *stackTable
	lifetime *evidence.Lifetime
	// stacks is indexed by ID.
	stacks []assembled
	// middleHeap is the middle one of the lifetime's heap profiles, or nil.
	middleHeap *part
}

// An assembled stack is one of the lifetime's, with what the profile last read says was allocated there.
type assembled struct {
	*evidence.Stack
	in        *evidence.Profile
	allocated int64
}

func assemble(r *run, table *stackTable) *evidence.Lifetime {
	lifetime := &evidence.Lifetime{
		Build: evidence.Build{ID: r.state.BuildID, Binary: cmp.Or(r.state.binary, r.state.process), GoVersion: r.state.goVersion},
		Pod:   r.state.pod,
	}
	if seconds, ok := r.state.Figures.Get(evidence.ProcessStart); ok {
		lifetime.Started = time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
	}
	a := assembler{table: table, lifetime: lifetime, stacks: make([]assembled, len(table.stacks))}
	if profiled := slices.DeleteFunc(slices.Clone(r.moments), func(m *moment) bool { return m.part(FormatHeap) == nil }); len(profiled) > 0 {
		a.middleHeap = profiled[(len(profiled)-1)/2].part(FormatHeap)
	}
	for _, m := range r.moments {
		lifetime.Snapshots = append(lifetime.Snapshots, &evidence.Snapshot{
			Name:       m.title(),
			Time:       m.time(),
			Heap:       a.profile(m.part(FormatHeap)),
			Goroutines: a.profile(m.part(FormatGoroutine)),
			Leaked:     a.profile(m.part(FormatLeaked)),
			Figures:    m.summary().Figures,
			Families:   families(m),
		})
	}
	return lifetime
}

func (a *assembler) profile(p *part) *evidence.Profile {
	if p == nil {
		return nil
	}
	prof := &evidence.Profile{
		Origin:    p.origin,
		Samples:   make([]evidence.Sample, 0, p.profile.inUse),
		Period:    p.profile.period,
		Allocated: p.Allocated,
		Total:     p.profile.total,
	}
	for r := range p.profile.rows() {
		stack := a.stack(r.stack)
		if stack.in != prof {
			stack.in, stack.allocated = prof, 0
		}
		stack.allocated += r.allocated
		stack.Allocated = max(stack.Allocated, stack.allocated)
		if p == a.middleHeap {
			stack.AllocatedEarlier = stack.allocated
		}
		if r.inUse() {
			prof.Samples = append(prof.Samples, evidence.Sample{
				Stack: stack.Stack, Count: r.count, Bytes: r.bytes, Size: r.objectSize, Freed: max(r.allocated-r.bytes, 0),
				Wait: p.profile.waits[r.stack],
			})
		}
	}
	return prof
}

func (a *assembler) stack(id stackID) *assembled {
	stack := &a.stacks[id]
	if stack.Stack == nil {
		stack.Stack = &evidence.Stack{Frames: a.table.stacks[id]}
		a.lifetime.Stacks = append(a.lifetime.Stacks, stack.Stack)
	}
	return stack
}

// families returns the families of all the moment's metrics. Of two with one name, the first wins.
func families(m *moment) []evidence.Family {
	var all []evidence.Family
	for _, p := range m.parts {
		if all == nil {
			all = p.families
		} else if p.families != nil {
			all = slices.Concat(all, p.families)
			slices.SortStableFunc(all, func(a, b evidence.Family) int { return strings.Compare(a.Name, b.Name) })
			all = slices.CompactFunc(all, func(a, b evidence.Family) bool { return a.Name == b.Name })
		}
	}
	return all
}
