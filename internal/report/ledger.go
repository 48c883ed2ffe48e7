package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// ledgerRows, with "other" among them, leaves room for a cause on the same screen.
	ledgerRows = 7
	// briefParts is as many parts as a line can hold.
	briefParts = 4
	// minorShare of the total is too little to draw.
	minorShare = 0.01
	// A small part keeps its row if it made notableShare of all the change, and that is at least
	// notableBytes, below which a part moves by itself.
	notableShare = 0.1
	notableBytes = units.MiB
	// barCells fits two bars beside the longest label in 100 columns.
	barCells = 20
	// figureCells holds "+1,023 MiB".
	figureCells = 10
)

// A row is one line of the ledger's table.
type row struct {
	label       string
	now, growth float64
	// hasGrowth is false where the growth is unknown.
	hasGrowth bool
}

// memory writes where the memory is: as a table where there is more to it than the process, or the
// verdict rests on it, and otherwise as a line.
func (p *page) memory(d *result.Diagnosis) {
	total, beside, rows := ledgerTotal(d), besideTotal(d), knownRows(d)
	if total == "" && len(beside)+len(rows) == 0 {
		return
	}
	p.blankLine()
	c := p.column("Memory", bold, labelIndent)
	if d.LedgerOf == ledger.Container || d.LedgerOf == ledger.WorkingSet || d.Verdict == result.OutsideHeap {
		c.fields(append([]string{total}, beside...)...)
		c.table(fold(rows))
		return
	}
	line := func(parts []string) []string { return slices.Concat([]string{total}, parts, beside) }
	parts := largestParts(rows)
	if len(parts) == briefParts && len(pack(line(parts), fieldGap, c.room())) > 1 {
		parts = parts[:briefParts-1]
	}
	c.fields(line(parts)...)
}

// ledgerTotal gives the total and what it is, or nothing if there is none.
func ledgerTotal(d *result.Diagnosis) string {
	bytes, ok := d.Ledger[ledger.Total]
	if !ok {
		return ""
	}
	total := units.Bytes(float64(bytes))
	if growth, ok := d.LedgerGrowth[ledger.Total]; ok {
		total += " (" + signed(float64(growth), units.Bytes) + ")"
	}
	switch d.LedgerOf {
	case ledger.Container:
		return "container " + total
	case ledger.WorkingSet:
		return total + " working set, as dashboards show it"
	case ledger.Process:
		return total + " resident"
	case ledger.Known:
		return total + " in the known parts"
	default:
		return total
	}
}

// besideTotal gives the working set, unless that is the total, and the limit.
func besideTotal(d *result.Diagnosis) []string {
	var figures []string
	if _, hasTotal := d.Ledger[ledger.Total]; d.WorkingSetBytes > 0 && (!hasTotal || d.LedgerOf != ledger.WorkingSet) {
		figures = append(figures, "working set "+units.Bytes(float64(d.WorkingSetBytes))+", as dashboards show it")
	}
	if d.LimitBytes > 0 {
		figures = append(figures, "limit "+units.Bytes(float64(d.LimitBytes)))
	}
	return figures
}

func knownRows(d *result.Diagnosis) []row {
	var rows []row
	for _, part := range ledger.Parts() {
		growth, hasGrowth := d.LedgerGrowth[part]
		if now, ok := d.Ledger[part]; ok && (now != 0 || growth != 0) {
			rows = append(rows, row{part.Label(), float64(now), float64(growth), hasGrowth})
		}
	}
	return rows
}

// sums gives the size of the rows, and how much they moved in either direction.
func sums(rows []row) (total, moved float64) {
	for _, r := range rows {
		total += r.now
		moved += math.Abs(r.growth)
	}
	return total, moved
}

func largestParts(rows []row) []string {
	total, _ := sums(rows)
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(b.now, a.now) })
	var parts []string
	for _, r := range rows[:min(len(rows), briefParts)] {
		if r.now >= minorShare*total {
			parts = append(parts, r.label+" "+units.Bytes(r.now))
		}
	}
	return parts
}

// fold keeps the rows that matter most, in their order, and sums the rest as "other".
func fold(rows []row) []row {
	total, moved := sums(rows)
	weight := func(r row) float64 {
		share, change := r.now/max(total, 1), math.Abs(r.growth)
		if change >= max(notableBytes, notableShare*moved) {
			return max(share, change/moved)
		}
		return share
	}
	ranked := slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(weight(b), weight(a)) })
	ranked = slices.DeleteFunc(ranked, func(r row) bool { return weight(r) < minorShare })
	ranked = ranked[:min(len(ranked), ledgerRows-1)]
	if len(rows)-len(ranked) <= 1 {
		// A single part takes no more room under its own name.
		return rows
	}
	var kept []row
	other := row{label: "other", hasGrowth: true}
	for _, r := range rows {
		if slices.Contains(ranked, r) {
			kept = append(kept, r)
			continue
		}
		other.now += r.now
		other.growth += r.growth
		other.hasGrowth = other.hasGrowth && r.hasGrowth
	}
	return append(kept, other)
}

// table writes rows with bars, which shrink with the page. A full bar is the total, or all the
// change, so that a wobble of a flat program draws nothing.
func (c *column) table(rows []row) {
	widest, withGrowth := 0, false
	for _, r := range rows {
		widest, withGrowth = max(widest, len(r.label)), withGrowth || r.hasGrowth
	}
	total, moved := sums(rows)
	cells := min(barCells, max(0, (c.room()-widest)/2-figureCells-len("  ")))
	if withGrowth {
		c.line(c.page.paint(faint, fmt.Sprintf("%*s %*s %*s %*s", widest, "", figureCells, "now", cells, "", figureCells, "growth")))
	}
	for _, r := range rows {
		line := fmt.Sprintf("%-*s %*s %s", widest, r.label, figureCells, units.Bytes(r.now), c.page.bar(cyan, r.now/total, cells))
		switch {
		case r.hasGrowth:
			share := r.growth / max(moved, notableShare*total)
			line += fmt.Sprintf(" %*s %s", figureCells, signed(r.growth, units.Bytes), c.page.bar(yellow, share, cells))
		case withGrowth:
			line += fmt.Sprintf(" %*s", figureCells, "unknown")
		}
		c.line(line)
	}
}

// bar draws a share in eighths of a cell, padded to cells. Less than nothing draws nothing.
func (p *page) bar(with ink, share float64, cells int) string {
	tips := []rune(" ▏▎▍▌▋▊▉")
	eighths := 0
	if share > 0 {
		eighths = int(math.Round(min(share, 1) * float64(cells*len(tips))))
	}
	drawn := slices.Repeat([]rune("█"), eighths/len(tips))
	if rest := eighths % len(tips); rest > 0 {
		drawn = append(drawn, tips[rest])
	}
	return p.paint(with, string(drawn)) + strings.Repeat(" ", cells-len(drawn))
}

func signed(n float64, write func(float64) string) string {
	if n > 0 {
		return "+" + write(n)
	}
	return write(n)
}
