package holders

import (
	"math/bits"

	"github.com/caulk-dev/caulk/internal/heap/graph"
)

// labels has a number for each vertex. Neighbours mostly have the same, so it keeps only the changes.
type labels struct {
	blocks []labelBlock
	values []uint32
	next   graph.Vertex
}

// A labelBlock has a bit for each of 32 vertices whose label is not that of the one before, and the
// count of the changes in earlier blocks.
type labelBlock struct{ changes, earlier uint32 }

// newLabels has room for so many vertices, and has Start's label already, which is 0.
func newLabels(vertices int) *labels {
	return &labels{blocks: append(make([]labelBlock, 0, vertices/32+1), labelBlock{}), values: []uint32{0}, next: graph.Start + 1}
}

// add labels the next vertex.
func (l *labels) add(label uint32) {
	last := len(l.values) - 1
	if l.next%32 == 0 {
		l.blocks = append(l.blocks, labelBlock{earlier: uint32(last)})
	}
	if label != l.values[last] {
		l.blocks[l.next/32].changes |= 1 << (l.next % 32)
		l.values = append(l.values, label)
	}
	l.next++
}

func (l *labels) at(v graph.Vertex) uint32 {
	b := l.blocks[v/32]
	return l.values[b.earlier+uint32(bits.OnesCount32(b.changes<<(31-v%32)))]
}
