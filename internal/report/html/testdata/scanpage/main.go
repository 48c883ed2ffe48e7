// Scanpage prints the page of a made-up scan, for the browser tests. Its argument names one of the
// workloads.
package main

import (
	"log"
	"os"
	"time"

	"github.com/caulk-dev/caulk/internal/report/html"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/units"
)

func main() {
	to, left := time.Date(2026, 3, 8, 0, 0, 0, 0, time.UTC), 9*3600.0
	scanned := &scan.Result{From: to.Add(-units.Week), To: to, Workloads: []scan.Row{{
		Namespace: "operators", Workload: "deploy/operator", Container: "manager", Verdict: result.Leak, Where: result.GoHeap,
		BytesPerHour: &result.Estimate{Value: 900 * units.KiB}, OOMInSeconds: &left, WorkingSetBytes: 480 * units.MiB,
		OOMKills: 1, Running: 1, Memory: []float64{2, 3, 4, 5, 1, 2, 3, 4}, Summary: "The Go heap grows 900 KiB an hour.",
	}, {
		Namespace: "shop", Workload: "sts/search", Container: "indexer", Verdict: result.OutsideHeap, Where: result.Native,
		BytesPerHour: &result.Estimate{Value: 12 * units.MiB}, WorkingSetBytes: 3 * units.GiB, Running: 3, Memory: []float64{2, 3, 4},
	}, {
		Namespace: "shop", Workload: os.Args[1], Container: os.Args[1], Verdict: result.NoLeak, Running: 1, Memory: []float64{5, 5, 5},
	}}}
	if err := html.Scan(os.Stdout, scanned, func(r scan.Row) string { return "caulk diagnose " + r.Workload }); err != nil {
		log.Fatal(err)
	}
}
