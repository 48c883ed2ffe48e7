package graph

import (
	"iter"
	"slices"
)

// referrers are extra edges in order of target, with a bit for each vertex that has any.
type referrers struct {
	edges   []edge
	targets bitset
}

// heavyPart is the part of the whole that a vertex must retain to keep its referrers in any graph.
const heavyPart = 2000

// keepReferrers keeps all the extra edges if there are at most so many. Otherwise it keeps those that
// paths most depend on: all into what only Start dominates, and the short cuts to heavy vertices.
func (t *Tree[N]) keepReferrers(extra *extraEdges[N], most int) referrers {
	r := referrers{edges: make([]edge, 0, min(extra.total, most)), targets: newBitset(t.Len())}
	// Sets of bits stay in the processor's cache, which the tree does not.
	shared, heavy, floor := newBitset(t.Len()), newBitset(t.Len()), t.Retained(Start)/heavyPart
	for v := Start + 1; int(v) < t.Len(); v++ {
		if extra.total <= most || t.dominators[v] == Start {
			shared.add(uint32(v))
		} else if t.Retained(v) > floor {
			heavy.add(uint32(v))
		}
	}
	extra.each(extra.sources, func(from Vertex, targets []N) {
		for _, target := range targets {
			to := Vertex(target)
			if (shared.has(uint32(to)) || from < to && heavy.has(uint32(to)) && len(r.edges) < most) && from != to && from != t.parents[to] {
				r.edges = append(r.edges, newEdge(from, to))
				r.targets.add(uint32(to))
			}
		}
	})
	slices.Sort(r.edges)
	r.edges = slices.Compact(r.edges)
	return r
}

// Referrers yields the other vertices that point to v. Start has none. In a graph with over a million
// extra edges it may yield only some, unless v's dominator is Start.
func (t *Tree[N]) Referrers(v Vertex) iter.Seq[Vertex] {
	return func(yield func(Vertex) bool) {
		if v == Start || !yield(t.parents[v]) || !t.others.targets.has(uint32(v)) {
			return
		}
		i, _ := slices.BinarySearch(t.others.edges, newEdge(Start, v))
		for _, e := range t.others.edges[i:] {
			if e.to() != v || !yield(e.from()) {
				return
			}
		}
	}
}
