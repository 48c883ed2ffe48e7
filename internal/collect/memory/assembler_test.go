package memory

import (
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/read"
)

func summary(collected int64, settled bool) goruntime.Record {
	when := time.Unix(collected, 0)
	return goruntime.Record{Summary: &goruntime.Summary{
		SampleRate: 1, Profile: &goruntime.Publication{Time: when, Settled: settled},
		Figures: goruntime.Figures{Live: 900, LastCollection: when, Percent: -1, Limit: 1<<63 - 1},
	}}
}

func bucket(size int64, stack ...uint64) goruntime.Record {
	return goruntime.Record{Bucket: &goruntime.Bucket{
		Stack: stack, Size: size, Published: goruntime.Tally{Allocated: 5, Freed: 1}, Pending: goruntime.Tally{Allocated: 3, Freed: 2},
	}}
}

func assemble(a *Assembler, records ...goruntime.Record) (collect.Sample, error) {
	a.Begin()
	a.Add(goruntime.Record{Call: &goruntime.Call{PC: 1, Frame: evidence.Frame{Function: "runtime.mallocgc"}}})
	a.Add(goruntime.Record{Call: &goruntime.Call{PC: 2, Frame: evidence.Frame{Function: "main.keep"}}})
	for _, r := range records {
		a.Add(r)
	}
	return a.Sample()
}

func fileOf(sample collect.Sample, name string) []byte {
	if i := slices.IndexFunc(sample.Files, func(f collect.File) bool { return f.Name == name }); i >= 0 {
		return sample.Files[i].Data
	}
	return nil
}

func TestPendingCountsBelongOnlyToASettledProfile(t *testing.T) {
	for settled, want := range map[bool][]int64{false: {5, 50, 4, 40}, true: {8, 80, 5, 50}} {
		sample, err := assemble(&Assembler{}, bucket(10, 1, 2), summary(1000, settled))
		if err != nil {
			t.Fatal(err)
		}
		p, err := profile.ParseData(fileOf(sample, endpoint.HeapFile))
		if err != nil || !slices.Equal(p.Sample[0].Value, want) || p.Sample[0].Location[0].Line[0].Function.Name != "main.keep" {
			t.Errorf("settled %t: got %v, %v", settled, p, err)
		}
	}
}

func TestACollectionIsShownOnceAndTooFewAreRemarkedOn(t *testing.T) {
	var a Assembler
	for i, collected := range []int64{1000, 1000, 1120, 1120, 1240, 1360} {
		sample, err := assemble(&a, bucket(10, 2), summary(collected, true))
		if repeated := i == 1 || i == 3; err != nil || (fileOf(sample, endpoint.HeapFile) == nil) != repeated {
			t.Errorf("sample %d: %d files, %v", i, len(sample.Files), err)
		}
		if enough := i == 0 || i == 5; (len(a.Remarks()) == 0) != enough {
			t.Errorf("after sample %d: %v", i, a.Remarks())
		}
	}
}

func TestTheFiguresAreReadAsAScrapeWouldBe(t *testing.T) {
	sample, _ := assemble(&Assembler{}, summary(1000, true))
	got, err := read.Inspect(read.File{Name: FiguresFile, Data: fileOf(sample, FiguresFile)})
	for figure, want := range map[evidence.Figure]float64{evidence.LiveHeap: 900, evidence.LastGC: 1000, evidence.GCPercent: -1, evidence.RuntimeMetadata: 0} {
		if value, known := got.Figures.Get(figure); !known || value != want {
			t.Errorf("figure %d is %v, %t (%v)", figure, value, known, err)
		}
	}
}

func TestRecordsThatMakeNoSenseAreRefused(t *testing.T) {
	for name, records := range map[string][]goruntime.Record{
		"no summary":          {bucket(10, 2)},
		"an unknown call":     {bucket(10, 7), summary(1000, true)},
		"a negative size":     {bucket(-10, 2), summary(1000, true)},
		"a size beyond all":   {bucket(1<<62, 2), summary(1000, true)},
		"negative goroutines": {{Goroutines: &goruntime.Goroutines{Stack: []uint64{2}, Count: -1}}, summary(1000, true)},
	} {
		if _, err := assemble(&Assembler{}, records...); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
