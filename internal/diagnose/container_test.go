package diagnose_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// sizes gives the MiB in some parts of a container.
type sizes map[ledger.Part]curve

// container sets the figures of Go and of a cgroup v2 with a 1 GiB limit. The live heap is 40 MiB
// unless it is given, and has as much again in headroom.
func (p *program) container(parts sizes) *program {
	for i, s := range p.life.Snapshots {
		size := func(part ledger.Part, usual float64) float64 {
			if c, ok := parts[part]; ok {
				usual = c(i)
			}
			return usual * units.MiB
		}
		live, idle, stacks := size(ledger.LiveHeap, 40), size(ledger.IdleHeap, 0), size(ledger.Stacks, 1)
		runtime := 2*live + idle + stacks
		anon, tmpfs, slab := runtime+size(ledger.Native, 0), size(ledger.Tmpfs, 0), size(ledger.ReclaimableKernel, 0)
		active, inactive, sockets := size(ledger.ActiveCache, 0), size(ledger.InactiveCache, 5), size(ledger.Sockets, 0)
		for figure, value := range map[evidence.Figure]float64{
			evidence.LiveHeap: live, evidence.HeapObjects: 2 * live, evidence.HeapFree: idle, evidence.HeapReleased: 0, evidence.HeapGoal: 2 * live,
			evidence.Stacks: stacks, evidence.RuntimeMapped: runtime, evidence.GCPercent: 100, evidence.GoMemoryLimit: math.Inf(1),
			evidence.Anon: anon, evidence.Shmem: tmpfs, evidence.ActiveFile: active, evidence.InactiveFile: inactive,
			evidence.Kernel: slab, evidence.SlabReclaimable: slab, evidence.Sockets: sockets, evidence.Limit: units.GiB,
			evidence.Usage: anon + tmpfs + slab + active + inactive + sockets,
		} {
			s.Figures.Set(figure, value)
		}
	}
	return p
}

func TestTheAreaThatGrowsIsNamedAndOnlyWhatCannotBeReclaimedIsForecast(t *testing.T) {
	for part, want := range map[ledger.Part]struct {
		where    result.Where
		kind     string
		forecast bool
	}{
		ledger.Native:            {result.Native, "native", true},
		ledger.Tmpfs:             {result.Tmpfs, "tmpfs", true},
		ledger.Sockets:           {result.Sockets, "sockets", true},
		ledger.Stacks:            {result.GoStacks, "goroutine-stacks", true},
		ledger.IdleHeap:          {result.GoIdle, "runtime-retained", false},
		ledger.ActiveCache:       {result.PageCache, "page-cache", false},
		ledger.ReclaimableKernel: {result.Kernel, "kernel-slab", false},
	} {
		t.Run(string(part), func(t *testing.T) {
			d := newProgram(8).container(sizes{part: line(10, 30)}).diagnose(t).is(result.OutsideHeap).in(want.where).causes(want.kind)
			if (d.OOMInSeconds != nil) != want.forecast || d.Next[0].Command == "" {
				t.Errorf("forecast %v, next %v", d.OOMInSeconds, d.Next)
			}
			near(t, "growth", float64(d.LedgerGrowth[ledger.Total]), 210*units.MiB)
		})
	}
}

func TestHeapPagesThatAreWrittenLateAreNotNativeGrowth(t *testing.T) {
	resident := func(mib curve) *program {
		return newProgram(5).mib(evidence.LiveHeap, level(28)).mib(evidence.HeapObjects, level(48)).mib(evidence.HeapFree, level(0)).
			mib(evidence.HeapReleased, level(0)).mib(evidence.RuntimeMapped, level(54)).mib(evidence.Resident, mib)
	}
	resident(line(57, 8)).diagnose(t).is(result.Inconclusive)
	resident(line(90, 8)).diagnose(t).is(result.OutsideHeap)
}

func TestSlowGrowthBesideALargeLevelHeapIsNeitherClearedNorBlamedOnIt(t *testing.T) {
	newProgram(8).heap(level(144), app+"load").mib(evidence.LiveHeap, level(144)).mib(evidence.HeapObjects, level(150)).mib(evidence.HeapFree, level(0)).
		mib(evidence.HeapReleased, level(0)).mib(evidence.RuntimeMapped, level(156)).mib(evidence.Resident, line(170, 2)).diagnose(t).
		is(result.Inconclusive).causes().says("memory outside it rose by 14 MiB")
}

func TestDeepStacksAreLikelyThoseOfTheFunctionThatRecurses(t *testing.T) {
	newProgram(8).container(sizes{ledger.Stacks: line(10, 30)}).goroutines(level(500), app+"serve").
		goroutines(level(20), append([]string{app + "pause"}, slices.Repeat([]string{app + "descend"}, 100)...)...).diagnose(t).causes("goroutine-stacks descend")
}

func TestACommandForALocalProcessNeedsNoCluster(t *testing.T) {
	p := newProgram(8).container(sizes{ledger.Native: line(10, 30)})
	p.target = "--pid 7"
	if command := p.diagnose(t).Next[0].Command; !strings.HasPrefix(command, "sh -c") {
		t.Errorf("the command is %s", command)
	}
}

func TestAHeapThatIsLargerThanWhatIsResidentIsExplained(t *testing.T) {
	newProgram(8).container(sizes{ledger.LiveHeap: level(100)}).mib(evidence.Anon, level(60)).mib(evidence.Usage, level(65)).diagnose(t).
		says("of the 100 MiB live heap can be resident")
}

func TestInactiveCacheIsOnlyANote(t *testing.T) {
	newProgram(8).container(sizes{ledger.InactiveCache: line(100, 120)}).diagnose(t).is(result.NoLeak).finds(result.Note, "page-cache")
}

func TestNativeGrowthIsNotHiddenByACacheThatGrowsFaster(t *testing.T) {
	newProgram(8).container(sizes{ledger.ActiveCache: line(0, 90), ledger.Native: line(0, 5)}).diagnose(t).causes("page-cache", "native")
}

func TestSlabThatPressesOnTheLimitIsNoComingKill(t *testing.T) {
	d := newProgram(8).container(sizes{ledger.ReclaimableKernel: level(920)}).diagnose(t).is(result.OutsideHeap).in(result.Kernel).says("raises the working set")
	if d.OOMInSeconds != nil {
		t.Error("a kill is forecast")
	}
}

func TestTheForecastAllowsForGOGCAndGOMEMLIMIT(t *testing.T) {
	leak := func() *program { return newProgram(8).container(sizes{ledger.LiveHeap: line(30, 10)}) } // ends at 100 MiB
	for name, c := range map[string]struct {
		program *program
		minutes float64
	}{
		"the default doubles the heap":  {leak(), (1023/2.0 - 100) / 10},
		"GOGC=300 quadruples it":        {leak().figure(evidence.GCPercent, level(300)), (1023/4.0 - 100) / 10},
		"GOMEMLIMIT takes the headroom": {leak().mib(evidence.GoMemoryLimit, level(900)), (1023 - 100) / 10.0},
		"unless it is above the limit":  {leak().mib(evidence.GoMemoryLimit, level(2000)), (1023/2.0 - 100) / 10},
	} {
		d := c.program.diagnose(t).is(result.Leak).in(result.GoHeap)
		near(t, name, *d.OOMInSeconds, 60*c.minutes)
		if r := d.OOMInSecondsRange; r.Low >= r.Value || r.High <= r.Value {
			t.Errorf("%s: the range is %+v", name, r)
		}
	}
}

func TestALevelHeapNearTheLimitIsSuspectAndBlamesWhatFillsIt(t *testing.T) {
	newProgram(8).container(sizes{ledger.LiveHeap: level(480)}).heap(level(470), app+"load").diagnose(t).
		is(result.Suspect).in(result.GoHeap).causes("unbounded-growth load").says("GOMEMLIMIT is not set")
}

func TestAnonymousGrowthWithoutGoFiguresIsALeakSomewhere(t *testing.T) {
	d := newProgram(8).mib(evidence.Anon, line(50, 20)).mib(evidence.Usage, line(60, 20)).diagnose(t).is(result.Leak).in(result.Unknown)
	if _, known := d.Ledger[ledger.Native]; known {
		t.Error("native is known")
	}
}

func TestASharedCgroupIsNotTakenForTheProcesss(t *testing.T) {
	d := newProgram(8).container(sizes{ledger.Native: line(500, 50)}).figure(evidence.Processes, level(12)).
		mib(evidence.ProcessAnon, level(81)).mib(evidence.ProcessFile, level(10)).diagnose(t).is(result.NoLeak).says("11 other processes")
	if d.LedgerOf != ledger.Process || d.LimitBytes != 0 {
		t.Errorf("the ledger is of the %s, with limit %d", d.LedgerOf, d.LimitBytes)
	}
}

func TestADashboardFigureFarAboveTheHeapPointsOutsideIt(t *testing.T) {
	p := newProgram(1).heap(level(28), app+"load")
	p.given.Observed = &evidence.Observed{From: 250 * units.MiB, To: 1300 * units.MiB, Over: 4 * units.Week}
	p.diagnose(t).is(result.OutsideHeap).in(result.Unknown).causes().says("memory.stat")

	p = newProgram(1).heap(level(60), app+"load")
	p.given.Observed = &evidence.Observed{From: 170 * units.MiB, To: 170 * units.MiB}
	p.diagnose(t).is(result.Inconclusive)
}

func TestADashboardFigureAloneIsInconclusive(t *testing.T) {
	ev := &evidence.Evidence{Observed: &evidence.Observed{From: 200 * units.MiB, To: 400 * units.MiB, Over: 2 * units.Week}, Limit: 800 * units.MiB}
	if d := diagnoseAll(t, ev, diagnose.Options{}).is(result.Inconclusive).says("800 MiB limit in 4 weeks", "memory.stat"); d.OOMInSeconds != nil {
		t.Error("a kill is forecast for memory that may be reclaimable")
	}
}

func manifest(containers ...evidence.Container) *evidence.Evidence {
	return &evidence.Evidence{Containers: containers}
}

func TestFaultsInAManifestAreRisks(t *testing.T) {
	for want, c := range map[string]evidence.Container{
		"GOMEMLIMIT is 850 MiB, above the 512 MiB limit": {Limit: 512 * units.MiB, GoMemoryLimit: 850 * units.MiB},
		"Set it to 460MiB":  {Limit: 512 * units.MiB, GoMemoryLimit: 512 * units.MiB},
		"40 MiB leaves":     {Limit: 40 * units.MiB},
		"has no size limit": {MemoryVolumes: []evidence.MemoryVolume{{Name: "tmp", MountPath: "/tmp"}}},
	} {
		if d := diagnoseAll(t, manifest(c), diagnose.Options{}).is(result.Inconclusive).says(want); len(d.Findings) != 1 || d.Findings[0].Role != result.Risk {
			t.Errorf("findings are %+v", d.Findings)
		}
	}
	diagnoseAll(t, manifest(evidence.Container{Limit: 512 * units.MiB, GoMemoryLimit: 450 * units.MiB}), diagnose.Options{}).finds(result.Risk)
	diagnoseAll(t, manifest(evidence.Container{Limit: 512 * units.MiB, OOMKilled: true, Restarts: 3}), diagnose.Options{}).
		is(result.Suspect).says("OOMKilled", "3 restarts", "GOMEMLIMIT is not set")
}

func TestTheContainerIsPickedOrAskedFor(t *testing.T) {
	proxy, manager := evidence.Container{Name: "proxy", Limit: 40 * units.MiB}, evidence.Container{Name: "manager", Limit: 512 * units.MiB}
	diagnoseAll(t, manifest(proxy, manager), diagnose.Options{}).finds(result.Risk).says("-c", "proxy", "manager")
	diagnoseAll(t, manifest(proxy, manager), diagnose.Options{Container: "proxy"}).finds(result.Risk, "memory-limit")
	manager.Default = true
	near(t, "limit", float64(diagnoseAll(t, manifest(proxy, manager), diagnose.Options{}).LimitBytes), 512*units.MiB)
}

func TestTheLastPodOfARecordingGivesTheLimit(t *testing.T) {
	pod := func(name string, mib float64) evidence.Container {
		return evidence.Container{Origin: evidence.Origin{Source: name + "/pod.json"}, Workload: "pod/" + name, Name: "manager", Limit: mib * units.MiB}
	}
	near(t, "limit", float64(diagnoseAll(t, manifest(pod("a", 256), pod("b", 512)), diagnose.Options{}).LimitBytes), 512*units.MiB)
}

func TestASiblingShowsOnlyDifferencesBeyondSamplingNoise(t *testing.T) {
	sick := newProgram(1).heap(level(24), app+"load").heap(level(60), app+"remember")
	sibling := newProgram(1).heap(level(17), app+"load").heap(level(2), app+"remember")
	sick.given.Sibling = &evidence.Evidence{Lifetimes: []*evidence.Lifetime{sibling.life}}
	d := sick.diagnose(t).is(result.Suspect).causes("unbounded-growth remember")
	if c := d.Comparison; len(c.Sites) != 1 || c.Sites[0].Name != app+"remember" || len(c.Parts) != 1 {
		t.Errorf("the comparison is %+v", c)
	}
}
