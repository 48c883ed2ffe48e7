// Package attribute finds the sites that hold a run's memory, and the function behind each. Stacks, a
// table's rows and holders all lead to a [Site]. The package draws no verdict.
package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// A Run is a measured run, with every stack followed through its profiles.
type Run struct {
	*measure.Run
	// Growing are the sites that keep growing, largest first.
	Growing []*Site

	known        *catalog.Catalog
	code         *codebase.Code
	heapSurvey   *survey
	heaps, dumps census
	staircases   []staircase
	// functions are those in any stack, once another run has asked for them.
	functions map[string]bool
}

const (
	// explainedShare is how much of the exact heap's growth the leaks' samples must come to for
	// the rest to be put down to sampling.
	explainedShare = 0.4
	// sampledFloor is the least growth that many sites together can show.
	sampledFloor = 2 * siteFloor
	// LeastStack is the size of a new goroutine's stack.
	LeastStack = 2 * units.KiB
	// UsualStack is that of one that has served a request.
	UsualStack = 8 * units.KiB
)

// NewRun follows a run's stacks. Own lists the import path prefixes of the user's code; if it is empty,
// they are worked out from the profiles.
func NewRun(measured *measure.Run, known *catalog.Catalog, own []string) *Run {
	r := &Run{Run: measured, known: known, code: codebase.New(frames(measured), measured.Build.GoVersion, known, own)}
	r.heapSurvey = r.newSurvey(heapSigns)
	r.heaps = takeCensus(r.Axis, r.heapSurvey, heapProfile)
	r.dumps = takeCensus(r.Axis, r.newSurvey(goroutineSigns), goroutineProfile)
	r.staircases = r.findStaircases()
	r.Growing = r.findGrowing()
	return r
}

// frames returns the distinct frames of a run's stacks and tables, without their lines.
func frames(r *measure.Run) []evidence.Frame {
	seen := map[evidence.Frame]bool{}
	var all []evidence.Frame
	for _, stack := range r.Lifetime.Stacks {
		for _, f := range stack.Frames {
			if f.Line = 0; !seen[f] {
				seen[f], all = true, append(all, f)
			}
		}
	}
	for _, table := range r.Source.Tables {
		for _, row := range table.Rows {
			all = append(all, row.Frame)
		}
	}
	return all
}

func (r *Run) entry(kind catalog.Kind) *catalog.Entry {
	entry, _ := r.known.Lookup(kind)
	return entry
}

// Profiled reports whether the run has stacks or rows to name a site by.
func (r *Run) Profiled() bool {
	return len(r.heaps.x)+len(r.dumps.x) > 0 || cmp.Or(r.Tables.Heap, r.Tables.Diff, r.Tables.Goroutines) != nil
}

// HeapFollowed reports whether there are enough heap profiles to show a site's trend.
func (r *Run) HeapFollowed() bool { return len(r.heaps.x) >= trend.MinPoints }

func (r *Run) findGrowing() []*Site {
	families := r.families(func(s trend.Series) bool { return r.FitCount(s, seriesFloor).Rising() || r.Accrues(s) })
	hinted := slices.DeleteFunc(r.known.Entries(), func(e *catalog.Entry) bool { return len(r.climbingMetrics(e)) == 0 })
	g := r.group(growthJudge{r, r.climbed(leakSteps)}, r.heaps, r.dumps, families, hinted)

	var explained float64
	for _, l := range g.leaks {
		explained += l.heap.growth()
		// What grows without bound is a leak, even at a site where memory usually comes back.
		if l.Entry.Class != catalog.Leak && !l.External() {
			l.Entry = r.entry(catalog.UnboundedGrowth)
		}
	}
	unexplained := r.Live.Rising() && explained < explainedShare*r.Live.Slope.Value*r.Live.Span() && g.rest.growth() >= sampledFloor
	switch {
	case len(g.leaks) == 0 && len(r.dumps.x) < trend.MinPoints && (r.Goroutines.Rising() || r.Accrues(r.Goroutines.Series)):
		g.leaks = append(g.leaks, &Site{Entry: r.entry(catalog.StuckGoroutine), Spread: true})
	case len(g.leaks) == 0 && (r.Live.Rising() || g.diffuse || len(r.heaps.x) == 0 && r.Heap().Rising()),
		unexplained && g.leak(catalog.InboundRequests) == nil:
		g.addSpread()
	}
	if len(r.heaps.x) > 1 {
		for _, l := range g.leaks {
			r.blameCaller(l)
			r.blameConsumer(l)
		}
	}
	sites := g.sites(Grew)
	if len(sites) == 1 && r.Live.Rising() {
		sites[0].Slope = r.Live.Slope // the exact heap gives the rate of the only leak
	}
	return sites
}

// HeapSlope is how fast the heap grows: by the exact figure if that shows it, else by the growing sites' samples.
func (r *Run) HeapSlope() trend.Interval {
	if r.Live.Rising() || len(r.heaps.x) == 0 && r.Heap().Rising() {
		return r.Heap().Slope
	}
	var all tracks
	for _, l := range r.Growing {
		all = append(all, l.heap...)
	}
	if all.growth() <= 0 {
		return trend.Interval{}
	}
	if slope := r.sampledSlope(all); slope.Low > 0 {
		return slope
	}
	return trend.Interval{}
}

// Large returns what is suspect where growth is not shown: what grew between the only two profiles, or
// else what is large in the last.
func (r *Run) Large() []*Site {
	if max(len(r.heaps.x), len(r.dumps.x)) == 2 {
		if sites := r.group(pairJudge{r.heaps, r.sizeJudge()}, r.heaps, r.dumps, nil, nil).sites(Grew); len(sites) > 0 {
			return sites
		}
	}
	families := r.families(func(s trend.Series) bool { return s.Last() >= standingSeries })
	return r.group(r.sizeJudge(), r.heaps.fromNothing(), r.dumps.fromNothing(), families, nil).sites(Stands)
}

func (r *Run) sizeJudge() sizeJudge {
	return sizeJudge{r.Sampled.Last(), max(r.dumps.sum((*track).now), r.Goroutines.Last())}
}

func (r *Run) group(j judge, heaps, dumps census, families []*Family, hinted []*catalog.Entry) *grouping {
	g := &grouping{judge: j, of: r, heaps: heaps, dumps: dumps, families: families}
	if len(families) > 0 {
		hinted = append(hinted, r.entry(catalog.MetricCardinality))
	}
	g.find(hinted)
	return g
}

// sites describes the leaks, largest first.
func (g *grouping) sites(basis Basis) []*Site {
	for _, l := range g.leaks {
		g.of.describe(l, basis, g.heaps, g.dumps)
	}
	size := func(l *Site) float64 { return l.Gain.Value + LeastStack*l.goroutines.growth() }
	slices.SortStableFunc(g.leaks, func(a, b *Site) int { return cmp.Compare(size(b), size(a)) })
	return g.leaks
}

// EachStack calls yield with each stack of the heap or of the goroutines: its functions, innermost first,
// which of them are the user's, and what it gained. With one profile, that is what stands there.
func (r *Run) EachStack(goroutines bool, yield func(functions []string, own []int, gained float64)) (grew bool) {
	c := r.heaps
	if goroutines {
		c = r.dumps
	}
	if grew = len(c.x) > 1; !grew {
		c = c.fromNothing()
	}
	for _, stack := range groupBy(c.tracks, func(t *track) *place { return t.place }) {
		yield(stack.key.names, stack.key.own, stack.growth())
	}
	return grew
}
