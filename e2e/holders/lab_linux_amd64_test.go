package holders

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// strippedLab strips a copy of the lab, which keeps every address as it is in the original.
func strippedLab(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lab")
	if out, err := exec.Command("strip", "-o", path, harness.LabBinary(t)).CombinedOutput(); err != nil {
		t.Fatalf("strip: %v\n%s", err, out)
	}
	return path
}

var recoveredNames = regexp.MustCompile(`checked \d+ fields and \d+ types, of which \d{4,} and \d{4,} were recovered`)

// checkNames compares the names of all of a snapshot's pointers with the lab's DWARF. A report shows
// too few of them, so the comparison is a test of the package that gives them.
func checkNames(t *testing.T, snapshot string) {
	t.Helper()
	cmd := exec.Command("go", "test", "./internal/heap/holders", "-vet=off", "-v", "-run", "NoNameDiffers", "-snapshot", snapshot, "-unstripped", harness.LabBinary(t))
	cmd.Dir = harness.Root(t)
	out, err := cmd.CombinedOutput()
	if err != nil || !recoveredNames.Match(out) {
		t.Errorf("want thousands of names, and none wrong (%v):\n%s", err, out)
	}
	t.Logf("%s", recoveredNames.Find(out))
}

func TestTheTopHolderOfTheStrippedLabIsItsLeak(t *testing.T) {
	t.Parallel()
	binary := strippedLab(t)
	for _, leak := range []struct {
		scenario, kind, route, function string
		// reconciles leave enough goroutines, an exact count, for one snapshot to be suspect.
		reconciles int
	}{
		{"client-dial", "transport-cache", "transport.tlsCacheKey", "clientdial.(*Leaky).", 1300},
		{"tracer-provider", "tracer-provider", "(*batchSpanProcessor).processQueue", "tracerprovider.(*Leaky).newTracer", 300},
	} {
		t.Run(leak.scenario, func(t *testing.T) {
			// At the default rate, the few MiB that the lab's own function allocates might have no sample.
			p := harness.Start(t, "env", "GODEBUG=memprofilerate=65536", binary,
				"-scenario", leak.scenario, "-rate", "100", "-pprof-addr", "127.0.0.1:0", "-metrics-addr", "127.0.0.1:0")
			lab := harness.Lab{Process: p, PprofURL: p.AwaitLine(t, "pprof "), MetricsURL: p.AwaitLine(t, "metrics ")}
			p.Await(t, func() error {
				if done := lab.Reconciles(t, "success"); done < leak.reconciles {
					return fmt.Errorf("only %d reconciles", done)
				}
				return nil
			})
			snapshot := save(t, p)
			got := holdersOf(t, snapshot)
			if top := got.Holders[0]; top.Kind != leak.kind || !strings.Contains(top.route(), leak.route) || !strings.Contains(top.site(), leak.function) {
				t.Errorf("want %+v first in:\n%s", leak, got)
			}

			d := harness.Diagnose(t, attachTo(p, lab.PprofURL, "--holders", "--for", "0")...)
			if !slices.ContainsFunc(causesHeldBy(t, d), func(h holder) bool { return strings.Contains(h.route(), leak.route) }) {
				t.Errorf("no cause is held by %s in:\n%s", leak.route, d.JSON)
			}
			p.Stop()
			checkNames(t, snapshot)
		})
	}
}
