package graph

// An outline is the tree of a depth-first search in two bits for each vertex: a clear bit for each
// step up from the vertex before it to its parent, and then a set bit.
type outline struct {
	bits     bitset
	vertices int
}

func outlineOf(parents []Vertex) outline {
	o, at := outline{newBitset(2 * len(parents)), len(parents)}, uint32(0)
	for w := Start + 1; int(w) < len(parents); w, at = w+1, at+1 {
		for v := w - 1; v != parents[w]; v = parents[v] {
			at++
		}
		o.bits.add(at)
	}
	return o
}

func (o outline) parents() []Vertex {
	parents, at := make([]Vertex, o.vertices), uint32(0)
	for w := Start + 1; int(w) < len(parents); w, at = w+1, at+1 {
		v := w - 1
		for ; !o.bits.has(at); at++ {
			v = parents[v]
		}
		parents[w] = v
	}
	return parents
}
