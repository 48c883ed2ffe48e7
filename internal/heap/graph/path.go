package graph

import "slices"

// Path returns a shortest path of edges between two vertices, both included, or nil if there is none.
// It knows only the edges that Referrers yields, which always lead from a dominator.
func (t *Tree[N]) Path(from, to Vertex) []Vertex {
	var path []Vertex
	// The way up through sole referrers needs no search, however long it is.
	for to != from && to != Start && !t.others.targets.has(uint32(to)) {
		path, to = append(path, to), t.parents[to]
	}
	slices.Reverse(path)
	var head []Vertex
	next := map[Vertex]Vertex{}
	t.searchBack(to, next, func(v Vertex) bool {
		if v != from {
			return true
		}
		for head = []Vertex{v}; v != to; head = append(head, v) {
			v = next[v]
		}
		return false
	})
	if head == nil {
		return nil
	}
	return append(head, path...)
}

// originsReach is how many vertices Origins looks at, which takes milliseconds and a few MiB.
const originsReach = 100_000

// Origins returns up to limit of the vertices that Start points to and that lead to v, nearest first.
// It misses those that are very far away.
func (t *Tree[N]) Origins(v Vertex, limit int) []Vertex {
	var origins []Vertex
	next := map[Vertex]Vertex{}
	t.searchBack(v, next, func(v Vertex) bool {
		for from := range t.Referrers(v) {
			if from == Start {
				origins = append(origins, v)
				break
			}
		}
		return len(origins) < limit && len(next) < originsReach
	})
	return origins
}

// searchBack visits v and all that leads to it, nearest first, while visit returns true. It records
// in next the step from each towards v.
func (t *Tree[N]) searchBack(v Vertex, next map[Vertex]Vertex, visit func(Vertex) bool) {
	if next[v] = v; !visit(v) {
		return
	}
	for queue := []Vertex{v}; len(queue) > 0; queue = queue[1:] {
		for from := range t.Referrers(queue[0]) {
			if _, seen := next[from]; seen {
				continue
			}
			if next[from] = queue[0]; !visit(from) {
				return
			}
			queue = append(queue, from)
		}
	}
}
