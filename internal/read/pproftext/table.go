package pproftext

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// sameTotal is how far two totals of one profile may differ, if percentages imply one of them.
	sameTotal = 0.005
	// otherTotal is a difference that no rounding of a percentage of trustedPercent or more explains.
	otherTotal     = 0.1
	trustedPercent = 1
	// overWhole is a percentage that only a diff reaches, whose total is that of its base.
	overWhole = 100.1
	// percentStep is the last digit of a percentage.
	percentStep = 0.01
)

// near reports whether a and b differ by at most a share of the larger.
func near(a, b, share float64) bool {
	return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b))
}

// A tableRow is a line of top, or the main line of an entry of peek or tree.
type tableRow struct {
	flat, cum                           quantity
	flatPercent, sumPercent, cumPercent float64
	// frame has no function if the line was cut short.
	frame evidence.Frame
}

func parseRow(line string) (tableRow, bool) {
	var r tableRow
	// A writer may mark a row as in a patch or a list.
	if len(line) > 1 && strings.IndexByte("+-!", line[0]) >= 0 && line[1] == ' ' {
		line = line[1:]
	}
	next := func() (cell string) {
		cell, line = cutField(strings.TrimLeft(line, "| \t")) // Columns may have bars between them.
		return cell
	}
	var ok [5]bool
	if r.flat, ok[0] = parseQuantity(next()); !ok[0] {
		return r, false
	}
	r.flatPercent, ok[1] = parsePercent(next())
	r.sumPercent, ok[2] = parsePercent(next())
	r.cum, ok[3] = parseQuantity(next())
	r.cumPercent, ok[4] = parsePercent(next())
	r.frame, _, _ = parseFrame(strings.TrimLeft(line, "| \t`*"))
	return r, !slices.Contains(ok[:], false)
}

func (r tableRow) dimension() dimension { return cmp.Or(r.cum.dimension, r.flat.dimension) }

// impliedTotal is the total of which the row is its percentage, or 0 if it does not tell.
func (r tableRow) impliedTotal() float64 {
	if total := math.Abs(r.cum.value) / r.cumPercent * 100; total <= maxFigure {
		return total
	}
	return 0
}

// parseCall reads a line of peek or tree that shows a caller or a callee.
func parseCall(line string) (evidence.Call, bool) {
	cell, rest := cutField(line)
	share, rest := cutField(rest)
	name, barred := strings.CutPrefix(rest, "|")
	value, isValue := parseQuantity(cell)
	if _, isShare := parsePercent(share); !isValue || !isShare || !barred {
		return evidence.Call{}, false
	}
	frame, _, _ := parseFrame(strings.TrimSpace(name))
	return evidence.Call{Frame: frame, Value: value.value}, true
}

// A tableBody gathers the lines of one table.
type tableBody struct {
	rows   []evidence.Row
	frames map[evidence.Frame]bool
	// last is the latest row, and widest that with the largest percentage, which implies the total best.
	last, widest tableRow
	dimension    dimension
	diff         bool
	// callers wait for their row. Calls after the row and before the next rule are to callees.
	callers           []evidence.Call
	pastRow, hasCalls bool
}

// accepts reports whether a row belongs to this table, and does not start another that has no header.
func (b *tableBody) accepts(r tableRow, afterGap bool) bool {
	if len(b.rows) == 0 {
		return true
	}
	if !b.diff && r.flat.value >= 0 && r.sumPercent == r.flatPercent && b.last.sumPercent > percentStep {
		return false // The running sum starts again.
	}
	if d := r.dimension(); d != anyDimension && b.dimension != anyDimension && d != b.dimension {
		return false
	}
	precise := min(r.cumPercent, b.widest.cumPercent) >= trustedPercent
	return !afterGap || (!b.frames[r.frame] && (!precise || near(r.impliedTotal(), b.widest.impliedTotal(), otherTotal)))
}

func (b *tableBody) addRow(r tableRow) {
	if r.frame.Function != "" {
		b.rows = append(b.rows, evidence.Row{Frame: r.frame, Flat: r.flat.value, Cum: r.cum.value, Callers: b.callers})
		b.frames[r.frame] = true
	}
	if r.cumPercent > b.widest.cumPercent {
		b.widest = r
	}
	b.last, b.callers, b.pastRow = r, nil, true
	b.dimension = cmp.Or(b.dimension, r.dimension())
	b.diff = b.diff || r.flat.value < 0 || r.cum.value < 0 || max(r.sumPercent, r.cumPercent) > overWhole
}

func (b *tableBody) addCall(call evidence.Call) {
	b.hasCalls = true
	if !b.pastRow && call.Function != "" {
		b.callers = append(b.callers, call)
	}
}

// readTable reads the rows of top, peek or tree.
func (f *finder) readTable(line string) bool {
	if !strings.Contains(line, "%") {
		return false
	}
	_, isRow := parseRow(line)
	if _, isCall := parseCall(line); !isRow && !isCall {
		return false
	}
	body := tableBody{frames: map[evidence.Frame]bool{}}
	to := f.at
	for line, i := f.next(f.at); i < len(f.lines); line, i = f.next(i + 1) {
		if page.IsElision(line) {
			continue
		}
		if r, ok := parseRow(line); ok {
			if !body.accepts(r, i > to+1) {
				break
			}
			body.addRow(r)
		} else if call, ok := parseCall(line); ok {
			body.addCall(call)
		} else if isRule(line) && !isTraceRule(line) {
			body.pastRow, body.callers, body.hasCalls = false, nil, true
		} else {
			break
		}
		to = i
	}
	if len(body.rows) == 0 {
		f.at, f.heading = to+1, heading{}
		return true
	}
	what := "pprof top table ("
	if body.hasCalls {
		what = "pprof peek or tree table ("
	}
	f.add(Piece{From: f.start(), To: to, What: what + units.Count(float64(len(body.rows)), "row") + ")", Table: f.finish(&body)})
	return true
}

// finish makes a table of a body, its heading and its session.
func (f *finder) finish(body *tableBody) *evidence.Table {
	h, total := f.heading, body.widest.impliedTotal()
	if body.dimension == unitless && h.rowUnit.value != 0 && near(total*h.rowUnit.value, math.Abs(h.total.value), otherTotal) {
		body.dimension, total = h.rowUnit.dimension, total*h.rowUnit.value
		for i := range body.rows {
			body.rows[i].Flat *= h.rowUnit.value
			body.rows[i].Cum *= h.rowUnit.value
		}
	}
	// A stated total that the rows contradict is that of some other report.
	stated := h.total.value != 0 && cmp.Or(body.dimension, h.total.dimension) == h.total.dimension &&
		(body.widest.cumPercent < trustedPercent || near(total, math.Abs(h.total.value), otherTotal))
	if stated {
		total, body.dimension = math.Abs(h.total.value), h.total.dimension
	}
	s := f.enter(total)
	// A later table of a diff may show only rows that grew.
	f.session.diff = s.diff || h.diff || body.diff
	table := &evidence.Table{
		Time: s.time, Binary: s.binary, Measure: measure(s.sampleType, body.dimension), Total: total,
		Diff: f.session.diff, Filtered: f.filtered(), Rows: body.rows,
	}
	f.tables = append(f.tables, foundTable{table, stated, percentStep / max(body.widest.cumPercent, trustedPercent)})
	return table
}

// filtered reports whether the current report leaves samples out. The goroutineleak profile is a
// part of all goroutines, too.
func (f *finder) filtered() bool {
	return f.heading.filtered || len(f.session.filters) > 0 || f.session.sampleType == "goroutineleak"
}

// A foundTable remembers how well a table's total is known.
type foundTable struct {
	*evidence.Table
	stated bool
	// doubt is the share by which rounding may have moved a total that is not stated.
	doubt float64
}

// shareTotals replaces an implied total with that which the next or the last table states, if
// only rounding parts the two.
func (f *finder) shareTotals() {
	for i, t := range f.tables {
		for _, other := range f.tables[max(i-1, 0):min(i+2, len(f.tables))] {
			if !t.stated && other.stated && t.Measure == other.Measure && near(t.Total, other.Total, t.doubt) {
				t.Total = other.Total
			}
		}
	}
}
