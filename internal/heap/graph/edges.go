package graph

import (
	"iter"
	"math/bits"
	"slices"
)

// An edge packs its target above its source, so that edges sort by target.
type edge uint64

func newEdge(from, to Vertex) edge { return edge(to)<<32 | edge(from) }
func (e edge) from() Vertex        { return Vertex(e) }
func (e edge) to() Vertex          { return Vertex(e >> 32) }

type bitset []uint64

func newBitset(n int) bitset       { return make(bitset, n/64+1) }
func (s bitset) add(i uint32)      { s[i/64] |= 1 << (i % 64) }
func (s bitset) has(i uint32) bool { return s[i/64]&(1<<(i%64)) != 0 }

const (
	// Extra edges are counted by blocks of targets.
	blockShift = 4
	// mostBatches bounds how often a dense graph is read, at the cost of memory.
	mostBatches = 16
)

// extraEdges are those that the search did not follow. Only their sources and their counts are kept.
// One leads down if its target is the lower vertex.
type extraEdges[N ~uint32] struct {
	graph                Graph[N]
	tree                 *Tree[N]
	sources, downSources bitset
	total, totalDown     int
	// counts has those that lead down.
	counts []uint32
}

func newExtraEdges[N ~uint32](g Graph[N], t *Tree[N]) *extraEdges[N] {
	return &extraEdges[N]{graph: g, tree: t, sources: newBitset(g.Len()), downSources: newBitset(g.Len()), counts: make([]uint32, g.Len()>>blockShift+1)}
}

func (x *extraEdges[N]) note(source N, from, to Vertex) {
	if from == to || to == Start {
		return
	}
	x.sources.add(uint32(source))
	x.total++
	if from < to {
		x.tree.dominators[to] = min(x.tree.dominators[to], from)
		return
	}
	x.downSources.add(uint32(source))
	x.counts[to>>blockShift]++
	x.totalDown++
}

// each reads the graph again for the vertices that some sources point to. It takes 64 sources at a
// time, so that the cache misses of their targets overlap.
func (x *extraEdges[N]) each(sources bitset, visit func(from Vertex, targets []N)) {
	var targets []N
	var ends [64]int
	for i, word := range sources {
		targets = targets[:0]
		for rest := word; rest != 0; rest &= rest - 1 {
			j := bits.TrailingZeros64(rest)
			targets = x.graph.AppendEdges(targets, N(64*i+j))
			ends[j] = len(targets)
		}
		for k, target := range targets {
			targets[k] = N(x.tree.numbers[target] - 1)
		}
		for start := 0; word != 0; word &= word - 1 {
			j := bits.TrailingZeros64(word)
			visit(x.tree.numbers[64*i+j]-1, targets[start:ends[j]])
			start = ends[j]
		}
	}
}

// batches yields the edges that lead down, highest target first. It holds at least size of them at a time,
// and otherwise about four bytes for each vertex.
func (x *extraEdges[N]) batches(size int) iter.Seq[edge] {
	size = min(x.totalDown, max(size, x.tree.Len()/2, x.totalDown/mostBatches))
	return func(yield func(edge) bool) {
		batch := make([]edge, 0, size)
		for high := len(x.counts); high > 0; {
			low, count := high-1, int(x.counts[high-1])
			for ; low > 0 && count+int(x.counts[low-1]) <= size; low-- {
				count += int(x.counts[low-1])
			}
			// Each block's count becomes its place in the batch, which leaves little to sort.
			batch = slices.Grow(batch[:0], count)[:count]
			var place uint32
			for block := low; block < high; block++ {
				place, x.counts[block] = place+x.counts[block], place
			}
			if count > 0 {
				x.fill(batch, max(Vertex(low<<blockShift), Start+1), Vertex(high<<blockShift))
			}
			for place, block := uint32(0), low; block < high; place, block = x.counts[block], block+1 {
				slices.Sort(batch[place:x.counts[block]])
			}
			for _, e := range slices.Backward(batch) {
				if !yield(e) {
					return
				}
			}
			high = low
		}
	}
}

// fill puts the edges that lead down to the vertices from low up to high in their blocks' places.
func (x *extraEdges[N]) fill(batch []edge, low, high Vertex) {
	x.each(x.downSources, func(from Vertex, targets []N) {
		for _, target := range targets {
			if to := Vertex(target); to-low < high-low && to < from {
				batch[x.counts[to>>blockShift]] = newEdge(from, to)
				x.counts[to>>blockShift]++
			}
		}
	})
}
