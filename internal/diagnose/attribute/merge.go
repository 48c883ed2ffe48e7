package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/units"
)

// merge joins the leaks that have one reason.
func (g *grouping) merge() {
	g.addClients()
	g.joinHandlers()
	g.joinByObjectType()
	g.joinSeries()
	for _, l := range slices.Clone(g.leaks) {
		if slices.Contains(g.leaks, l) {
			g.joinTwins(l)
			g.joinByCaller(l)
		}
	}
}

// leak returns the first leak of a kind, or nil.
func (g *grouping) leak(kind catalog.Kind) *Site {
	if i := slices.IndexFunc(g.leaks, func(l *Site) bool { return l.Entry.Kind == kind }); i >= 0 {
		return g.leaks[i]
	}
	return nil
}

// absorb makes every other leak that passes a test a part of one.
func (g *grouping) absorb(into *Site, belongs func(*Site) bool) {
	g.leaks = slices.DeleteFunc(slices.Clone(g.leaks), func(other *Site) bool {
		if other == into || !belongs(other) {
			return false
		}
		into.heap, into.goroutines = slices.Concat(into.heap, other.heap), slices.Concat(into.goroutines, other.goroutines)
		return true
	})
}

// joinTwins joins goroutines that are started together. Where one reads a connection the others end with
// it, and one that waits for a group ends with the others.
func (g *grouping) joinTwins(l *Site) {
	g.absorb(l, func(other *Site) bool {
		twin := startedTogether(l, other)
		if twin && other.function != "" && (other.goroutines.largest().wait() == Network || l.goroutines.largest().wait() == WaitGroup) {
			l.function = other.function
		}
		return twin
	})
}

// twinShare is how closely two counts agree where one thing starts a goroutine at each place.
const twinShare = 0.03

// startedTogether reports whether two sets of stuck goroutines are of one type or function, and gained as
// many or are a group and what waits for it.
func startedTogether(a, b *Site) bool {
	if a.Entry.Kind != catalog.StuckGoroutine || a.Entry != b.Entry || len(a.goroutines) == 0 || len(b.goroutines) == 0 {
		return false
	}
	x, y := a.goroutines.largest(), b.goroutines.largest()
	return packageOf(x.site) == packageOf(y.site) && receiver(x.site) == receiver(y.site) &&
		(math.Abs(x.growth()-y.growth()) <= twinShare*x.growth() || (x.wait() == WaitGroup) != (y.wait() == WaitGroup))
}

// receiver names the type that a method is of, or else the declared function.
func receiver(function string) string {
	name, pkg := declared(function), packageOf(function)
	if i := slices.Index([]byte(name[min(len(pkg)+1, len(name)):]), '.'); i >= 0 {
		return name[:len(pkg)+1+i]
	}
	return name
}

// joinByObjectType joins an informer's objects with others of their type. Where most were copied and not
// decoded, the code that copies them says more than the informer.
func (g *grouping) joinByObjectType() {
	cache := g.leak(catalog.InformerCache)
	if cache == nil || cache.objects().mainType() == "" {
		return
	}
	alike := func(l *Site) bool {
		return (l == cache || l.Entry.Kind == catalog.UnboundedGrowth) && l.objects().mainType() == cache.objects().mainType()
	}
	keeper, decoded := cache, g.heaps.where(func(t *track) bool { _, decodes := t.objectType(); return decodes }).growth()
	for _, l := range g.leaks {
		if alike(l) && l.heap.where(func(t *track) bool { _, decodes := t.objectType(); return !decodes }).growth() > decoded {
			keeper = l
		}
	}
	same := slices.DeleteFunc(slices.Clone(g.leaks), func(l *Site) bool { return !alike(l) })
	g.absorb(keeper, func(l *Site) bool { return slices.Contains(same, l) })
}

// seriesBytes is the most that one series of a metric takes: a histogram with many buckets and long labels.
const seriesBytes = 8 * units.KiB

// joinSeries gives the metrics to their leak. Where no known library makes their series, the memory that
// grows elsewhere is theirs, unless it is too much for that.
func (g *grouping) joinSeries() {
	var series float64
	for _, family := range g.families {
		series += cmp.Or(family.Series.Growth(), family.Series.Last())
	}
	for _, l := range g.leaks {
		if l.Entry.Kind == catalog.MetricCardinality {
			l.Families = g.families
		}
	}
	l := g.leak(catalog.MetricCardinality)
	if l == nil || l.function != "" {
		return
	}
	g.absorb(l, func(other *Site) bool {
		theirs := other.Entry.Kind == catalog.UnboundedGrowth && other.heap.growth() <= seriesBytes*series
		if theirs {
			l.function = cmp.Or(l.function, other.function)
		}
		return theirs
	})
}

// joinByCaller joins sites of no known cause that grow under one caller. Two leaks may share a caller
// too, so it takes two of three signs: the caller is not the entry point that calls everything, the
// sites are in other packages, and a gauge accounts for the growth.
func (g *grouping) joinByCaller(l *Site) {
	plain := func(s *Site) bool {
		return s.Entry.Kind == catalog.UnboundedGrowth && s.function != "" && len(s.heap) > 0
	}
	if !plain(l) {
		return
	}
	top, depth := l.heap.largest(), -1
	g.absorb(l, func(other *Site) bool {
		if !plain(other) {
			return false
		}
		theirs := other.heap.largest()
		at := slices.IndexFunc(top.own, func(i int) bool { return theirs.passes(scope(top.names[i])) })
		if at < 0 {
			return false
		}
		pkg, signs := packageOf(top.names[top.own[at]]), 0
		for _, sign := range []bool{at < len(top.own)-1, packageOf(top.site) != pkg || packageOf(theirs.site) != pkg} {
			if sign {
				signs++
			}
		}
		if signs == 0 || signs == 1 && !g.of.followsGauge() {
			return false
		}
		depth = max(depth, at)
		return true
	})
	if depth >= 0 {
		// The finding's figures are now those of the caller, so it has all that grows under that.
		l.function = scope(top.names[top.own[depth]])
		g.absorb(l, func(other *Site) bool { return plain(other) && g.nested(l, other.heap) })
	}
}
