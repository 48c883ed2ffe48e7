package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// A reader follows up maxLeads, each with leadShare of the whole.
	maxLeads, leadShare = 4, 0.03
	// A heap under leadBytes, or fewer goroutines than leadGoroutines, is no one's trouble.
	leadBytes, leadGoroutines = 32 * units.MiB, 200
)

// Leads are the largest sites of a profile or a table.
type Leads struct {
	Measure evidence.Measure
	// Diff says that the sizes are gains between two profiles.
	Diff  bool
	Total float64
	Sites []Lead
}

// A Lead is one of those. Under is the function that leads to it, or "" if that is unknown or the same.
type Lead struct {
	Function, Under string
	Size            float64
}

// Leads returns where to start looking: in the heap, and among the goroutines. Counts of objects and
// allocated bytes stand in where there is no heap.
func (r *Run) Leads() (sites []*Site) {
	t := r.Tables
	heap := cmp.Or(stackLeads(r.heaps, evidence.InUseBytes, r.Sampled.Last(), (*track).landmark), r.rowLeads(cmp.Or(t.Heap, t.Diff, t.Objects, t.Allocated)))
	if heap != nil && (heap.Total >= leadBytes || heap.Measure == evidence.InUseObjects || heap.Measure == evidence.SomeCount) {
		sites = append(sites, &Site{Basis: Leading, Run: r, Entry: r.entry(catalog.LargeSites), Leads: heap})
	}
	goroutines := cmp.Or(stackLeads(r.dumps, evidence.GoroutineCount, r.Goroutines.Last(), (*track).waitsIn), r.rowLeads(t.Goroutines))
	if goroutines != nil && goroutines.Total >= leadGoroutines {
		goroutines.Measure = evidence.GoroutineCount
		sites = append(sites, &Site{Basis: Leading, Run: r, Entry: r.entry(catalog.LargeSites), Leads: goroutines})
	}
	return sites
}

// stackLeads groups stacks under the user's function or, with none, under the deepest that is not a well-known library's.
func stackLeads(c census, m evidence.Measure, total float64, name func(*track) string) *Leads {
	leads := &Leads{Measure: m, Total: total}
	for _, g := range groupBy(c.fromNothing().tracks, func(t *track) string {
		if len(t.own) > 0 {
			return t.site
		}
		return name(t)
	}) {
		lead := Lead{Function: g.key, Size: g.growth()}
		if inner := groupBy(g.tracks, name); inner[0].key != g.key && inner[0].growth() >= majority*g.growth() && !kin(scope(inner[0].key), g.key) {
			lead.Function, lead.Under = inner[0].key, g.key
		}
		leads.Sites = append(leads.Sites, lead)
	}
	return leads.largest()
}

// rowLeads goes by the rows' own figures. Where a table shows none, it goes by the cumulative ones, and
// takes one row of those that have the same figure and so lie on the same stacks.
func (r *Run) rowLeads(table *evidence.Table) *Leads {
	if table == nil {
		return nil
	}
	leads := &Leads{Measure: table.Measure, Diff: table.Diff, Total: measure.TableTotal(table)}
	for _, row := range table.Rows {
		lead := Lead{Function: row.Function, Size: row.Flat}
		if table == r.Tables.Goroutines || row.Flat < leadShare*leads.Total {
			continue
		}
		if caller := r.ownCaller(table, row); caller != nil && caller.Function != row.Function {
			lead.Under = caller.Function
		}
		leads.Sites = append(leads.Sites, lead)
	}
	if leads.largest() != nil {
		return leads
	}
	for _, row := range r.tellingFirst(table.Rows) {
		if !slices.ContainsFunc(leads.Sites, func(l Lead) bool { return sameStacks(l.Size, row.Cum) }) {
			leads.Sites = append(leads.Sites, Lead{Function: row.Function, Size: row.Cum})
		}
	}
	return leads.largest()
}

// largest keeps the few that matter, and returns nil if there are none.
func (l *Leads) largest() *Leads {
	slices.SortStableFunc(l.Sites, func(a, b Lead) int { return cmp.Compare(b.Size, a.Size) })
	l.Sites = slices.DeleteFunc(l.Sites, func(lead Lead) bool { return lead.Size < leadShare*l.Total || lead.Size <= 0 })
	if l.Sites = l.Sites[:min(len(l.Sites), maxLeads)]; len(l.Sites) == 0 {
		return nil
	}
	return l
}

// sameStacks reports whether two cumulative figures are so close that their rows most likely call each other.
func sameStacks(a, b float64) bool { return min(a, b) >= 0.97*max(a, b) }

// tellingFirst returns the rows that are not the runtime's: the user's, then other libraries', and last
// the standard library's, of which what only passes bytes on or waits tells least.
func (r *Run) tellingFirst(rows []evidence.Row) []evidence.Row {
	rank := func(row evidence.Row) int {
		switch pkg := packageOf(row.Function); {
		case r.ownsRow(row.Frame) && row.Function != "main.main":
			return 0
		case !r.known.IsStandard(pkg) && pkg != "main":
			return 1
		case slices.Contains([]string{"bufio", "bytes", "io", "sync", "time", "main"}, pkg):
			return 3
		}
		return 2
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row evidence.Row) bool { return isRuntime(row.Function) })
	slices.SortStableFunc(rows, func(a, b evidence.Row) int { return cmp.Compare(rank(a), rank(b)) })
	return rows
}
