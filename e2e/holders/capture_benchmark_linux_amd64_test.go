package holders

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// The targets for 10 million objects, as ratios to the program's own collection and heap.
const (
	maxCPURatio    = 2
	maxPauseRatio  = 0.15
	maxMemoryRatio = 0.75
	maxScaleRatio  = 12 // to the CPU for 1 million objects
	maxSaveMemory  = 64 << 20

	// The targets for the heaps that cost the most memory: a ratio to the heap, and bytes on top of that.
	maxDenseRatio = 1.2
	maxDenseExtra = 100 << 20

	randomNodes      = 3_000_000
	benchmarkEntries = 2_000_000
	// rounds of collection and capture alternate, and each figure is their median.
	rounds = 5
)

// A cost is that of one run of caulk.
type cost struct {
	cpu, wall, pause time.Duration
	memory           int64
}

func costOf(b *testing.B, launcher string, p *mapHolder, more ...string) cost {
	b.Helper()
	cmd := exec.Command(launcher, append([]string{harness.InstalledCaulk(b), "holders", "--format", "json"}, attachTo(p.Process, more...)...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	out, err := cmd.Output()
	wall := time.Since(start)
	var result struct {
		Paused float64       `json:"paused_ms"` // in an analysis
		Pause  time.Duration `json:"pause_ns"`  // from --save
	}
	if err != nil || json.Unmarshal(out, &result) != nil || result.Paused == 0 && result.Pause == 0 {
		b.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	_, peak, _ := strings.Cut(stderr.String(), "peak ")
	kib, err := strconv.ParseInt(strings.TrimSpace(peak), 10, 64)
	if err != nil {
		b.Fatal(err)
	}
	state := cmd.ProcessState
	return cost{
		cpu: state.UserTime() + state.SystemTime(), wall: wall, pause: max(result.Pause, time.Duration(result.Paused*float64(time.Millisecond))),
		memory: kib << 10,
	}
}

func medianOf[T cost | collection, V ~int64](list []T, field func(T) V) V {
	var values []V
	for _, item := range list {
		values = append(values, field(item))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// measure returns the medians for a program's collection, for --pid, and for --save.
func measure(b *testing.B, binary, mode string, entries int) (gc collection, pid, save cost) {
	b.Helper()
	launcher := buildStripped(b, "capture_peak", nil)
	p := startMapHolder(b, binary, mode, entries)
	defer p.Kill()
	var collections []collection
	var runs, saves []cost
	for round := range rounds {
		collections, runs = append(collections, p.collect(b)), append(runs, costOf(b, launcher, p))
		path := filepath.Join(b.TempDir(), strconv.Itoa(round))
		saves = append(saves, costOf(b, launcher, p, "--save", path))
		if err := os.Remove(path); err != nil {
			b.Fatal(err)
		}
	}
	median := func(list []cost) cost {
		return cost{
			medianOf(list, func(c cost) time.Duration { return c.cpu }), medianOf(list, func(c cost) time.Duration { return c.wall }),
			medianOf(list, func(c cost) time.Duration { return c.pause }), medianOf(list, func(c cost) int64 { return c.memory }),
		}
	}
	gc = collection{
		medianOf(collections, func(c collection) time.Duration { return c.wall }),
		medianOf(collections, func(c collection) time.Duration { return c.cpu }), collections[0].heap,
	}
	pid, save = median(runs), median(saves)
	b.Logf("%d entries, %d MiB: GC %.2f s, %.2f s CPU; --pid %.2f s, %.2f s CPU, pause %.3f s, %d MiB; --save pause %.3f s, %d MiB",
		entries, gc.heap>>20, gc.wall.Seconds(), gc.cpu.Seconds(), pid.wall.Seconds(), pid.cpu.Seconds(), pid.pause.Seconds(), pid.memory>>20,
		save.pause.Seconds(), save.memory>>20)
	return gc, pid, save
}

func reportRatios(b *testing.B, gc collection, pid, save cost) (cpu, pause, memory float64) {
	cpu, pause, memory = pid.cpu.Seconds()/gc.cpu.Seconds(), pid.pause.Seconds()/gc.wall.Seconds(), float64(pid.memory)/float64(gc.heap)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cpu, "cpu/gc")
	b.ReportMetric(pause, "pause/gc")
	b.ReportMetric(memory, "memory/heap")
	b.ReportMetric(save.pause.Seconds()/gc.wall.Seconds(), "save-pause/gc")
	b.ReportMetric(float64(save.memory>>20), "save-MiB")
	if save.memory > maxSaveMemory {
		b.Errorf("--save took %d MiB, want at most %d", save.memory>>20, maxSaveMemory>>20)
	}
	return cpu, pause, memory
}

func BenchmarkTenMillionObjects(b *testing.B) {
	binary := buildMapHolder(b, nil)
	_, small, _ := measure(b, binary, "mixed", benchmarkEntries/10)
	gc, pid, save := measure(b, binary, "mixed", benchmarkEntries)
	cpu, pause, memory := reportRatios(b, gc, pid, save)
	scale := pid.cpu.Seconds() / small.cpu.Seconds()
	b.ReportMetric(scale, "cpu/1M")
	if cpu > maxCPURatio || pause > maxPauseRatio || memory > maxMemoryRatio || scale > maxScaleRatio {
		b.Errorf("CPU %.1f, pause %.2f, memory %.2f and scale %.1f; want at most %v, %v, %v and %v",
			cpu, pause, memory, scale, maxCPURatio, maxPauseRatio, maxMemoryRatio, maxScaleRatio)
	}
}

// BenchmarkAHeapThatIsAllPointers is the worst case for the copy.
func BenchmarkAHeapThatIsAllPointers(b *testing.B) { benchmarkDense(b, "pointers", benchmarkEntries) }

// BenchmarkSmallNodesLinkedAtRandom is the worst case for the graph.
func BenchmarkSmallNodesLinkedAtRandom(b *testing.B) { benchmarkDense(b, "random", randomNodes) }

func benchmarkDense(b *testing.B, mode string, entries int) {
	gc, pid, save := measure(b, buildMapHolder(b, nil), mode, entries)
	reportRatios(b, gc, pid, save)
	if most := int64(maxDenseRatio*float64(gc.heap)) + maxDenseExtra; pid.memory > most {
		b.Errorf("--pid took %d MiB, want at most %d", pid.memory>>20, most>>20)
	}
}
