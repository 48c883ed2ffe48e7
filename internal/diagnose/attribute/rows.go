package attribute

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// A rowMatch is the rows of a table that point to one cause.
type rowMatch struct {
	entry *catalog.Entry
	// rows are the largest first.
	rows []evidence.Row
	// size is the least that the rows hold between them. Rows may lie on one stack, so their
	// cumulative figures are not added up.
	size float64
}

func newRowMatch(entry *catalog.Entry, rows []evidence.Row) rowMatch {
	m := rowMatch{entry: entry, rows: rows}
	slices.SortStableFunc(m.rows, func(x, y evidence.Row) int { return cmp.Or(cmp.Compare(y.Flat, x.Flat), cmp.Compare(y.Cum, x.Cum)) })
	var flat float64
	for _, row := range rows {
		flat, m.size = flat+row.Flat, max(m.size, row.Cum)
	}
	m.size = max(m.size, flat)
	return m
}

func rowSigns(e *catalog.Entry) catalog.Symbols { return slices.Concat(e.Signs.Heap, e.Signs.Row) }

// matchRows returns the known causes in a table that matter, largest first, without those that are
// part of another.
func (r *Run) matchRows(table *evidence.Table, signs func(*catalog.Entry) catalog.Symbols, matters func(rowMatch) bool) []rowMatch {
	var all []rowMatch
	for _, entry := range r.known.Entries() {
		symbols := signs(entry)
		rows := slices.DeleteFunc(slices.Clone(table.Rows), func(row evidence.Row) bool { return !symbols.Match(catalog.Normalize(row.Function)) })
		if m := newRowMatch(entry, rows); len(rows) > 0 && matters(m) {
			all = append(all, m)
		}
	}
	slices.SortStableFunc(all, func(x, y rowMatch) int { return cmp.Compare(y.size, x.size) })
	return slices.DeleteFunc(slices.Clone(all), func(m rowMatch) bool {
		return slices.ContainsFunc(all, func(other rowMatch) bool { return slices.Contains(other.entry.Includes, m.entry.Kind) })
	})
}

// dominantRow returns the row that holds most, as a match of no known cause. It prefers the user's
// deepest function that holds enough to a library's.
func (r *Run) dominantRow(table *evidence.Table, kind catalog.Kind, enough func(float64) bool) []rowMatch {
	var best []evidence.Row
	for _, row := range table.Rows {
		if enough(row.Cum) && r.ownsRow(row.Frame) && row.Function != "main.main" && (best == nil || row.Cum < best[0].Cum || row.Flat > best[0].Flat) {
			best = []evidence.Row{row}
		}
	}
	for _, row := range r.tellingFirst(table.Rows) {
		if best == nil && (enough(row.Flat) || kind == catalog.StuckGoroutine && enough(row.Cum)) {
			best = []evidence.Row{row}
		}
	}
	if best == nil {
		return nil
	}
	return []rowMatch{newRowMatch(r.entry(kind), best)}
}

func (r *Run) ownsRow(f evidence.Frame) bool {
	return r.code.Owns(f) && !strings.HasSuffix(f.Function, ".Unmarshal") && !strings.Contains(f.Function, ".DeepCopy")
}

// RowSites returns what is suspect in the tables.
func (r *Run) RowSites() []*Site {
	for _, find := range []func() []*Site{r.heapRows, r.goroutineRecords, r.diffRows, r.goroutineRows} {
		if sites := find(); len(sites) > 0 {
			return sites
		}
	}
	return nil
}

func (r *Run) heapRows() []*Site {
	table := r.Tables.Heap
	if table == nil {
		return nil
	}
	judge := sizeJudge{totalBytes: measure.TableTotal(table)}
	matches := r.matchRows(table, rowSigns, func(m rowMatch) bool { return judge.large(m.size, m.entry) })
	// A known cause that is a small part must not hide an unknown one that is most of the heap.
	if len(matches) == 0 || matches[0].size < signShare*judge.totalBytes {
		unknown := r.dominantRow(table, catalog.UnboundedGrowth, func(size float64) bool { return judge.large(size, nil) })
		if len(matches) == 0 || len(unknown) > 0 && unknown[0].rows[0].Flat >= majority*judge.totalBytes {
			matches = append(unknown, matches...)
		}
	}
	if len(matches) == 0 || matches[0].entry.Kind == catalog.UnboundedGrowth {
		if sites := r.togetherRows(table, max(standingBytes, standingShare*judge.totalBytes)); len(sites) > 0 {
			return sites
		}
	}
	return r.rowSites(HeapRows, table, matches)
}

func (r *Run) diffRows() []*Site {
	table := r.Tables.Diff
	if table == nil {
		return nil
	}
	enough := func(size float64) bool { return size >= max(2*pairBytes, pairShare*table.Total) }
	matches := r.matchRows(table, rowSigns, func(m rowMatch) bool { return enough(2 * m.size) })
	if len(matches) == 0 {
		// One function that leads to most of the growth says more than the largest of its parts.
		matches = r.dominantRow(table, catalog.UnboundedGrowth, func(size float64) bool { return enough(size) && size >= majority*netGrowth(table) })
	}
	if len(matches) == 0 {
		matches = r.dominantRow(table, catalog.UnboundedGrowth, enough)
	}
	return r.rowSites(DiffRows, table, matches)
}

func netGrowth(table *evidence.Table) (sum float64) {
	for _, row := range table.Rows {
		sum += row.Flat
	}
	return sum
}

// togetherRows returns the causes whose rows are a sign only together, where those hold enough.
func (r *Run) togetherRows(table *evidence.Table, least float64) []*Site {
	const alike = 1.5
	matches := r.matchRows(table, func(e *catalog.Entry) catalog.Symbols { return e.Signs.Together }, func(m rowMatch) bool {
		return len(m.rows) == len(m.entry.Signs.Together) && m.size >= least && m.rows[0].Flat <= alike*m.rows[len(m.rows)-1].Flat
	})
	return r.rowSites(Buffers, table, matches)
}

const (
	// recordBytes is at least the size of the runtime's record of a goroutine, in every version.
	recordBytes = 512
	// manyRecords is the records of about 30,000 goroutines, which few programs need at once.
	manyRecords = 16 * units.MiB
)

// goroutineRecords reports a heap that is in good part the runtime's records of goroutines.
func (r *Run) goroutineRecords() []*Site {
	table := r.Tables.Heap
	if table == nil {
		return nil
	}
	i := slices.IndexFunc(table.Rows, func(row evidence.Row) bool { return row.Function == "runtime.malg" })
	if i < 0 || table.Rows[i].Flat < max(manyRecords, prominentShare*measure.TableTotal(table)) {
		return nil
	}
	size := table.Rows[i].Flat
	rows := &Rows{Rows: table.Rows[i : i+1], Size: size / recordBytes}
	return []*Site{{Basis: Records, Run: r, Entry: r.entry(catalog.StuckGoroutine), Bytes: size, Share: size / measure.TableTotal(table), Rows: rows}}
}

func (r *Run) goroutineRows() []*Site {
	table := r.Tables.Goroutines
	if table == nil {
		return nil
	}
	judge := sizeJudge{totalGoroutines: measure.TableTotal(table)}
	matches := r.matchRows(table, goroutineSigns, func(m rowMatch) bool { return judge.many(m.size, m.entry) })
	if len(matches) == 0 {
		matches = r.dominantRow(table, catalog.StuckGoroutine, func(size float64) bool { return judge.many(size, nil) })
	}
	return r.rowSites(GoroutineRows, table, matches)
}

// ObjectRows returns the known causes that have a good part of a table of counts and, where there is
// no table of the heap, the known leaks that have a good part of what was allocated.
func (r *Run) ObjectRows() (sites []*Site) {
	const manyObjects, someObjects = 100_000, 10_000
	if table := r.Tables.Objects; table != nil {
		total := measure.TableTotal(table)
		sites = r.rowSites(ObjectRows, table, r.matchRows(table, rowSigns, func(m rowMatch) bool {
			return m.size >= min(max(manyObjects, knownShare*total), max(someObjects, prominentShare*total))
		}))
	}
	if table := r.Tables.Allocated; table != nil && len(sites) == 0 && !r.Profiled() {
		sites = r.rowSites(AllocatedRows, table, r.matchRows(table, rowSigns, func(m rowMatch) bool {
			return m.size >= prominentShare*measure.TableTotal(table) && (m.entry.Class == catalog.Leak || table.Measure == evidence.SummedBytes)
		}))
	}
	return sites
}

// Rows are those of a table that make up a site.
type Rows struct {
	// Rows are the largest first, and Size the least that they hold between them.
	Rows []evidence.Row
	Size float64
	// Own is the largest row of the user's code, where that may lead to them and there is no culprit.
	Own *evidence.Row
}

func (r *Run) rowSites(basis Basis, table *evidence.Table, matches []rowMatch) []*Site {
	var sites []*Site
	for _, m := range matches {
		l := &Site{Basis: basis, Run: r, Entry: m.entry, Culprit: r.rowCulprit(table, m), Rows: &Rows{Rows: m.rows, Size: m.size}}
		l.Share = m.size / measure.TableTotal(table)
		l.Advice, _ = m.entry.Advise(r.code.Versions())
		if basis == GoroutineRows {
			l.Goroutines = m.size
		} else if basis != ObjectRows && basis != AllocatedRows {
			l.Bytes = m.size
		}
		if l.Culprit != nil {
			l.Culprit.Allocator = m.entry.Kind == catalog.UnboundedGrowth
		} else if row, ok := r.largestOwnRow(table); ok && m.entry.Class == catalog.Leak && row.Cum-row.Flat >= knownShare*m.size { // only a caller can lead to it
			l.Rows.Own = &row
		}
		if m.entry.Kind == catalog.InformerCache {
			l.Objects = rowObjects(m.rows)
		}
		sites = append(sites, l)
	}
	return sites
}

// ownCaller follows a row's largest callers to the user's code. It returns nil if they do not lead there.
func (r *Run) ownCaller(table *evidence.Table, row evidence.Row) *evidence.Frame {
	for range len(table.Rows) + 1 { // calls may go round in a circle
		if r.ownsRow(row.Frame) {
			return &row.Frame
		}
		if len(row.Callers) == 0 {
			break
		}
		caller := slices.MaxFunc(row.Callers, func(x, y evidence.Call) int { return cmp.Compare(x.Value, y.Value) })
		row = evidence.Row{Frame: caller.Frame}
		if i := slices.IndexFunc(table.Rows, func(other evidence.Row) bool { return other.Function == caller.Function }); i >= 0 {
			row = table.Rows[i]
		}
	}
	return nil
}

// rowCulprit follows a row's callers to the user's code. Without callers it takes the row of the user's
// that is nearest to the call that acquires the resource, going by their cumulative figures.
func (r *Run) rowCulprit(table *evidence.Table, m rowMatch) *result.Culprit {
	if caller := r.ownCaller(table, m.rows[0]); caller != nil {
		return &result.Culprit{Frame: *caller, Likely: true}
	}
	if m.entry.Class != catalog.Leak {
		return nil
	}
	// A caller holds at least what its callee does, so the smallest that fits is the deepest.
	const least, most = 0.8, 2
	for _, row := range table.Rows {
		if m.entry.Signs.Acquire.Match(catalog.Normalize(row.Function)) {
			m.size = max(m.size, row.Cum)
		}
	}
	fits := slices.DeleteFunc(slices.Clone(table.Rows), func(row evidence.Row) bool {
		return row.Cum-row.Flat < least*m.size || row.Cum > most*m.size || !r.ownsRow(row.Frame)
	})
	if len(fits) == 0 {
		return nil
	}
	deepest := slices.MinFunc(fits, func(x, y evidence.Row) int {
		return cmp.Or(cmp.Compare(x.Cum, y.Cum), cmp.Compare(outerness(x.Function), outerness(y.Function)))
	})
	return &result.Culprit{Frame: deepest.Frame, Likely: true}
}

// outerness orders functions with equal figures, which pprof lists by name. An entry point calls the
// others, and an exported function more likely calls an unexported one than the reverse.
func outerness(function string) int {
	name := declared(function)
	switch name = name[strings.LastIndex(name, ".")+1:]; {
	case slices.Contains([]string{"main", "Run", "Start", "ServeHTTP"}, name), strings.HasPrefix(name, "Reconcile"):
		return 3
	case strings.HasPrefix(name, "reconcile"), strings.HasPrefix(name, "sync"), name == "run":
		return 2
	case token.IsExported(name):
		return 1
	}
	return 0
}

func (r *Run) largestOwnRow(table *evidence.Table) (evidence.Row, bool) {
	own := slices.DeleteFunc(slices.Clone(table.Rows), func(row evidence.Row) bool { return !r.ownsRow(row.Frame) || row.Function == "main.main" })
	if len(own) == 0 {
		return evidence.Row{}, false
	}
	return slices.MaxFunc(own, func(x, y evidence.Row) int { return cmp.Compare(x.Cum, y.Cum) }), true
}

// Caller names the function by way of which most of the largest row came, if the table shows callers.
func (r *Rows) Caller() string {
	if len(r.Rows[0].Callers) == 0 {
		return ""
	}
	return slices.MaxFunc(r.Rows[0].Callers, func(x, y evidence.Call) int { return cmp.Compare(x.Value, y.Value) }).Function
}
