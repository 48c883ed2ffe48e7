// Package named reads figures that a text gives by name: after a label, as in "HeapAlloc = 12 MiB",
// or under a table's header. One vocabulary says what the names mean, and a list of layouts stands
// in for the headers that grep leaves out.
package named

import (
	"math"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dates"
)

// A Reading is the figures of one subject at one moment.
type Reading struct {
	// Line is the index of its first line.
	Line int
	// Process and PID, or else Pod, say whose figures they are. All may be empty.
	Process, Pod string
	PID          int
	// Date is zero if the text gives none. Elapsed is a length of time that it gives instead, if Clocked.
	Date    dates.Date
	Elapsed time.Duration
	Clocked bool
	Figures evidence.Figures
}

// A field is what a name means.
type field uint8

const (
	unknown field = iota

	// Sizes.
	alloc
	totalAlloc
	sys
	heapSys
	heapIdle
	heapInuse
	heapReleased
	stackInuse
	stackSys
	spanSys
	cacheSys
	bucketSys
	gcSys
	otherSys
	nextGC
	resident
	workingSet
	limit

	// Other numbers.
	lastGC
	numGC
	objects
	goroutines
	zombies

	// What a table's other columns hold.
	moment
	pid
	command
	state
	pod
	address
	function
	cumulative
	share

	fieldCount
)

func (f field) isSize() bool   { return f >= alloc && f <= limit }
func (f field) isFigure() bool { return f >= alloc && f <= zombies }

// labels are the names that mean the same wherever they stand, as keys.
var labels = index(map[field]string{
	alloc:        "alloc heapalloc heap liveheap heaplive heapused heapallocated",
	totalAlloc:   "totalalloc alloctotal",
	sys:          "sys",
	heapSys:      "heapsys",
	heapIdle:     "heapidle idle",
	heapInuse:    "heapinuse inuse",
	heapReleased: "heapreleased released",
	stackInuse:   "stackinuse",
	stackSys:     "stacksys stack",
	spanSys:      "mspansys stackmspansys mspan",
	cacheSys:     "mcachesys stackmcachesys mcache",
	bucketSys:    "buckhashsys",
	gcSys:        "gcsys",
	otherSys:     "othersys",
	nextGC:       "nextgc nextgcwhenheapalloc",
	resident:     "rss vmrss res resident residentsize residentsetsize residentmemory processresidentmemory",
	workingSet:   "workingset containermemoryworkingset",
	lastGC:       "lastgc",
	numGC:        "numgc",
	objects:      "heapobjects",
	goroutines:   "goroutines numgoroutine numgoroutines goroutinecount",
	moment:       "time elapsed uptime",
})

// headings are the names that mean something only at the head of a column.
var headings = index(map[field]string{
	resident:   "rsz",
	workingSet: "memory mem memoryusage memusage memoryused memused memusagelimit podmemory containermemory",
	limit:      "limit memorylimit memlimit",
	zombies:    "zombies",
	moment:     "t ts timestamp date datetime when day hour hours minute minutes iteration step sample",
	pid:        "pid",
	command:    "command cmd comm args process program mapping",
	state:      "stat s",
	pod:        "pod podname name container series",
	address:    "address",
	function:   "function func symbol site allocationsite callsite allocator source location",
	cumulative: "cum cumulative",
	share:      "percent percentage share",
})

func index(names map[field]string) map[string]field {
	fields := map[string]field{}
	for f, keys := range names {
		for key := range strings.FieldsSeq(keys) {
			fields[key] = f
		}
	}
	return fields
}

// maxName is longer than any name in the vocabulary, with its prefix and its unit.
const maxName = 48

// lookUp returns what a name means, and the bytes in the unit that ends it, or 0. Case, spaces and
// punctuation do not count, nor does a prefix such as "MemStats." or "go_memstats_".
func lookUp(name string, among map[string]field) (f field, unit float64) {
	if len(name) > maxName {
		return unknown, 0
	}
	var buffer [maxName]byte
	letters := buffer[:0]
	for i := range len(name) {
		if c := name[i] | ' '; 'a' <= c && c <= 'z' {
			letters = append(letters, c)
		}
	}
	key := string(letters)
	if f = among[key]; f != unknown {
		return f, 0
	}
	for _, prefix := range [...]string{"go", "runtime", "memstats", "mem"} {
		key = strings.TrimPrefix(key, prefix)
		if f = among[key]; f != unknown {
			return f, 0
		}
	}
	for _, suffix := range [...]string{"bytes", "kib", "mib", "gib", "kb", "mb", "gb", "mi"} {
		if stem, ok := strings.CutSuffix(string(letters), suffix); ok && stem != "" {
			f, _ = lookUp(stem, among)
			return f, unitSize(suffix)
		}
	}
	return unknown, 0
}

// fields are the numbers of one reading.
type fields [fieldCount]struct {
	value float64
	// known says that there is a value, and bare that it is a size with no unit.
	known, bare bool
}

func (all *fields) set(f field, n number) {
	if !all[f].known && (f.isSize() || n.unit == 0) {
		all[f].value, all[f].known, all[f].bare = n.value*max(n.unit, 1), true, f.isSize() && n.unit == 0
	}
}

// inBytes says which bare numbers can be bytes: the least that a Go program has, and what divides
// it. Objects come in multiples of 8 bytes, and the kernel counts pages.
var inBytes = map[field]struct{ least, step float64 }{
	alloc: {32 << 10, 8}, heapInuse: {32 << 10, 8}, sys: {1 << 20, 1}, resident: {1 << 20, 4096}, workingSet: {1 << 20, 4096},
}

// dropBare forgets the sizes with no unit, unless they are evidently bytes. It reports whether it did.
func (all *fields) dropBare() (dropped bool) {
	tested, passed := 0, 0
	for f, test := range inBytes {
		if v := all[f]; v.bare {
			if tested++; v.value >= test.least && math.Mod(v.value, test.step) == 0 {
				passed++
			}
		}
	}
	for f := range all {
		if all[f].bare && (tested == 0 || passed < tested) {
			all[f].known, dropped = false, true
		}
	}
	return dropped
}

// formulas give a figure as the sum of some fields, less another, as /metrics would. Of those for
// one figure, the first whose fields are all known counts.
var formulas = []struct {
	figure evidence.Figure
	less   field
	sum    []field
}{
	{evidence.HeapObjects, unknown, []field{alloc}},
	{evidence.HeapObjects, unknown, []field{heapInuse}},
	{evidence.HeapUnused, alloc, []field{heapInuse}},
	{evidence.HeapFree, heapReleased, []field{heapIdle}},
	{evidence.HeapReleased, unknown, []field{heapReleased}},
	{evidence.HeapGoal, unknown, []field{nextGC}},
	{evidence.HeapAllocated, unknown, []field{totalAlloc}},
	{evidence.Stacks, unknown, []field{stackSys}},
	{evidence.Stacks, unknown, []field{stackInuse}},
	{evidence.RuntimeMetadata, unknown, []field{spanSys, cacheSys, bucketSys, gcSys, otherSys}},
	{evidence.RuntimeMetadata, unknown, []field{spanSys, cacheSys, gcSys, otherSys}}, // gops leaves out the profile's buckets.
	{evidence.RuntimeMapped, unknown, []field{sys}},
	{evidence.Resident, unknown, []field{resident}},
	{evidence.WorkingSet, unknown, []field{workingSet}},
	{evidence.Limit, unknown, []field{limit}},
	{evidence.Goroutines, unknown, []field{goroutines}},
	{evidence.Zombies, unknown, []field{zombies}},
}

func (all *fields) figures() evidence.Figures {
	var figures evidence.Figures
	for _, formula := range formulas {
		total, known := -all[formula.less].value, all[formula.less].known || formula.less == unknown
		for _, f := range formula.sum {
			total, known = total+all[f].value, known && all[f].known
		}
		if known && total >= 0 && !figures.Has(formula.figure) {
			figures.Set(formula.figure, total)
		}
	}
	// The runtime gives nanoseconds since 1970.
	if seconds := all[lastGC].value / 1e9; seconds >= 1e9 && !figures.Empty() {
		figures.Set(evidence.LastGC, seconds)
	}
	return figures
}
