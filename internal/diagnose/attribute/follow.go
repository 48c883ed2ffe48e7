package attribute

import (
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A Unit is what a leak is measured in.
type Unit uint8

// The units, from the least exact.
const (
	Bytes Unit = iota
	Goroutines
	Series
)

// A Pace is how fast a leak grows in some run. Where it does not, High is the fastest that could hide.
type Pace struct {
	trend.Interval
	Grows bool
}

// unseenGains is how many gains may have been due where none came, 19 times in 20.
const unseenGains = 3

// TrendPace returns the pace of a whole figure, and whether it has one.
func TrendPace(t measure.Trend) (Pace, bool) {
	if t.Shape.Settled() && !t.Creeps {
		return Pace{Interval: trend.Interval{High: t.Hidden}}, true
	}
	pace := Pace{Interval: t.Slope, Grows: t.Rising()}
	pace.High = max(pace.High, t.Hidden)
	return pace, t.Shape != trend.Short
}

// Paces follows a site into a run, which may be its own or one of another build, in each unit that both have.
func (l *Site) Paces(in *Run) map[Unit]Pace {
	paces := map[Unit]Pace{}
	if pace, ok := l.heapPace(in); ok {
		paces[Bytes] = pace
	}
	switch {
	case len(l.goroutines) > 0 && len(in.dumps.x) >= trend.MinPoints:
		paces[Goroutines] = in.countPace(in.dumps.population(l.Run.matching(l.goroutines, in, in.dumps.tracks)).Size)
	case l.Count.Len() > 0 && in.Goroutines.Len() >= trend.MinPoints:
		paces[Goroutines] = in.countPace(in.Goroutines.Series)
	}
	if len(l.Families) > 0 && len(in.scrapes()) >= trend.MinPoints {
		all := in.seriesOf("")
		for _, family := range l.Families {
			for i, series := range in.seriesOf(family.Name).Y {
				all.Y[i] += series
			}
		}
		paces[Series] = in.countPace(all)
	}
	return paces
}

func (r *Run) countPace(count trend.Series) Pace {
	if fit := r.FitCount(count, goroutineFloor); fit.Rising() || r.Accrues(count) {
		return Pace{countSlope(count), true}
	}
	pace, _ := TrendPace(r.FitCount(count, unseenGains))
	pace.Grows = false
	return pace
}

// heapPace takes the site's samples, and the exact heap where that says more.
func (l *Site) heapPace(in *Run) (Pace, bool) {
	whole, known := TrendPace(in.Heap())
	switch {
	case l.Slope.Value <= 0:
		return Pace{}, false
	case l.Run == in:
		return Pace{l.Slope, true}, true
	case l.Spread || l.Basis == Accrued || !in.HeapFollowed(): // Entries that accrue have no stacks to follow.
		return whole, known
	}
	p := in.heaps.population(l.Run.matching(l.heap, in, in.heaps.tracks))
	unseen := unseenGains * in.Period
	gain := p.Gain()
	pace := Pace{Interval: trend.Interval{Value: gain.Value, Low: gain.Low, High: max(gain.High, max(gain.Value, 0)+unseen)}.Scale(1 / p.Size.Span())}
	// What a fix has bounded still fills at first.
	late := max(p.Size.LateGrowth(), 0)
	pace.High = min(pace.High, (late+max(unseen, 2*math.Sqrt(in.Period*(late+p.Size.Setback()))))/(p.Size.Span()/2))
	if in.Live.Shape.Settled() && in.heaps.shrinkage() < offsetShare*gain.Value+siteFloor {
		pace.High = min(pace.High, whole.High)
	}
	pace.Value = min(max(pace.Value, 0), pace.High)
	pace.Low = min(max(pace.Low, 0), pace.Value)
	return pace, true
}

// A path tells one stack from another across builds, in which lines move and closures are renumbered.
type path struct{ landmark, site, caller string }

// renamed stands in a path for a function that the other build lacks.
const renamed = "?"

// has reports whether a function may be in the run's build.
func (r *Run) has(function string, other *Run) bool {
	if r.functions == nil {
		r.functions = map[string]bool{"": true}
		for _, stack := range r.Lifetime.Stacks {
			for _, name := range r.heapSurvey.place(stack).names {
				r.functions[declared(name)] = true
			}
		}
	}
	return r.Build.ID != "" && r.Build.ID == other.Build.ID || r.functions[declared(function)]
}

// pathOf gives the path of one of a run's stacks, as another run would know it.
func (r *Run) pathOf(p *place, other *Run) path {
	name := func(function string) string {
		if !other.has(function, r) {
			return renamed
		}
		return declared(function)
	}
	return path{name(p.landmark()), name(p.site), name(p.caller())}
}

// matching returns those of another run's tracks that have the path of one of this run's that grew.
func (r *Run) matching(grown tracks, other *Run, theirs tracks) tracks {
	paths := r.paths(grown, other)
	return theirs.where(func(t *track) bool { return paths[other.pathOf(t.place, r)] })
}

func (r *Run) paths(grown tracks, other *Run) map[path]bool {
	paths := map[path]bool{}
	for _, t := range grown {
		if t.growth() > 0 {
			paths[r.pathOf(t.place, other)] = true
		}
	}
	return paths
}

// Same reports whether a site of another run is this one: by its stacks, its metrics, or else its kind and
// function, which may have been renamed or split.
func (l *Site) Same(other *Site) bool {
	mostly := func(mine, theirs tracks) bool {
		return theirs.growth() > 0 && l.Run.matching(mine, other.Run, theirs).growth() >= majority*theirs.growth()
	}
	calls := func(caller, callee *Site) bool {
		return !caller.Run.has(callee.function, callee.Run) && slices.ContainsFunc(slices.Concat(callee.heap, callee.goroutines), func(t *track) bool { return t.passes(caller.function) })
	}
	switch {
	case !l.Named() || !other.Named(), mostly(l.heap, other.heap), mostly(l.goroutines, other.goroutines):
		return true
	case len(l.Families) > 0 && len(other.Families) > 0:
		return slices.ContainsFunc(l.Families, func(f *Family) bool {
			return slices.ContainsFunc(other.Families, func(g *Family) bool { return f.Name == g.Name })
		})
	case l.Entry.Kind != other.Entry.Kind:
		return false
	}
	return l.function == "" || other.function == "" || declared(l.function) == declared(other.function) ||
		!other.Run.has(l.function, l.Run) && !l.Run.has(other.function, other.Run) || calls(l, other) || calls(other, l)
}

// Resembles reports whether two runs may be of one program, by the user's packages in their stacks or else
// by their metrics. Two binaries of one name need share less.
func (r *Run) Resembles(other *Run) bool {
	const enough, sameNameShare, otherNameShare = 3, 0.1, 0.6
	share := sameNameShare
	if r.Build.Binary != other.Build.Binary && r.Build.Binary != "" && other.Build.Binary != "" {
		share = otherNameShare
	}
	for _, parts := range []func(*Run) map[string]bool{(*Run).ownParts, (*Run).ownMetrics} {
		mine, theirs, shared := parts(r), parts(other), 0.0
		for name := range mine {
			if theirs[name] {
				shared++
			}
		}
		if fewer := min(len(mine), len(theirs)); fewer >= enough {
			return shared >= share*float64(fewer)
		}
	}
	return true
}

// ownParts are the user's packages, and the functions of package main, which every program has.
func (r *Run) ownParts() map[string]bool {
	parts := map[string]bool{}
	for _, stack := range r.Lifetime.Stacks {
		p := r.heapSurvey.place(stack)
		for _, i := range p.own {
			if pkg := packageOf(p.names[i]); pkg != "main" {
				parts[pkg] = true
			} else if name := declared(p.names[i]); name != "main.main" && name != "main.init" {
				parts[name] = true
			}
		}
	}
	return parts
}

func (r *Run) ownMetrics() map[string]bool {
	names := map[string]bool{}
	for _, family := range r.Last().Families {
		if !r.known.IsRuntimeMetric(family.Name) {
			names[family.Name] = true
		}
	}
	return names
}
