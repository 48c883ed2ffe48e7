package metricnames

import (
	"math"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// figuresOf takes series as "metric", "metric type" or "metric type detailed-type".
func figuresOf(t *testing.T, series map[string]float64) evidence.Figures {
	t.Helper()
	reading := NewReading()
	for text, value := range series {
		words := append(strings.Fields(text), "", "")
		term, ok := TermOf(words[0], func(name string) string {
			return map[string]string{TypeLabel: words[1], DetailedTypeLabel: words[2]}[name]
		})
		if !ok {
			t.Errorf("%s is not known", text)
		}
		reading.Fill(term, value)
	}
	figures, _ := reading.Figures()
	return figures
}

func TestOpenTelemetrysMetricsGiveFiguresInEachSpelling(t *testing.T) {
	type figures = map[evidence.Figure]float64
	conventional := figures{
		evidence.Goroutines: 7, evidence.Stacks: 2, evidence.RuntimeMapped: 92, evidence.HeapReleased: 0,
		evidence.HeapGoal: 80, evidence.GoMemoryLimit: 500, evidence.GCPercent: 50,
	}
	for name, c := range map[string]struct {
		series map[string]float64
		want   figures
	}{
		"with units": {map[string]float64{
			"go_goroutine_count": 7, "go_memory_used_bytes stack": 2, "go_memory_used_bytes other": 90,
			"go_memory_gc_goal_bytes": 80, "go_memory_limit_bytes": 500, "go_config_gogc_percent": 50,
		}, conventional},
		"without": {map[string]float64{
			"go_goroutine_count": 7, "go_memory_used stack": 2, "go_memory_used other": 90,
			"go_memory_gc_goal": 80, "go_memory_limit": 500, "go_config_gogc": 50,
		}, conventional},
		"in detail": {
			map[string]float64{"go_memory_used_bytes stack heap/stacks": 2, "go_memory_used_bytes other os-stacks": 1, "go_memory_used_bytes other heap/objects": 60},
			figures{evidence.Stacks: 3, evidence.HeapObjects: 60},
		},
		"the older names": {
			map[string]float64{"process_runtime_go_goroutines": 7, "process_runtime_go_mem_heap_alloc_bytes": 60, "process_runtime_go_mem_heap_inuse_bytes": 64},
			figures{evidence.Goroutines: 7, evidence.HeapObjects: 60, evidence.HeapUnused: 4},
		},
		"values that stand for off": {
			map[string]float64{"go_config_gogc_percent": -1, "go_gc_gomemlimit_bytes": math.MaxInt64, "go_gc_heap_live_bytes": 0},
			figures{evidence.GCPercent: -1, evidence.GoMemoryLimit: math.Inf(1)},
		},
	} {
		var want evidence.Figures
		for figure, value := range c.want {
			want.Set(figure, value)
		}
		if got := figuresOf(t, c.series); got != want {
			t.Errorf("%s: got %v; want %v", name, got, want)
		}
	}
}

func TestEveryMetricThatAHistoryAsksForIsUsed(t *testing.T) {
	for _, d := range Dialects {
		for _, metric := range append(d.Metrics(), d.Telling...) {
			figuresOf(t, map[string]float64{metric + " stack": 1})
		}
	}
}
