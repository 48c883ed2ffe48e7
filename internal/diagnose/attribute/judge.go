package attribute

import (
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// A candidate is a set of tracks that may be a leak, and the known cause that they are signs of, if any.
type candidate struct {
	tracks
	entry *catalog.Entry
}

// A judge says which candidates matter. Over time those are the ones that keep growing, and
// in one profile those that are large.
type judge interface {
	// heap judges heap candidates together, so that it can allow for their number.
	heap(candidates []candidate) []bool
	goroutines(c candidate) bool
	// supports reports whether heap tracks, too few to prove a leak, fit one that is already proven.
	supports(ts tracks) bool
	// explains reports whether the signs of a known cause, too few to prove a leak, are enough to
	// say what a leak is. proven says that some candidate has shown one.
	explains(signs tracks, proven bool) bool
}

const (
	// siteFloor is the least growth that counts at a site: eight samples at the default rate.
	siteFloor = 3.9 * units.MiB
	// goroutineFloor is the least growth in goroutines that counts at one site.
	goroutineFloor = 10
	// supportSamples is the fewest samples that support a leak that was proven otherwise.
	supportSamples = 3
	// explainSamples is the fewest by which a known cause must grow to explain a leak. A healthy
	// program gains next to none under such a sign.
	explainSamples = 5
	// contradictionShare: a site's growth is contradicted if the exact heap cannot hide this much of it.
	contradictionShare = 0.5
	// offsetShare is how much of a site's gain others must have lost for it to be only their replacement.
	offsetShare = 0.6
)

// growthJudge picks what keeps growing.
type growthJudge struct {
	*Run
	// stairs are the tracks that keep growing in steps, which neither test takes for steady.
	stairs tracks
}

func (j growthJudge) heap(candidates []candidate) []bool {
	var populations []*trend.Population
	var owners []int
	for i, c := range candidates {
		populations, owners = append(populations, j.heaps.population(c.tracks)), append(owners, i)
		if quiet := c.where((*track).quiet); len(quiet) > 0 && len(quiet) < len(c.tracks) {
			populations, owners = append(populations, j.heaps.population(quiet)), append(owners, i)
		}
	}
	picked := make([]bool, len(candidates))
	for i, growing := range trend.Accumulating(populations, siteFloor) {
		if growing && !j.contradicts(populations[i]) {
			picked[owners[i]] = true
		}
	}
	for i, c := range candidates {
		picked[i] = picked[i] || c.mostlyIn(j.stairs)
	}
	return picked
}

// contradicts reports whether the exact heap rules out that a population keeps growing or, if there is
// none, whether it only takes the place of others.
func (j growthJudge) contradicts(p *trend.Population) bool {
	gain := p.Gain()
	switch shape := j.Live.Shape; {
	case shape == trend.Short && j.Mature() && j.Sampled.Shape.Settled(): // only the total allows for the days
		return j.Sampled.Hidden*p.Size.Span() < contradictionShare*gain.Value
	case shape == trend.Short:
		return j.heaps.shrinkage() >= offsetShare*gain.Value
	case shape.Settled():
		return j.Live.Hidden*p.Size.Span() < contradictionShare*gain.Value
	case shape == trend.Slowing:
		// The population is what slows down, unless it is a small part of the growth.
		return gain.Value > contradictionShare*j.Live.Growth()
	}
	return false
}

func (j growthJudge) goroutines(c candidate) bool {
	return j.multiplies(c) && !j.comesAndGoes(c)
}

func (j growthJudge) supports(ts tracks) bool {
	return len(ts) > 0 && j.heaps.population(ts.where((*track).quiet)).NeverFalls(supportSamples)
}

func (j growthJudge) explains(signs tracks, proven bool) bool {
	return (proven || j.Live.Rising()) && j.heaps.population(signs).RarelyFalls(explainSamples)
}

const (
	// A site that the catalogue does not know stands out from this size and this share of the heap.
	standingBytes, standingShare = 100 * units.MiB, 0.5
	// ManyGoroutines is the same size for goroutines.
	ManyGoroutines = 1000
	// thousands of goroutines at one place stand out whatever their share.
	thousands = 2000
	// knownShare is the least share of the heap at which a known cause matters, whatever its size.
	knownShare = 0.1
)

// sizeJudge picks what is large in one profile.
type sizeJudge struct {
	totalBytes, totalGoroutines float64
}

func (j sizeJudge) heap(candidates []candidate) []bool {
	picked := make([]bool, len(candidates))
	for i, c := range candidates {
		picked[i] = j.large(c.growth(), c.entry)
	}
	return picked
}

func (j sizeJudge) large(bytes float64, entry *catalog.Entry) bool {
	if entry != nil && entry.CountsFrom.MiB > 0 {
		return bytes >= max(float64(entry.CountsFrom.MiB)*units.MiB, knownShare*j.totalBytes)
	}
	return bytes >= max(standingBytes, standingShare*j.totalBytes)
}

func (j sizeJudge) goroutines(c candidate) bool { return j.many(c.growth(), c.entry) }

func (j sizeJudge) many(goroutines float64, entry *catalog.Entry) bool {
	if entry != nil && entry.CountsFrom.Goroutines > 0 {
		return goroutines >= float64(entry.CountsFrom.Goroutines)
	}
	// Two or three goroutines often leak together, so none of them need be the majority.
	return goroutines >= min(max(ManyGoroutines, standingShare/2*j.totalGoroutines), thousands)
}

// explains is false, since in one profile a sign counts only at its own size.
func (sizeJudge) explains(tracks, bool) bool { return false }

func (j sizeJudge) supports(ts tracks) bool {
	return ts.growth() >= max(siteFloor, knownShare/2*j.totalBytes)
}

const (
	// Between two snapshots, a site counts from this growth in bytes or in goroutines. Both must
	// also be a good part of the whole, since two snapshots cannot tell growth from a swing.
	pairBytes, pairGoroutines, pairShare = 8 * units.MiB, 100, 0.2
)

// pairJudge picks what differs between two profiles by more than their sampling noise.
type pairJudge struct {
	heaps census
	sizeJudge
}

func (j pairJudge) heap(candidates []candidate) []bool {
	picked := make([]bool, len(candidates))
	for i, c := range candidates {
		gain := j.heaps.population(c.tracks).Gain()
		picked[i] = gain.Value >= max(pairBytes, pairShare*j.totalBytes, 2*gain.Margin())
	}
	return picked
}

func (j pairJudge) goroutines(c candidate) bool {
	return c.growth() >= max(pairGoroutines, pairShare*j.totalGoroutines)
}

func (j pairJudge) supports(ts tracks) bool { return ts.sum((*track).gained) >= 2*supportSamples }
