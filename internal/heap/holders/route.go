package holders

import (
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

// Shared memory has many paths. This file finds the cheapest, at prices that favour a few named
// fields from a root that lasts.
const (
	fieldCost = 2
	// An element, or a closure's variable, has no name, and is often there by chance.
	unnamedCost = 5
	guessCost   = 4
	untypedCost = 10

	goroutineCost = 1
	// A goroutine that started late is likely to be serving one request.
	lateGoroutineCost = 6
	callbackCost      = 8
	// poolCost is above that of any path that is worth showing.
	poolCost = 500

	// mostHops bounds a search to about a second and 30 MiB. What it misses gets the path that it hangs by.
	mostHops = 250_000
)

// A hop is a way to a vertex that the search has yet to take, or has taken.
type hop struct {
	from int32 // in search.hops, or -1 at a root
	at   graph.Vertex
	view view
	// holder is the function that has the pointer, if that is known. It is a clue to the type.
	holder string
	// named reports that the view is as good as it gets, and has been paid for.
	named bool
}

// A search is Dijkstra's algorithm, with a queue for each cost.
type search struct {
	*analysis
	hops   []hop
	queues [][]int32
	// lowest is the cost of the cheapest hop to each vertex, plus one. It is 0 for one that leads to no target.
	lowest []uint16
	taken  map[graph.Vertex]int32
}

const unreached = math.MaxUint16

// routes returns the cheapest trail to each of the targets that the search reaches.
func (a *analysis) routes(targets []graph.Vertex) map[graph.Vertex]trail {
	found := map[graph.Vertex]trail{}
	targets = slices.DeleteFunc(slices.Clone(targets), func(v graph.Vertex) bool { return a.groupAt(v) != nil })
	if len(targets) == 0 {
		return found
	}
	s := &search{analysis: a, lowest: make([]uint16, a.tree.Len()), taken: map[graph.Vertex]int32{}}
	s.admit(targets)
	s.startAtRoots()
	wanted := map[graph.Vertex]bool{}
	for _, v := range targets {
		wanted[v] = true
	}
	for cost := 0; cost < len(s.queues) && len(found) < len(wanted); cost++ {
		for n := 0; n < len(s.queues[cost]) && len(found) < len(wanted); n++ {
			if i := s.queues[cost][n]; s.take(i, cost) && wanted[s.hops[i].at] {
				found[s.hops[i].at] = s.trail(i)
			}
		}
	}
	return found
}

// admit lets the search into the vertices that lead to a target, which leaves out most of a program's data.
func (s *search) admit(targets []graph.Vertex) {
	for _, v := range targets {
		s.lowest[v] = unreached
	}
	// Referrers mostly come earlier, so a backward sweep finds them with no queue. The stack has the others.
	var later []graph.Vertex
	for v := graph.Vertex(s.tree.Len() - 1); v > graph.Start; v-- {
		if s.lowest[v] == 0 {
			continue
		}
		for later = append(later, v); len(later) > 0; {
			to := later[len(later)-1]
			later = later[:len(later)-1]
			for from := range s.tree.Referrers(to) {
				if s.lowest[from] == 0 {
					if s.lowest[from] = unreached; from > v {
						later = append(later, from)
					}
				}
			}
		}
	}
}

func (s *search) startAtRoots() {
	var latest uint64
	for i := range s.groups {
		latest = max(latest, s.groups[i].oldest())
	}
	for i := range s.groups {
		g := &s.groups[i]
		v, reached := s.tree.Vertex(s.objects + goruntime.Object(i))
		if !reached || s.lowest[v] == 0 {
			continue
		}
		cost := callbackCost
		switch {
		case g.tenure == untilCollected:
			cost = poolCost
		case g.tenure == forGood:
			cost = 0
		case g.oldest() > latest/2:
			cost = lateGoroutineCost
		case g.kind == goruntime.RootGoroutine:
			cost = goroutineCost
		}
		s.offer(hop{from: -1, at: v, named: true}, cost)
	}
}

// offer queues a hop unless there is one as cheap. One with a type may still beat one without.
func (s *search) offer(h hop, cost int) {
	worst := cost
	if !h.named {
		worst += untypedCost
	}
	if cost+1 >= int(s.lowest[h.at]) || worst+1 >= unreached || len(s.hops) == mostHops || !h.named && worst+1 == int(s.lowest[h.at]) {
		return
	}
	s.lowest[h.at] = min(s.lowest[h.at], uint16(worst+1))
	s.hops = append(s.hops, h)
	s.queue(int32(len(s.hops)-1), cost)
}

func (s *search) queue(i int32, cost int) {
	for len(s.queues) <= cost {
		s.queues = append(s.queues, nil)
	}
	s.queues[cost] = append(s.queues[cost], i)
}

// take reports whether a hop is the cheapest to its vertex, and then offers those that follow it.
// Working out a type is slow, so it is put off until here, and may send the hop back to the queue.
func (s *search) take(i int32, cost int) bool {
	h := &s.hops[i]
	if _, done := s.taken[h.at]; done {
		return false
	}
	if !h.named {
		h.view, h.named = s.identify(h.view, s.tree.Node(h.at), h.holder), true
		if doubt := h.view.doubt(); doubt > 0 {
			s.queue(i, cost+doubt)
			return false
		}
	}
	s.taken[h.at] = i
	if g := s.groupAt(h.at); g != nil {
		s.leaveRoots(g, i, cost)
		return true
	}
	from, o := h.view, s.tree.Node(h.at)
	for _, p := range s.heap.AppendPointers(nil, o) {
		if v, open := s.isOpen(p.To); open {
			field, to := s.follow(from, s.heap.Addr(o)+p.Offset, p)
			s.offerView(hop{from: i, at: v, view: to, holder: from.function}, cost+stepCost(from, field, to))
		}
	}
	return true
}

func (s *search) leaveRoots(g *group, i int32, cost int) {
	for _, root := range g.members {
		collecting := collectorFrames(root)
		for j, p := range root.Pointers {
			if v, open := s.isOpen(p.To); open && s.holds(root, j, collecting) {
				left, to := s.leavePointer(root, j)
				s.offerView(hop{from: i, at: v, view: to, holder: left.frame}, cost+stepCost(view{}, left.field, to))
			}
		}
	}
}

func (s *search) isOpen(o goruntime.Object) (graph.Vertex, bool) {
	v, reached := s.tree.Vertex(o)
	if !reached || s.lowest[v] == 0 || s.isPrivate(o) {
		return 0, false
	}
	_, done := s.taken[v]
	return v, !done
}

func (s *search) offerView(h hop, cost int) {
	o := s.tree.Node(h.at)
	if s.isPool(o) {
		cost += poolCost
	}
	if s.isPart(h.view, o) {
		cost += untypedCost
	}
	if h.named = !s.isVague(h.view, o); h.named {
		cost += h.view.doubt()
	}
	s.offer(h, cost)
}

func stepCost(from view, field string, to view) int {
	switch {
	case to.isInside():
		return 0
	case from.isCollection() || field == "" || field == capturedField:
		return unnamedCost
	}
	return fieldCost
}

// doubt is the price of what is not known of an object.
func (v view) doubt() int {
	switch {
	case v.guessed:
		return guessCost
	case v.name == "" && !v.isInside():
		return untypedCost
	}
	return 0
}

func (s *search) trail(i int32) trail {
	var way []graph.Vertex
	for ; s.hops[i].from >= 0; i = s.hops[i].from {
		way = append(way, s.hops[i].at)
	}
	slices.Reverse(way)
	return s.along(rootTrail(s.hops[i].at), way)
}
