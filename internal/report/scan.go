package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/units"
)

// shortScan is the most rows that are all shown unasked: they fit a screen.
const shortScan = 30

// ScanJSON writes a scan for scripts.
func ScanJSON(w io.Writer, scanned *scan.Result) error { return writeJSON(w, *scanned) }

// ScanText writes a scan as a table. Unless all is set, a long one keeps only the rows that are
// flagged or grow. Next turns a row into the command that diagnoses it.
func ScanText(w io.Writer, scanned *scan.Result, style Style, all bool, next func(scan.Row) string) error {
	p := newPage(style)
	rows := scanned.Workloads
	if !all && len(rows) > shortScan {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r scan.Row) bool { return !r.Flagged() && r.BytesPerHour == nil })
	}
	if len(rows) > 0 {
		p.scanTable(rows)
		p.blankLine()
	}
	var counts []string
	for _, verdict := range result.Verdicts() {
		count := 0
		for _, r := range scanned.Workloads {
			if r.Verdict == verdict {
				count++
			}
		}
		if count > 0 {
			counts = append(counts, units.Number(float64(count))+" "+string(verdict))
		}
	}
	total := fmt.Sprintf("%s over %s: %s.", units.Count(float64(len(scanned.Workloads)), "container"),
		units.Duration(scanned.To.Sub(scanned.From)), strings.Join(counts, ", "))
	if len(rows) < len(scanned.Workloads) {
		total += " --all lists every one."
	}
	p.column("", plain, 0).prose(plain, total)
	if len(rows) > 0 && rows[0].Flagged() {
		p.steps([]result.Step{{Why: "Diagnose the most urgent", Command: next(rows[0])}})
	}
	return p.writeTo(w)
}

func (p *page) scanTable(rows []scan.Row) {
	table := [][]string{{"NAMESPACE", "WORKLOAD", "CONTAINER", "VERDICT", "WHERE", "GROWTH", "LIMIT IN", "MEMORY"}}
	for i, heading := range table[0] {
		table[0][i] = p.paint(bold, heading)
	}
	for _, r := range rows {
		where, rate, left := "", "", ""
		if r.Flagged() {
			where = string(r.Where)
		}
		if r.BytesPerHour != nil {
			rate = units.Bytes(r.BytesPerHour.Value) + "/h"
		}
		if r.OOMInSeconds != nil {
			left = units.Duration(units.Seconds(*r.OOMInSeconds))
		}
		table = append(table, []string{
			Clean(r.Namespace), Clean(r.Workload), Clean(r.Container), p.paint(verdictInk(r.Verdict), string(r.Verdict)),
			where, rate, left, strings.TrimSpace(p.paint(cyan, sparkline(r.Memory)) + " " + scanRemark(r)),
		})
	}
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, cells := range table {
		var line strings.Builder
		for i, cell := range cells {
			if cell == "" {
				cell = "-"
			}
			line.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		p.column("", plain, 0).line(line.String())
	}
}

func scanRemark(r scan.Row) string {
	var remarks []string
	switch {
	case len(r.Memory) == 0:
		remarks = append(remarks, "no data")
	case r.Running == 0:
		remarks = append(remarks, "ended")
	}
	if r.OOMKills > 0 {
		remarks = append(remarks, units.Count(float64(r.OOMKills), "kill"))
	}
	if r.BeganWith != nil {
		image := r.BeganWith.Image
		remarks = append(remarks, "since "+Clean(image[strings.LastIndexByte(image, '/')+1:]))
	}
	return strings.Join(remarks, ", ")
}
