package read

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// maxFetchGap is the longest time between the files of one snapshot when only times connect
	// them. It allows for typing the commands, or for a 30 s CPU profile in between.
	maxFetchGap = time.Minute
	// minNamedGap is a gap that never parts files whose names agree. A heap profile waits for a GC.
	minNamedGap = 2 * time.Second
	// maxCAdvisorLag is how old cAdvisor's readings may be. The kubelet takes one every 10 to 20 s.
	maxCAdvisorLag = 30 * time.Second
)

// join groups parts, which are in the order of their names, into moments. Every part ends up in a
// moment or in a warning.
func join(parts []*part, found *problems) []*moment {
	parts = dropAllocsTwins(dropCopies(parts, found), found)
	recorded := joinRecorded(parts, found)

	var moments []*moment
	// A text has settled which of its pieces go together.
	type round struct {
		source string
		digest digest
		number int
	}
	rounds := map[round]*moment{}
	for _, p := range parts {
		m, key := &moment{parts: []*part{p}}, round{p.origin.Source, p.digest, p.round}
		switch {
		case p.slot.indexed:
		case p.round > 0 && rounds[key] != nil:
			rounds[key].absorb(m)
		default:
			moments, rounds[key] = append(moments, m), m
		}
	}
	return append(recorded, settleRivals(joinLoose(moments), found)...)
}

// joinLoose joins files that no index lists, by the surest rule first.
func joinLoose(moments []*moment) []*moment {
	stamp := func(m *moment) time.Time { return m.lead().name.stamp }
	interval, stampInterval := samplingInterval(moments, (*moment).time), samplingInterval(moments, stamp)
	gap := max(interval, minNamedGap)
	joinClose := func(group []*moment) {
		joinNearest(group, (*moment).time, min(interval/2, maxFetchGap), gap)
		// One stamp for a whole series, as in the name of its folder, tells no moment from another.
		if stampInterval > 0 {
			joinNearest(group, stamp, min(stampInterval/2, maxFetchGap), gap)
		}
	}

	for _, group := range groupByName(moments, name.wholeKey) {
		joinAll(group, gap)
	}
	// Within each series first, so that the files of two pods are not crossed.
	for _, group := range groupByName(moments, name.series) {
		joinClose(group)
	}
	for _, key := range []func(name) string{name.folderKey, name.numbersKey, name.counterKey} {
		for _, group := range groupByName(moments, key) {
			if unambiguous(group) {
				joinAll(group, gap)
			}
		}
	}
	joinClose(moments)
	joinLone(remaining(moments))
	return remaining(moments)
}

// joinRecorded makes a moment of each snapshot that an index lists.
func joinRecorded(parts []*part, found *problems) []*moment {
	var moments []*moment
	for _, group := range groupBy(parts, func(p *part) slot { return p.slot }) {
		m := &moment{}
		for _, p := range group {
			if p.profile != nil && m.part(p.Format) != nil {
				found.add(p.origin.Source, "not used, since its snapshot has a "+p.Format.String()+
					" already; move it out of the recording to read it")
				continue
			}
			m.absorb(&moment{parts: []*part{p}})
		}
		moments = append(moments, m)
	}
	return moments
}

func groupByName(moments []*moment, key func(name) string) [][]*moment {
	return groupBy(remaining(moments), func(m *moment) string { return key(m.lead().name) })
}

// samplingInterval returns the mean time between the files of the format that was saved most often,
// given moments of one part each. Where no format was saved twice, it has no bound.
func samplingInterval(moments []*moment, when func(*moment) time.Time) time.Duration {
	interval := time.Duration(math.MaxInt64)
	for _, group := range groupBy(moments, func(m *moment) Format { return m.lead().Format }) {
		var times []time.Time
		for _, m := range group {
			if t := when(m); !t.IsZero() {
				times = append(times, t)
			}
		}
		if len(times) > 1 {
			span := slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare))
			interval = min(interval, span/time.Duration(len(times)-1))
		}
	}
	return interval
}

// unambiguous reports whether no two moments have a format in common.
func unambiguous(moments []*moment) bool {
	seen := map[Format]bool{}
	for _, m := range moments {
		for _, p := range m.parts {
			if seen[p.Format] {
				return false
			}
			seen[p.Format] = true
		}
	}
	return true
}

// joinAll joins to the moment with the leading format each of the others that fits it.
func joinAll(group []*moment, gap time.Duration) {
	first := slices.MinFunc(group, func(a, b *moment) int { return cmp.Compare(a.lead().Format, b.lead().Format) })
	for _, m := range group {
		if m != first && fits(first, m, gap) {
			first.absorb(m)
		}
	}
}

// fits reports whether the content of two moments lets them be one. So times win over names.
func fits(a, b *moment, gap time.Duration) bool {
	if a.part(FormatCAdvisor) != nil || b.part(FormatCAdvisor) != nil {
		gap = max(gap, maxCAdvisorLag)
	}
	return a.complements(b) && (!a.timed() || !b.timed() || a.time().Sub(b.time()).Abs() < gap)
}

// joinNearest joins neighbours in time that are at most reach apart, the closest pairs first.
func joinNearest(moments []*moment, when func(*moment) time.Time, reach, gap time.Duration) {
	type pair struct {
		a, b     *moment
		distance time.Duration
	}
	for joined := true; joined; {
		line := slices.DeleteFunc(remaining(moments), func(m *moment) bool { return when(m).IsZero() })
		slices.SortStableFunc(line, func(a, b *moment) int { return when(a).Compare(when(b)) })
		var pairs []pair
		for i := 1; i < len(line); i++ {
			if distance := when(line[i]).Sub(when(line[i-1])); distance <= reach {
				pairs = append(pairs, pair{line[i-1], line[i], distance})
			}
		}
		slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
		joined = false
		for _, p := range pairs {
			if len(p.a.parts) > 0 && len(p.b.parts) > 0 && fits(p.a, p.b, gap) {
				p.a.absorb(p.b)
				joined = true
			}
		}
	}
}

// joinLone makes one snapshot of one file of each format, unless their numbers say otherwise.
func joinLone(moments []*moment) {
	numbered := groupByName(moments, name.counterKey)
	if len(moments) > 1 && len(numbered) <= 1 && unambiguous(moments) {
		joinAll(moments, math.MaxInt64)
	}
}
