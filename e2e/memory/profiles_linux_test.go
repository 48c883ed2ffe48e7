package memory

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// compile builds a stripped program from a folder, with more variables in the environment.
func compile(t testing.TB, dir string, env ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(dir))
	cmd := exec.Command("go", "build", "-o", binary, "-ldflags=-s -w")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s with %v: %v\n%s", dir, env, err, out)
	}
	return binary
}

// recordOnce returns the folder of one snapshot of a process.
func recordOnce(t testing.TB, p *harness.Process) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "recording")
	result := harness.Run(t, "record", "--pid", strconv.Itoa(p.PID()), "-o", dir, "--for", "0s")
	pages, _ := filepath.Glob(filepath.Join(dir, "*", "runtime.txt"))
	if len(pages) != 1 {
		t.Fatalf("no snapshot from memory: %+v", result)
	}
	return filepath.Dir(pages[0])
}

// stacksOf adds up a profile's values by stack and object size. It leaves out the goroutine that wrote the profile.
func stacksOf(t *testing.T, path string) map[string][4]int64 {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	stacks := map[string][4]int64{}
	for _, sample := range p.Sample {
		key := fmt.Sprint(sample.NumLabel["bytes"])
		for _, location := range sample.Location {
			for _, line := range location.Line {
				key += fmt.Sprintf(" %s@%s:%d", line.Function.Name, filepath.Base(line.Function.Filename), line.Line)
			}
		}
		if sample.Value[0] == 0 || len(sample.Value) == 1 && strings.Contains(key, " runtime.main@") {
			continue
		}
		sums := stacks[key]
		for i, value := range sample.Value {
			sums[i] += value
		}
		stacks[key] = sums
	}
	return stacks
}

func figure(t *testing.T, snapshot, name string) float64 {
	t.Helper()
	page, _ := os.ReadFile(filepath.Join(snapshot, "runtime.txt"))
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("no %s in:\n%s", name, page)
	}
	return value
}

// checkReading compares the files that were read from testdata/profiled with its own.
func checkReading(t *testing.T, p *harness.Process, own, read string) {
	t.Helper()
	var live, lastGC, goroutines float64
	if _, err := fmt.Sscan(p.AwaitLine(t, "ready "), &live, &lastGC, &goroutines); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"heap.pb.gz", "goroutine.pb.gz"} {
		want := stacksOf(t, filepath.Join(own, name))
		if diff := cmp.Diff(want, stacksOf(t, filepath.Join(read, name))); diff != "" || len(want) < 4 {
			t.Errorf("%s has %d stacks, and differs (-own +read):\n%s", name, len(want), diff)
		}
	}
	if got := figure(t, read, "go_gc_heap_live_bytes"); math.Abs(got-live) > live/100 {
		t.Errorf("the live heap is %.0f, not %.0f", live, got)
	}
	if got := figure(t, read, "go_memstats_last_gc_time_seconds"); math.Abs(got-lastGC/1e9) > 0.001 {
		t.Errorf("the last collection was at %f, not %f", lastGC/1e9, got)
	}
	if got := figure(t, read, "go_goroutines"); got != goroutines {
		t.Errorf("there are %.0f goroutines, not %.0f", goroutines, got)
	}
}

func TestProfilesFromMemoryAreTheProgramsOwnOnEveryGoVersion(t *testing.T) {
	t.Parallel()
	for _, toolchain := range []string{"go1.22.12", "go1.23.12", "go1.24.13", "go1.25.10", "go1.26.8", "go1.27.3"} {
		t.Run(toolchain, func(t *testing.T) {
			own := t.TempDir()
			p := harness.Start(t, compile(t, "testdata/profiled", "GOTOOLCHAIN="+toolchain), own)
			p.AwaitLine(t, "ready ")
			checkReading(t, p, own, recordOnce(t, p))

			// The program itself would show this collection only after the next.
			if err := syscall.Kill(p.PID(), syscall.SIGUSR1); err != nil {
				t.Fatal(err)
			}
			p.AwaitLine(t, "collected ")
			p.Await(t, func() error {
				for stack, values := range stacksOf(t, filepath.Join(recordOnce(t, p), "heap.pb.gz")) {
					if strings.Contains(stack, "main.keepLater") && values[3] == 64<<20 {
						return nil
					}
				}
				return fmt.Errorf("the profile lacks what main.keepLater keeps")
			})
		})
	}
}

func TestAProgramThatDoesNotCollectGivesOneProfileAndARemark(t *testing.T) {
	p := harness.Start(t, compile(t, "testdata/profiled"), t.TempDir())
	p.AwaitLine(t, "ready ")
	dir := filepath.Join(t.TempDir(), "recording")
	result := harness.Run(t, "record", "--pid", strconv.Itoa(p.PID()), "-o", dir, "--for", "5s", "--every", "500ms")
	heaps, _ := filepath.Glob(filepath.Join(dir, "*", "heap.pb.gz"))
	if len(heaps) != 1 || !strings.Contains(result.Stderr, "1 distinct heap profile in") {
		t.Fatalf("got %d profiles and %+v", len(heaps), result)
	}
	if top, err := exec.Command("go", "tool", "pprof", "-top", heaps[0]).CombinedOutput(); err != nil || !strings.Contains(string(top), "main.inlined") {
		t.Errorf("go tool pprof: %v\n%s", err, top)
	}
	if got := harness.Diagnose(t, dir); got.Verdict == "no-leak" || got.Verdict == "leak" {
		t.Errorf("one collection was enough for a verdict:\n%s", got.JSON)
	}
}

func TestAProgramThatTakesNoSamplesIsOfferedHolders(t *testing.T) {
	p := harness.Start(t, compile(t, "../holders/testdata/capture_target"), "mixed", "1000")
	p.AwaitLine(t, "gc 0 ")
	got := harness.Diagnose(t, "--pid", strconv.Itoa(p.PID()), "--for", "0s")
	if !strings.Contains(got.Stderr, "does not sample") || !strings.Contains(got.Stderr, "--holders") {
		t.Errorf("got %s", got.Stderr)
	}
}
