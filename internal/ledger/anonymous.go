package ledger

import (
	"math"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// retainedGoals is how much heap the runtime keeps mapped on purpose, in heap goals.
const retainedGoals = 1.1

// besideHeap is the most that the runtime has resident, in heaps, with what it maps elsewhere.
const besideHeap = 1.25

// goParts are the runtime's parts.
var goParts = []Part{IdleHeap, Garbage, Metadata, Stacks, LiveHeap}

// addAnonymous splits anonymous memory into the Go runtime's parts and the rest.
func (b *books) addAnonymous(live float64) {
	b.addRuntime(live)
	runtime, _ := b.Sum(goParts...)
	mapped, ok := b.get(evidence.Anon)
	if !ok {
		mapped, ok = b.get(evidence.ProcessAnon)
	}
	if !ok {
		if b.Scope != Known { // what the runtime has mapped need not be resident
			b.trim(b.sum()-b.Total, IdleHeap, Garbage, Metadata)
		}
		return
	}
	b.trim(runtime-mapped, b.leastResidentFirst()...)
	rest := max(mapped-runtime, 0)
	if lazy := min(b.value(evidence.LazyFree), rest); lazy > 0 {
		b.Parts[IdleHeap], rest = b.Parts[IdleHeap]+lazy, rest-lazy
	}
	if b.has(evidence.RuntimeMapped, evidence.HeapReleased) {
		b.addNative(rest)
	} else if heap, ok := b.get(evidence.HeapResident); ok && rest > besideHeap*heap-runtime {
		b.Parts[Anonymous] = max(math.Round(besideHeap*heap)-runtime, 0)
		b.Parts[Native] = rest - b.Parts[Anonymous]
	} else {
		b.Parts[Anonymous] = rest
	}
	// The kernel's lists of anonymous pages also hold what is left of a huge page that was partly
	// unmapped, until it is split.
	tmpfs, known := b.Parts[Tmpfs]
	if known && b.has(evidence.Anon, evidence.InactiveAnon) {
		b.Parts[HugePages] = max(b.value(evidence.ActiveAnon)+b.value(evidence.InactiveAnon)-tmpfs-mapped, 0)
	}
}

// leastResidentFirst orders the runtime's parts by how likely they are to hold pages that were
// mapped but never touched.
func (b *books) leastResidentFirst() []Part {
	if b.Parts[Stacks] > b.Parts[Metadata] { // a stack doubles, and then uses little more than half
		return []Part{IdleHeap, Stacks, Garbage, Metadata, LiveHeap}
	}
	return goParts
}

// addNative books the anonymous memory that the runtime's parts do not cover. If the runtime says
// that it has more than those parts, some of them are missing, and the difference is still its own.
func (b *books) addNative(rest float64) {
	parts, _ := b.Sum(goParts...)
	if unsplit := min(b.value(evidence.RuntimeMapped)-b.value(evidence.HeapReleased)-parts, rest); unsplit > 0 {
		b.Parts[Anonymous], rest = unsplit, rest-unsplit
	}
	b.Parts[Native] = rest
}

func (b *books) addRuntime(live float64) {
	b.copy(Stacks, evidence.Stacks)
	b.copy(Metadata, evidence.RuntimeMetadata)
	b.copy(IdleHeap, evidence.HeapFree)
	objects, ok := b.get(evidence.HeapObjects)
	switch known := live >= 0 && live <= maxBytes; {
	case known && ok:
		b.Parts[LiveHeap] = min(math.Round(live), objects)
	case known:
		b.Parts[LiveHeap] = math.Round(live)
	case ok:
		b.Parts[LiveHeap] = objects
	}
	if !ok {
		return
	}
	inUse := objects + b.value(evidence.HeapUnused)
	b.Parts[Garbage] = inUse - b.Parts[LiveHeap]
	// Free pages below the goal are not idle: the next cycle will fill them.
	if headroom := min(math.Round(retainedGoals*b.value(evidence.HeapGoal))-inUse, b.Parts[IdleHeap]); headroom > 0 {
		b.Parts[Garbage], b.Parts[IdleHeap] = b.Parts[Garbage]+headroom, b.Parts[IdleHeap]-headroom
	}
}
