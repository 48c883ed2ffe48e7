package read_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// fetch returns what this process's real pprof handlers answer.
func fetch(t *testing.T, path string) []byte {
	t.Helper()
	answer := httptest.NewRecorder()
	httppprof.Index(answer, httptest.NewRequestWithContext(t.Context(), "GET", "/debug/pprof/"+path, nil))
	return answer.Body.Bytes()
}

func samplesUnder(p *evidence.Profile, function string) []evidence.Sample {
	return slices.DeleteFunc(slices.Clone(p.Samples), func(s evidence.Sample) bool {
		return !slices.ContainsFunc(s.Stack.Frames, func(f evidence.Frame) bool { return strings.HasSuffix(f.Function, function) })
	})
}

// blockSize is so far above the sampling period that every block is sampled.
const blockSize = 16 << 20

//go:noinline
func allocateBlock() []byte { return make([]byte, blockSize) }

func TestRealHeapProfilesShowWhatIsInUse(t *testing.T) {
	for _, path := range []string{"heap", "allocs"} {
		blocks := make([][]byte, 3)
		for i := range blocks {
			blocks[i] = allocateBlock()
		}
		blocks[2] = nil
		runtime.GC()
		snapshot := files{"renamed.txt": fetch(t, path)}.load(t).Lifetimes[0].Snapshots[0]
		runtime.KeepAlive(blocks)

		got := samplesUnder(snapshot.Heap, ".allocateBlock")
		if len(got) != 1 || got[0].Count != 2 || got[0].Bytes != 2*blockSize || got[0].Freed < blockSize {
			t.Fatalf("%s: samples are %+v, want two blocks in use and one freed", path, got)
		}
		if frame := got[0].Stack.Frames[0]; !strings.HasSuffix(frame.File, "profile_test.go") || frame.Line == 0 {
			t.Errorf("%s: innermost frame is %+v", path, frame)
		}
		if snapshot.Time.IsZero() || snapshot.Heap.Period != int64(runtime.MemProfileRate) {
			t.Errorf("%s: time is %v and period %d", path, snapshot.Time, snapshot.Heap.Period)
		}
	}
}

func TestRealProfilesOfOneProcessAreOneLifetime(t *testing.T) {
	e := files{
		"heap-1": fetch(t, "heap?gc=1"), "goroutine-1": fetch(t, "goroutine"),
		"heap-2": fetch(t, "heap?gc=1"), "goroutine-2": fetch(t, "goroutine"),
	}.load(t)
	if len(e.Lifetimes) != 1 || len(e.Warnings) > 0 {
		t.Errorf("got %q with %q", outline(e), e.Warnings)
	}
}

func TestGoroutinesAreMergedWhateverTheirLabels(t *testing.T) {
	var running, done sync.WaitGroup
	stop := make(chan struct{})
	for _, name := range []string{"a", "b", "c"} {
		running.Add(1)
		done.Go(func() {
			pprof.Do(t.Context(), pprof.Labels("controller", name), func(context.Context) { park(&running, stop) })
		})
	}
	running.Wait()
	snapshot := files{"g": fetch(t, "goroutine")}.load(t).Lifetimes[0].Snapshots[0]
	close(stop)
	done.Wait()

	// One may not have parked yet, and then has a stack of its own.
	var count int64
	seen := map[*evidence.Stack]bool{}
	for _, s := range samplesUnder(snapshot.Goroutines, "_test.park") {
		if seen[s.Stack] {
			t.Error("two samples have one stack")
		}
		seen[s.Stack], count = true, count+s.Count
	}
	if count != 3 {
		t.Errorf("%d goroutines, want 3", count)
	}
}

func park(running *sync.WaitGroup, stop <-chan struct{}) {
	running.Done()
	<-stop
}

func TestHeapSamplesAreOneForEachStackAndSize(t *testing.T) {
	lifetime := files{"h": encode(newProfile(heapTypes, 1,
		sample{"a main", []int64{5, 80, 2, 32}, 16},
		sample{"a main", []int64{1, 64, 1, 64}, 64},
		sample{"a main", []int64{1, 16, 1, 16}, 16},
		sample{"gone main", []int64{9, 900, 0, 0}, 100},
	))}.load(t).Lifetimes[0]
	if len(lifetime.Stacks) != 2 || lifetime.Stacks[0].Allocated != 160 || lifetime.Stacks[1].Allocated != 900 {
		t.Fatalf("stacks are %+v", lifetime.Stacks)
	}
	a, heap := lifetime.Stacks[0], lifetime.Snapshots[0].Heap
	want := []evidence.Sample{{Stack: a, Count: 3, Bytes: 48, Size: 16, Freed: 48}, {Stack: a, Count: 1, Bytes: 64, Size: 64}}
	if !slices.Equal(heap.Samples, want) || heap.Allocated != 1060 {
		t.Errorf("profile is %+v, want samples %+v", heap, want)
	}
}

func TestAProfileWithoutNamesKeepsItsAddresses(t *testing.T) {
	e := files{"h": heap(10, func(p *profile.Profile) {
		p.Function = nil
		for _, l := range p.Location {
			l.Line = nil
		}
	})}.load(t)
	expect(t, e, "h10", "no function names")
	if got := e.Lifetimes[0].Stacks[0].Frames[0].Function; got != "0x400001" {
		t.Errorf("frame is %q", got)
	}
}

func inFile(file string) edit {
	return func(p *profile.Profile) {
		for _, f := range p.Function {
			f.Name, f.Filename = "handle", file
		}
	}
}

func TestAProfileIsKnownWhateverTheOrderOfItsFields(t *testing.T) {
	var types, others []byte
	for data := heap(10); len(data) > 0; {
		field, _, size := protowire.ConsumeField(data)
		if field == 1 || field == 11 {
			types = append(types, data[:size]...)
		} else {
			others = append(others, data[:size]...)
		}
		data = data[size:]
	}
	expect(t, files{"heap": append(others, types...)}.load(t), "h10")
}

func TestProfilesOfAPeriodAreUsedForWhatTheyShow(t *testing.T) {
	heapTypes := []string{"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"}
	load := func(types []string, values ...int64) *evidence.Evidence {
		p := newProfile(types, 10, sample{"main.keep", values, 0})
		p.DurationNanos = 30e9
		return files{"profile": encode(p)}.load(t)
	}
	for want, e := range map[string]*evidence.Evidence{
		fmt.Sprint(evidence.InUseBytes, true, 70.0):      load(heapTypes, 9, 90, 7, 70),
		fmt.Sprint(evidence.InUseBytes, true, -70.0):     load(heapTypes, 0, 0, -7, -70),
		fmt.Sprint(evidence.GoroutineCount, true, 5.0):   load([]string{"goroutine"}, 5),
		fmt.Sprint(evidence.SummedBytes, false, 70.0):    load([]string{"inuse_space"}, 70),
		fmt.Sprint(evidence.AllocatedBytes, false, 90.0): load([]string{"alloc_space"}, 90),
	} {
		if len(e.Lifetimes) > 0 || len(e.Tables) != 1 || fmt.Sprint(e.Tables[0].Measure, e.Tables[0].Diff, e.Tables[0].Rows[0].Flat) != want {
			t.Errorf("got %s, want the table %s", content(e), want)
		}
	}
	// godeltaprof gives what is in use, beside what was allocated since it last looked.
	e := load(heapTypes, 1, 10, 7, 70)
	if expect(t, e, "h70"); e.Lifetimes[0].Snapshots[0].Heap.Allocated != 0 {
		t.Error("a period's allocations were taken for the lifetime's")
	}
}

func TestWhatIsNotEvidenceIsNamed(t *testing.T) {
	var cpu, execution bytes.Buffer
	must(t, pprof.StartCPUProfile(&cpu))
	pprof.StopCPUProfile()
	must(t, trace.Start(&execution))
	trace.Stop()
	packed := gzipped(heap(10))

	for want, contents := range map[string][][]byte{
		"a CPU profile":          {cpu.Bytes()},
		"an execution trace":     {execution.Bytes()},
		"mutex or block profile": {fetch(t, "mutex"), fetch(t, "block")},
		"a threadcreate profile": {fetch(t, "threadcreate")},
		"an HTML page":           {fetch(t, ""), []byte("\n<!DOCTYPE html><title>Sign in</title>")},
		"a screenshot":           {[]byte("\x89PNG\r\n\x1a\n\x00")},
		"404":                    {fetch(t, "nothing"), []byte("404 page not found\n")},
		"refusal":                {[]byte("Unauthorized\n")},
		"the archive":            {[]byte("PK\x03\x04\x14\x00")},
		"Git LFS":                {[]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n")},
		"a Java":                 {[]byte("--- heapz 1 ---\nformat = java\nresolution = bytes\n"), heap(10, inFile("Main.java"))},
		"a Node.js":              {[]byte(`{"snapshot":{"meta":{"node_fields":[]}}}`), heap(10, inFile("index.js"))},
		"tcmalloc":               {[]byte("heap profile:      1:     4096 [     1:     4096] @ heapprofile\n     1:     4096 [     1:     4096] @ 0x4011\n")},
		"own answers":            {[]byte("## caulk: Leak\n"), []byte("NO LEAK  The Go heap is level.\n")},
		"a bare number":          {[]byte("123456\n")},
		"is empty":               {nil, gzipped(nil)},
		"cut short":              {packed[:len(packed)/2], heap(10)[:70]},
		"limit of 256 MiB":       {bytes.Repeat(gzipped(make([]byte, 1<<20)), 300)},
		"not a heap profile": {
			[]byte("apples 123\npears 456\n"), []byte(`{"verdict": "leak"}`), []byte("\x00\x01\x02\x03"),
			[]byte("# Notes\n\nWe saw go_goroutines 43 there.\nIt was odd, we think.\n"),
		},
	} {
		for i, data := range contents {
			l := read.NewLoader()
			l.AddFile(read.File{Name: "heap.pb.gz", Data: data})
			_, err := l.Evidence()
			if err == nil || !strings.HasPrefix(err.Error(), "heap.pb.gz: ") || !strings.Contains(err.Error(), want) ||
				!strings.Contains(err.Error(), "; ") {
				t.Errorf("case %d: error is %v, want the file's name, %q and a next step", i, err, want)
			}
		}
	}
}

func TestDamagedFilesGiveEvidenceOrAnError(t *testing.T) {
	originals := [][]byte{heap(10), goroutines(10), gzipped(heap(10)), []byte(requestMetrics)}
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(rapid.SampledFrom(originals).Draw(t, "file"))
		for range rapid.IntRange(0, 4).Draw(t, "changes") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		}
		checkSurvives(t, data[:len(data)-rapid.IntRange(0, len(data)).Draw(t, "cut")])
	})
}

func FuzzLoader(f *testing.F) {
	for _, seed := range [][]byte{heap(10), goroutines(10), gzipped(heap(10)), []byte(requestMetrics), []byte(openMetrics)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkSurvives(t, data) })
}

func checkSurvives(t rapid.TB, data []byte) {
	l := read.NewLoader()
	l.AddFile(read.File{Name: "file", Data: data})
	e, err := l.Evidence()
	if _, inspectErr := read.Inspect(read.File{Data: data}); err == nil && inspectErr != nil && !saved.IsArchive(data) {
		t.Fatalf("the loader says %v, but Inspect says %v", err, inspectErr)
	}
	if err == nil && len(e.Lifetimes)+len(e.Containers)+len(e.Kills)+len(e.Tables)+len(e.Pods) == 0 {
		t.Fatal("there is neither evidence nor an error")
	}
}
