package read

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	// A process never forgets a stack that it has sampled, whereas another process samples other
	// rare stacks. So a heap profile that lacks this many stacks of an earlier one, and this share of
	// them, or the busiest however few, is of another process. The margin is for stacks that are symbolised in two ways.
	minLostStacks = 5
	minLostShare  = 0.1
	// minTellingStacks is how many stacks a heap profile needs for a later one that has them all to
	// be of the same process. Fewer could be the busy sites that every process samples.
	minTellingStacks = 20
	// maxSideBySide is how many processes can be told apart when their snapshots alternate. The
	// bound keeps a recording of a crash loop linear.
	maxSideBySide = 16

	sideBySideWarning = "the snapshots are of several processes that ran side by side, such as two pods, " +
		"and were kept apart; give one process's files at a time"
)

// A run is the moments of one lifetime.
type run struct {
	moments []*moment
	state   traits
}

// traits are what tells one process from another. A run has the latest that is known of each.
type traits struct {
	Summary
	slot        slot
	allocations stackSet
	// heap is the profile that allocations are from.
	heap *packedProfile
	// series is set where the names of the files alternate with others, as those of two pods do.
	series string
}

// split deals moments, which are in order, into lifetimes.
func split(moments []*moment, found *problems) []*run {
	alternating := alternatingSeries(moments)
	var runs, recent []*run
	for _, m := range moments {
		t := traits{Summary: m.summary(), slot: m.lead().slot}
		if heap := m.part(FormatHeap); heap != nil && !heap.profile.fromText {
			t.allocations, t.heap = heap.profile.allocations(), heap.profile
		}
		if series := m.lead().name.series(); alternating[series] {
			t.series = series
		}

		r := &run{}
		if i := continued(recent, &t); i < 0 {
			runs = append(runs, r)
		} else {
			if i > 0 {
				found.add("", sideBySideWarning)
			}
			r = recent[i]
			recent = slices.Delete(recent, i, i+1)
		}
		r.add(m, t)
		recent = slices.Insert(recent, 0, r)
		if len(recent) > maxSideBySide {
			recent[maxSideBySide].state.allocations = nil
			recent = recent[:maxSideBySide]
		}
	}
	return runs
}

func (r *run) add(m *moment, t traits) {
	t.Merge(r.state.Summary)
	if !t.slot.indexed {
		t.slot = r.state.slot
	}
	if len(t.allocations) == 0 {
		t.allocations, t.heap = r.state.allocations, r.state.heap
	}
	fill(&t.series, r.state.series)
	r.moments, r.state = append(r.moments, m), t
}

// continued returns which of the recent runs, latest first, a moment continues, or -1. The latest
// needs only not to be contradicted; going back to an earlier one takes evidence.
func continued(recent []*run, t *traits) int {
	for i, r := range recent {
		if r.state.identifies(t) && !r.state.contradicts(t) {
			return i
		}
	}
	if len(recent) > 0 && !recent[0].state.contradicts(t) {
		return 0
	}
	// Two builds side by side, with nothing else to go by.
	return slices.IndexFunc(recent, func(r *run) bool {
		return t.BuildID != "" && r.state.BuildID == t.BuildID && recent[0].state.BuildID != t.BuildID && !r.state.contradicts(t)
	})
}

// contradicts reports whether later cannot be of the same process as t.
func (t *traits) contradicts(later *traits) bool {
	if t.inRecordingOf(later) && differ(t.slot.entry.Lifetime, later.slot.entry.Lifetime) && !t.onlyRebuilt(later) {
		return true
	}
	if differ(t.slot.target, later.slot.target) || Restarted(t.Summary, later.Summary) {
		return true
	}
	if len(later.allocations) > 0 {
		lost := t.lostStacks(later)
		if lost >= minLostStacks && float64(lost) >= minLostShare*float64(t.allocations.size()) || lost > 0 && t.lostBusiest(later) {
			return true
		}
	}
	return differ(t.series, later.series) && !t.keptStacks(later)
}

// onlyRebuilt reports whether a recorder took a binary that was replaced on disk for a restart.
func (t *traits) onlyRebuilt(later *traits) bool {
	return differ(t.BuildID, later.BuildID) && sameStart(&t.Summary, &later.Summary) && t.slot.entry.Run == later.slot.entry.Run
}

// lostBusiest reports whether later lacks the stacks at which most had been allocated.
func (t *traits) lostBusiest(later *traits) bool {
	var lost, all int64
	for r := range t.heap.rows() {
		if all += r.allocated; !later.allocations.has(r.stack) {
			lost += r.allocated
		}
	}
	return lost > all/2
}

// identifies reports whether something shows that later is of the same process as t.
func (t *traits) identifies(later *traits) bool {
	if t.inRecordingOf(later) {
		return t.slot.entry.Lifetime == later.slot.entry.Lifetime
	}
	gap, known := startGap(&t.Summary, &later.Summary)
	return (known && gap <= startJitter) || (t.series != "" && t.series == later.series) || t.keptStacks(later)
}

func (t *traits) inRecordingOf(other *traits) bool {
	return t.slot.indexed && other.slot.indexed && t.slot.recording == other.slot.recording
}

func (t *traits) keptStacks(later *traits) bool {
	return t.allocations.size() >= minTellingStacks && t.lostStacks(later) == 0
}

func (t *traits) lostStacks(later *traits) int {
	return t.allocations.countMissingFrom(later.allocations)
}

// alternatingSeries returns the series of names that take turns with another, as a-1, b-1, a-2 and
// b-2 do. Only moments that have a leading format in common count, and only series of two or more.
func alternatingSeries(moments []*moment) map[string]bool {
	alternating := map[string]bool{}
	for _, group := range groupBy(moments, func(m *moment) Format { return m.lead().Format }) {
		var turns []string
		for _, m := range group {
			turns = append(turns, m.lead().name.series())
		}
		counts := map[string]int{}
		for _, series := range slices.Compact(turns) {
			counts[series]++
		}
		maps.DeleteFunc(counts, func(_ string, n int) bool { return n < 2 })
		for series := range counts {
			alternating[series] = len(counts) > 1
		}
	}
	return alternating
}

// nameTargets says what each lifetime is a recording of, where they are not all of one thing.
func nameTargets(runs []*run, lifetimes []*evidence.Lifetime) {
	if len(groupBy(runs, func(r *run) string { return r.state.slot.target })) > 1 {
		for i, r := range runs {
			lifetimes[i].Target = r.state.slot.target
		}
	}
}

// warnOfBuilds tells where one lifetime is of another build than the one before it.
func warnOfBuilds(runs []*run, lifetimes []*evidence.Lifetime, found *problems) {
	for i := 1; i < len(runs); i++ {
		before, after := &runs[i-1].state.Summary, &runs[i].state.Summary
		change := buildChange(before, after)
		if change == "" && (before.BuildID == "" || after.BuildID == "") {
			change = moduleChange(lifetimes[i-1], lifetimes[i])
		}
		if change != "" {
			found.add(runs[i].moments[0].lead().origin.Source,
				fmt.Sprintf("another build starts here (%s), so its snapshots are not compared with the earlier ones", change))
		}
	}
}

// moduleChange names a module whose version differs between two lifetimes, or returns "".
func moduleChange(before, after *evidence.Lifetime) string {
	was, is := moduleVersions(before), moduleVersions(after)
	for _, module := range slices.Sorted(maps.Keys(is)) {
		if differ(was[module], is[module]) {
			return fmt.Sprintf("%s %s, then %s", module, was[module], is[module])
		}
	}
	return ""
}

func moduleVersions(lifetime *evidence.Lifetime) map[string]string {
	versions := map[string]string{}
	for _, stack := range lifetime.Stacks {
		for _, frame := range stack.Frames {
			if module, version, ok := codebase.Versioned(frame.File); ok {
				versions[module] = version
			}
		}
	}
	return versions
}
