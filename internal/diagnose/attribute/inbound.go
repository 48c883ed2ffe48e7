package attribute

import (
	"math"
	"slices"
	"strings"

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
	g.absorb(clients, startedFor(requests))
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

// joinHandlers makes one leak of handlers that are stuck, the goroutines that each has started, and what
// the server keeps for their requests.
func (g *grouping) joinHandlers() {
	entry := g.of.entry(catalog.InboundRequests)
	for _, l := range slices.Clone(g.leaks) {
		handlers := l.goroutines.where(func(t *track) bool { return t.under(entry.Signs.Goroutine) && len(t.own) > 0 })
		if l.Entry.Kind == catalog.StuckGoroutine && handlers.growth() > 0 && slices.Contains(g.leaks, l) {
			started := startedFor(handlers.largest().growth())
			l.function, l.Abandoned = handlers.ownFunction(), !handlers.largest().wait().Brief()
			g.absorb(l, func(other *Site) bool {
				if len(other.goroutines) > 0 {
					return other.Entry == l.Entry && started(other)
				}
				return other.Entry == entry || other.Entry.Kind == catalog.UnboundedGrowth && other.function == "" &&
					len(other.heap) > 0 && other.heap.largest().under(entry.Signs.Goroutine)
			})
		}
	}
}

// startedFor returns a test for the goroutines that were started for each of so many requests.
func startedFor(requests float64) func(*Site) bool {
	return func(l *Site) bool {
		return len(l.goroutines) > 0 && !l.goroutines.largest().wait().Brief() && inStep(l.goroutines, requests)
	}
}

// waitsForClient reports whether a goroutine serves a client that is still there, as far as stacks show.
func (g *grouping) waitsForClient(t *track, entry *catalog.Entry, connections *Site) bool {
	switch {
	case t.under(entry.Signs.Stream) && !t.under(entry.Signs.Unary):
		return true
	case t.under(entry.Signs.Goroutine):
		return g.readsPeer(t, entry) || connections != nil && connections.goroutines.growth() >= majority*t.growth()
	// A WebSocket has left the server's goroutines, but keeps the buffers that it was accepted with.
	case g.readsPeer(t, entry) && g.supports(g.heaps.where(func(made *track) bool { return made.sign == entry || made.under(entry.Signs.Acquire) })):
		return true
	}
	// A server with a protocol of its own reads in the package that accepts.
	return t.wait() == Network && len(t.own) > 0 && slices.ContainsFunc(g.of.dumps.tracks, func(listener *track) bool {
		return listener.under(entry.Signs.Acquire) && listener.accepts() && packageOf(listener.site) == packageOf(t.site)
	})
}

// accepts reports whether the user's code calls a listener itself, and does not leave that to a library's server.
func (p *place) accepts() bool {
	return len(p.own) > 0 && p.own[0] > 0 && strings.Contains(p.names[p.own[0]-1], ".Accept")
}

// readsPeer reports whether a goroutine waits on a connection by itself, and not through the client of
// another service, such as a database's driver.
func (g *grouping) readsPeer(t *track, entry *catalog.Entry) bool {
	return t.wait() == Network && !slices.ContainsFunc(t.library(), func(name string) bool {
		return !g.of.known.IsStandard(packageOf(name)) && !entry.Signs.Related.Match(name)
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
