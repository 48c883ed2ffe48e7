package e2e

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

const (
	window = 2 * time.Minute
	every  = 10 * time.Second

	// pastIdleTimeout outlasts the 90 s for which an abandoned client's
	// connection stays open. Until then, connections hide the cached transports.
	pastIdleTimeout = 100 * time.Second

	// minReconciles is half of what the slowest scenario does in a window.
	minReconciles = 300

	leakPackages = "github.com/caulk-dev/caulk/lab/internal/leak/"
)

// A leak is the right answer for one of the lab's scenarios.
type leak struct {
	kind     string
	function string        // under leakPackages
	delay    time.Duration // before recording starts, of its twin too
}

// leaks is by scenario. The scenarios that are neither here nor in outsideHeap are healthy.
var leaks = map[string]leak{
	"tracer-provider":  {kind: "tracer-provider", function: "tracerprovider.(*Leaky).newTracer"},
	"client-dial":      {kind: "transport-cache", function: "clientdial.(*Leaky).clientFor", delay: pastIdleTimeout},
	"client-cert":      {kind: "transport-cache", function: "clientcert.(*Leaky).clientFor", delay: pastIdleTimeout},
	"informer-handler": {kind: "informer-handler", function: "informerhandler.(*Leaky).subscribe"},
	"secret-watch":     {kind: "unstopped-watch", function: "secretwatch.(*Leaky).awaitSecret"},
	"http-body":        {kind: "http-connections", function: "httpbody.(*Leaky).fetchVersion"},
	"grpc-conn":        {kind: "grpc-connections", function: "grpcconn.(*Leaky).checkHealth"},
	"child-context":    {kind: "context-not-cancelled", function: "childcontext.(*Leaky).drainNode"},
	"blocked-send":     {kind: "stuck-goroutine", function: "blockedsend.(*Leaky).probe"},
	"unpruned-map":     {kind: "unbounded-growth", function: "unprunedmap.(*Leaky).render"},
	"metric-labels":    {kind: "metric-cardinality", function: "metriclabels.(*Leaky).observe"},
}

func TestEveryLeakIsAScenarioWithAFixedTwin(t *testing.T) {
	listed := map[string]bool{}
	for _, name := range harness.LabScenarios(t) {
		listed[name] = true
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(leaks)), maps.Keys(outsideHeap)) {
		if !listed[name] || !listed[name+"-fixed"] {
			t.Errorf("the lab does not list both %s and %[1]s-fixed", name)
		}
	}
}

func TestEveryScenarioGetsItsDiagnosis(t *testing.T) {
	harness.CaulkBinary(t) // so that no lab ages while caulk compiles

	// The scenarios mostly wait, so all run at once. t.Parallel would run only
	// as many as there are cores.
	var running sync.WaitGroup
	idle, recordings := harness.RecordingDir(t, "idle"), map[string]string{}
	running.Go(func() { t.Run("idle", func(t *testing.T) { recordIdle(t, idle) }) })
	for _, name := range harness.LabScenarios(t) {
		recording := harness.RecordingDir(t, name)
		recordings[name] = recording
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				if _, outside := outsideHeap[strings.TrimSuffix(name, "-fixed")]; outside {
					checkThroughPID(t, name, recording)
					return
				}
				want, leaky := leaks[name]
				record(t, name, recording, leaks[strings.TrimSuffix(name, "-fixed")].delay)
				got := harness.Diagnose(t, recording)
				checkRedacted(t, recording, got)
				if leaky {
					checkLeak(t, got, want)
				} else if !got.FitsNoLeak() {
					t.Errorf("verdict %q, want no-leak", got.Verdict)
				}
				if t.Failed() {
					t.Logf("the diagnosis:\n%s", got.JSON)
				}
			})
		})
	}
	running.Wait()
	checkFixes(t, recordings, idle)
}

// record runs a scenario, and records it in a folder.
func record(t *testing.T, scenario, dir string, delay time.Duration) {
	t.Helper()
	lab := harness.StartLab(t, scenario)
	defer lab.Stop()
	time.Sleep(delay)
	harness.Record(t, lab, dir, window, every)
	checkWorked(t, lab)
}

// checkWorked keeps a twin that does no work from passing for the wrong reason.
func checkWorked(t *testing.T, lab harness.Lab) {
	t.Helper()
	if done, failed := lab.Reconciles(t, "success"), lab.Reconciles(t, "error"); done < minReconciles || failed > 0 {
		t.Fatalf("%d reconciles succeeded and %d failed, want at least %d and none", done, failed, minReconciles)
	}
}

func checkLeak(t *testing.T, got harness.Diagnosis, want leak) {
	t.Helper()
	if got.Verdict != "leak" {
		t.Errorf("verdict %q, want leak", got.Verdict)
	}
	causes := got.Causes()
	if len(causes) != 1 {
		t.Errorf("%d causes, want one finding for one leak", len(causes))
	}
	if len(causes) == 0 {
		return
	}
	if causes[0].Kind != want.kind {
		t.Errorf("kind %q, want %q", causes[0].Kind, want.kind)
	}
	// A function literal counts as part of the function that it is written in.
	function, _, _ := strings.Cut(causes[0].Culprit.Function, ".func")
	if function != leakPackages+want.function {
		t.Errorf("culprit %q, want %q", causes[0].Culprit.Function, leakPackages+want.function)
	}
}
