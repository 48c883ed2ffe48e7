package holders

import (
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/caulk-dev/caulk/e2e/conda"
	"github.com/caulk-dev/caulk/e2e/harness"
)

// A shape is one way in which testdata/shapes keeps memory.
type shape struct {
	name string
	// pile and entries are what the holder must be, and route is part of its path.
	pile    string
	entries int
	route   string
	shared  bool
	// kind is its entry in the catalogue, if it has one.
	kind string
	// since is the first release that has it, if not all do.
	since string
}

func knownShapes() []shape {
	return []shape{
		{name: "Map", pile: "map", entries: 20_000, route: "map[string]*main.record"},
		{name: "Slice", pile: "slice", entries: 15_000, route: "[]*main.record"},
		{name: "List", pile: "linked", entries: 1_000_000, route: "main.shapeList"},
		{name: "Cycle", pile: "object", route: "main.shapeCycle"},
		{name: "ContainerList", pile: "object", route: "main.shapeContainerList"},
		{name: "Interface", pile: "map", entries: 11_000, route: "*main.store → .inner.byID map[int]*main.record"},
		{name: "Atomic", pile: "map", entries: 7_000, route: "map[int]*main.record"},
		{name: "Closure", pile: "slice", entries: 10_000, route: "func main.shapeClosure.func1"},
		{name: "Channel", pile: "channel", entries: 13_000, route: "chan *main.record"},
		{name: "SyncMap", pile: "sync-map", entries: 14_000, route: "sync.Map"},
		{name: "Array", pile: "roots", entries: 500, route: "global"},
		{name: "Stack", pile: "slice", route: "goroutine main.keep"},
		{name: "Workers", pile: "roots", entries: 100, route: "goroutine main.work"},
		{name: "Timer", pile: "slice", entries: 8_500, route: "func main.shapeTimer.func1"},
		{name: "Timers", pile: "roots", entries: 300, route: "timer main.shapeTimers.func1", kind: "timer"},
		{name: "Tagged", pile: "slice", entries: 6_500, route: "[]*main.record"},
		{name: "Cleanup", pile: "slice", entries: 9_500, route: "cleanup", since: "go1.24"},
		{name: "Finalizer", pile: "slice", entries: 7_500, route: "finalizer"},
		{name: "Huge", pile: "object", route: "main.shapeHuge"},
		{name: "Shared", pile: "siblings", entries: 16_000, route: "*main.record", shared: true},
		{name: "Weak", pile: "slice", entries: 10_500, route: "[]*main.record", since: "go1.24"},
	}
}

// sizeTolerance allows for what a shape adds to the heap besides its holder, such as the box of an interface.
const sizeTolerance = 0.02

func measured(t *testing.T, p *harness.Process, prefix string) int64 {
	t.Helper()
	size, err := strconv.ParseInt(p.AwaitLine(t, prefix+" "), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return size
}

func checkShapes(t *testing.T, p *harness.Process, got answer) {
	t.Helper()
	for _, s := range knownShapes() {
		if version.Compare(got.GoVersion, s.since) < 0 {
			continue
		}
		want, matches := measured(t, p, "size "+s.name), 0
		for _, h := range got.Holders {
			if h.Pile.Shape == s.pile && (s.entries == 0 || h.Pile.Entries == s.entries) && h.Shared == s.shared && h.Kind == s.kind &&
				strings.Contains(h.route(), s.route) && isWithin(h.Retained, want, sizeTolerance) && strings.HasPrefix(h.site(), "main.") {
				t.Logf("%s: %+.2f%%", s.name, 100*float64(h.Retained-want)/float64(want))
				matches++
			}
		}
		if matches != 1 {
			t.Errorf("%d holders are %+v with %d bytes", matches, s, want)
		}
	}
	if live := measured(t, p, "ready"); !isWithin(got.Reached, live, sizeTolerance) || got.Reached > got.Allocated {
		t.Errorf("reached %d of %d bytes, and the live heap is %d", got.Reached, got.Allocated, live)
	}
	if strings.Contains(got.text, "hunter2") {
		t.Error("the report has the contents of a string")
	}
	if t.Failed() {
		t.Logf("the holders:\n%s", got)
	}
}

func TestKnownRetainedSizesOnEveryGoVersion(t *testing.T) {
	t.Parallel()
	for _, toolchain := range []string{"go1.22.12", "go1.23.12", "go1.24.13", "go1.25.10", "go1.26.8", "go1.27.3"} {
		t.Run(toolchain, func(t *testing.T) {
			binary := compile(t, "testdata/shapes", []string{"GOTOOLCHAIN=" + toolchain}, stripFlags)
			for _, state := range []string{"idle", "churn"} {
				t.Run(state, func(t *testing.T) {
					p := harness.Start(t, binary, state)
					measured(t, p, "ready")
					got := holdersOf(t, attachTo(p)...)
					if !got.Stripped {
						t.Error("the binary is not reported as stripped")
					}
					checkShapes(t, p, got)
				})
			}
		})
	}
}

func TestAProgramOfAnOlderGoIsRefusedByItsVersion(t *testing.T) {
	t.Parallel()
	source, binary := filepath.Join(t.TempDir(), "main.go"), filepath.Join(t.TempDir(), "old")
	if err := os.WriteFile(source, []byte(`package main; import "time"; func main() { println("ready now"); time.Sleep(time.Hour) }`), 0o600); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(conda.Program(t, "go-nocgo", "1.13.15", "go"), "build", stripFlags, "-o", binary, source)
	build.Dir, build.Env = filepath.Dir(source), []string{"GOCACHE=" + t.TempDir(), "CGO_ENABLED=0"}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p := harness.Start(t, binary)
	p.AwaitLine(t, "ready ")
	if got := harness.Run(t, append([]string{"holders"}, attachTo(p)...)...); got.ExitCode == 0 || !strings.Contains(got.Stderr, `built with "go1.13.15"`) {
		t.Errorf("got %+v", got)
	}
}

func TestSnapshotsOfAProgramWithSymbols(t *testing.T) {
	p := harness.Start(t, compile(t, "testdata/shapes", nil))
	measured(t, p, "ready")
	before := filepath.Join(t.TempDir(), "before")
	harness.Caulk(t, append([]string{"holders"}, attachTo(p, "--save", before)...)...)

	t.Run("the text names variables, and no contents", func(t *testing.T) {
		text := harness.Caulk(t, "holders", before)
		for _, want := range []string{"global main.table", "20,000 × *main.record in a map by string", "main.newRecord"} {
			if !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
				t.Errorf("want %q and no secret in:\n%s", want, text)
			}
		}
	})
	t.Run("DWARF gives a type that the layout does not", func(t *testing.T) {
		if got := holdersOf(t, before); got.Holders[0].route() != "global main.head → *main.link" {
			t.Errorf("want the list's type first in:\n%s", got)
		}
	})
	t.Run("pprof opens the profile", func(t *testing.T) {
		profile := filepath.Join(t.TempDir(), "retained.pb.gz")
		harness.Caulk(t, "holders", before, "-o", profile)
		top, err := exec.Command("go", "tool", "pprof", "-top", "-unit=B", "-symbolize=none", profile).CombinedOutput()
		total := strconv.FormatInt(holdersOf(t, before).Reached, 10) + "B total"
		if err != nil || !strings.Contains(string(top), total) || !strings.Contains(string(top), "map[string]*main.record") {
			t.Errorf("want %s and the map, got %v:\n%s", total, err, top)
		}
	})
	t.Run("the holder that grew comes first", func(t *testing.T) {
		if err := syscall.Kill(p.PID(), syscall.SIGUSR1); err != nil {
			t.Fatal(err)
		}
		growth := measured(t, p, "size Growth")
		got := holdersOf(t, attachTo(p, "--base", before)...)
		if top := got.Holders[0]; top.Path[0] != "global main.table" || top.Growth == nil || !isWithin(*top.Growth, growth, sizeTolerance) {
			t.Fatalf("want the map, grown by %d, first in:\n%s", growth, got.text)
		}
		for _, h := range got.Holders[1:] {
			if h.Growth == nil || !isWithin(h.Retained-*h.Growth, h.Retained, sizeTolerance) {
				t.Errorf("%s did not change, but is not shown so in:\n%s", h.route(), got.text)
			}
		}
	})
}
