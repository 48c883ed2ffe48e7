package graph

import "slices"

const (
	// sourceMark tells a source from a target among the pending nodes.
	sourceMark = 1 << 31
	// warmBatch is more loads than a processor keeps in flight, and few enough to stay in its cache.
	warmBatch = 32
	// warmDepth and warmSize cover the values of a typical collection: a struct and its fields.
	warmDepth, warmSize = 2, 512
)

// search numbers the nodes in depth-first order, and returns the edges that it did not follow. It
// leaves in t.dominators each vertex's lowest referrer.
func (t *Tree[N]) search(g Graph[N], start N) *extraEdges[N] {
	extra, warmer := newExtraEdges(g, t), warmer[N]{graph: g, numbers: t.numbers}
	// Capacity that is never written to takes no memory, whereas growing a slice would copy it.
	t.parents, t.dominators = make([]Vertex, 0, g.Len()), make([]Vertex, 0, g.Len())
	// pending has the targets that are yet to be visited. Where the search leaves some of a node's
	// behind, that node lies above them, marked.
	pending := append(make([]N, 0, 4*g.Len()), start)
	for source, from := start, Start; len(pending) > 0; {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if n&sourceMark != 0 {
			source = n &^ sourceMark
			from = t.numbers[source] - 1
			continue
		}
		warmer.offer(pending)
		if seen := t.numbers[n]; seen != 0 {
			extra.note(source, from, seen-1)
			continue
		}
		v, left := Vertex(len(t.parents)), len(pending)
		t.numbers[n], t.parents, t.dominators = v+1, append(t.parents, from), append(t.dominators, from)
		if left > 0 && pending[left-1]&sourceMark == 0 {
			pending = append(pending, source|sourceMark)
		}
		first := len(pending)
		pending = g.AppendEdges(pending, n)
		end := first
		for _, target := range pending[first:] {
			if seen := t.numbers[target]; seen != 0 {
				extra.note(n, v, seen-1)
			} else {
				pending[end], end = target, end+1
			}
		}
		if end == first {
			pending = pending[:left]
			continue
		}
		slices.Reverse(pending[first:end])
		source, from, pending = n, v, pending[:end]
	}
	return extra
}

// A warmer loads what a search will need next. The search waits for each cache miss in turn, and a
// map's values are scattered; in short loops over many of them the misses overlap.
type warmer[N ~uint32] struct {
	graph       Graph[N]
	numbers     []Vertex
	level, next []N
	// loaded keeps the compiler from dropping the loads.
	loaded Vertex
}

// offer warms the last pending nodes if they are all from one source, and so will be visited soon.
func (w *warmer[N]) offer(pending []N) {
	if len(pending) < warmBatch || len(pending)%warmBatch != 0 {
		return
	}
	batch := pending[len(pending)-warmBatch:]
	if slices.ContainsFunc(batch, func(n N) bool { return n&sourceMark != 0 }) {
		return
	}
	w.level = append(w.level[:0], batch...)
	for depth := 1; len(w.level) > 0; depth++ {
		w.graph.Warm(w.level)
		for _, n := range w.level {
			w.loaded |= w.numbers[n]
		}
		w.next = w.next[:0]
		for _, n := range w.level {
			if depth < warmDepth && w.graph.Size(n) <= warmSize {
				w.next = w.graph.AppendEdges(w.next, n)
			}
		}
		w.level, w.next = w.next, w.level
	}
}
