package html

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

// A scanPage is what scan.html shows.
type scanPage struct {
	*report.ScanOutline
	Rows []scanRow
}

type scanRow struct {
	report.ScanLine
	// Rank counts from the most urgent, and Severity sorts the verdicts, the worst first.
	Rank, Severity int
	// Sketch is the points of an SVG polyline, 100 wide and 20 high.
	Sketch string
}

// Scan writes a scan as a page with a sortable table. Next turns a row into the command that
// diagnoses it.
func Scan(w io.Writer, scanned *scan.Result, next func(scan.Row) string) error {
	p := &scanPage{ScanOutline: report.NewScanOutline(scanned, next)}
	for i, line := range p.Lines {
		p.Rows = append(p.Rows, scanRow{line, i + 1, slices.Index(result.Verdicts(), line.Row.Verdict), sketch(line.Row.Memory)})
	}
	return document{template: "scan.html", title: p.Headline, body: p, scripts: []string{"table.js"}}.write(w)
}

// sketch draws from zero, so that a wobble does not look like growth.
func sketch(values []float64) string {
	if len(values) < 2 {
		return ""
	}
	top := max(slices.Max(values), 1)
	var points []string
	for i, v := range values {
		points = append(points, fmt.Sprintf("%.1f,%.1f", 100*float64(i)/float64(len(values)-1), 19-18*v/top))
	}
	return strings.Join(points, " ")
}
