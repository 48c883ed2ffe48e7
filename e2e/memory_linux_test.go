package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// pastTwoCollections has two distinct heap profiles, however little a program allocates.
const pastTwoCollections = 150 * time.Second

func TestEveryLeakOfTheStrippedLabIsNamedFromItsMemoryAlone(t *testing.T) {
	harness.Slow(t)
	harness.CaulkBinary(t) // so that no lab ages while caulk compiles
	stripped := filepath.Join(t.TempDir(), "lab")
	if out, err := exec.Command("go", "build", "-C", filepath.Join(harness.Root(t), "lab"), "-ldflags=-s -w", "-o", stripped).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var running sync.WaitGroup
	for name, want := range leaks {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				lab := harness.Start(t, stripped, "-scenario", name, "-pprof-addr", "127.0.0.1:0", "-metrics-addr", "127.0.0.1:0")
				lab.AwaitLine(t, "metrics ")
				time.Sleep(want.delay)
				got := harness.Diagnose(t, "--pid", strconv.Itoa(lab.PID()), "--for", pastTwoCollections.String(), "--every", every.String())
				causes := got.Causes()
				if got.Verdict != "leak" && got.Verdict != "suspect" || len(causes) == 0 || causes[0].Kind != want.kind ||
					!strings.HasPrefix(causes[0].Culprit.Function, leakPackages+want.function) {
					t.Errorf("want %+v, got:\n%s", want, got.JSON)
				}
			})
		})
	}
	running.Wait()
}
