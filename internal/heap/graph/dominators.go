package graph

import "iter"

// The algorithm is Semi-NCA, with jump pointers in its second step.

// pairs has two numbers for each vertex, side by side so that one cache miss fetches both.
type pairs []uint32

func (p pairs) get(v Vertex) (first, second Vertex) { return Vertex(p[2*v]), Vertex(p[2*v+1]) }
func (p pairs) set(v, first, second Vertex)         { p[2*v], p[2*v+1] = uint32(first), uint32(second) }

// plant starts the forest of semidominators as the tree of the search.
func plant(forest pairs, parents, semi []Vertex) {
	for v, parent := range parents {
		forest.set(Vertex(v), parent, semi[v])
	}
}

// semidominators replaces each vertex's lowest referrer with the lowest vertex from which a path
// leads to it through higher vertices only. For a vertex with one referrer, as most have, that is the referrer.
//
// The edges that lead down come highest target first. forest holds, for each vertex done, an ancestor and the
// lowest semidominator on the way up to it.
func semidominators(semi []Vertex, downward iter.Seq[edge], forest pairs) {
	for e := range downward {
		w := e.to()
		parent, _ := forest.get(w)
		semi[w] = min(semi[w], compress(forest, e.from(), w))
		forest.set(w, parent, semi[w])
	}
}

// compress returns the lowest semidominator among v and its ancestors that are higher than w, and
// shortens the way for the next call. It turns the links round on the way up, and so needs no stack.
func compress(forest pairs, v, w Vertex) Vertex {
	below := Start
	ancestor, lowest := forest.get(v)
	for ancestor > w {
		forest.set(v, below, lowest)
		below, v = v, ancestor
		ancestor, lowest = forest.get(v)
	}
	for below != Start {
		next, own := forest.get(below)
		lowest = min(lowest, own)
		forest.set(below, ancestor, lowest)
		below = next
	}
	return lowest
}

// immediateDominators replaces each semidominator with the immediate dominator: the first vertex up
// the tree from the parent that is no higher than the semidominator.
//
// Climbing one step at a time is quadratic on a long list whose values are also held elsewhere. So
// jumps holds each vertex's depth and a far ancestor, spaced as in a skew-binary list.
func immediateDominators(parents, dominators []Vertex, jumps pairs) {
	jumps.set(Start, 0, Start)
	for w := Vertex(1); int(w) < len(parents); w++ {
		d, semi := parents[w], dominators[w]
		for d > semi {
			if _, far := jumps.get(d); far >= semi {
				d = far
			} else {
				d = dominators[d]
			}
		}
		dominators[w] = d

		depth, far := jumps.get(d)
		farDepth, farther := jumps.get(far)
		if fartherDepth, _ := jumps.get(farther); depth-farDepth == farDepth-fartherDepth {
			jumps.set(w, depth+1, farther)
		} else {
			jumps.set(w, depth+1, d)
		}
	}
}
