package scan_test

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
)

func TestAStoreThatAllowsOnlyExactNamesGivesTheVerySameScan(t *testing.T) {
	fleet := append(newFleet(12, 1), killedEvery(1))
	want, err := scanner(t, &server{fleet: fleet}).Fleet(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	refused := 0
	got, err := scanner(t, &server{fleet: fleet, fail: func(q prometheus.Query) error {
		if len(q.Metrics) == 1 {
			return nil
		}
		refused++
		return prometheus.ErrNamePattern
	}}).Fleet(t.Context())
	if diff := cmp.Diff(want, got); err != nil || diff != "" || refused != 1 {
		t.Errorf("%v, after %d refusals\n%s", err, refused, diff)
	}
}

func TestPodsAtEitherEndOfTheWindowAreFound(t *testing.T) {
	brief := func(name string, from, to float64) *service {
		s := &service{heap: 100, limit: 1000, warmIn: 1}
		s.schedule(rand.New(rand.NewPCG(1, 1)), []float64{from}, 1, 0, 0, 0, false)
		s.runs[0].to, s.runs = to, s.runs[:1]
		return s.rename("ops", name)
	}
	fleet := []*service{brief("before", -9, -2), brief("first", 1, 3), brief("last", fortnight-0.1, fortnight)}
	result, err := scanner(t, &server{fleet: fleet}).Fleet(t.Context())
	if err != nil || len(result.Workloads) != 2 {
		t.Fatalf("got %+v, %v", result, err)
	}
	for _, row := range result.Workloads {
		if row.WorkingSetBytes == 0 {
			t.Errorf("%s has no figures", row.Workload)
		}
	}
}
