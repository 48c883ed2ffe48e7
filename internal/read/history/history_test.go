package history

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/metricnames"
	"github.com/caulk-dev/caulk/internal/units"
)

const workingSet = metricnames.WorkingSet

// series makes hourly points of pod "p". Labels are as in "a=b c=d", and a negative value is no point.
func series(metric, labels string, values ...float64) Series {
	s := Series{Labels: map[string]string{"__name__": metric, "namespace": "n", "pod": "p"}}
	for pair := range strings.FieldsSeq(labels) {
		name, value, _ := strings.Cut(pair, "=")
		s.Labels[name] = value
	}
	for i, value := range values {
		if strings.HasSuffix(metric, "_bytes") {
			value *= units.MiB
		}
		if value >= 0 || math.IsNaN(value) {
			s.Points = append(s.Points, Point{int64(i+1) * 3600, value})
		}
	}
	return s
}

func read(all ...Series) []*evidence.Evidence {
	var page Page
	page.Add(Answer{Series: all}, Standard())
	return page.Read(Workload{Namespace: "n", Name: "deploy/w", Pods: []*Pod{{Name: "p"}}}, time.Hour)
}

// runsOf words each lifetime's working set, with ! after one that was killed.
func runsOf(ev *evidence.Evidence) string {
	var text string
	for _, life := range ev.Lifetimes {
		var values []float64
		for _, s := range life.Snapshots {
			value, _ := s.Figures.Get(evidence.WorkingSet)
			values = append(values, value/units.MiB)
		}
		if text += fmt.Sprint(values); life.Killed {
			text += "!"
		}
	}
	return text
}

func TestLifetimesAreSplitWhereTheContainerRestarted(t *testing.T) {
	const app = "container=app"
	for name, c := range map[string]struct {
		series []Series
		want   string
	}{
		"the newer of two cgroups counts": {[]Series{
			series(workingSet, app+" id=a", 10, 20, 30), series(workingSet, app+" id=b", -1, -1, 5, 6), series(workingSet, app, 9, 9, 9, 9),
			series(lastReason, app+" reason=OOMKilled", -1, -1, 1, 1),
		}, "[10 20]![5 6]"},
		"the point at which a counter lags is dropped": {[]Series{
			series(workingSet, app+" id=a", 10, 20), series(workingSet, app+" id=b", -1, -1, 5, 6, 7), series(restartCount, app, 0, 0, 0, 1, 1),
		}, "[10 20][6 7]"},
		"a start time that jitters is no restart": {[]Series{
			series(workingSet, app, 10, 20, 30, 5), series("process_start_time_seconds", app, 100, 101, 100, 14000),
		}, "[10 20 30][5]"},
		"a fall after a climb, where nothing else tells": {[]Series{series(workingSet, app, 10, 20, 30, 40, 10, 20)}, "[10 20 30 40][10 20]"},
		"a spike is no restart":                          {[]Series{series(workingSet, app, 10, 10, 10, 40, 10)}, "[10 10 10 40 10]"},
		"pause containers and totals are left out": {[]Series{
			series(workingSet, app, 10, 11), series(workingSet, "container=POD", 1, 1), series(workingSet, "", 11, 12),
		}, "[10 11]"},
	} {
		if got := read(c.series...); len(got) != 1 || runsOf(got[0]) != c.want {
			t.Errorf("%s: %d containers, the first with %s; want %s", name, len(got), runsOf(got[0]), c.want)
		}
	}
}

func TestGoSeriesJoinTheContainerThatTheyFit(t *testing.T) {
	for _, label := range []string{"", "container=proxy", "container=app"} {
		got := read(series(workingSet, "container=app", 300), series(workingSet, "container=proxy", 15), series("go_gc_heap_live_bytes", label, 120))
		for _, ev := range got {
			if name := ev.Containers[0].Name; ev.Lifetimes[0].Snapshots[0].Figures.Has(evidence.LiveHeap) != (name == "app") {
				t.Errorf("with %q, the heap is wrongly in or not in %q", label, name)
			}
		}
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	warnings := fmt.Sprint(read(series(workingSet, "container=app", 10, math.NaN(), -1, -1, -1, -1, 10))[0].Warnings)
	for _, want := range []string{"no go_memstats_*", "no container_memory_rss", "memory limit", "a gap of 6 h", "not numbers"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no %q in %s", want, warnings)
		}
	}
}

func TestPodsAreGroupedByTheirOwnersOrElseTheirNames(t *testing.T) {
	var inv Inventory
	for _, pod := range []string{
		"web-6b7c8d9f5d-q2w4z", "web-7f6d5c4b88-m8p2w", "web-api-8c7d6f5b4d-r5t6v", "web-proxy-x7k2p", "web-0", "backup-29012345-x7k2p", "web-shell", "odd",
	} {
		inv.AddContainers(Answer{Series: []Series{series(workingSet, "pod="+pod, 1)}})
	}
	inv.AddOwners(Answer{Series: []Series{
		series(podOwner, "pod=odd owner_kind=ReplicaSet owner_name=canary-abc", 1),
		series(replicaSetOwner, "replicaset=canary-abc owner_kind=Rollout owner_name=canary", 1),
	}})
	var got []string
	for _, w := range inv.Workloads("") {
		got = append(got, fmt.Sprint(w.Name, " ", len(w.Pods)))
	}
	want := []string{"cronjob/backup 1", "deploy/web 2", "deploy/web-api 1", "ds/web-proxy 1", "pod/web-shell 1", "rollout/canary 1", "sts/web 1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestOnlyARangeQuerysAnswerIsDecoded(t *testing.T) {
	const matrix = `{"status":"success","warnings":["w"],"data":{"resultType":"matrix","result":[{"metric":{"a":"b"},"values":%s}]}}`
	answer, err := Decode(fmt.Appendf(nil, matrix, `[ [1.4, "2e3"] , [2,"NaN"] ]`))
	if got := fmt.Sprint(answer, err); got != "{[{map[a:b] [{1 2000} {2 NaN}]}] [w]} <nil>" {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{"", "<html>", "{}", `{"status":"error","error":"x"}`, fmt.Sprintf(matrix, `[[1,"x"]]`), fmt.Sprintf(matrix, `[[]]`)} {
		if _, err := Decode([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestANativeSidecarHasItsLimitAndItsKills(t *testing.T) {
	const sidecar = "container=sidecar"
	got := read(
		series(workingSet, sidecar, 10, 20, 5, 6),
		series("kube_pod_init_container_resource_limits", sidecar+" resource=memory", 3e7, 3e7, 3e7, 3e7),
		series("kube_pod_init_container_status_restarts_total", sidecar, 0, 0, 1, 1),
		series("kube_pod_init_container_status_last_terminated_reason", sidecar+" reason=OOMKilled", -1, -1, 1, 1),
		series("kube_pod_init_container_info", "container=migrate", 1, 1, 1, 1),
	)
	if limit, _ := got[0].Lifetimes[0].Snapshots[0].Figures.Get(evidence.Limit); len(got) != 1 || runsOf(got[0]) != "[10 20]![5 6]" || limit != 3e7 {
		t.Errorf("%d containers, the first with %s and a limit of %g", len(got), runsOf(got[0]), limit)
	}
}

func TestOpenTelemetrysSeriesJoinTheContainerThatTheyFit(t *testing.T) {
	got := read(
		series(workingSet, "container=app", 300), series(workingSet, "container=proxy", 15),
		series("go_memory_used_bytes", "container=proxy go_memory_type=stack", 4),
		series("go_memory_used_bytes", "container=proxy go_memory_type=other", 280),
		series("go_memory_gc_goal_bytes", "container=proxy", 250),
	)
	if mapped, _ := got[0].Lifetimes[0].Snapshots[0].Figures.Get(evidence.RuntimeMapped); mapped != 284*units.MiB {
		t.Errorf("%s has %g mapped", got[0].Containers[0].Name, mapped)
	}
}
