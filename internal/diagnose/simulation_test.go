package diagnose_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

var (
	simRuns = flag.Int("sim.runs", 300, "the number of simulated programs for each row")
	// At 0.1 the live heap's noise is 0.3 to 1.5 MiB; on recordings of real operators it is mostly under 0.5.
	simUnrest = flag.Float64("sim.unrest", 0.1, "how much the memory in flight varies")
	simSeed   = flag.Uint64("sim.seed", 0, "the first seed of the simulation")
)

// TestSimulatedLeaksAreFoundAndHealthyProgramsAreNot holds the figures in docs/method.md.
func TestSimulatedLeaksAreFoundAndHealthyProgramsAreNot(t *testing.T) {
	if testing.Short() {
		t.Skip("the simulation is slow, and has nothing for the race detector to find")
	}
	t.Parallel()
	healthy := func(s *simulator, _ float64) { s.addHealthyShape() }
	rows := []struct {
		name        string
		plant       func(s *simulator, bytes float64)
		mib         float64
		exact       bool
		least, most float64
	}{
		{"healthy", healthy, 0, true, 0, 0.01},
		{"healthy", healthy, 0, false, 0, 0.01},
		{"any", (*simulator).leakAnyhow, 8, true, 0.90, 1},
		{"any", (*simulator).leakAnyhow, 16, true, 0.99, 1},
		{"one-site", (*simulator).leakAtOneSite, 8, false, 0.95, 1},
		{"spread-out", (*simulator).leakSpreadOut, 16, false, 0.75, 1},
		{"in-churn", (*simulator).leakInChurn, 16, false, 0.75, 1},
	}
	known := catalogue(t)
	for _, row := range rows {
		for _, snapshots := range []int{8, 100} {
			t.Run(fmt.Sprintf("%s/%vMiB/exact=%t/%d", row.name, row.mib, row.exact, snapshots), func(t *testing.T) {
				t.Parallel()
				verdicts := map[result.Verdict]float64{}
				for seed := range uint64(*simRuns) {
					s := newSimulator(*simSeed+seed, snapshots, *simUnrest)
					row.plant(s, row.mib*units.MiB)
					verdicts[diagnose.Diagnose(s.evidence(row.exact), known, diagnose.Options{}).Verdict] += 1 / float64(*simRuns)
				}
				share := verdicts[result.Leak]
				t.Logf("leak %.1f%%, no-leak %.1f%%", 100*share, 100*verdicts[result.NoLeak])
				if share < row.least-1e-9 || share > row.most+1e-9 {
					t.Errorf("%.1f%% are called a leak, want %.0f%% to %.0f%%", 100*share, 100*row.least, 100*row.most)
				}
			})
		}
	}
}
