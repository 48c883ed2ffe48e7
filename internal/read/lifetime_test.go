package read_test

import (
	"fmt"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

// heapOfProcess is a heap profile with rare stacks that only the named process has sampled.
func heapOfProcess(process string, seconds int) []byte {
	samples := []sample{{stack: "main.grow", values: []int64{1, int64(1000 * seconds), 1, int64(seconds)}}}
	for i := range 30 {
		name := fmt.Sprint("main.busy", i)
		if i < 10 {
			name += process
		}
		samples = append(samples, sample{stack: name, values: []int64{1, 1, 0, 0}})
	}
	return encode(newProfile(heapTypes, seconds, samples...))
}

func TestARestartSplitsTheSeries(t *testing.T) {
	scrapes := func(first, second, want string) layout {
		return layout{files: files{"m1": metrics(1, first), "m2": metrics(2, second)}, want: want}
	}
	checkLayouts(t, map[string]layout{
		"start time":     scrapes(started(0), started(3), "m1 | m2"),
		"jitter":         scrapes(started(0), started(-1.5), "m1 m2"),
		"CPU":            scrapes("process_cpu_seconds_total 9", "process_cpu_seconds_total 1", "m1 | m2"),
		"allocated":      scrapes("go_memstats_alloc_bytes_total 9", "go_gc_heap_allocs_bytes_total 1", "m1 | m2"),
		"missing figure": scrapes("process_cpu_seconds_total 9", "", "m1 m2"),
		"across a snapshot that does not tell": {
			files: files{"1": heapOf(10, 900), "2": goroutines(20), "3": heapOf(30, 500), "4": heapOf(40, 600)},
			want:  "h10 g20 | h30 h40",
		},
		"the one busy stack is gone": {
			files: files{"1": heapOf(10, 900), "2": encode(newProfile(heapTypes, 20, sample{stack: "main.other", values: []int64{1, 5000, 1, 20}}))},
			want:  "h10 | h20",
		},
		"the new process has allocated more already": {
			files: files{"1": heapOfProcess("a", 10), "2": heapOfProcess("a", 20), "3": heapOfProcess("b", 30)},
			want:  "h10 h20 | h30",
		},
	})
}

func TestBuildsAreNeverMixedSilently(t *testing.T) {
	noID := buildID("")
	change := func(e edit, warning string) layout {
		return layout{files: files{"1": heap(10, noID), "2": heap(20, noID, e)}, want: "h10 | h20", warnings: []string{warning}}
	}
	module := func(file string) edit { return func(p *profile.Profile) { p.Function[0].Filename = file } }
	checkLayouts(t, map[string]layout{
		"build ID": {
			files: files{"1": heap(10), "2": heap(20, buildID("two"))},
			want:  "h10 | h20", warnings: []string{"2: another build starts here (build ID one, then two)"},
		},
		"program":   change(func(p *profile.Profile) { p.Mapping[0].File = "/bin/other" }, "manager, then other"),
		"code size": change(func(p *profile.Profile) { p.Mapping[0].Limit += 4096 }, "size of the code"),
		"module": {
			files: files{"1": heapOf(10, 900, noID, module("x.io/y@v1.0.0/y.go")), "2": heapOf(20, 500, noID, module("x.io/y@v1.1.0/y.go"))},
			want:  "h10 | h20", warnings: []string{"x.io/y v1.0.0, then v1.1.0"},
		},
		"Go version": {
			files: files{"1": metrics(1, `go_info{version="go1.25.1"} 1`), "2": metrics(2, `go_info{version="go1.26.0"} 1`)},
			want:  "m1 | m2", warnings: []string{"go1.25.1, then go1.26.0"},
		},
		"within one name": {
			files: files{"heap": heap(10), "goroutine": goroutines(11, buildID("two"))},
			want:  "h10 | g11", warnings: []string{"another build"},
		},
	})
}

func TestTwoPodsInOneFolderAreKeptApart(t *testing.T) {
	sideBySide := []string{"side by side"}
	checkLayouts(t, map[string]layout{
		"by start time": {
			files: files{
				"1": metrics(1, started(0)), "2": metrics(2, started(50)), "3": metrics(3, started(0)), "4": metrics(4, started(50)),
			},
			want: "m1 m3 | m2 m4", warnings: sideBySide,
		},
		"by sampled stacks": {
			files: files{"1": heapOfProcess("a", 10), "2": heapOfProcess("b", 11), "3": heapOfProcess("a", 20), "4": heapOfProcess("b", 21)},
			want:  "h10 h20 | h11 h21", warnings: sideBySide,
		},
		"by name": {
			files: files{
				"pod-0-heap-1": heap(10), "pod-1-heap-1": heap(11), "pod-0-heap-2": heap(20), "pod-1-heap-2": heap(21),
				"pod-0-metrics-1": metrics(1), "pod-1-metrics-1": metrics(2), "pod-0-metrics-2": metrics(3), "pod-1-metrics-2": metrics(4),
			},
			want: "h10+m1 h20+m3 | h11+m2 h21+m4", warnings: sideBySide,
		},
		"but not one process under two names": {
			files: files{
				"idle-1": heapOfProcess("a", 10), "busy-1": heapOfProcess("a", 20), "idle-2": heapOfProcess("a", 30), "busy-2": heapOfProcess("a", 40),
			},
			want: "h10 h20 h30 h40",
		},
	})
}

func TestEachLifetimeHasItsOwnStacksAndBuild(t *testing.T) {
	e := files{
		"heap-1": heapOf(10, 900), "metrics-1": metrics(1, started(-60), `go_info{version="go1.26.8"} 1`),
		"heap-2": heapOf(20, 950), "heap-3": heapOf(30, 500),
	}.load(t)
	expect(t, e, "h10+m1 h20 | h30")
	first, second := e.Lifetimes[0], e.Lifetimes[1]
	if want := (evidence.Build{ID: "one", Binary: "manager", GoVersion: "go1.26.8"}); first.Build != want {
		t.Errorf("build is %+v, want %+v", first.Build, want)
	}
	if !first.Started.Equal(at(-60)) || !second.Started.IsZero() {
		t.Errorf("started at %v and %v", first.Started, second.Started)
	}
	if first.Snapshots[0].Heap.Samples[0].Stack != first.Snapshots[1].Heap.Samples[0].Stack {
		t.Error("equal stacks of one lifetime are different pointers")
	}
	if a, b := first.Stacks[0].Allocated, second.Stacks[0].Allocated; a != 950 || b != 500 {
		t.Errorf("allocated %d and %d, want 950 and 500", a, b)
	}
}

func TestMergedSummariesShowARestart(t *testing.T) {
	snapshot := func(contents ...[]byte) read.Summary {
		var all read.Summary
		for _, data := range contents {
			s, err := read.Inspect(read.File{Data: data})
			must(t, err)
			all.Merge(s)
		}
		return all
	}
	before := snapshot(heapOf(10, 900), metrics(1, started(0)))
	if before.Format != read.FormatHeap || before.BuildID != "one" || before.Allocated != 900 {
		t.Errorf("summary is %+v", before)
	}
	for name, c := range map[string]struct {
		after read.Summary
		want  bool
	}{
		"same process":   {snapshot(heapOf(20, 901), metrics(1, started(1))), false},
		"no heap":        {snapshot(goroutines(20)), false},
		"allocated fell": {snapshot(heapOf(20, 899)), true},
		"started later":  {snapshot(heapOf(20, 901), metrics(1, started(15))), true},
		"other build":    {snapshot(goroutines(20, buildID("two"))), true},
	} {
		if got := read.Restarted(before, c.after); got != c.want {
			t.Errorf("%s: restarted is %v", name, got)
		}
	}
}
