package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// Tables are pprof's reports, sorted by what they can show. Those of different profiles are never added up.
type Tables struct {
	// Heap, Diff, Goroutines and Objects are each the largest profile of its kind, merged from its views, or nil.
	Heap, Diff, Goroutines, Objects *evidence.Table
	// Allocated is the largest of those whose sizes say nothing of the heap's, or nil.
	Allocated *evidence.Table
	// Heaps counts the different heap profiles.
	Heaps int
	// Limits say what the tables are not.
	Limits []TableLimit
	// Unused is the size of a table that has no Type line and was taken to be of allocations.
	Unused float64
	// timed are the heap profiles in order, if all carry times and are of one binary.
	timed []*evidence.Table
}

// A TableLimit is a reason why a table shows less than it seems to.
type TableLimit uint8

// The limits.
const (
	OfDurations TableLimit = iota
	OfAllocations
	// LikelyOfAllocations and PerhapsOfAllocations are large tables with no Type line, and Untyped any other.
	LikelyOfAllocations
	PerhapsOfAllocations
	Untyped
	OfCounts
	Summed
	Filtered
	// Unordered tables are of several profiles with no times, and Ordered ones are taken to be of one process.
	Unordered
	Ordered
)

const (
	// sameTotal is how closely the totals of two views of one profile agree, given their rounding.
	sameTotal = 0.015
	// Of a table with no Type line, a total above doubtfulHeap is more often of allocations than of a
	// heap, and one above implausibleHeap nearly always.
	doubtfulHeap, implausibleHeap = 64 * units.GiB, 1024 * units.GiB
)

func sortTables(all []*evidence.Table) *Tables {
	t := &Tables{}
	var heaps, diffs, goroutines, objects, allocated []*evidence.Table
	for _, table := range all {
		switch measure := measureOf(table); {
		case measure == evidence.Duration:
			t.limit(OfDurations)
		case measure == evidence.AllocatedBytes && table.Measure == evidence.SomeBytes:
			t.Unused = TableTotal(table)
			t.limit(LikelyOfAllocations)
			likely := *table
			likely.Measure = measure
			allocated = mergeView(allocated, &likely)
		case measure == evidence.AllocatedBytes || measure == evidence.AllocatedObjects:
			t.limit(OfAllocations)
			allocated = mergeView(allocated, table)
		case measure == evidence.SummedBytes:
			t.limit(Summed)
			allocated = mergeView(allocated, table)
		case measure == evidence.GoroutineCount:
			goroutines = mergeView(goroutines, table)
		case measure == evidence.InUseObjects || measure == evidence.SomeCount:
			objects = mergeView(objects, table)
			t.limit(OfCounts)
		case table.Diff:
			diffs = mergeView(diffs, table)
		default:
			heaps = mergeView(heaps, table)
		}
	}
	t.Heap, t.Diff, t.Goroutines, t.Objects = largestTable(heaps), largestTable(diffs), largestTable(goroutines), largestTable(objects)
	t.Allocated = largestTable(allocated)
	if t.Heaps = len(heaps); t.Heap == nil {
		return t
	}
	if !slices.ContainsFunc(heaps, func(h *evidence.Table) bool { return h.Time.IsZero() || h.Total == 0 || h.Binary != heaps[0].Binary }) {
		t.timed = slices.SortedFunc(slices.Values(heaps), func(x, y *evidence.Table) int { return x.Time.Compare(y.Time) })
	}
	if t.Heap.Measure == evidence.SomeBytes && TableTotal(t.Heap) > doubtfulHeap {
		t.limit(PerhapsOfAllocations)
	} else if t.Heap.Measure == evidence.SomeBytes {
		t.limit(Untyped)
	}
	if t.Heap.Filtered {
		t.limit(Filtered)
	}
	if len(t.timed) > 1 {
		t.limit(Ordered)
	} else if len(heaps) > 1 {
		t.limit(Unordered)
	}
	return t
}

func (t *Tables) limit(l TableLimit) {
	if !slices.Contains(t.Limits, l) {
		t.Limits = append(t.Limits, l)
	}
}

// measureOf settles what a table with no Type line measures, where its rows give that away.
func measureOf(table *evidence.Table) evidence.Measure {
	parked := slices.ContainsFunc(table.Rows, func(r evidence.Row) bool { return r.Function == "runtime.gopark" })
	// A life's allocations are spread over many sites, whereas a heap gets so large through one.
	total := TableTotal(table)
	spread := !slices.ContainsFunc(table.Rows, func(r evidence.Row) bool { return r.Flat >= total/2 })
	switch {
	case table.Measure == evidence.SomeCount && parked:
		return evidence.GoroutineCount
	case table.Measure == evidence.SomeBytes && (total > implausibleHeap || total > doubtfulHeap && spread):
		return evidence.AllocatedBytes
	}
	return table.Measure
}

// mergeView adds a table to the profile of which it is another view, or else as a new profile.
func mergeView(profiles []*evidence.Table, view *evidence.Table) []*evidence.Table {
	for _, p := range profiles {
		differ := !p.Time.Equal(view.Time) && !p.Time.IsZero() && !view.Time.IsZero()
		if differ || p.Total == 0 || math.Abs(p.Total-view.Total) > sameTotal*p.Total {
			continue
		}
		for _, row := range view.Rows {
			switch i := slices.IndexFunc(p.Rows, func(r evidence.Row) bool { return r.Function == row.Function }); {
			case i < 0:
				p.Rows = append(p.Rows, row)
			case len(row.Callers) > 0:
				p.Rows[i].Callers = row.Callers
			}
		}
		p.Filtered = p.Filtered && view.Filtered
		return profiles
	}
	own := *view
	own.Rows = slices.Clone(view.Rows)
	return append(profiles, &own)
}

// TableTotal is a table's total or, if it has none, the least that its rows allow.
func TableTotal(table *evidence.Table) float64 {
	var flat, cum float64
	for _, row := range table.Rows {
		flat, cum = flat+max(row.Flat, 0), max(cum, row.Cum)
	}
	return max(table.Total, flat, cum)
}

func largestTable(profiles []*evidence.Table) *evidence.Table {
	if len(profiles) == 0 {
		return nil
	}
	return slices.MaxFunc(profiles, func(x, y *evidence.Table) int { return cmp.Compare(TableTotal(x), TableTotal(y)) })
}

// lifetime makes a snapshot of each timed table, with a heap profile that has only a total.
func (t *Tables) lifetime() *evidence.Lifetime {
	life := &evidence.Lifetime{Build: evidence.Build{Binary: t.Heap.Binary}}
	for _, table := range t.timed {
		heap := &evidence.Profile{Origin: table.Origin, Total: int64(table.Total)}
		life.Snapshots = append(life.Snapshots, &evidence.Snapshot{Time: table.Time, Heap: heap})
	}
	return life
}

// heapBytes is the size of the heap by the tables, or NaN if they do not give it.
func (t *Tables) heapBytes() float64 {
	if t.Heap == nil || t.Heap.Total == 0 {
		return math.NaN()
	}
	return t.Heap.Total
}
