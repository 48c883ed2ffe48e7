// Package cgroup reads the files of the kernel's memory controller, v1 and v2, into figures with the
// meaning that v2 gives them. Each reader takes a whole file or some lines of one.
package cgroup

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// noLimit is the size from which a limit means that there is none. v1 writes the largest int64, or
// uint64, rounded down to a page.
const noLimit = 1 << 62

// Limit returns a limit as evidence holds it: +Inf for v1's huge number.
func Limit(bytes float64) float64 {
	if bytes >= noLimit {
		return math.Inf(1)
	}
	return bytes
}

// Counters are the lines of memory.stat, memory.events or memory.oom_control, by key.
type Counters map[string]float64

// keys gives the keys of each figure, best first. v1's total_ keys include child cgroups, as its
// usage does.
var keys = map[evidence.Figure][]string{
	evidence.Anon:            {"anon", "total_rss", "rss"},
	evidence.AnonHuge:        {"anon_thp", "total_rss_huge", "rss_huge"},
	evidence.ActiveAnon:      {"total_active_anon", "active_anon"},
	evidence.InactiveAnon:    {"total_inactive_anon", "inactive_anon"},
	evidence.File:            {"file", "total_cache", "cache"},
	evidence.ActiveFile:      {"total_active_file", "active_file"},
	evidence.InactiveFile:    {"total_inactive_file", "inactive_file"},
	evidence.Shmem:           {"total_shmem", "shmem"},
	evidence.Kernel:          {"kernel"},
	evidence.SlabReclaimable: {"slab_reclaimable"},
	evidence.Sockets:         {"sock"},
	evidence.OOMKills:        {"oom_kill"},
}

var allKeys = append(slices.Concat(slices.Collect(maps.Values(keys))...), "hierarchical_memory_limit", "slab")

// IsKey reports whether a key gives a figure.
func IsKey(key string) bool { return slices.Contains(allKeys, key) }

// Figures returns the figures that the counters give.
func (c Counters) Figures() evidence.Figures {
	var figures evidence.Figures
	for figure, candidates := range keys {
		for _, key := range candidates {
			if value, ok := c[key]; ok {
				figures.Set(figure, value)
				break
			}
		}
	}
	if limit, ok := c["hierarchical_memory_limit"]; ok {
		figures.Set(evidence.Limit, Limit(limit))
	}
	if kernel, ok := c.kernelParts(); ok && !figures.Has(evidence.Kernel) {
		figures.Set(evidence.Kernel, kernel)
	}
	return figures
}

// kernelParts adds up kernel memory where there is no line for it, as before Linux 5.18. The sum
// says little without slab, which is the part that gets large.
func (c Counters) kernelParts() (float64, bool) {
	total, ok := c["slab"]
	if !ok {
		reclaimable, first := c["slab_reclaimable"]
		unreclaimable, second := c["slab_unreclaimable"]
		total, ok = reclaimable+unreclaimable, first && second
	}
	for _, key := range [...]string{"kernel_stack", "pagetables", "sec_pagetables", "percpu", "vmalloc", "zswap"} {
		total += c[key]
	}
	return total, ok
}

// A Stat is what ParseStat found.
type Stat struct {
	Counters Counters
	// Read counts the lines that hold a key and a number, and Skipped the others that hold a word or a number.
	Read, Skipped int
	// Repeated is set if a key has several values. Only the last is kept.
	Repeated bool
}

// ParseStat reads memory.stat, memory.events or memory.oom_control, whole or trimmed.
func ParseStat(text string) Stat {
	// A memory.stat has about 70 keys. The bound keeps a long list of something else cheap.
	const maxKeys = 1000
	stat := Stat{Counters: Counters{}}
	for line := range strings.Lines(text) {
		key, value, ok := SplitCounter(line)
		if !ok || len(stat.Counters) >= maxKeys {
			if strings.Trim(line, " \t\r\n.…`-") != "" {
				stat.Skipped++
			}
			continue
		}
		if old, seen := stat.Counters[key]; seen && old != value {
			stat.Repeated = true
		}
		stat.Counters[key] = value
		stat.Read++
	}
	return stat
}

// SplitCounter reads "key 123", after the file name or line number that grep may put first.
func SplitCounter(line string) (key string, value float64, ok bool) {
	line = strings.TrimSpace(line)
	gap := strings.IndexAny(line, " \t")
	if gap < 0 {
		return "", 0, false
	}
	key = line[strings.LastIndexByte(line[:gap], ':')+1 : gap]
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_0123456789") != "" {
		return "", 0, false
	}
	n, err := strconv.ParseUint(strings.TrimSpace(line[gap:]), 10, 64)
	return key, float64(n), err == nil
}
