package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

const (
	// differShare is by how much of the larger two exact figures must differ: no two pods are alike.
	differShare = 0.3
	// differMargins is how many 95% margins two sampled sites must differ by. It allows for the
	// number of sites that are large enough to differ at all.
	differMargins = 1.7
	// differGoroutines is the least difference in goroutines at a site.
	differGoroutines = 50
	maxDifferences   = 10
)

// versus makes a census that runs from a healthy program's last profile to a sick one's.
func versus(healthy, sick census) census {
	if len(healthy.x) == 0 || len(sick.x) == 0 {
		return census{x: []float64{0, 1}}
	}
	c := sick.fromNothing()
	for _, t := range healthy.fromNothing().tracks {
		slices.Reverse(t.level)
		c.tracks = append(c.tracks, t)
	}
	return c
}

// Compare lists what differs from the healthy sibling by more than noise.
func (r *Run) Compare(sibling *Run) *result.Comparison {
	c := &result.Comparison{Parts: []result.Difference{}, Sites: []result.Difference{}}
	exceeds := func(sick, healthy, floor float64) bool {
		return math.Abs(sick-healthy) >= max(floor, differShare*max(sick, healthy))
	}
	sick, healthy := r.Memory.Now, sibling.Memory.Now
	for _, part := range ledger.Parts() {
		mine, known := sick.Parts[part]
		theirs, alsoKnown := healthy.Parts[part]
		remainder := part == ledger.Unexplained || part == ledger.Anonymous
		floor := float64(measure.AreaFloor)
		if part == ledger.LiveHeap && min(r.Live.Len(), sibling.Live.Len()) == 0 { // it is sampled
			floor = max(floor, 3*math.Sqrt((mine+theirs)*measure.DefaultPeriod))
		}
		if known && alsoKnown && exceeds(mine, theirs, floor) && (!remainder || len(sick.Parts) == len(healthy.Parts)) {
			c.Parts = append(c.Parts, result.Difference{Name: string(part), Unit: result.UnitBytes, Sick: int64(mine), Healthy: int64(theirs)})
		}
	}
	heaps, dumps := versus(sibling.heaps, r.heaps), versus(sibling.dumps, r.dumps)
	for _, site := range heaps.bySite() {
		p := heaps.population(site.tracks)
		if exceeds(p.Size.Last(), p.Size.First(), max(siteFloor, differMargins*p.Gain().Margin())) {
			c.Sites = append(c.Sites, result.Difference{Name: site.key, Unit: result.UnitBytes, Sick: int64(p.Size.Last()), Healthy: int64(p.Size.First())})
		}
	}
	for _, site := range dumps.bySite() {
		if count := dumps.population(site.tracks).Size; exceeds(count.Last(), count.First(), differGoroutines) {
			c.Sites = append(c.Sites, result.Difference{Name: site.key, Unit: result.UnitCount, Sick: int64(count.Last()), Healthy: int64(count.First())})
		}
	}
	size := func(d result.Difference) int64 {
		if d.Unit == result.UnitCount {
			return LeastStack * max(d.Sick-d.Healthy, d.Healthy-d.Sick)
		}
		return max(d.Sick-d.Healthy, d.Healthy-d.Sick)
	}
	for _, list := range [][]result.Difference{c.Parts, c.Sites} {
		slices.SortStableFunc(list, func(x, y result.Difference) int { return cmp.Compare(size(y), size(x)) })
	}
	c.Sites = c.Sites[:min(len(c.Sites), maxDifferences)]
	return c
}

// Unlike returns the sites at which the program holds far more than a healthy sibling does.
func (r *Run) Unlike(sibling *Run) []*Site {
	heaps, dumps := versus(sibling.heaps, r.heaps), versus(sibling.dumps, r.dumps)
	return r.group(pairJudge{heaps, r.sizeJudge()}, heaps, dumps, nil, nil).sites(Unlike)
}
