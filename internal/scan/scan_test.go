package scan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

// killedEvery makes a service that reaches its limit again and again, for two days.
func killedEvery(hours float64) *service {
	s := &service{heap: 100, limit: 1000, noise: 0.03, warmIn: 1, isGo: true, leak: "go-heap"}
	s.schedule(rand.New(rand.NewPCG(1, 1)), []float64{fortnight - 48}, 1, 0, 770/hours, 0, false)
	return s.rename("ops", "saw")
}

func TestASawtoothIsALeakHoweverShortItsTeeth(t *testing.T) {
	for _, hours := range []float64{0.25, 1, 2, 9} {
		for _, drop := range [][]string{nil, {"kube_"}, {"kube_", "go_", "process_"}, {"container_"}} {
			found, err := scanner(t, &server{fleet: []*service{killedEvery(hours)}, drop: drop}).Fleet(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			row := found.Workloads[0]
			if row.Verdict != result.Leak || drop == nil && (row.OOMInSeconds == nil || *row.OOMInSeconds > 1.1*hours*3600) {
				t.Errorf("every %g h, without %q: %s: %s", hours, drop, row.Verdict, row.Summary)
			}
		}
	}
}

func TestAWorkloadWithNoSeriesOfItsMemoryIsInconclusive(t *testing.T) {
	found, err := scanner(t, &server{fleet: newFleet(3, 1), drop: []string{"container_", "go_", "process_"}}).Fleet(t.Context())
	if err != nil || len(found.Workloads) != 3 || !strings.Contains(fmt.Sprint(found.Warnings), "3 containers: no history") {
		t.Fatalf("got %+v, %v", found, err)
	}
	for _, row := range found.Workloads {
		if row.Verdict != result.Inconclusive {
			t.Errorf("%s is %s", row.Workload, row.Verdict)
		}
	}
	if _, err := scanner(t, &server{}).Fleet(t.Context()); err == nil {
		t.Error("an empty fleet passed")
	}
}

func TestAPageThatFailsSpoilsOnlyItsOwnWorkloads(t *testing.T) {
	fleet := newFleet(40, 1)
	s := &server{fleet: fleet, warnings: []string{"store down"}, fail: func(q prometheus.Query) error {
		if slices.Contains(q.Pods, fleet[1].runs[0].pod) {
			return errors.New("503")
		}
		return nil
	}}
	found, err := scanner(t, s).Fleet(t.Context())
	if err == nil || found == nil || len(found.Workloads) != len(fleet) || !strings.Contains(found.Warnings[0], "partial") {
		t.Fatalf("got %+v, %v", found, err)
	}
	row := found.Workloads[slices.IndexFunc(found.Workloads, func(r scan.Row) bool { return r.Workload == "deploy/app1" })]
	if last := found.Workloads[len(fleet)-1]; row.Verdict != result.Inconclusive || last.Verdict != result.NoLeak {
		t.Errorf("the unread workload is %s, and the last %s", row.Verdict, last.Verdict)
	}
}

func TestOneWorkloadMustBeInOneNamespace(t *testing.T) {
	other := killedEvery(9)
	other.namespace = "dev"
	s := scanner(t, &server{fleet: []*service{killedEvery(9), other}})
	s.Scope.Workload = "deployments.apps/saw"
	if _, err := s.One(t.Context()); err == nil || !strings.Contains(err.Error(), "deploy/saw in dev") {
		t.Errorf("got %v", err)
	}
	s.Scope.Namespace, s.Scope.Container = "ops", "typo"
	if _, err := s.One(t.Context()); err == nil || !strings.Contains(err.Error(), "only app") {
		t.Errorf("got %v", err)
	}
}

func TestASelectorBecomesMatchersOfKubeStateMetrics(t *testing.T) {
	matchers, err := scan.ParseSelector("a.io/myName=x.y,b notin (2,1),c,!d")
	if got, want := fmt.Sprint(matchers), `[label_a_io_my_name=~"x\\.y" label_b!~"1|2" label_c!~"" label_d=~""]`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
