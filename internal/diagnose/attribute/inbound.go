package attribute

import (
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// A request may keep this much that its own goroutines allocated, and this much from elsewhere.
	requestBytes, requestBytesElsewhere = 2 * units.MiB, 128 * units.KiB
	// Each request may start up to this many goroutines at one place, give or take this share.
	mostPerRequest, stepSlack = 4, 0.1
)

// addClients makes one leak of what clients hold open and of all that it causes further in. Handlers
// that stay after their clients have gone, or that are blocked on each other, remain stuck.
func (g *grouping) addClients() {
	entry := g.of.entry(catalog.InboundRequests)
	connections := g.leak(entry.Kind)
	for _, l := range g.leaks {
		if l.Entry.Kind != catalog.StuckGoroutine || len(l.goroutines) == 0 {
			continue
		}
		switch top := l.goroutines.largest(); {
		case top.wait().Brief() && top.under(entry.Signs.Goroutine) && connections != nil && inStep(connections.goroutines, top.growth()):
			g.absorb(l, func(other *Site) bool { return other == connections })
			return
		case !top.wait().Brief() && g.waitsForClient(top, entry, connections):
			l.Entry, l.function = entry, ""
		}
	}
	clients := g.leak(entry.Kind)
	if clients == nil {
		return
	}
	g.absorb(clients, func(other *Site) bool { return other.Entry == entry })
	if len(clients.goroutines) == 0 {
		return
	}
	requests := clients.goroutines.largest().growth()
	g.absorb(clients, func(other *Site) bool {
		return len(other.goroutines) > 0 && !other.goroutines.largest().wait().Brief() && inStep(other.goroutines, requests)
	})
	served := func(t *track) bool {
		return t.under(entry.Signs.Goroutine) || slices.ContainsFunc(clients.goroutines, func(started *track) bool { return started.root() == t.root() })
	}
	g.absorb(clients, func(other *Site) bool {
		if len(other.goroutines) > 0 || other.Entry.Kind != catalog.UnboundedGrowth || len(other.heap) == 0 {
			return false
		}
		each := other.heap.growth() / requests
		return each <= requestBytesElsewhere || each <= requestBytes && served(other.heap.largest())
	})
	clients.heap = append(clients.heap, g.rest.where(func(t *track) bool { return served(t) && t.growth() > 0 && t.quiet() })...)
	g.rest = g.rest.where(func(t *track) bool { return !served(t) })
}

// waitsForClient reports whether a goroutine serves a client that is still there, as far as stacks show.
func (g *grouping) waitsForClient(t *track, entry *catalog.Entry, connections *Site) bool {
	switch {
	case t.under(entry.Signs.Stream):
		return true
	case t.under(entry.Signs.Goroutine):
		return t.wait() == Network || connections != nil && connections.goroutines.growth() >= majority*t.growth()
	}
	// A server with a protocol of its own reads in the package that accepts.
	return t.wait() == Network && len(t.own) > 0 && slices.ContainsFunc(g.of.dumps.tracks, func(listener *track) bool {
		return len(listener.own) > 0 && listener.under(entry.Signs.Acquire) && packageOf(listener.site) == packageOf(t.site)
	})
}

func (p *place) under(symbols catalog.Symbols) bool {
	return slices.ContainsFunc(p.names, symbols.Match)
}

// inStep reports whether the commonest stack of some goroutines gained a whole number for each request.
func inStep(goroutines tracks, requests float64) bool {
	if len(goroutines) == 0 {
		return false
	}
	each := goroutines.largest().growth() / requests
	each = max(each, 1/each)
	return each <= mostPerRequest+stepSlack && math.Abs(each-math.Round(each)) <= stepSlack*math.Round(each)
}
