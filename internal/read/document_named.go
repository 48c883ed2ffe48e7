package read

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/kubectl"
	"github.com/caulk-dev/caulk/internal/read/named"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// garbageSwing is how many times the live heap the heap in use gets, at the default GOGC.
	garbageSwing = 2
	// enoughToSwing is how many readings show the heap in use at every point of its swing.
	enoughToSwing = 30
)

func (d *document) findTop() {
	var readings []named.Reading
	for _, table := range kubectl.FindTop(d.Lines, maxRows) {
		if d.rows += len(table.Rows); d.full() {
			return
		}
		date := d.Date(table.From)
		for _, row := range table.Rows {
			r := named.Reading{Line: row.Origin.Line, Pod: strings.TrimSuffix(row.Pod+"/"+row.Container, "/"), Date: date}
			r.Figures.Set(evidence.WorkingSet, row.WorkingSet)
			row.Origin = d.origin(row.Origin.Line)
			d.pods, readings = append(d.pods, row), append(readings, r)
		}
		d.take(table.From, table.To, "kubectl top ("+units.Count(float64(len(table.Rows)), "row")+")")
	}
	chosen, _ := d.chooseSubject(readings)
	d.addSeries(chosen, FormatTop)
}

func (d *document) findTables() {
	tables, cells := named.FindTables(d.Lines, filepath.Base(d.file), maxCells)
	if d.cells = cells; d.full() {
		return
	}
	var readings []named.Reading
	var zombies named.Reading
	for _, t := range tables {
		if t.Doubt != "" {
			d.warn(t.From, t.Doubt)
		}
		if t.Functions != nil {
			t.Functions.Origin = d.origin(t.From)
			d.tables = append(d.tables, t.Functions)
		}
		date, defunct := d.Date(t.From), float64(len(t.Defunct))
		for _, r := range t.Readings {
			if stated, ok := r.Figures.Get(evidence.Zombies); ok {
				defunct = stated
				continue
			}
			r.Date = cmp.Or(r.Date, d.Date(r.Line), date)
			readings = append(readings, r)
		}
		// A count and a list tell of the same zombies, and so do two lists.
		if most, _ := zombies.Figures.Get(evidence.Zombies); defunct > most {
			zombies.Line = t.From
			zombies.Figures.Set(evidence.Zombies, defunct)
		}
		for _, command := range t.Defunct {
			if command != "" && len(d.defunct) < maxProseFigures {
				d.defunct = addSightings(d.defunct, evidence.Sighting{Origin: d.origin(t.From), Phrase: strings.Clone(command), Count: 1})
			}
		}
		if len(t.Readings)+len(t.Defunct) > 0 || t.Functions != nil {
			d.take(t.From, t.To, t.What)
		}
	}
	if !zombies.Figures.Empty() {
		d.addReading(figuresPart(FormatZombies, zombies.Figures), zombies.Line)
	}
	for _, group := range groupBy(readings, formatOf) {
		chosen, others := d.chooseSubject(group)
		if name := cmp.Or(chosen[0].Process, chosen[0].Pod); others > 0 {
			d.warn(chosen[0].Line, fmt.Sprintf("the figures of %.80s were used, and not those of %s beside it; "+
				"for another, name it with -c or give only its figures", cmp.Or(name, "one program"), units.Count(float64(others), "other")))
		}
		d.addSeries(chosen, formatOf(chosen[0]))
	}
}

// formatOf tells readings that complete one another from those that are rivals.
func formatOf(r named.Reading) Format {
	switch {
	case r.Figures.Has(evidence.HeapObjects), r.Figures.Has(evidence.RuntimeMapped):
		return FormatMemStats
	case r.Figures.Has(evidence.ProcessAnon):
		return FormatMappings
	case r.Figures.Has(evidence.Resident):
		return FormatResident
	case r.Figures.Has(evidence.WorkingSet):
		return FormatWorkingSet
	}
	return FormatCounts
}

// chooseSubject returns the readings of one process or pod, and the number of others. It takes the
// one that the user or a profile names, or else the one that would be largest if it grew as much again.
func (d *document) chooseSubject(readings []named.Reading) (chosen []named.Reading, others int) {
	if len(readings) == 0 {
		return nil, 0
	}
	wanted := d.selector.Container
	for _, t := range d.tables {
		wanted = cmp.Or(wanted, t.Binary)
	}
	rank := func(group []named.Reading) (isWanted, size float64) {
		if wanted != "" && strings.Contains(group[0].Process+group[0].Pod, wanted) {
			isWanted = 1
		}
		least, most := math.Inf(1), 0.0
		for i := range group {
			size := sizeOf(&group[i].Figures)
			least, most = min(least, size), max(most, size)
		}
		return isWanted, most + (most - least)
	}
	groups := groupBy(readings, func(r named.Reading) string { return fmt.Sprint(r.PID, r.Process, "/", r.Pod) })
	var bestWanted, bestSize float64
	for _, group := range groups {
		if isWanted, size := rank(group); chosen == nil || isWanted > bestWanted || isWanted == bestWanted && size > bestSize {
			chosen, bestWanted, bestSize = group, isWanted, size
		}
	}
	return chosen, len(groups) - 1
}

// findLabelled reads the figures that a program prints of itself. Beside a gctrace, which has the
// live heap, only the last of them count.
func (d *document) findLabelled() {
	all := named.FindBlocks(d.Lines)
	// Between two collections the heap always grows, so only the first block after each counts.
	blocks := slices.CompactFunc(slices.Clone(all), func(a, b named.Block) bool { return a.Cycle != 0 && a.Cycle == b.Cycle })
	if len(d.cycles) > 1 {
		blocks = all[max(len(all)-1, 0):]
	}
	var readings []named.Reading
	for _, b := range spread(blocks, maxCycles) {
		switch r, unitless := b.Read(d.Lines); {
		case unitless && len(d.warnings) == 0:
			d.warn(b.From, "the heap's size has no unit and cannot be bytes, so it was not used; write the unit after each size, as in Alloc = 48 MiB")
		case !unitless && !r.Figures.Empty():
			r.Date = cmp.Or(d.Stamp(b.From), r.Date, d.Date(b.From))
			readings = append(readings, r)
		}
	}
	if len(readings) == 0 {
		return
	}
	for _, group := range groupBy(readings, formatOf) {
		d.addSeries(group, formatOf(group[0]))
	}
	d.list(all[0].From, all[len(all)-1].To, "labelled figures ("+units.Count(float64(len(all)), "reading")+")")
	for _, b := range all {
		d.Take(b.From, b.To)
	}
}

// addSeries adds the readings of one subject, which are in the order in which they were taken unless
// their dates say otherwise.
func (d *document) addSeries(readings []named.Reading, format Format) {
	seen := map[evidence.Figures]bool{}
	readings = spread(slices.DeleteFunc(readings, func(r named.Reading) bool {
		repeated := seen[r.Figures] && d.Quoted(r.Line)
		seen[r.Figures] = true
		return repeated
	}), maxCycles)
	// A length of time that does not keep rising is that of some operation.
	clocked := len(readings) > 1
	for i, r := range readings {
		clocked = clocked && r.Clocked && (i == 0 || r.Elapsed > readings[i-1].Elapsed)
	}
	if len(readings) > 1 && mayBeGarbage(readings) {
		d.warn(readings[len(readings)-1].Line, "the logged heap includes garbage, which may explain all its changes, so only its last size was used; "+
			"log NextGC too, or run with GODEBUG=gctrace=1")
		readings = withLastHeapOnly(readings)
	}
	for _, r := range readings {
		p := figuresPart(format, r.Figures)
		p.process, p.pod, p.pid, p.listed = strings.Clone(r.Process), strings.Clone(r.Pod), r.PID, len(readings) > 1
		if clocked {
			p.Figures.Set(evidence.Uptime, r.Elapsed.Seconds())
		}
		d.addReading(p, r.Line).date = r.Date
	}
}

// mayBeGarbage reports whether readings could all be of one live heap, each at another point between
// two collections. The heap's goal would settle that.
func mayBeGarbage(readings []named.Reading) bool {
	heaps := make([]float64, len(readings))
	for i, r := range readings {
		if r.Figures.Has(evidence.HeapGoal) {
			return false
		}
		heaps[i], _ = r.Figures.Get(evidence.HeapObjects)
	}
	return slices.Max(heaps) < garbageSwing*slices.Min(heaps) && (len(heaps) < enoughToSwing || slices.IsSorted(heaps))
}

// withLastHeapOnly keeps of the earlier readings only the figures that garbage does not move.
func withLastHeapOnly(readings []named.Reading) (kept []named.Reading) {
	for _, r := range readings[:len(readings)-1] {
		all := r.Figures
		r.Figures = evidence.Figures{}
		for _, figure := range [...]evidence.Figure{evidence.Resident, evidence.WorkingSet, evidence.Goroutines} {
			if value, ok := all.Get(figure); ok {
				r.Figures.Set(figure, value)
			}
		}
		if !r.Figures.Empty() {
			kept = append(kept, r)
		}
	}
	return append(kept, readings[len(readings)-1])
}

// spread keeps at most so many items, evenly spread, with the first and the last.
func spread[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	kept := make([]T, most)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(most-1)]
	}
	return kept
}
