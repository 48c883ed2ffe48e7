// Package metricnames is the table of the metrics that give figures. A saved scrape and a history in
// Prometheus are both read through it, so the same series give the same figures from either.
package metricnames

import "github.com/caulk-dev/caulk/internal/evidence"

// The metrics of cAdvisor that readers treat apart.
const (
	WorkingSet     = "container_memory_working_set_bytes"
	ContainerStart = "container_start_time_seconds"
)

// A Direct metric gives a figure as it stands.
type Direct struct {
	Metric string
	Figure evidence.Figure
}

// Container lists cAdvisor's metrics. Any container that is measured has one of the first three.
var Container = []Direct{
	{WorkingSet, evidence.WorkingSet},
	{"container_memory_usage_bytes", evidence.Usage},
	{"container_memory_rss", evidence.Anon},
	{"container_memory_cache", evidence.File},
	{"container_memory_total_active_file_bytes", evidence.ActiveFile},
	{"container_memory_total_inactive_file_bytes", evidence.InactiveFile},
	{"container_memory_kernel_usage", evidence.Kernel},
	{"container_spec_memory_limit_bytes", evidence.Limit},
}

const (
	classes  = "go_memory_classes_"
	memstats = "go_memstats_"

	goroutines, liveHeap = "go_goroutines", "go_gc_heap_live_bytes"
	heapAlloc, heapInUse = memstats + "heap_alloc_bytes", memstats + "heap_inuse_bytes"
	heapIdle, released   = memstats + "heap_idle_bytes", memstats + "heap_released_bytes"
	nextGC, sys          = memstats + "next_gc_bytes", memstats + "sys_bytes"
	stackInUse, stackSys = memstats + "stack_inuse_bytes", memstats + "stack_sys_bytes"
	gcPercent, goLimit   = "go_gc_gogc_percent", "go_gc_gomemlimit_bytes"
	openFiles, resident  = "process_open_fds", "process_resident_memory_bytes"
	processStart         = "process_start_time_seconds"

	// used is OpenTelemetry's go.memory.used, which has a series for each type, or each detailed type.
	used                 = "go_memory_used_bytes"
	usedStack, usedOther = used + "/stack", used + "/other"
)

// The labels that tell the series of go.memory.used apart.
const (
	TypeLabel         = "go_memory_type"
	DetailedTypeLabel = "go_memory_detailed_type"
)

// A formula gives a figure as the sum of some metrics, less others. All must be there.
type formula struct {
	figure    evidence.Figure
	sum, less []string
}

// formulas are tried in order, and the first that works gives the figure: runtime/metrics's names,
// then MemStats's, then OpenTelemetry's.
var formulas = []formula{
	{figure: evidence.LiveHeap, sum: []string{liveHeap}},
	{figure: evidence.HeapObjects, sum: []string{classes + "heap_objects_bytes"}},
	{figure: evidence.HeapObjects, sum: []string{heapAlloc}},
	{figure: evidence.HeapObjects, sum: []string{memstats + "alloc_bytes"}},
	{figure: evidence.HeapUnused, sum: []string{classes + "heap_unused_bytes"}},
	{figure: evidence.HeapUnused, sum: []string{heapInUse}, less: []string{heapAlloc}},
	{figure: evidence.HeapFree, sum: []string{classes + "heap_free_bytes"}},
	{figure: evidence.HeapFree, sum: []string{heapIdle}, less: []string{released}},
	{figure: evidence.HeapGoal, sum: []string{"go_gc_heap_goal_bytes"}},
	{figure: evidence.HeapGoal, sum: []string{nextGC}},
	{figure: evidence.HeapAllocated, sum: []string{"go_gc_heap_allocs_bytes_total"}},
	{figure: evidence.HeapAllocated, sum: []string{memstats + "alloc_bytes_total"}},
	{figure: evidence.HeapAllocated, sum: []string{"go_memory_allocated_bytes_total"}},
	{figure: evidence.Stacks, sum: []string{classes + "heap_stacks_bytes", classes + "os_stacks_bytes"}},
	{figure: evidence.Stacks, sum: []string{stackSys}},
	{figure: evidence.Stacks, sum: []string{classes + "heap_stacks_bytes"}},
	{figure: evidence.Stacks, sum: []string{stackInUse}},
	{figure: evidence.Stacks, sum: []string{usedStack}},
	{figure: evidence.RuntimeMetadata, sum: []string{
		classes + "metadata_mcache_free_bytes", classes + "metadata_mcache_inuse_bytes",
		classes + "metadata_mspan_free_bytes", classes + "metadata_mspan_inuse_bytes",
		classes + "metadata_other_bytes", classes + "profiling_buckets_bytes", classes + "other_bytes",
	}},
	{figure: evidence.RuntimeMetadata, sum: []string{
		memstats + "mcache_sys_bytes", memstats + "mspan_sys_bytes",
		memstats + "gc_sys_bytes", memstats + "buck_hash_sys_bytes", memstats + "other_sys_bytes",
	}},
	{figure: evidence.RuntimeMetadata, sum: []string{sys}, less: []string{heapInUse, heapIdle, stackSys}},
	{figure: evidence.RuntimeMetadata, sum: []string{sys}, less: []string{heapInUse, heapIdle, stackInUse}},
	{figure: evidence.HeapReleased, sum: []string{classes + "heap_released_bytes"}},
	{figure: evidence.HeapReleased, sum: []string{released}},
	{figure: evidence.RuntimeMapped, sum: []string{classes + "total_bytes"}},
	{figure: evidence.RuntimeMapped, sum: []string{sys}},
	{figure: evidence.GCPercent, sum: []string{gcPercent}},
	{figure: evidence.GoMemoryLimit, sum: []string{goLimit}},
	{figure: evidence.LastGC, sum: []string{memstats + "last_gc_time_seconds"}},
	{figure: evidence.Goroutines, sum: []string{goroutines}},
	{figure: evidence.Goroutines, sum: []string{"go_sched_goroutines_goroutines"}},
	{figure: evidence.OpenFiles, sum: []string{openFiles}},
	{figure: evidence.Resident, sum: []string{resident}},
	{figure: evidence.ProcessStart, sum: []string{processStart}},
	{figure: evidence.ProcessCPU, sum: []string{"process_cpu_seconds_total"}},
}

// A Dialect is the names under which one library exports the Go runtime's figures.
type Dialect struct {
	// Telling are a few metrics of which a program that speaks the dialect has at least one.
	Telling []string
	// means gives the metrics that a history needs, each with its name in the formulas. The rest cost
	// a store more than they tell.
	means map[string]string
}

// Dialects lists them all. OpenTelemetry's names come with their units or without, as the exporter or
// the store was set up.
var Dialects = []Dialect{
	{ // client_golang
		Telling: []string{goroutines, liveHeap, heapAlloc, heapInUse},
		means: asTheyAre(goroutines, liveHeap, heapAlloc, heapInUse, heapIdle, released, nextGC, stackInUse, sys,
			gcPercent, goLimit, openFiles, resident, processStart),
	},
	{ // OpenTelemetry's semantic conventions
		Telling: []string{"go_goroutine_count", used, "go_memory_used"},
		means: map[string]string{
			"go_goroutine_count":      goroutines,
			used:                      used,
			"go_memory_used":          used,
			"go_memory_gc_goal_bytes": nextGC,
			"go_memory_gc_goal":       nextGC,
			"go_memory_limit_bytes":   goLimit,
			"go_memory_limit":         goLimit,
			"go_config_gogc_percent":  gcPercent,
			"go_config_gogc":          gcPercent,
		},
	},
	{ // OpenTelemetry before those conventions
		Telling: []string{"process_runtime_go_goroutines"},
		means: map[string]string{
			"process_runtime_go_goroutines":              goroutines,
			"process_runtime_go_mem_heap_alloc_bytes":    heapAlloc,
			"process_runtime_go_mem_heap_alloc":          heapAlloc,
			"process_runtime_go_mem_heap_inuse_bytes":    heapInUse,
			"process_runtime_go_mem_heap_inuse":          heapInUse,
			"process_runtime_go_mem_heap_idle_bytes":     heapIdle,
			"process_runtime_go_mem_heap_idle":           heapIdle,
			"process_runtime_go_mem_heap_released_bytes": released,
			"process_runtime_go_mem_heap_released":       released,
		},
	},
}

func asTheyAre(metrics ...string) map[string]string {
	means := map[string]string{}
	for _, metric := range metrics {
		means[metric] = metric
	}
	return means
}
