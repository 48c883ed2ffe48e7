package record

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

func TestMetricsAreStoredAndCountedAtAFractionOfTheirSize(t *testing.T) {
	page := []byte("go_goroutines 7\n")
	for i := range 20_000 {
		page = fmt.Appendf(page, "apiserver_request_total{resource=\"kind%d\",verb=\"v%d\"} %d\n", i/20, i%20, i%97)
	}
	dir := t.TempDir()
	folder := must(Open(dir, target))
	folder.Budget = int64(len(page))
	check(folder.Add(Snapshot{Entry: entryAt(0, 1), Files: []read.File{{Name: "metrics.txt", Data: page}}}))
	check(folder.Close())
	if size := folder.Size(); size > int64(len(page)/5) {
		t.Errorf("%d bytes of metrics take %d", len(page), size)
	}
	loader := read.NewLoader()
	check(loader.AddPath(dir))
	if families := must(loader.Evidence()).Lifetimes[0].Snapshots[0].Families; families[0].Series != 20_000 {
		t.Errorf("got %+v", families)
	}
}

// The folder is as the first release wrote it, with plain metrics.
func TestAReleasedRecordingOpensAndIsResumed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "recording")
	check(os.CopyFS(dir, os.DirFS("testdata/released")))
	goroutines := 20
	for _, started := range []int{1.7e9, 1.7e9, 1.8e9} {
		folder := must(Open(dir, "http://127.0.0.1:16061"))
		tr := newTrial(Schedule{Every: time.Second}, func(context.Context, int) collect.Sample {
			goroutines += 10
			page := fmt.Appendf(nil, "go_goroutines %d\nprocess_start_time_seconds %d\n", goroutines, started)
			return collect.Sample{Files: []collect.File{{Name: "metrics.txt", Data: page}}}
		})
		tr.Sink, tr.After = folder.Add, folder.Last()
		must(tr.Run(t.Context()))
		check(folder.Close())
	}
	loader := read.NewLoader()
	check(loader.AddPath(dir))
	found := must(loader.Evidence())
	byLifetime := map[int64][]float64{}
	for _, life := range found.Lifetimes {
		for _, s := range life.Snapshots {
			count, _ := s.Figures.Get(evidence.Goroutines)
			byLifetime[life.Started.Unix()] = append(byLifetime[life.Started.Unix()], count)
		}
		slices.Sort(byLifetime[life.Started.Unix()]) // The clock may be behind the one that made the folder.
	}
	if got := fmt.Sprint(byLifetime); got != "map[1700000000:[10 20 30 40] 1800000000:[50]]" {
		t.Errorf("got %s, with %v", got, found.Warnings)
	}
	wantLifetimes(t, dir, 1, 1, 1, 1, 2)
}
