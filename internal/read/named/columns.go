package named

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dates"
)

// A column is what a name in a header means.
type column struct {
	field
	// unit is the bytes in the unit of its bare numbers, or 0.
	unit float64
}

func columnsOf(header []string) []column {
	columns := make([]column, len(header))
	for i, name := range header {
		if name, _, _ = strings.Cut(name, "{"); strings.Contains(name, "%") {
			columns[i].field = share
			continue
		}
		// In "Memory (RSS)" the brackets say more, and in "RSS (MB)" or "RSS (pod A)" less.
		outside, inside, _ := strings.Cut(strings.TrimSuffix(name, ")"), "(")
		for _, part := range [...]string{name, inside, outside} {
			for _, among := range [...]map[string]field{labels, headings} {
				if columns[i].field == unknown && part != "" {
					columns[i].field, columns[i].unit = lookUp(part, among)
				}
			}
		}
		columns[i].unit = max(columns[i].unit, unitSize(inside))
	}
	return columns
}

// place returns the index of the first column of a field, or -1.
func place(columns []column, f field) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.field == f })
}

// read says what a grid holds, by its columns.
func (g *grid) read(lines []string, title string) (t Table) {
	if len(g.rows) == 0 {
		return t
	}
	columns := columnsOf(g.header)
	if t.Functions = g.functions(columns); t.Functions != nil {
		return t
	}
	if !slices.ContainsFunc(columns, column.isFigure) && !g.aligned && g.transpose() {
		columns = columnsOf(g.header)
	}
	// ps, top and pmap count in KiB.
	for i, c := range columns {
		if c.field == resident && c.unit == 0 && g.aligned && (place(columns, pid) >= 0 || place(columns, address) >= 0 || g.header[i] == "RSS") {
			columns[i].unit = 1 << 10
		}
	}
	switch {
	case slices.Contains(g.header, "MEMORY%"): // kubectl top node
	case place(columns, address) >= 0:
		g.sumMappings(&t, columns, lines)
	default:
		g.readRows(&t, columns, g.subjectsOf(&t, columns, title))
	}
	return t
}

// transpose turns a table that names its figures in the first column, and reports whether it is one.
// With one column of values, that is a block of labelled figures.
func (g *grid) transpose() bool {
	turned := grid{header: []string{""}, rows: make([]row, len(g.header)-1)}
	for _, r := range g.rows {
		turned.header = append(turned.header, r.cell(0))
	}
	if !slices.ContainsFunc(columnsOf(turned.header), column.isFigure) || len(turned.rows) < 2 {
		return false
	}
	for i := range turned.rows {
		turned.rows[i] = row{g.rows[0].line, []string{g.header[i+1]}}
		for _, r := range g.rows {
			turned.rows[i].cells = append(turned.rows[i].cells, r.cell(i+1))
		}
	}
	*g = turned
	return true
}

// subjectsOf groups the columns of figures by whose they are. A dashboard exports a column for each
// pod, and says what it measures only in its title.
func (g *grid) subjectsOf(t *Table, columns []column, title string) (subjects [][]int) {
	timed := place(columns, moment) >= 0 && place(columns, pid) < 0
	if timed && !slices.ContainsFunc(columns, func(c column) bool { return c.isFigure() && c.field != limit }) {
		title, _, _ = strings.Cut(title, "-data-")
		measured := columnsOf([]string{strings.TrimSuffix(title, ".csv")})[0].field
		if !measured.isFigure() {
			measured = workingSet
			t.Doubt = "the table does not say what it measures, so its sizes were taken as a container's working set; name the column RSS or HeapAlloc if it is that"
		}
		for i, c := range columns {
			// A dashboard draws the limit and the request beside the usage.
			name := strings.ToLower(g.header[i])
			numeric := slices.ContainsFunc(g.rows, func(r row) bool { return startsWithDigit(r.cell(i)) })
			if c.field == unknown && g.exported && numeric && !strings.Contains(name, "limit") && !strings.Contains(name, "request") {
				columns[i].field = measured
			}
		}
	}
	var all []int
	for i, c := range columns {
		if !c.isFigure() || c.field == limit {
			continue
		}
		if all = append(all, i); place(columns, c.field) != i || place(columns[i+1:], c.field) >= 0 {
			subjects = append(subjects, []int{i})
		}
	}
	if len(subjects) == 0 {
		return [][]int{all}
	}
	return subjects
}

// readRows makes a reading of each row, for each group of columns.
func (g *grid) readRows(t *Table, columns []column, subjects [][]int) {
	unitless, dated := false, false
	for _, r := range g.rows {
		reading, ok := g.subject(r, columns)
		dated = dated || reading.Date != dates.Date{}
		if status := r.cell(place(columns, state)); strings.HasPrefix(status, "Z") || status == "<defunct>" {
			t.Defunct, ok = append(t.Defunct, reading.Process), false
		}
		for _, group := range subjects {
			var found fields
			for _, i := range group {
				g.readCell(&found, columns[i], r.cell(i))
			}
			if i := place(columns, limit); i >= 0 {
				g.readCell(&found, columns[i], r.cell(i))
			}
			unitless = found.dropBare() || unitless
			one := reading
			if len(group) == 1 && (len(subjects) > 1 || g.exported && columnsOf(g.header[group[0]:][:1])[0].field == unknown) {
				one.Pod = cmp.Or(one.Pod, g.header[group[0]])
			}
			one.Figures = found.figures()
			if ok && slices.ContainsFunc(telling[:], one.Figures.Has) {
				t.Readings = append(t.Readings, one)
			}
		}
	}
	switch {
	case len(t.Readings) > 0 && g.unread != "":
		unread := fmt.Sprintf("cells such as %.30q were not understood; write sizes as 250 MiB, and times as 2026-03-28 14:00 or 90min", g.unread)
		t.Doubt = strings.TrimPrefix(t.Doubt+"; "+unread, "; ")
	case len(t.Readings) > 0:
	case unitless && slices.ContainsFunc(columnsOf(g.header), column.isSize):
		t.Doubt = "the table's sizes have no unit, so they were not used; put it in the header, as in RSS (MiB)"
	case dated && g.exported:
		t.Doubt = "the table has times but no sizes; export it with its values, and with their unit in the cells or the header, as in RSS (MiB)"
	default:
		t.Doubt = ""
	}
}

// telling are the figures that are worth a reading by themselves.
var telling = [...]evidence.Figure{
	evidence.HeapObjects, evidence.RuntimeMapped, evidence.Resident, evidence.WorkingSet, evidence.Goroutines, evidence.Zombies,
}

func (g *grid) readCell(found *fields, c column, cell string) {
	// docker stats gives the limit after the usage.
	usage, most, _ := strings.Cut(cell, "/")
	n, rest, ok := cutNumber(strings.TrimSpace(usage))
	if n.unit == 0 && startsWithDigit(strings.TrimSpace(rest)) {
		n, _, ok = cutNumber(strings.ReplaceAll(usage, " ", "")) // 1 250
	}
	if !ok || most != "" && !startsWithDigit(strings.TrimSpace(most)) {
		if strings.Trim(cell, "-–—") != "" && g.exported {
			g.unread = cmp.Or(g.unread, cell)
		}
		return
	}
	if n.unit > 1 && g.exported && c.unit != n.unit && !strings.Contains(usage, "i") {
		n.unit = math.Pow(1000, math.Log2(n.unit)/10) // A dashboard tells MB from MiB.
	}
	if c.isSize() {
		n.unit = cmp.Or(n.unit, c.unit)
	}
	if found.set(c.field, n); most != "" && c.field == workingSet {
		g.readCell(found, column{field: limit}, most)
	}
}

// subject reads whose a row is, and of when. It fails for a line that only follows a list of processes.
func (g *grid) subject(r row, columns []column) (reading Reading, ok bool) {
	reading = Reading{Line: r.line, Pod: r.cell(place(columns, pod))}
	// The command may be drawn as part of a tree, and a zombie's is in brackets.
	program, _, _ := strings.Cut(strings.TrimLeft(r.cell(place(columns, command)), `\_|-─└├│[ `), " ")
	if program != "" {
		reading.Process = path.Base(strings.TrimRight(program, "]:"))
	}
	if i := place(columns, pid); i >= 0 {
		var err error
		reading.PID, err = strconv.Atoi(r.cell(i))
		return reading, err == nil // Its TIME is the CPU's.
	}
	i := place(columns, moment)
	if i < 0 && columns[0].field != unknown {
		return reading, true
	}
	cell := r.cell(max(i, 0))
	if t, ok := dates.Unix(cell); ok {
		reading.Date = dates.Exact(t)
	} else if m, ok := dates.Find(cell); ok {
		if m.HasYear {
			reading.Date = m.Date
		}
	} else if reading.Elapsed, reading.Clocked = elapsed(cell); i >= 0 && !reading.Clocked {
		_, unit, _ := strings.Cut(strings.TrimSuffix(g.header[i], ")"), "(")
		if reading.Elapsed, reading.Clocked = elapsed(cell + cmp.Or(unit, g.header[i])); !reading.Clocked && g.exported {
			g.unread = cmp.Or(g.unread, cell)
		}
	} else if !reading.Clocked && reading.Process == "" && g.header[0] != "" || !reading.Clocked && !g.aligned {
		reading.Pod = cmp.Or(reading.Pod, cell)
	}
	return reading, true
}

// Until Go 1.26, the heap of a 64-bit program starts at one of these addresses. It is far from anything else.
const amd64Heap, arm64Heap, heapReach = 0xc000000000, 0x4000000000, 1 << 38

// sumMappings reads pmap's table.
func (g *grid) sumMappings(t *Table, columns []column, lines []string) {
	var all, anonymous, heap float64
	for _, r := range g.rows {
		start, err := strconv.ParseUint(r.cell(place(columns, address)), 16, 64)
		n, _, ok := cutNumber(r.cell(place(columns, resident)))
		if err != nil || !ok {
			continue
		}
		size := n.value * (1 << 10)
		if all += size; strings.Contains(r.cell(place(columns, command)), "anon") {
			if anonymous += size; start-amd64Heap < heapReach || start-arm64Heap < heapReach {
				heap += size
			}
		}
	}
	if all == 0 {
		return
	}
	reading := Reading{Line: g.rows[0].line}
	reading.Figures.Set(evidence.Resident, all)
	reading.Figures.Set(evidence.ProcessAnon, anonymous)
	if heap > 0 {
		reading.Figures.Set(evidence.HeapResident, heap)
	}
	t.Doubt = "this is only a part of pmap's output, so the process may hold more; give the whole of it"
	last := g.rows[len(g.rows)-1].line
	for i := last; i < min(last+4, len(lines)); i++ {
		if words := strings.Fields(lines[i]); len(words) > 3 && words[0] == "total" {
			n, _, _ := cutNumber(words[3])
			reading.Figures.Set(evidence.Resident, max(all, n.value*(1<<10)))
			if t.To = i; all >= n.value*(1<<10) {
				t.Doubt = ""
			}
		}
	}
	t.Readings = []Reading{reading}
}

// functionName is a Go function with its package, and not the name of a source file.
var functionName = regexp.MustCompile(`^[\w./%~-]*[a-z\d]\.(?:\(\*?\w|\w{3})[\w.()*\[\]·-]*`)

// functions reads a table that someone made of a profile, or returns nil. Of several columns of
// sizes, the largest counts.
func (g *grid) functions(columns []column) *evidence.Table {
	names := place(columns, function)
	if names < 0 {
		return nil
	}
	var best *evidence.Table
	var most float64
	for i, c := range columns {
		table, sum := &evidence.Table{}, 0.0
		if c.field == goroutines {
			table.Measure = evidence.GoroutineCount
		} else if strings.Contains(g.header[i], "alloc_space") {
			table.Measure = evidence.AllocatedBytes
		}
		for _, r := range g.rows {
			size := func(i int) float64 {
				if n, _, ok := cutNumber(r.cell(i)); ok && c.field == goroutines {
					return n.value
				} else if ok {
					return n.value * cmp.Or(n.unit, columns[i].unit)
				}
				return 0
			}
			name, flat := functionName.FindString(r.cell(names)), size(i)
			if name == "" || flat == 0 {
				continue
			}
			table.Rows = append(table.Rows, evidence.Row{Frame: evidence.Frame{Function: strings.Clone(strings.TrimSuffix(name, "()"))}, Flat: flat, Cum: max(flat, size(place(columns, cumulative)))})
			percent, _, _ := cutNumber(strings.TrimRight(r.cell(place(columns, share)), "% "))
			if sum += flat; table.Total == 0 && percent.value >= 1 && percent.value <= 100 {
				table.Total = flat / percent.value * 100
			}
		}
		if sum > most && (c.field != cumulative || best == nil) {
			best, most = table, sum
		}
	}
	return best
}
