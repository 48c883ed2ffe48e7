package holders

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/heap/graph"
)

func TestEachVertexKeepsItsLabel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := append([]uint32{0}, rapid.SliceOfN(rapid.Uint32Range(0, 2), 100, 200).Draw(t, "labels")...)
		l := newLabels(len(want))
		for _, label := range want[1:] {
			l.add(label)
		}
		for v, label := range want {
			if got := l.at(graph.Vertex(v)); got != label {
				t.Fatalf("%d has %d, want %d", v, got, label)
			}
		}
	})
}
