package graph

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type edges [][]uint32

func (e edges) Len() int                                    { return len(e) }
func (e edges) AppendEdges(dst []uint32, n uint32) []uint32 { return append(dst, e[n]...) }
func (edges) Warm([]uint32)                                 {}
func (e edges) Size(n uint32) uint64                        { return uint64(n)*uint64(n)<<22 + 1 } // some over 32 bits

// distances gives the length of the shortest path to each node that from reaches without passing avoid.
func (e edges) distances(from uint32, avoid int) map[uint32]int {
	found := map[uint32]int{}
	if int(from) == avoid {
		return found
	}
	found[from] = 0
	for queue := []uint32{from}; len(queue) > 0; queue = queue[1:] {
		for _, to := range e[queue[0]] {
			if _, seen := found[to]; !seen && int(to) != avoid {
				found[to] = found[queue[0]] + 1
				queue = append(queue, to)
			}
		}
	}
	return found
}

// anyGraph draws a deep tree with a few or many more edges, and some nodes cut off.
func anyGraph(t *rapid.T) edges {
	n := rapid.IntRange(1, 60).Draw(t, "nodes")
	e := make(edges, n)
	for to := 1; to < n; to++ {
		if from := to - 1 - rapid.IntRange(0, to).Draw(t, "back"); from >= 0 {
			e[from] = append(e[from], uint32(to))
		}
	}
	for range rapid.IntRange(0, 2*n).Draw(t, "extra") {
		from := rapid.IntRange(0, n-1).Draw(t, "from")
		at := rapid.IntRange(0, len(e[from])).Draw(t, "at")
		e[from] = slices.Insert(e[from], at, uint32(n-1-rapid.IntRange(0, n-1).Draw(t, "to")))
	}
	return e
}

func TestANodeDominatesAndRetainsWhatItsRemovalCutsOff(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyGraph(t)
		tree, reachable := dominate(e, uint32(0), limits{batch: rapid.IntRange(1, 200).Draw(t, "batch")}), e.distances(0, -1)
		if tree.Len() != len(reachable) {
			t.Fatalf("reached %d nodes, want %d", tree.Len(), len(reachable))
		}
		for n := range reachable {
			d, _ := tree.Vertex(n)
			left := e.distances(0, int(n))
			var want uint64
			for other := range reachable {
				v, _ := tree.Vertex(other)
				for v > d {
					v = tree.Dominator(v)
				}
				_, stays := left[other]
				if stays == (v == d) {
					t.Fatalf("%d dominates %d: got %t", n, other, v == d)
				}
				if !stays {
					want += e.Size(other)
				}
			}
			if tree.Retained(d) != want {
				t.Fatalf("%d retains %d, want %d", n, tree.Retained(d), want)
			}
		}
	})
}

func TestPathsAreRealAndShortest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyGraph(t)
		tree := Dominate(e, uint32(0))
		to := Vertex(rapid.IntRange(0, tree.Len()-1).Draw(t, "to"))
		for _, from := range []Vertex{Start, tree.Dominator(to)} {
			path := tree.Path(from, to)
			if want := e.distances(tree.Node(from), -1)[tree.Node(to)] + 1; len(path) != want || path[0] != from || path[want-1] != to {
				t.Fatalf("from %d to %d: got %v, want %d vertices", from, to, path, want)
			}
			for i := 1; i < len(path); i++ {
				if !slices.Contains(e[tree.Node(path[i-1])], tree.Node(path[i])) {
					t.Fatalf("step %d of %v is no edge", i, path)
				}
			}
		}
	})
}

func TestOriginsAreNearestFirst(t *testing.T) {
	tree := Dominate(edges{{1, 2, 3}, {4}, {5}, {}, {5}, {}}, uint32(0))
	v, _ := tree.Vertex(5)
	var got []uint32
	for _, origin := range tree.Origins(v, 3) {
		got = append(got, tree.Node(origin))
	}
	if !slices.Equal(got, []uint32{2, 1}) {
		t.Errorf("got %v, want [2 1]", got)
	}
}

// A quadratic climb would take minutes on this shape.
func TestALongListWhoseValuesAreAlsoIndexed(t *testing.T) {
	const length, index = 500_000, 1
	e := make(edges, 2+2*length)
	e[0] = []uint32{2, index}
	for node := uint32(2); int(node) < len(e); node += 2 {
		e[node], e[index] = []uint32{node + 1, min(node+2, 2*length)}, append(e[index], node+1)
	}
	tree := Dominate(e, uint32(0))
	lastNode, _ := tree.Vertex(2 * length)
	lastValue, _ := tree.Vertex(2*length + 1)
	if tree.Node(tree.Dominator(lastNode)) != 2*length-2 || tree.Dominator(lastValue) != Start {
		t.Errorf("the last node and value are dominated by %d and %d", tree.Dominator(lastNode), tree.Dominator(lastValue))
	}
}

func TestWithFewReferrersKeptThereIsStillAPathFromEveryDominator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyGraph(t)
		tree, whole := dominate(e, uint32(0), limits{}), Dominate(e, uint32(0))
		for v := Vertex(1); int(v) < tree.Len(); v++ {
			if tree.Path(tree.Dominator(v), v) == nil {
				t.Fatalf("no path to %d", v)
			}
			if got, want := slices.Collect(tree.Referrers(v)), slices.Collect(whole.Referrers(v)); tree.Dominator(v) == Start && !slices.Equal(got, want) {
				t.Fatalf("%d has the referrers %v, want %v", v, got, want)
			}
		}
	})
}
