package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// idleScenario is the leak that is also run with no load.
const idleScenario = "unpruned-map"

func recordIdle(t *testing.T, dir string) {
	t.Helper()
	lab := harness.StartLab(t, idleScenario, "-idle")
	defer lab.Stop()
	harness.Record(t, lab, dir, window, every)
}

// checkFixes verifies each leak against its fixed twin, and one against itself: as it was, and with no load.
func checkFixes(t *testing.T, recordings map[string]string, idle string) {
	check := func(name, before, after, want string) {
		t.Run("verify "+name, func(t *testing.T) {
			for _, dir := range []string{before, after} {
				if _, err := os.Stat(dir); err != nil {
					t.Skip("its scenario did not run, or failed to record")
				}
			}
			ran := harness.Run(t, "verify", before, after, "--format", "json")
			var got struct{ Result string }
			if err := json.Unmarshal([]byte(ran.Stdout), &got); err != nil || got.Result != want || (ran.ExitCode == 0) != (want == "fixed") {
				t.Errorf("want %s, got exit code %d and:\n%s%s", want, ran.ExitCode, ran.Stdout, ran.Stderr)
			}
		})
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(leaks)), maps.Keys(outsideHeap)) {
		check(name, recordings[name], recordings[name+"-fixed"], "fixed")
	}
	check("itself", recordings[idleScenario], recordings[idleScenario], "not-fixed")
	check("with no load", recordings[idleScenario], idle, "unproven")
}
