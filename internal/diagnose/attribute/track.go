package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A track follows the samples of one stack, and one object size, through the profiles.
type track struct {
	*place
	// weight is the number of bytes that one sample stands for, or 1 for goroutines.
	weight float64
	// variance is what one sample adds to the variance of an estimate.
	variance float64
	// level counts the samples in use in each profile.
	level []int32
	// freed counts those freed since the process started. It is known only where level is not 0.
	freed []int32
	// blind says that the profiles do not count what was freed.
	blind bool
	// waiting is what the last dump said that the goroutines wait for, if it said.
	waiting *evidence.Wait
}

// tracks are followed through the same profiles.
type tracks []*track

// A census is the tracks of a run of profiles.
type census struct {
	x []float64
	tracks
}

// maxProfiles bounds time and memory. More profiles of the same window add almost nothing, as they
// hold mostly the same samples.
const maxProfiles = 128

func heapProfile(s *evidence.Snapshot) *evidence.Profile      { return s.Heap }
func goroutineProfile(s *evidence.Snapshot) *evidence.Profile { return s.Goroutines }

// takeCensus follows every stack through a run's heap or goroutine profiles.
func takeCensus(h measure.Axis, s *survey, pick func(*evidence.Snapshot) *evidence.Profile) census {
	var taken []int
	for i, snapshot := range h.Snapshots {
		if p := pick(snapshot); p != nil && len(p.Samples) > 0 {
			taken = append(taken, i)
		}
	}
	type cell struct {
		stack *evidence.Stack
		size  int64
	}
	n := min(len(taken), maxProfiles)
	cells := map[cell]*track{}
	var c census
	for at := range n {
		i := taken[at*(len(taken)-1)/max(n-1, 1)]
		c.x = append(c.x, h.X[i])
		profile := pick(h.Snapshots[i])
		for _, sample := range profile.Samples {
			key := cell{sample.Stack, sample.Size}
			t := cells[key]
			if t == nil {
				t = &track{place: s.place(sample.Stack), level: make([]int32, n), freed: make([]int32, n)}
				t.weigh(sample, profile.Period)
				cells[key] = t
				c.tracks = append(c.tracks, t)
			}
			t.blind, t.waiting = t.blind || profile.Allocated == 0, sample.Wait
			t.level[at] += t.samples(cmp.Or(sample.Bytes, sample.Count))
			t.freed[at] += t.samples(sample.Freed)
		}
	}
	return c
}

// weigh undoes pprof's scaling. An object is sampled with probability 1 - exp(-size/period).
func (t *track) weigh(s evidence.Sample, period int64) {
	if s.Bytes == 0 {
		t.weight = 1
		return
	}
	size := float64(cmp.Or(s.Size, max(s.Bytes/max(s.Count, 1), 1)))
	chance := -math.Expm1(-size / float64(cmp.Or(period, measure.DefaultPeriod)))
	t.weight = size / chance
	t.variance = t.weight * t.weight * (1 - chance)
}

func (t *track) samples(amount int64) int32 {
	return int32(min(math.Round(float64(amount)/t.weight), math.MaxInt32/2))
}

// fromNothing returns the census as if it had grown from nothing to its last profile, so that what
// stands there can be grouped as growth is.
func (c census) fromNothing() census {
	out := census{x: []float64{0, 1}}
	for _, t := range c.tracks {
		if last := t.level[len(t.level)-1]; last > 0 {
			standing := *t
			standing.level, standing.freed = []int32{0, last}, []int32{0, 0}
			out.tracks = append(out.tracks, &standing)
		}
	}
	return out
}

// population adds some of the census's tracks up.
func (c census) population(ts tracks) *trend.Population {
	p := trend.NewPopulation(c.x)
	for _, t := range ts {
		for i, level := range t.level {
			p.Size.Y[i] += float64(level) * t.weight
			p.Variance[i] += float64(level) * t.variance
			p.Members[i] += int(level)
			if i > 0 {
				p.Died[i] += int(t.died(i))
			}
		}
	}
	return p
}

// shrinkage adds up what was lost by the sites that fell all through the window.
func (c census) shrinkage() float64 {
	total := 0.0
	for _, site := range c.bySite() {
		if loss := -site.growth(); loss >= siteFloor && c.population(site.tracks).Drains() {
			total += loss
		}
	}
	return total
}

// died is the most samples of the previous profile that may have been freed by profile i.
func (t *track) died(i int) int32 {
	before := t.level[i-1]
	if t.level[i] == 0 || t.blind {
		return before
	}
	return min(max(t.freed[i]-t.freed[i-1], before-t.level[i], 0), before)
}

// quiet reports whether half of all that was ever allocated here has been in use at once. That
// sets a leak apart from the garbage that its function also makes.
func (t *track) quiet() bool { return slices.Max(t.freed) <= slices.Max(t.level) }

// filled reports whether a track gained many samples, but next to none in the second half, as a cache does.
func (t *track) filled() bool {
	const lateShare = 0.1
	return t.gained() >= sureSamples && t.lateGrowth() <= lateShare*t.growth()
}

// gained is the number of samples gained over the window.
func (t *track) gained() float64 { return float64(t.level[len(t.level)-1] - t.level[0]) }

// growth is the bytes or goroutines gained over the window.
func (t *track) growth() float64 { return t.gained() * t.weight }

func (ts tracks) sum(value func(*track) float64) float64 {
	total := 0.0
	for _, t := range ts {
		total += value(t)
	}
	return total
}

// now is the bytes or goroutines in the last profile.
func (t *track) now() float64 { return float64(t.level[len(t.level)-1]) * t.weight }

// lateGrowth is what was gained in the second half of the profiles.
func (t *track) lateGrowth() float64 { return t.now() - float64(t.level[len(t.level)/2])*t.weight }

func (ts tracks) growth() float64 { return ts.sum((*track).growth) }

// allocated is the bytes that the tracks' stacks have allocated since the process started.
func (ts tracks) allocated() float64 {
	total := 0.0
	for _, stack := range groupBy(ts, func(t *track) *place { return t.place }) {
		total += float64(stack.key.allocated)
	}
	return total
}

func (ts tracks) where(keep func(*track) bool) tracks {
	return slices.DeleteFunc(slices.Clone(ts), func(t *track) bool { return !keep(t) })
}

// A group is the tracks that share a key.
type group[K comparable] struct {
	key K
	tracks
}

// groupBy groups tracks, largest growth first. Tracks with the zero key are left out.
func groupBy[K comparable](ts tracks, key func(*track) K) []group[K] {
	var groups []group[K]
	var none K
	index := map[K]int{}
	growth := map[K]float64{}
	for _, t := range ts {
		k := key(t)
		if k == none {
			continue
		}
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, group[K]{key: k})
		}
		groups[i].tracks = append(groups[i].tracks, t)
		growth[k] += t.growth()
	}
	slices.SortStableFunc(groups, func(a, b group[K]) int { return cmp.Compare(growth[b.key], growth[a.key]) })
	return groups
}

// bySite groups tracks by the user's deepest function, largest growth first.
func (ts tracks) bySite() []group[string] {
	return groupBy(ts, func(t *track) string { return t.site })
}

func (ts tracks) bySign() []group[*catalog.Entry] {
	return groupBy(ts, func(t *track) *catalog.Entry { return t.sign })
}

// largest returns the track that grew most. There must be one.
func (ts tracks) largest() *track {
	return slices.MaxFunc(ts, func(a, b *track) int { return cmp.Compare(a.growth(), b.growth()) })
}
