// Package graph finds the dominators and retained sizes of a large directed graph. It is pure, and
// knows nothing of Go.
//
// It keeps no copy of the graph, which may be most of a machine's memory. After one depth-first
// search it works on flat arrays in the order of that search, 20 bytes for a node, and reads the
// edges that the search did not follow again, a batch at a time. Nothing recurses, and the time is
// O(edges × log edges) whatever the shape.
package graph

import "runtime/debug"

// A Graph has nodes numbered from 0 to Len, which is less than 1<<31.
type Graph[N ~uint32] interface {
	Len() int
	// AppendEdges appends the nodes that n points to, which are the same at every call.
	AppendEdges(dst []N, n N) []N
	Size(n N) uint64
	// Warm hints that the nodes' edges will be asked for soon.
	Warm(nodes []N)
}

// A Vertex numbers a reachable node, from 0 to Tree.Len. It is higher than all of its dominators.
type Vertex uint32

// Start is the node that the search began at. It is its own dominator.
const Start Vertex = 0

// A Tree is the dominator tree of the nodes that can be reached from a start.
type Tree[N ~uint32] struct {
	// numbers has, for each node, its Vertex plus one, or 0 if it was not reached.
	numbers []Vertex
	nodes   []uint32
	// parents has the referrer through which the search first came, and others the later ones.
	parents    []Vertex
	others     referrers
	dominators []Vertex
	// retained has the low half of each size, and retainedHigh the high half of the few that have one.
	retained     []uint32
	retainedHigh map[Vertex]uint32
}

// limits bound the edges that are held at once. Tests lower them.
type limits struct{ batch, kept int }

// Dominate builds the tree.
func Dominate[N ~uint32](g Graph[N], start N) *Tree[N] {
	const edges = 1 << 20 // 8 MiB
	return dominate(g, start, limits{batch: edges, kept: edges})
}

func dominate[N ~uint32](g Graph[N], start N, most limits) *Tree[N] {
	release(g)
	t := &Tree[N]{numbers: make([]Vertex, g.Len()), retainedHigh: map[Vertex]uint32{}}
	extra := t.search(g, start)
	release(g)
	// One array serves several steps in turn, since fresh memory costs more than any of them.
	work := make([]uint32, 2*t.Len())
	plant(work, t.parents, t.dominators)
	// The parents make room for the batches.
	packed := outlineOf(t.parents)
	t.parents = nil
	release(g)
	semidominators(t.dominators, extra.batches(most.batch), work)
	release(g)
	t.parents = packed.parents()
	immediateDominators(t.parents, t.dominators, work)
	t.nodes, t.retained = work[:t.Len()], work[t.Len():]
	t.weigh(g)
	t.others = t.keepReferrers(extra, most.kept)
	release(g)
	return t
}

// release returns the last step's arrays to the system, before the next step asks for its own.
func release[N ~uint32](g Graph[N]) {
	const worthwhile = 1 << 20
	if g.Len() > worthwhile {
		debug.FreeOSMemory()
	}
}

// weigh sets the nodes, and sums their sizes up the tree.
func (t *Tree[N]) weigh(g Graph[N]) {
	for n, number := range t.numbers {
		if number != 0 {
			t.nodes[number-1] = uint32(n)
			t.carry(number-1, g.Size(N(n)))
		}
	}
	for v := Vertex(t.Len() - 1); v > Start; v-- {
		d := t.dominators[v]
		t.carry(d, uint64(t.retained[d])+t.Retained(v))
	}
}

// carry sets the low half of a size, and adds to the high half. It reads nothing, and so waits for no cache miss.
func (t *Tree[N]) carry(v Vertex, sum uint64) {
	if t.retained[v] = uint32(sum); sum>>32 != 0 {
		t.retainedHigh[v] += uint32(sum >> 32)
	}
}

// Len is the number of reachable nodes.
func (t *Tree[N]) Len() int { return len(t.dominators) }

// Node returns the node that v numbers.
func (t *Tree[N]) Node(v Vertex) N { return N(t.nodes[v]) }

// Vertex returns the number of a node, if it is reachable.
func (t *Tree[N]) Vertex(n N) (Vertex, bool) { return t.numbers[n] - 1, t.numbers[n] != 0 }

// Dominator returns the last vertex before v that every path to v passes.
func (t *Tree[N]) Dominator(v Vertex) Vertex { return t.dominators[v] }

// Retained is the size of v and of all that can be reached only through it.
func (t *Tree[N]) Retained(v Vertex) uint64 {
	if len(t.retainedHigh) == 0 {
		return uint64(t.retained[v])
	}
	return uint64(t.retainedHigh[v])<<32 | uint64(t.retained[v])
}
