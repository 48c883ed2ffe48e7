package report

import (
	"fmt"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/units"
)

// A ScanOutline is a scan in words. Its text is clean, but not escaped for any format.
type ScanOutline struct {
	Headline, Window string
	// Counts has one for each verdict that occurs.
	Counts   []VerdictCount
	Lines    []ScanLine
	Warnings []string
}

// A VerdictCount is the number of containers that have a verdict.
type VerdictCount struct {
	Verdict result.Verdict
	Count   int
}

// A ScanLine is a row of a scan in words. What is unknown is empty.
type ScanLine struct {
	Row                                        scan.Row
	Namespace, Workload, Container, Summary    string
	Where, Growth, LimitIn, WorkingSet, Remark string
	// Command diagnoses the container.
	Command string
}

// NewScanOutline puts a scan into words. Next turns a row into the command that diagnoses it.
func NewScanOutline(scanned *scan.Result, next func(scan.Row) string) *ScanOutline {
	o := &ScanOutline{Window: units.Duration(scanned.To.Sub(scanned.From)) + " of history, to " + Moment(scanned.To), Warnings: cleanAll(scanned.Warnings)}
	counts, flagged := map[result.Verdict]int{}, 0
	for _, r := range scanned.Workloads {
		counts[r.Verdict]++
		line := ScanLine{
			Row: r, Namespace: Clean(r.Namespace), Workload: Clean(r.Workload), Container: Clean(r.Container),
			Summary: Clean(r.Summary), Remark: scanRemark(r), Command: Clean(next(r)),
		}
		if r.Flagged() {
			line.Where = Clean(string(r.Where))
			flagged++
		}
		if r.BytesPerHour != nil {
			line.Growth = units.Bytes(r.BytesPerHour.Value) + "/h"
		}
		if r.OOMInSeconds != nil {
			line.LimitIn = units.Duration(units.Seconds(*r.OOMInSeconds))
		}
		if r.WorkingSetBytes > 0 {
			line.WorkingSet = units.Bytes(float64(r.WorkingSetBytes))
		}
		o.Lines = append(o.Lines, line)
	}
	for _, verdict := range result.Verdicts() {
		if counts[verdict] > 0 {
			o.Counts = append(o.Counts, VerdictCount{verdict, counts[verdict]})
		}
	}
	o.Headline = fmt.Sprintf("%s of %s flagged", units.Number(float64(flagged)), units.Count(float64(len(o.Lines)), "container"))
	return o
}
