package read

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// startJitter is how far, in seconds, one process's start time may move between scrapes. It is
// worked out from the machine's boot time, which has whole seconds and follows the clock.
const startJitter = 2

// counters are the figures that only a restart can lower.
var counters = [...]evidence.Figure{evidence.HeapAllocated, evidence.ProcessCPU, evidence.OOMKills}

// A Summary is what a file, or a snapshot, tells of the process that it came from. Any field may
// be empty.
type Summary struct {
	Format  Format
	BuildID string
	// Allocated is a heap profile's estimate of the bytes allocated since the process started.
	Allocated int64
	Figures   evidence.Figures

	// These tell builds apart where there is no build ID.
	binary    string
	goVersion string
	codeSize  uint64
	// These tell runs apart where there is no start time.
	pid    int
	cgroup string
	// process and pod are the names that a table gives.
	process, pod string
}

// Inspect tells what a file is, without keeping its stacks. The error says why the file is of no
// use as evidence, and leaves naming the file to the caller.
func Inspect(f File) (Summary, error) {
	o := reader{}.parse(f.Name, f.Data)
	if o.err != nil || !slices.ContainsFunc(o.parts, (*part).measures) {
		return Summary{}, cmp.Or(o.err, errUnknown)
	}
	var s Summary
	for _, p := range o.parts {
		s.Merge(p.Summary)
	}
	return s, nil
}

// MayBeEvidence reports whether a file holds anything that caulk reads, any of some phrases of a log, or
// anything but text, which may be a profile of another kind or a damaged one.
func MayBeEvidence(f File, logPhrases []string) bool {
	if _, err := saved.Text(f.Data); err != nil {
		return true
	}
	o := reader{logPhrases: logPhrases}.parse(f.Name, f.Data)
	_, past := errors.AsType[saved.Limit](o.err)
	return past || slices.ContainsFunc(o.parts, (*part).isEvidence)
}

// Merge takes from other what s lacks.
func (s *Summary) Merge(other Summary) {
	fill(&s.Format, other.Format)
	fill(&s.BuildID, other.BuildID)
	fill(&s.Allocated, other.Allocated)
	fill(&s.binary, other.binary)
	fill(&s.goVersion, other.goVersion)
	fill(&s.codeSize, other.codeSize)
	fill(&s.pid, other.pid)
	fill(&s.cgroup, other.cgroup)
	fill(&s.process, other.process)
	fill(&s.pod, other.pod)
	s.Figures.Fill(&other.Figures)
}

// Restarted reports whether after cannot come from the same run of the process as before: the
// build or the start time differs (or else the PID, the cgroup or the pod), or a cumulative counter fell.
func Restarted(before, after Summary) bool {
	if buildChange(&before, &after) != "" && !sameStart(&before, &after) {
		return true
	}
	gap, known := startGap(&before, &after)
	if known && gap > startJitter {
		return true
	}
	if !known && (differ(before.pid, after.pid) || differ(before.cgroup, after.cgroup) || differ(before.pod, after.pod)) {
		return true
	}
	if after.Allocated > 0 && after.Allocated < before.Allocated {
		return true
	}
	for _, counter := range counters {
		was, knownBefore := before.Figures.Get(counter)
		is, knownAfter := after.Figures.Get(counter)
		if knownBefore && knownAfter && is < was {
			return true
		}
	}
	return false
}

// sameStart reports whether two summaries have one PID and one start time. They are then of one process,
// even if its binary was replaced on disk, from where the runtime reads the build ID.
func sameStart(a, b *Summary) bool {
	gap, known := startGap(a, b)
	return known && gap == 0 && !differ(a.pid, b.pid) && !differ(a.goVersion, b.goVersion)
}

// startGap returns the seconds between two start times, if both are known.
func startGap(a, b *Summary) (gap float64, known bool) {
	first, knownA := a.Figures.Get(evidence.ProcessStart)
	second, knownB := b.Figures.Get(evidence.ProcessStart)
	return math.Abs(first - second), knownA && knownB
}

// buildChange says how the builds differ, or returns "" if nothing shows that they do.
func buildChange(before, after *Summary) string {
	switch {
	case differ(before.BuildID, after.BuildID):
		return fmt.Sprintf("build ID %.12s, then %.12s", before.BuildID, after.BuildID)
	case differ(before.goVersion, after.goVersion):
		return before.goVersion + ", then " + after.goVersion
	case before.BuildID != "" && after.BuildID != "":
		return ""
	case differ(before.binary, after.binary):
		return before.binary + ", then " + after.binary
	case differ(before.codeSize, after.codeSize):
		return "the size of the code differs"
	}
	return ""
}

// fill sets a value that is unknown.
func fill[T comparable](value *T, other T) {
	var unknown T
	if *value == unknown {
		*value = other
	}
}

// differ reports whether two values are both known and not equal.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}
