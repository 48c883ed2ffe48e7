package memory

import (
	"fmt"
	"regexp"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// FiguresFile holds the runtime's figures, under the names that Prometheus's Go collector gives them.
const FiguresFile = "runtime.txt"

var plainVersion = regexp.MustCompile(`^go[\w.]+`)

func figuresPage(s *goruntime.Summary) (page []byte) {
	add := func(name, kind, value string) {
		page = fmt.Appendf(page, "# TYPE %s %s\n%[1]s%[3]s\n", name, kind, value)
	}
	gauge := func(name string, value uint64) { add(name, "gauge", fmt.Sprintf(" %d", value)) }
	f := &s.Figures
	if version := plainVersion.FindString(s.GoVersion); version != "" {
		add("go_info", "gauge", `{version="`+version+`"} 1`)
	}
	gauge("go_goroutines", uint64(f.Goroutines))
	add("go_gc_gogc_percent", "gauge", fmt.Sprintf(" %d", f.Percent))
	gauge("go_gc_gomemlimit_bytes", uint64(f.Limit))
	if f.Goal > 0 {
		gauge("go_gc_heap_goal_bytes", f.Goal)
	}
	if !f.LastCollection.IsZero() {
		gauge("go_gc_heap_live_bytes", f.Live)
		add("go_memstats_last_gc_time_seconds", "gauge", fmt.Sprintf(" %.6f", float64(f.LastCollection.UnixMicro())/1e6))
	}
	add("go_gc_heap_allocs_bytes_total", "counter", fmt.Sprintf(" %d", f.Allocated))
	gauge("go_memory_classes_heap_objects_bytes", f.Objects)
	gauge("go_memory_classes_heap_unused_bytes", f.InUse-f.Objects)
	gauge("go_memory_classes_heap_free_bytes", f.Free)
	gauge("go_memory_classes_heap_released_bytes", f.Released)
	gauge("go_memory_classes_total_bytes", f.Mapped)
	gauge("go_memstats_stack_sys_bytes", f.Stacks)
	gauge("go_memstats_mcache_sys_bytes", f.Caches)
	gauge("go_memstats_mspan_sys_bytes", f.Spans)
	gauge("go_memstats_buck_hash_sys_bytes", f.Buckets)
	gauge("go_memstats_gc_sys_bytes", f.Collector)
	gauge("go_memstats_other_sys_bytes", f.Other)
	return page
}
