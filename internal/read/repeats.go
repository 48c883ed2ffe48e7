package read

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// dropCopies leaves out the files that repeat another. Equal content proves a copy only if it holds
// a time, since two readings may be equal; a file with no time is a copy if the profile beside it is.
func dropCopies(parts []*part, found *problems) []*part {
	type content struct {
		format Format
		digest digest
		time   time.Time
		round  int
	}
	seen := map[content]bool{}
	var kept []*part
	for _, group := range groupBy(parts, func(p *part) string { return p.name.wholeKey() }) {
		copied := slices.ContainsFunc(group, func(p *part) bool { return !p.time.IsZero() && seen[content{p.Format, p.digest, p.time, p.round}] })
		inGroup := map[content]bool{}
		for _, p := range group {
			c := content{p.Format, p.digest, p.time, p.round}
			if inGroup[c] || (seen[c] && (copied || !p.time.IsZero())) {
				found.add(p.origin.Source, "a copy of another file, so it counts once")
				continue
			}
			seen[c], inGroup[c] = true, true
			kept = append(kept, p)
		}
	}
	return kept
}

// dropAllocsTwins leaves out an allocs profile that was saved along with a heap profile. They hold
// the same figures, and counting both would make two snapshots look like four.
func dropAllocsTwins(parts []*part, found *problems) []*part {
	twins := map[*part]bool{}
	for _, group := range groupBy(parts, func(p *part) string { return p.name.folderKey() }) {
		for _, p := range group {
			if p.Format != FormatHeap || !p.profile.fromAllocs {
				continue
			}
			if slices.ContainsFunc(group, func(heap *part) bool {
				return heap.Format == FormatHeap && !heap.profile.fromAllocs && heap.time.Sub(p.time).Abs() <= maxFetchGap
			}) {
				twins[p] = true
				found.add(p.origin.Source, "not used, since the heap profile beside it holds the same figures")
			}
		}
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return twins[p] })
}

// settleRivals deals with metrics that have no time, and whose snapshot has metrics already. Those
// of another endpoint add to the snapshot, and those of another process stay apart.
func settleRivals(moments []*moment, found *problems) []*moment {
	for _, group := range groupByName(moments, name.folderKey) {
		for _, m := range group {
			if len(m.parts) != 1 || m.timed() || (m.lead().Format != FormatMetrics && m.lead().Format != FormatProcessMetrics) {
				continue
			}
			if holder := rivalOf(m, group); holder != nil {
				settleRival(holder, m, found)
			}
		}
	}
	return remaining(moments)
}

// rivalOf returns the moment whose metrics claim the same snapshot as those of m, or nil.
func rivalOf(m *moment, sameFolderAndNumbers []*moment) *moment {
	p := m.lead()
	for _, other := range sameFolderAndNumbers {
		rival := other.part(p.Format)
		if other == m || rival == nil {
			continue
		}
		sameName := rival.name.wholeKey() == p.name.wholeKey()
		// Different words, as in before-1 and after-1, may well mean different moments.
		otherEndpoint := len(numbers(p.name.own)) > 0 && (p.Figures.Empty() || rival.Figures.Empty())
		if sameName || otherEndpoint {
			return other
		}
	}
	return nil
}

func settleRival(holder, m *moment, found *problems) {
	p, rival := m.lead(), holder.part(m.lead().Format)
	if p.Figures.Empty() || rival.Figures.Empty() {
		holder.absorb(m)
		return
	}
	found.add(p.origin.Source, "another file of metrics has a name that means the same moment, "+
		"so this one counts as a snapshot of its own; give each snapshot one file of metrics")
}

type containerID struct{ namespace, workload, name string }

func idOf(c evidence.Container) containerID { return containerID{c.Namespace, c.Workload, c.Name} }

// addContainers adds a manifest's containers. They replace those of the same name from an earlier
// file, since a manifest may be saved with every snapshot.
func addContainers(all []evidence.Container, p *part) []evidence.Container {
	again := map[containerID]evidence.Container{}
	for _, c := range p.containers {
		again[idOf(c)] = c
	}
	all = slices.DeleteFunc(all, func(c evidence.Container) bool {
		// A status tells only of the last kill, so one that tells of an earlier kill stays.
		later, ok := again[idOf(c)]
		return ok && (c.KilledAt.IsZero() || c.KilledAt.Equal(later.KilledAt) || c.Limit != later.Limit)
	})
	for _, c := range p.containers {
		c.Origin.Source = p.origin.Source
		all = append(all, c)
	}
	return all
}

// addKills adds a log's kills, but for those that an earlier file reports with the same figures.
func addKills(all []evidence.Kill, p *part) []evidence.Kill {
	earlier := map[evidence.Kill]bool{}
	for _, kill := range all {
		kill.Origin = evidence.Origin{}
		earlier[kill] = true
	}
	for _, kill := range p.kills {
		bare := kill
		if bare.Origin = (evidence.Origin{}); !earlier[bare] {
			all = append(all, kill)
		}
	}
	return all
}

// A digest tells contents apart within one run. SHA-256 would cost as much as unpacking does, and two of
// the most files that are read collide once in a hundred million runs.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf(data []byte) digest { return digest(maphash.Bytes(digestSeed, data)) }

func digestOfText(text string) digest { return digest(maphash.String(digestSeed, text)) }
