package read_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"
)

// The targets for the profiles of an old, large program.
const (
	manyProfiles, manyStacks = 200, 20_000
	// A series that is so many times smaller, in snapshots or in stacks, shows whether the cost is linear.
	smaller    = 5
	maxOfPprof = 0.25
	// maxOfSmaller allows a fifth for caches, which hold the smaller series better.
	maxOfSmaller = 1.2 * smaller
	maxPeakMiB   = 200
)

// BenchmarkLargeProfiles runs the built command beside go tool pprof, and fails if it misses a
// target. Times are the best of the rounds, and the peak memory is the worst.
func BenchmarkLargeProfiles(b *testing.B) {
	caulk := buildCaulk(b)
	fullDir, shortDir, narrowDir := b.TempDir(), b.TempDir(), b.TempDir()
	paths := writeSeries(b, fullDir, manyStacks)
	writeSeries(b, narrowDir, manyStacks/smaller)
	// Every fifth, so that both series have profiles of the same sizes.
	for i := 0; i < manyProfiles; i += smaller {
		must(b, os.Link(paths[i], filepath.Join(shortDir, filepath.Base(paths[i]))))
	}
	top := []string{"tool", "pprof", "-top", "-symbolize=none"}
	measure(b, "go", append(top, paths[0])...) // Go builds pprof on first use.

	var full, short, narrow, pprof, unpacking cost
	for b.Loop() {
		short.add(measure(b, caulk, "diagnose", shortDir))
		narrow.add(measure(b, caulk, "diagnose", narrowDir))
		full.add(measure(b, caulk, "diagnose", fullDir))
		pprof.add(measure(b, "go", append(top, paths...)...))
		unpacking.add(unpackAll(b, paths))
	}
	b.Logf("caulk: %v; on a fifth of the snapshots: %v; of the stacks: %v; pprof: %v; unpacking: %v", full, short, narrow, pprof, unpacking)
	b.ReportMetric(float64(full.wall), "ns/op")
	b.ReportMetric(full.cpu.Seconds()/unpacking.cpu.Seconds(), "cpu/unpacking")
	for _, m := range []struct {
		unit        string
		value, most float64
	}{
		{"cpu/pprof", full.cpu.Seconds() / pprof.cpu.Seconds(), maxOfPprof},
		{"cpu/fifth-of-snapshots", full.cpu.Seconds() / short.cpu.Seconds(), maxOfSmaller},
		{"cpu/fifth-of-stacks", full.cpu.Seconds() / narrow.cpu.Seconds(), maxOfSmaller},
		{"peak-MiB", full.peakMiB, maxPeakMiB},
	} {
		b.ReportMetric(m.value, m.unit)
		if m.value > m.most {
			b.Errorf("%s is %.2f, above the target of %v", m.unit, m.value, m.most)
		}
	}
}

// unpackAll reads the files and undoes their gzip as caulk does, which no reader can avoid.
func unpackAll(b *testing.B, paths []string) cost {
	b.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start, before := time.Now(), used()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(b, err)
		r, err := gzip.NewReader(bytes.NewReader(data))
		must(b, err)
		_, err = io.Copy(io.Discard, r)
		must(b, err)
	}
	return cost{wall: time.Since(start), cpu: used() - before}
}

type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f s, %.2f CPU s, %.0f MiB", c.wall.Seconds(), c.cpu.Seconds(), c.peakMiB)
}

func (c *cost) add(round cost) {
	if c.wall == 0 {
		*c = round
	}
	*c = cost{min(c.wall, round.wall), min(c.cpu, round.cpu), max(c.peakMiB, round.peakMiB)}
}

func measure(b *testing.B, program string, args ...string) cost {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, args...)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", program, err, out)
	}
	wall := time.Since(start)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok {
		b.Fatal("no resource usage")
	}
	return cost{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), float64(usage.Maxrss) / 1024}
}

// writeSeries writes the heap profiles of a made-up controller, a minute apart. It is so old that it
// has sampled nearly all its stacks at first. A fifth of them hold memory, a tenth come and go, and one
// leaks.
func writeSeries(b *testing.B, dir string, stacks int) []string {
	b.Helper()
	const period = 512 << 10
	random := rand.New(rand.NewPCG(1, 2))
	p := newProfile(heapTypes, 0)
	addCallTree(p, stacks, random)
	samples := p.Sample

	paths := make([]string, manyProfiles)
	for i := range paths {
		p.TimeNanos, p.Sample = at(60*i).UnixNano(), samples[:stacks-manyProfiles+i+1]
		for site, s := range p.Sample {
			var held int64
			switch {
			case site == 0:
				held = int64(i / 2)
			case site%5 == 0:
				held = int64(1 + site%3)
			case site%10 == 1:
				held = random.Int64N(3)
			}
			allocated := max(s.Value[1]/period+random.Int64N(3), held, 1)
			objects := period / s.NumLabel["bytes"][0]
			s.Value = []int64{allocated * objects, allocated * period, held * objects, held * period}
		}
		var buf bytes.Buffer
		must(b, p.Write(&buf))
		paths[i] = filepath.Join(dir, fmt.Sprintf("heap-%d.pb.gz", i))
		must(b, os.WriteFile(paths[i], buf.Bytes(), 0o600))
	}
	return paths
}

// addCallTree adds samples whose stacks, of 10 to 32 frames, branch off one another.
func addCallTree(p *profile.Profile, stacks int, random *rand.Rand) {
	functions, locations := stacks/4, stacks/2
	for i := range functions {
		module := fmt.Sprint("example.org/library", i%40)
		p.Function = append(p.Function, &profile.Function{
			ID:       uint64(i + 1),
			Name:     fmt.Sprintf("%s/pkg/part%d.(*Type%d).Method%d", module, i%7, i%11, i),
			Filename: fmt.Sprintf("%s@v1.2.3/pkg/part%d/file%d.go", module, i%7, i%11),
		})
	}
	for i := range locations {
		p.Location = append(p.Location, &profile.Location{
			ID: uint64(i + 1), Mapping: p.Mapping[0], Address: uint64(0x400000 + 64*i),
			Line: []profile.Line{{Function: p.Function[i%functions], Line: int64(10 + i/7)}},
		})
	}
	for range stacks {
		stack := make([]*profile.Location, 10+random.IntN(23))
		for i := range stack {
			stack[i] = p.Location[random.IntN(locations)]
		}
		if len(p.Sample) > 0 {
			parent := p.Sample[random.IntN(len(p.Sample))].Location
			shared := min(len(parent), len(stack)) - 1 - random.IntN(5)
			copy(stack[len(stack)-shared:], parent[len(parent)-shared:])
		}
		p.Sample = append(p.Sample, &profile.Sample{
			Location: stack, Value: make([]int64, 4), NumLabel: map[string][]int64{"bytes": {16 << random.IntN(10)}},
		})
	}
}
