package scan_test

import (
	"flag"
	"testing"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

var (
	fleetSize = flag.Int("fleet.size", 200, "containers in the seeded fleet")
	fleetSeed = flag.Uint64("fleet.seed", 1, "seed of the fleet")
)

// grade holds a scan to its targets. A leak is found if it is called leak or outside-heap, and a
// healthy container is flagged if it is called that or suspect.
func grade(t testing.TB, fleet []*service, scanned *scan.Result) {
	t.Helper()
	rows := map[string]scan.Row{}
	for _, row := range scanned.Workloads {
		rows[row.Workload] = row
	}
	if len(scanned.Workloads) != len(fleet) {
		t.Fatalf("%d rows for %d containers", len(scanned.Workloads), len(fleet))
	}
	var leaks, found, misplaced, missedAsHealthy, flagged, cleared int
	var wrong []string
	for _, s := range fleet {
		row := rows["deploy/"+s.name]
		grows := row.Verdict == result.Leak || row.Verdict == result.OutsideHeap
		if s.leak != "" {
			leaks++
		}
		switch {
		case s.leak != "" && grows:
			if found++; row.Where == result.Unknown || string(row.Where) == s.leak {
				continue
			}
			misplaced++
		case s.leak != "" && row.Verdict == result.NoLeak:
			missedAsHealthy++
		case s.leak != "":
		case row.Flagged():
			flagged++
		case row.Verdict == result.NoLeak:
			cleared++
			continue
		default:
			continue
		}
		wrong = append(wrong, s.name+" ("+s.shape+") is "+string(row.Verdict)+": "+row.Summary)
	}
	healthy := len(fleet) - leaks
	t.Logf("found %d of %d leaks (%d in the wrong part; %d called no-leak); flagged %d of %d healthy, and cleared %d",
		found, leaks, misplaced, missedAsHealthy, flagged, healthy, cleared)
	for _, line := range wrong {
		t.Log(line)
	}
	if 100*found < 95*leaks || 100*flagged > healthy {
		t.Error("want at least 95% found, and at most 1% flagged")
	}
}

func TestASeededFleetsLeaksAreFoundAndLittleElse(t *testing.T) {
	fleet := newFleet(*fleetSize, *fleetSeed)
	scanned, err := scanner(t, &server{fleet: fleet}).Fleet(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	grade(t, fleet, scanned)
}
