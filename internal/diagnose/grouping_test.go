package diagnose_test

import (
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	readLoop  = "net/http.(*persistConn).readLoop"
	dialConn  = "net/http.(*Transport).dialConn"
	httpDo    = "net/http.(*Client).Do"
	newClient = "sigs.k8s.io/controller-runtime/pkg/client.New"
	cacheGet  = "k8s.io/client-go/transport.(*tlsTransportCache).get"
)

func TestTwoLeaksAreTwoFindingsLargestFirst(t *testing.T) {
	newProgram(8).heap(line(0, 2), app+"remember", reconcile).heap(line(0, 5), app+"hoard", reconcile).diagnose(t).
		is(result.Leak).causes("unbounded-growth hoard", "unbounded-growth remember")
}

func TestAFunctionAndItsHelpersAreOneFinding(t *testing.T) {
	d := newProgram(8).heap(line(0, 5), app+"remember", app+"sync", reconcile).heap(line(0, 2), app+"key", app+"remember", app+"sync", reconcile).
		heap(line(0, 1), app+"sync", reconcile).diagnose(t).causes("unbounded-growth remember")
	culprit := d.Findings[0].Culprit
	if culprit.File != "internal/app/app.go" || culprit.Line != 10 || culprit.Likely || len(culprit.Callers) != 2 || culprit.Callers[1].Function != reconcile {
		t.Errorf("culprit is %+v", culprit)
	}
}

func TestOfTwoLinesInAFunctionTheOneThatStillGrowsIsBlamed(t *testing.T) {
	p := newProgram(8).heap(points(0, 25, 50, 50, 50, 50, 50, 50), app+"serve", reconcile).heap(line(0, 3), "fmt.Sprint", app+"serve", reconcile)
	if culprit := p.diagnose(t).causes("unbounded-growth serve").Findings[0].Culprit; culprit.Line != 20 {
		t.Errorf("the culprit is %+v", culprit)
	}
}

func TestGrowthSpreadOverManyFunctionsIsPutDownToTheirCaller(t *testing.T) {
	p := newProgram(8)
	for _, name := range strings.Fields("a b c d e f g h i j") {
		p.heap(line(0, 0.3), app+name, app+"snapshot", reconcile)
	}
	if d := p.diagnose(t).is(result.Leak).causes("unbounded-growth snapshot"); !d.Findings[0].Culprit.Likely {
		t.Error("the attribution is not marked as likely")
	}
}

func TestAStuckGoroutineIsBlamedWhereItBlocksAndKeepsItsTimer(t *testing.T) {
	newProgram(8).goroutines(line(0, 100), "runtime.gopark", "runtime.chansend", app+"probe.func1").
		heap(line(0, 1), "time.NewTicker", app+"probe.func1").heap(line(0, 2), app+"query", app+"probe.func1").diagnose(t).
		is(result.Leak).causes("stuck-goroutine probe.func1").says("700 goroutines blocked sending on a channel")
}

func TestAFewSamplesDoNotLeadTheEvidenceOfAGoroutineLeak(t *testing.T) {
	d := newProgram(8).goroutines(line(0, 400), "runtime.chansend", app+"notify").heap(line(0.5, 0.3), app+"notify").diagnose(t).
		is(result.Leak).in(result.GoStacks)
	if lines := d.Findings[0].Evidence; !strings.Contains(lines[0], "2,800 goroutines") {
		t.Errorf("the evidence is %q", lines)
	}
}

func TestGoroutinesWithNoFrameOfTheUsersAreTracedThroughTheHeap(t *testing.T) {
	d := newProgram(8).goroutines(line(0, 100), readLoop).heap(line(0, 3), "bufio.NewReaderSize", dialConn).
		heap(line(0, 0.2), httpDo, app+"fetch", reconcile).heap(points(1, 0, 2, 0, 1, 2, 0, 1), httpDo, app+"ping", reconcile).diagnose(t).
		causes("http-connections fetch")
	if !d.Findings[0].Culprit.Likely {
		t.Error("three samples are not marked as likely")
	}
	newProgram(8).goroutines(line(0, 100), "lib/queue.(*Q).pump").heap(line(0, 0.3), "lib/queue.New", app+"subscribe").diagnose(t).
		causes("stuck-goroutine subscribe")
}

func TestWithNoSampleInUseTheBusiestCallerIsTheLikelyCulprit(t *testing.T) {
	p := newProgram(8).goroutines(line(0, 20), readLoop).heap(level(9), app+"load").heap(level(0), httpDo, app+"fetch", reconcile)
	p.life.Stacks[2].Allocated = 40 * units.MiB
	p.diagnose(t).causes("http-connections fetch")
}

func dialPerReconcile(version string) *program {
	return newProgram(8).goroutines(line(0, 100), readLoop).heap(line(0, 4), "bufio.NewReaderSize", dialConn).
		heap(line(0, 0.4), cacheGet+" k8s.io/client-go@"+version+"/transport/cache.go", newClient, app+"clientFor", reconcile).
		heap(line(0, 1), httpDo, "k8s.io/client-go/rest.(*Request).Do", app+"listNodes", reconcile)
}

func TestALeakedClientAndItsConnectionsAreOneFinding(t *testing.T) {
	dialPerReconcile("v0.34.2").diagnose(t).is(result.Leak).causes("transport-cache clientFor").says("v0.34.2", "v0.36")
}

func TestOneSnapshotOfAYoungClientLeakBlamesTheClientsAndNotTheirConnections(t *testing.T) {
	withClients := func(connections float64) *program {
		return newProgram(1).heap(level(connections), "bufio.NewReaderSize", dialConn).heap(level(1), httpDo, app+"fetch", reconcile).
			heap(level(1.5), cacheGet, newClient, app+"clientFor", reconcile)
	}
	withClients(25).diagnose(t).is(result.Suspect).causes("transport-cache clientFor")
	withClients(400).diagnose(t).is(result.Suspect).causes("http-connections fetch")
}

func TestAFewSamplesOfAKnownCauseExplainALeakThatIsProvenOtherwise(t *testing.T) {
	newProgram(8).heap(points(9, 9.5, 10, 9.5, 10.5, 11, 11.5, 12), cacheGet, newClient, app+"clientFor", reconcile).
		heap(line(20, 2), httpDo, "k8s.io/client-go/rest.(*Request).Do", reconcile).diagnose(t).causes("transport-cache clientFor")
}

func TestARestlessHeapDoesNotClearAKnownLeakThatOnlyEverGrew(t *testing.T) {
	behind := func(frames ...string) *program {
		return newProgram(8).mib(evidence.LiveHeap, points(58, 62, 65, 62, 60, 62, 64, 65)).heap(line(9, 0.45), frames...)
	}
	behind(cacheGet, newClient, app+"clientFor", reconcile).diagnose(t).is(result.Suspect).causes("transport-cache clientFor")
	behind(app+"remember", reconcile).diagnose(t).is(result.NoLeak)
}

func TestAClientThatEvictsIsOnlySuspectBeforeTheIdleTimeout(t *testing.T) {
	dialPerReconcile("v0.37.0").every(5*time.Second).aged(time.Second).diagnose(t).is(result.Suspect).says("v0.37.0", "too young")
	dialPerReconcile("v0.37.0").diagnose(t).is(result.Leak)
}

func TestConnectionsThatAnotherFunctionLeaksAreAnotherFinding(t *testing.T) {
	dialPerReconcile("v0.34.2").heap(line(0, 0.5), httpDo, app+"fetch", reconcile).diagnose(t).
		causes("http-connections fetch", "transport-cache clientFor")
}

func TestTheFunctionThatMakesAContextIsBlamedAndNotOneThatWaitsOnIt(t *testing.T) {
	newProgram(8).heap(line(0, 2), "context.WithCancel", app+"drain", reconcile).
		heap(line(0, 3), "context.(*cancelCtx).Done", app+"evict", app+"drain", reconcile).diagnose(t).causes("context-not-cancelled drain")
}

func TestWhatAFrameworkHandsToALeakingFunctionIsPartOfItsLeak(t *testing.T) {
	const worker = "lib/controller.worker"
	newProgram(8).heap(line(0, 2), app+"remember", reconcile, worker).heap(line(0, 1.5), "lib/log.With", worker).diagnose(t).
		causes("unbounded-growth remember")
	newProgram(8).heap(line(0, 2), app+"remember", reconcile, worker).heap(line(0, 1.5), "lib/log.With", "lib/other.loop").diagnose(t).
		causes("unbounded-growth remember", "unbounded-growth")
}

func TestTimerAdviceFollowsTheGoVersion(t *testing.T) {
	advice := map[string]bool{}
	for _, version := range []string{"go1.22.5", "go1.26.1"} {
		p := newProgram(8).heap(line(0, 3), "time.NewTicker", app+"poll", reconcile)
		p.life.Build.GoVersion = version
		evidence := p.diagnose(t).causes("timer poll").says(version).Findings[0].Evidence
		advice[strings.ReplaceAll(evidence[len(evidence)-1], version, "")] = true
	}
	if len(advice) != 2 {
		t.Errorf("the advice is the same: %v", advice)
	}
}

// This covers the kinds that today's libraries no longer show, and any that is added.
func TestEveryLeakInTheCatalogueIsFoundByEachOfItsSigns(t *testing.T) {
	function := func(s catalog.Symbol) string { return strings.TrimSuffix(string(s), "...") + " lib@v1.0.0/lib.go" }
	for _, entry := range catalogue(t).Entries() {
		if entry.Class != catalog.Leak {
			continue
		}
		t.Run(string(entry.Kind), func(t *testing.T) {
			for _, sign := range entry.Signs.Heap {
				newProgram(8).heap(line(0, 3), function(sign), app+"acquire", reconcile).diagnose(t).causes(string(entry.Kind) + " acquire")
				newProgram(1).heap(level(500), function(sign), app+"acquire", reconcile).diagnose(t).is(result.Suspect).causes(string(entry.Kind) + " acquire")
				newProgram(1).heap(level(0.5), function(sign)).heap(level(28), app+"load").diagnose(t).is(result.Inconclusive).causes()
			}
			for _, sign := range entry.Signs.Goroutine {
				newProgram(8).goroutines(line(5, 50), function(sign)).diagnose(t).causes(string(entry.Kind))
			}
		})
	}
}

func TestMetricCardinalityNamesTheFamilyAndTheLabel(t *testing.T) {
	p := healthy(8)
	for i, s := range p.life.Snapshots {
		s.Families = []evidence.Family{{Name: "syncs_total", Series: 500 + 100*i, Labels: []evidence.Label{{Name: "node", Values: 900}, {Name: "uid", Values: 100 * i}}}}
	}
	p.diagnose(t).is(result.Leak).causes("metric-cardinality").says("syncs_total went from 500 to 1,200 series", `"uid"`)
}

func TestTheUsersCodeIsFoundHoweverTheProgramWasBuilt(t *testing.T) {
	for name, c := range map[string]struct{ library, own, main string }{
		"trimpath":    {"example.org/dep@v1.2.0/dep.go", "acme.io/op/internal/app/app.go", "acme.io/op/cmd/main.go"},
		"no trimpath": {"/go/pkg/mod/example.org/dep@v1.2.0/dep.go", "/workspace/internal/app/app.go", "/workspace/cmd/main.go"},
		"vendored":    {"/workspace/vendor/example.org/dep/dep.go", "/workspace/internal/app/app.go", "/workspace/main.go"},
		"go install":  {"/go/pkg/mod/example.org/dep@v1.2.0/dep.go", "/go/pkg/mod/acme.io/op@v0.3.0/internal/app/app.go", "/go/pkg/mod/acme.io/op@v0.3.0/main.go"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newProgram(8).heap(line(0, 3), "bytes.Clone /usr/local/go/src/bytes/bytes.go", "example.org/dep.Copy "+c.library,
				app+"remember "+c.own, "main.main "+c.main).diagnose(t).causes("unbounded-growth remember")
			if file := d.Findings[0].Culprit.File; file != "internal/app/app.go" {
				t.Errorf("file is %s", file)
			}
		})
	}
}

func TestGeneratedCodeIsNeverTheCulpritAndOwnOverrides(t *testing.T) {
	p := newProgram(8).heap(line(0, 3), "acme.io/op/api.(*T).DeepCopy acme.io/op/api/zz_generated.deepcopy.go", "lib/store.Put", app+"remember")
	p.diagnose(t).causes("unbounded-growth remember")
	p.opts.Own = []string{"lib/store"}
	p.diagnose(t).causes("unbounded-growth lib/store.Put")
}
