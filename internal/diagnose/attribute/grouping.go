package attribute

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
)

// A grouping sorts stacks into leaks. Leaks on one path all grow in step, so time cannot tell them
// apart; what the stacks are, and whose code made them, can.
type grouping struct {
	judge
	of           *Run
	heaps, dumps census
	// families are the metrics whose series matter.
	families []*Family

	// bySite are the heap's tracks by site, and matters says which of them the judge picked.
	bySite  []group[string]
	matters map[string]bool
	// proven holds the known causes that matter.
	proven map[*catalog.Entry]bool
	leaks  []*Site
	// rest are the heap tracks that belong to no leak.
	rest tracks
	// diffuse says that the heap as a whole matters.
	diffuse bool
}

const (
	// signShare is how much of a site's growth must be signs of a cause for the site to be that cause.
	signShare = 0.25
	// majority is how much of a site must be tied to a leak for the site to be part of it.
	majority = 0.5
	// swallowTimes is how many times its own size a known cause may be taken to keep alive.
	swallowTimes = 3
	// A cause lies behind its proven parts from this many samples, which stand for hundreds of small
	// objects, and this share of the parts' bytes. A client is about a tenth of its connection.
	containerSamples, containerShare = 2, 0.03
)

// find finds the leaks. Hinted are the causes that metrics have already shown.
func (g *grouping) find(hinted []*catalog.Entry) {
	g.proven = map[*catalog.Entry]bool{}
	for _, entry := range hinted {
		g.proven[entry] = true
	}
	g.judgeHeap()
	crowds := g.judgeGoroutines()
	g.proveContainers()
	g.addKnownCauses()
	for _, crowd := range crowds {
		g.addGoroutines(crowd)
	}
	g.addSites()
	g.merge()
}

// judgeHeap has each site, each known cause and the whole heap judged.
func (g *grouping) judgeHeap() {
	g.bySite, g.matters = g.heaps.bySite(), map[string]bool{}
	signs := g.heaps.bySign()
	var candidates []candidate
	for _, site := range g.bySite {
		candidates = append(candidates, candidate{tracks: site.tracks})
	}
	for _, sign := range signs {
		candidates = append(candidates, candidate{sign.tracks, sign.key})
	}
	if len(candidates) == 0 {
		return
	}
	picked := g.heap(append(candidates, candidate{tracks: g.heaps.tracks}))
	g.diffuse = picked[len(candidates)]
	for i, sign := range signs {
		g.proven[sign.key] = g.proven[sign.key] || picked[len(g.bySite)+i] ||
			sign.key.Class == catalog.Leak && g.explains(sign.tracks, slices.Contains(picked, true))
	}
	for i, site := range g.bySite {
		if g.matters[site.key] = picked[i]; !picked[i] {
			continue
		}
		if own := site.bySign(); len(own) > 0 && own[0].growth() >= signShare*site.growth() && g.supports(own[0].tracks) {
			g.proven[own[0].key] = true
		}
	}
}

// judgeGoroutines proves the known causes among the goroutines, and returns every crowd that matters.
func (g *grouping) judgeGoroutines() []candidate {
	var crowds []candidate
	for _, sign := range g.dumps.bySign() {
		if crowd := (candidate{sign.tracks, sign.key}); g.goroutines(crowd) {
			g.proven[sign.key] = true
			crowds = append(crowds, crowd)
		}
	}
	for _, site := range g.dumps.where(func(t *track) bool { return t.sign == nil }).bySite() {
		if crowd := (candidate{tracks: site.tracks}); g.goroutines(crowd) {
			crowds = append(crowds, crowd)
		}
	}
	return crowds
}

// proveContainers looks for the cause behind a proven one. A leaked client shows first in its
// connections, and the client itself may have only a few samples.
func (g *grouping) proveContainers() {
	for _, sign := range g.heaps.bySign() {
		isPart := func(e *catalog.Entry) bool { return g.proven[e] && slices.Contains(sign.key.Includes, e.Kind) }
		if !slices.ContainsFunc(g.of.known.Entries(), isPart) {
			continue
		}
		parts, lasting := g.heaps.where(func(t *track) bool { return isPart(t.sign) }), sign.where((*track).quiet)
		if g.supports(sign.tracks) || lasting.sum((*track).gained) >= containerSamples && lasting.growth() >= containerShare*parts.growth() {
			g.proven[sign.key] = true
		}
	}
}

// addKnownCauses starts a leak for each function that acquires a proven cause. A cause that is
// part of another gets one only where a function acquires it apart from that other.
func (g *grouping) addKnownCauses() {
	var parts []*catalog.Entry
	for _, entry := range g.of.known.Entries() {
		switch {
		case !g.proven[entry]:
		case g.partOfAnother(entry):
			parts = append(parts, entry)
		default:
			g.addKnownCause(entry)
		}
	}
	for _, entry := range parts {
		for _, caller := range g.acquirers(entry, true) {
			if g.supports(caller.tracks) && !slices.ContainsFunc(g.leaks, func(l *Site) bool { return g.nested(l, caller.tracks) }) {
				g.leaks = append(g.leaks, &Site{Entry: entry, function: caller.key})
				break
			}
		}
	}
}

func (g *grouping) partOfAnother(entry *catalog.Entry) bool {
	for other, proven := range g.proven {
		if proven && slices.Contains(other.Includes, entry.Kind) {
			return true
		}
	}
	return false
}

func (g *grouping) addKnownCause(entry *catalog.Entry) {
	first := &Site{Entry: entry}
	g.leaks = append(g.leaks, first)
	if entry.Class != catalog.Leak && len(entry.Signs.Goroutine)+len(entry.Signs.Decoding) > 0 {
		return // a cluster or a client is behind it, and no function
	}
	for _, caller := range g.acquirers(entry, false) {
		switch {
		case first.function == "":
			first.function = caller.key
		case g.matters[caller.key] && !g.nested(first, caller.tracks) && callsDirectly(caller.tracks, entry):
			g.leaks = append(g.leaks, &Site{Entry: entry, function: caller.key})
		}
	}
}

func callsDirectly(ts tracks, entry *catalog.Entry) bool {
	_, direct := ts.largest().acquirer(entry)
	return direct
}

// acquirers groups the heap by the user's function that acquires a resource, the likeliest to
// leak it first.
func (g *grouping) acquirers(entry *catalog.Entry, onlyDirect bool) []group[string] {
	callers := groupBy(g.heaps.tracks, func(t *track) string {
		if frame, direct := t.acquirer(entry); frame >= 0 && (direct || !onlyDirect) {
			return scope(t.names[frame])
		}
		return ""
	})
	callers = slices.DeleteFunc(callers, func(c group[string]) bool { return c.growth() <= 0 })
	// A healthy caller has calls in flight too, but those come and go. And a function that only uses
	// the resource, as by asking for a context's channel, can leave as much as the one that made it.
	lasting := func(c group[string]) float64 {
		return c.sum(func(t *track) float64 {
			weight := 1.0
			if t.quiet() {
				weight *= 2
			}
			if slices.ContainsFunc(t.names, entry.Signs.Acquire.Match) {
				weight *= 5
			}
			return weight * t.growth()
		})
	}
	slices.SortStableFunc(callers, func(a, b group[string]) int { return cmp.Compare(lasting(b), lasting(a)) })
	return callers
}

// nested reports whether tracks are made in a leak's function, or in one that it calls.
func (g *grouping) nested(l *Site, ts tracks) bool {
	return l.function != "" && ts.largest().passes(l.function)
}

// addGoroutines gives a crowd of goroutines to the leak that it belongs to, or starts one for it.
func (g *grouping) addGoroutines(crowd candidate) {
	l := g.home(crowd.tracks)
	if l != nil && l.Entry.Kind == catalog.InboundRequests && crowd.entry == nil && len(crowd.largest().own) > 0 {
		l = nil // whether a client is behind them is settled once all are known
	}
	switch {
	case l == nil && crowd.entry != nil:
		l = &Site{Entry: crowd.entry}
		g.leaks = append(g.leaks, l)
	case l == nil:
		l = &Site{Entry: g.of.entry(catalog.StuckGoroutine), function: g.starter(crowd.largest())}
		g.leaks = append(g.leaks, l)
	case crowd.entry == nil && slices.Contains(g.of.entry(catalog.StuckGoroutine).Includes, l.Entry.Kind) && len(crowd.largest().own) > 0:
		// A goroutine that never ends keeps its timer or its context; it is not the other way round.
		l.Entry, l.function = g.of.entry(catalog.StuckGoroutine), crowd.largest().site
	}
	l.goroutines = append(l.goroutines, crowd.tracks...)
}

// starter names the user's function behind a goroutine: where it is blocked, or else the one whose
// calls into the goroutine's package leave the most on the heap.
func (g *grouping) starter(goroutine *track) string {
	if len(goroutine.own) > 0 {
		return goroutine.site
	}
	pkg := packageOf(goroutine.site)
	made := g.heaps.where(func(t *track) bool {
		return len(t.own) > 0 && slices.ContainsFunc(t.library(), func(name string) bool { return packageOf(name) == pkg })
	}).bySite()
	if len(made) == 0 || made[0].growth() <= 0 {
		return ""
	}
	return made[0].key
}

// addSites gives each heap site to the leak that it belongs to. One that matters and belongs to
// none is a leak of its own.
func (g *grouping) addSites() {
	var minor []group[string]
	for _, site := range g.bySite {
		if !g.matters[site.key] {
			minor = append(minor, site)
			continue
		}
		l := cmp.Or(g.home(site.tracks), g.caller(site))
		if name, decodes := site.largest().objectType(); l != nil && l.External() && name != "" && !decodes {
			l = nil // an informer makes no copies
		}
		if foreign := g.tooLargeFor(l, site.tracks); len(foreign) > 0 {
			l.heap = append(l.heap, site.where(func(t *track) bool { return !slices.Contains(foreign, t) })...)
			l, site.tracks = nil, foreign
		}
		if l == nil && site.largest().inRuntime() { // the records of goroutines, whose stacks say no more
			minor, g.diffuse = append(minor, site), true
			continue
		}
		if l == nil && len(site.largest().own) == 0 {
			l = g.dwarfing(site)
		}
		if l == nil {
			l = &Site{Entry: g.of.entry(catalog.UnboundedGrowth)}
			if len(site.largest().own) > 0 {
				l.function = site.key
			}
			g.leaks = append(g.leaks, l)
		}
		l.heap = append(l.heap, site.tracks...)
	}
	for _, site := range minor {
		l := g.home(site.tracks)
		if l == nil && g.supports(site.tracks) {
			l = g.caller(site)
		}
		if l == nil || site.growth() <= 0 && !slices.ContainsFunc(site.tracks, func(t *track) bool { return t.sign == l.Entry }) {
			g.rest = append(g.rest, site.tracks...)
			continue
		}
		l.heap = append(l.heap, site.tracks...)
	}
}

// tooLargeFor returns the tracks of the user's code that have nothing of a leak's known cause in them,
// if they are far more than all that has. They are then a leak of their own.
func (g *grouping) tooLargeFor(l *Site, ts tracks) tracks {
	if l == nil || len(l.Entry.Signs.Heap) == 0 || l.Entry.Kind == catalog.InboundRequests {
		return nil
	}
	foreign := ts.where(func(t *track) bool { return len(t.own) > 0 && !l.explains(t) })
	explained := g.heaps.where(l.explains).growth() + UsualStack*l.goroutines.growth()
	if foreign.growth() < max(siteFloor, swallowTimes*explained) {
		return nil
	}
	return foreign
}

// dwarfing returns a leak beside which a site is small. With none of the user's code and no known
// cause, such a site is far more likely kept by that leak than a second one.
func (g *grouping) dwarfing(site group[string]) *Site {
	for _, l := range g.leaks {
		if site.growth() < signShare*l.heap.growth() {
			return l
		}
	}
	return nil
}

// caller returns the first leak whose function is called, directly or not, by a site. What a caller
// allocates is often what it hands to the function that keeps it. That goes for a framework too,
// which makes a context and a logger for each call.
func (g *grouping) caller(site group[string]) *Site {
	for _, l := range g.leaks {
		calls := func(t *track) bool {
			return kin(t.site, l.function) && (t.growth() > 0 && t.passes(site.key) || len(t.own) > 0 && declared(t.root()) == declared(site.key) && len(site.largest().own) == 0)
		}
		if slices.ContainsFunc(g.heaps.tracks, calls) {
			return l
		}
	}
	return nil
}

// addSpread makes a leak of what is left, for growth that is proven but that no site shows alone.
func (g *grouping) addSpread() {
	l := &Site{Entry: g.of.entry(catalog.UnboundedGrowth), Spread: true}
	for _, site := range g.rest.bySite() {
		if quiet := site.where((*track).quiet); g.heaps.population(quiet).NeverFalls(1) {
			l.heap = append(l.heap, quiet...)
		}
	}
	if l.heap.growth() < g.rest.growth()*signShare {
		l.heap = g.rest // the leak shares its stacks with garbage
	}
	l.function = commonCaller(l.heap)
	if signs := l.heap.bySign(); len(signs) > 0 && signs[0].key.Class == catalog.Leak &&
		signs[0].growth() >= signShare*l.heap.growth() && signs[0].sum((*track).gained) > 1 {
		l.Entry = signs[0].key
		if callers := g.acquirers(l.Entry, false); len(callers) > 0 {
			l.function = callers[0].key
		}
	}
	g.leaks = append(g.leaks, l)
}

// commonCaller names the user's deepest function under which most of the growth lies.
func commonCaller(ts tracks) string {
	for _, site := range ts.bySite() {
		if site.growth() <= 0 {
			break
		}
		top := site.largest()
		for _, frame := range top.own {
			function := scope(top.names[frame])
			under := ts.where(func(t *track) bool { return t.passes(function) })
			if under.growth() >= majority*ts.growth() && under.sum((*track).gained) > 1 {
				return function
			}
		}
	}
	return ""
}
