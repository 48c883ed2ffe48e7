package read

// A Format is a kind of evidence. A snapshot has one file of each.
type Format uint8

// The formats. A snapshot takes its time, its name and each figure from the first that has one.
const (
	FormatUnknown Format = iota
	FormatHeap
	FormatGoroutine
	// FormatLeaked is the goroutineleak profile.
	FormatLeaked
	FormatMetrics
	// FormatProcessMetrics is metrics that are all named process_*, so they go with any others.
	FormatProcessMetrics
	// FormatMemStats is the runtime's figures, as a program prints them.
	FormatMemStats
	FormatStat
	FormatUsage
	FormatKernel
	FormatRollup
	FormatSmaps
	FormatStatus
	FormatEvents
	FormatProcs
	FormatCAdvisor
	// These are figures that a text names: MemStats aside, by the most telling figure that they have.
	FormatMappings
	FormatResident
	FormatWorkingSet
	FormatCounts
	FormatZombies
	FormatTop
	FormatLimit

	// These belong to no snapshot.

	FormatManifest
	FormatKill
	// FormatPasted is what a text holds besides the formats above: tables, gctrace, log lines and prose.
	FormatPasted
	// FormatBundle is the whole of the evidence, as caulk redact wrote it.
	FormatBundle
	// FormatUnused is a file that is known and gives nothing, such as memory.peak.
	FormatUnused
)

var formatNames = [...]string{
	FormatUnknown:        "unknown format",
	FormatHeap:           "heap profile",
	FormatGoroutine:      "goroutine profile",
	FormatLeaked:         "goroutineleak profile",
	FormatMemStats:       "MemStats",
	FormatPasted:         "pasted text",
	FormatMetrics:        "metrics",
	FormatProcessMetrics: "process metrics",
	FormatStat:           "memory.stat",
	FormatUsage:          "cgroup usage",
	FormatKernel:         "cgroup kernel usage",
	FormatRollup:         "smaps_rollup",
	FormatSmaps:          "smaps",
	FormatStatus:         "process status",
	FormatEvents:         "memory.events",
	FormatProcs:          "cgroup.procs",
	FormatCAdvisor:       "cAdvisor metrics",
	FormatMappings:       "pmap",
	FormatResident:       "resident memory",
	FormatWorkingSet:     "working set",
	FormatCounts:         "count of goroutines",
	FormatZombies:        "list of zombies",
	FormatTop:            "kubectl top",
	FormatLimit:          "cgroup limit",
	FormatManifest:       "manifest",
	FormatKill:           "OOM-kill message",
	FormatBundle:         "bundle",
	FormatUnused:         "unused file",
}

func (f Format) String() string { return formatNames[f] }

// outlastsProcess reports whether the format can still be read when the process is gone.
func (f Format) outlastsProcess() bool { return f >= FormatStat && f <= FormatLimit }
