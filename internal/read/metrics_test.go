package read_test

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const requestMetrics = `# HELP latency_seconds How long it takes.
# TYPE latency_seconds histogram
latency_seconds_bucket{verb="GET",le="1"} 1
latency_seconds_bucket{verb="GET",le="+Inf"} 2
latency_seconds_sum{verb="GET"} 3
latency_seconds_count{verb="GET"} 2
latency_seconds_bucket{verb="PUT",le="+Inf"} 1
latency_seconds_sum{verb="PUT"} 1
latency_seconds_count{verb="PUT"} 1
# TYPE pause_seconds summary
pause_seconds{quantile="0.5"} NaN
pause_seconds_sum 0
pause_seconds_count 0
# TYPE requests_total counter
requests_total{code="200",url="/a} # \"b\""} 5
requests_total{code="200",url="/c"} 7
`

const openMetrics = `# TYPE jobs counter
# UNIT jobs things
jobs_total{queue="a"} 17.0 1772366410.5 # {trace_id="abc"} 1.0 1772366400.1
jobs_created{queue="a"} 1.7e9 1772366410.5
# TYPE go info
go_info{version="go1.26.8"} 1 1772366410.5
# EOF`

func scraped(t *testing.T, text string) (*evidence.Snapshot, []evidence.Warning) {
	t.Helper()
	e := files{"metrics": []byte(text)}.load(t)
	return e.Lifetimes[0].Snapshots[0], e.Warnings
}

func TestBothNamingsGiveTheSameFigures(t *testing.T) {
	want := map[evidence.Figure]float64{
		evidence.HeapObjects: 1000, evidence.HeapUnused: 200, evidence.HeapFree: 300, evidence.HeapReleased: 400,
		evidence.HeapGoal: 2000, evidence.HeapAllocated: 9000, evidence.Stacks: 55, evidence.RuntimeMetadata: 127,
		evidence.RuntimeMapped: 2082, evidence.Goroutines: 43,
	}
	for _, text := range []string{
		strings.ReplaceAll(`go_goroutines 43
*heap_alloc_bytes 1000
*heap_inuse_bytes 1200
*heap_idle_bytes 700
*heap_released_bytes 400
*next_gc_bytes 2000
*alloc_bytes_total 9e3
*stack_inuse_bytes 50
*stack_sys_bytes 55
*mcache_sys_bytes 3
*mspan_sys_bytes 12
*gc_sys_bytes 16
*buck_hash_sys_bytes 32
*other_sys_bytes 64
*sys_bytes 2082
`, "*", "go_memstats_"),
		strings.ReplaceAll(`go_sched_goroutines_goroutines 43
go_gc_heap_goal_bytes 2000
go_gc_heap_allocs_bytes_total 9000
*heap_objects_bytes 1000
*heap_unused_bytes 200
*heap_free_bytes 300
*heap_released_bytes 400
*heap_stacks_bytes 50
*os_stacks_bytes 5
*metadata_mcache_free_bytes 1
*metadata_mcache_inuse_bytes 2
*metadata_mspan_free_bytes 4
*metadata_mspan_inuse_bytes 8
*metadata_other_bytes 16
*profiling_buckets_bytes 32
*other_bytes 64
*total_bytes 2082
`, "*", "go_memory_classes_"),
	} {
		checkFigures(t, text, want)
	}
}

// checkFigures checks that the text gives these figures and no others.
func checkFigures(t *testing.T, text string, want map[evidence.Figure]float64) {
	t.Helper()
	var figures evidence.Figures
	for figure, value := range want {
		figures.Set(figure, value)
	}
	if s, _ := scraped(t, text); s.Figures != figures {
		t.Errorf("figures of\n%s\nare %v, want %v", text, s.Figures, figures)
	}
}

func TestProcessFiguresAndReconcilesAreRead(t *testing.T) {
	checkFigures(t, `controller_runtime_reconcile_total{controller="a",result="error"} 2
controller_runtime_reconcile_total{controller="b",result="success"} 40
go_gc_heap_live_bytes 800
go_gc_gogc_percent 100
go_gc_gomemlimit_bytes 5e8
go_memstats_last_gc_time_seconds 1.7e9
process_cpu_seconds_total 0.5
process_open_fds 12
process_resident_memory_bytes 4096
process_start_time_seconds 1.6e9`, map[evidence.Figure]float64{
		evidence.Reconciles: 42, evidence.LiveHeap: 800, evidence.GCPercent: 100, evidence.GoMemoryLimit: 5e8,
		evidence.LastGC: 1.7e9, evidence.ProcessCPU: 0.5, evidence.OpenFiles: 12, evidence.Resident: 4096, evidence.ProcessStart: 1.6e9,
	})
}

func TestOffAndNotYetAreNotTakenAsNumbers(t *testing.T) {
	checkFigures(t, `go_gc_gogc_percent 1.8446744073709552e+19
go_gc_gomemlimit_bytes 9.223372036854776e+18
go_gc_heap_live_bytes 0
go_memstats_last_gc_time_seconds 0
go_memstats_heap_idle_bytes 700
go_goroutines NaN
`, map[evidence.Figure]float64{evidence.GCPercent: -1, evidence.GoMemoryLimit: math.Inf(1)})
}

func TestFamiliesCountLabelSetsHoweverTheTextIsDeclared(t *testing.T) {
	want := []evidence.Family{
		{Name: "latency_seconds", Series: 2, Sum: 3, Cumulative: true, Labels: []evidence.Label{{Name: "verb", Values: 2}}},
		{Name: "pause_seconds", Series: 1, Cumulative: true},
		{Name: "requests_total", Series: 2, Sum: 12, Cumulative: true, Labels: []evidence.Label{{Name: "code", Values: 1}, {Name: "url", Values: 2}}},
	}
	comments := regexp.MustCompile(`(?m)^#.*\n`)
	for name, text := range map[string]string{
		"as served":      requestMetrics,
		"no TYPE":        comments.ReplaceAllString(requestMetrics, ""),
		"duplicate TYPE": comments.ReplaceAllString(requestMetrics, "$0$0"),
		"from Windows":   "\ufeff" + strings.ReplaceAll(requestMetrics, "\n", "\r\n"),
	} {
		s, warnings := scraped(t, text)
		if diff := cmp.Diff(want, s.Families); diff != "" || len(warnings) > 0 {
			t.Errorf("%s: %q\n%s", name, warnings, diff)
		}
	}
}

func TestSampleTimestampsGiveTheTime(t *testing.T) {
	want := at(10).Add(500 * time.Millisecond)
	for _, text := range []string{openMetrics, "go_goroutines 4 1772366410500\n"} {
		if s, warnings := scraped(t, text); !s.Time.Equal(want) || len(warnings) > 0 {
			t.Errorf("time is %v with %q, want %v", s.Time, warnings, want)
		}
	}
	if s, _ := scraped(t, requestMetrics+"relayed 1 1772366410500\n"); !s.Time.IsZero() {
		t.Errorf("one relayed sample gave the time %v", s.Time)
	}
	if s, _ := scraped(t, openMetrics); len(s.Families) != 2 || s.Families[1].Name != "jobs_total" || s.Families[1].Sum != 17 {
		t.Errorf("families are %+v", s.Families)
	}
}

func TestDoubtfulMetricsWarnAndGiveNoWrongFigure(t *testing.T) {
	const start = "# TYPE go_goroutines gauge\ngo_goroutines 43\n"
	const reconciles = `controller_runtime_reconcile_total{result="error"} 2` + "\n"
	for _, c := range []struct{ text, warning string }{
		{start + "process_start_time_seconds 1.7", "cut short"},
		{start + reconciles + `controller_runtime_reconcile_total{res`, "cut short"},
		{"go_goroutines 7\n" + start, "more than once"},
		{"HTTP/1.1 200 OK\nbad{a=b} 1\nworse{=} 2\n" + start, "not metrics: 2"},
	} {
		checkFigures(t, c.text, map[evidence.Figure]float64{evidence.Goroutines: 43})
		if _, warnings := scraped(t, c.text); len(warnings) != 1 || !strings.Contains(warnings[0].Message, c.warning) {
			t.Errorf("warnings are %q, want %q", warnings, c.warning)
		}
	}
	federated := []byte(`process_open_fds{pod="a"} 1` + "\n" + `process_open_fds{pod="b"} 2` + "\n")
	expect(t, files{"m": federated}.load(t), "?", "several processes")
}
