package e2e

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// outsideHeap is the right answer, by scenario, for the leaks that no heap profile shows.
var outsideHeap = map[string]struct{ where, kind string }{
	"native-mmap": {where: "native", kind: "native"},
	"deep-stacks": {where: "go-stacks", kind: "goroutine-stacks"},
}

// checkThroughPID records one of those scenarios, or its twin, in a folder, and diagnoses that.
func checkThroughPID(t *testing.T, scenario, dir string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("--pid needs Linux")
	}
	lab := harness.StartLab(t, scenario)
	defer lab.Stop()
	harness.Caulk(t, "record", "-o", dir, "--pid", strconv.Itoa(lab.PID()), lab.PprofURL, "--target-metrics", lab.MetricsURL,
		"--for", window.String(), "--every", every.String())
	checkWorked(t, lab)
	got := harness.Diagnose(t, dir)

	if want, leaky := outsideHeap[scenario]; leaky {
		if got.Verdict != "outside-heap" || got.Where != want.where {
			t.Errorf("verdict %q in %q, want outside-heap in %q", got.Verdict, got.Where, want.where)
		}
		if causes := got.Causes(); len(causes) != 1 || causes[0].Kind != want.kind {
			t.Errorf("causes %+v, want only %s", causes, want.kind)
		}
	} else if !got.FitsNoLeak() {
		t.Errorf("verdict %q, want no-leak", got.Verdict)
	}
	if t.Failed() {
		t.Logf("the diagnosis:\n%s", got.JSON)
	}
}
