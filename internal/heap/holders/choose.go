package holders

import (
	"math/bits"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

const (
	// An element that has this share of a collection or a list is the holder, not the collection.
	// Being over a half, it does not single out one of two equals.
	dominantShare = 0.6
	// This many heavy objects of one size, side by side, are elements and not fields.
	fewestAlike = 4
	// An object's size must recur this often below it to show a list or a tree where no type does.
	fewestLinks = 3
	// deepestChoice ends the descent into a structure that repeats in a way that was not recognised.
	deepestChoice = 32
)

// A candidate is a holder before it has names and sites.
type candidate struct {
	trail
	// head is the top of the trail's last tree: its root, or an object that roots share.
	head graph.Vertex
	// hub is what Siblings hang from.
	hub   graph.Vertex
	toHub trail
	// counted leads to the collection whose entries are the holder's, if there is one.
	counted       *trail
	shape         evidence.Shape
	bytes, nested uint64
	// entries is counted for Linked and Siblings. The other shapes know their own.
	objects, entries uint64
}

// weigh finds the heavy vertices. A long list has millions, so a heavy child is recorded only if it is
// not the next heavy vertex after its dominator.
func (a *analysis) weigh() {
	a.heavy, a.branches = make([]uint64, a.tree.Len()/64+1), map[graph.Vertex][]graph.Vertex{}
	previous := graph.Start
	for v := graph.Vertex(1); int(v) < a.tree.Len(); v++ {
		if a.tree.Retained(v) < a.floor {
			continue
		}
		a.heavy[v/64] |= 1 << (v % 64)
		if d := a.tree.Dominator(v); d != previous {
			a.branches[d] = append(a.branches[d], v)
		}
		previous = v
	}
}

// firstHeavyChild returns the next heavy vertex if that is a child of v, or else Start.
func (a *analysis) firstHeavyChild(v graph.Vertex) graph.Vertex {
	for i, mask := int(v+1)/64, ^uint64(0)<<((v+1)%64); i < len(a.heavy); i, mask = i+1, ^uint64(0) {
		if word := a.heavy[i] & mask; word != 0 {
			if next := graph.Vertex(64*i + bits.TrailingZeros64(word)); a.tree.Dominator(next) == v {
				return next
			}
			break
		}
	}
	return graph.Start
}

func (a *analysis) heavyChildren(v graph.Vertex) []graph.Vertex {
	if first := a.firstHeavyChild(v); first != graph.Start {
		return append([]graph.Vertex{first}, a.branches[v]...)
	}
	return slices.Clone(a.branches[v])
}

// heaviest returns a vertex's largest heavy child, or Start.
func (a *analysis) heaviest(v graph.Vertex) graph.Vertex {
	largest := a.firstHeavyChild(v)
	for _, child := range a.branches[v] {
		if largest == graph.Start || a.tree.Retained(child) > a.tree.Retained(largest) {
			largest = child
		}
	}
	return largest
}

// choose finds the holders at or below the end of a trail, and returns the bytes that they have.
// It goes down through fields, and stops where the memory spreads over many elements.
func (a *analysis) choose(t trail, head graph.Vertex, depth int) uint64 {
	shape, below := a.examine(t)
	var nested uint64
	if depth < deepestChoice {
		for _, next := range below {
			nested += a.choose(next, head, depth+1)
		}
	}
	rest := a.tree.Retained(t.at) - nested
	if rest < a.floor {
		return nested
	}
	c := &candidate{trail: t, head: head, shape: shape, bytes: rest, nested: nested}
	switch {
	case shape == evidence.PileObject:
		c.counted = a.commonIndex(t)
	case t.view.isCollection():
		c.counted = &t
	}
	a.found = append(a.found, c)
	return rest + nested
}

// commonIndex returns the largest of an object's collections whose elements it reaches in another
// way too, as a cache does through its map and its list. They are then the object's, and not the map's.
func (a *analysis) commonIndex(t trail) (largest *trail) {
	const mostFields = 64
	most := uint64(fewestSiblings - 1)
	targets := a.heap.AppendTargets(nil, a.tree.Node(t.at))
	for _, o := range targets[:min(len(targets), mostFields)] {
		if v, ok := a.tree.Vertex(o); ok && a.tree.Dominator(v) == t.at {
			field := a.along(t, []graph.Vertex{v})
			if n := a.count(field.view); field.view.isCollection() && n > most && a.sharesElements(field) {
				largest, most = &field, n
			}
		}
	}
	return largest
}

// sharesElements reports whether a collection's first element outlives it.
func (a *analysis) sharesElements(collection trail) bool {
	c := a.contents(collection.view)
	if c.entries == nil || c.value == nil || c.value.PtrBytes == 0 {
		return false
	}
	for e := range c.entries {
		v, ok := a.vertexAt(a.word(e.value + c.value.PtrBytes - wordSize))
		for ok && v > collection.at {
			v = a.tree.Dominator(v)
		}
		return ok && v != collection.at
	}
	return false
}

// examine returns the shape at the end of a trail, and the trails to the parts that are holders in
// their own right.
func (a *analysis) examine(t trail) (evidence.Shape, []trail) {
	shape := a.shapeOf(t)
	if shape == evidence.PilePool {
		return shape, nil
	}
	if g := a.groupAt(t.at); t.view.isCollection() || g != nil && len(g.members) > 1 {
		return shape, a.dominantElement(t)
	}
	if last, ok := a.lastLink(t); ok {
		if end := a.heaviest(last); a.dominates(end, t.at) {
			return evidence.PileLinked, []trail{a.extend(t, end)}
		}
		return evidence.PileLinked, nil
	}
	var fields []trail
	alike := 0
	for _, child := range a.heavyChildren(t.at) {
		field := a.extend(t, child)
		if fields = append(fields, field); field.view.role != asMap && a.size(child) == a.size(a.heaviest(t.at)) {
			alike++
		}
	}
	if t.view.layout == nil && alike >= fewestAlike && alike == len(fields) {
		return shape, a.dominantElement(t)
	}
	return shape, fields
}

func (a *analysis) shapeOf(t trail) evidence.Shape {
	switch {
	case a.groupAt(t.at) != nil:
		return evidence.PileRoots
	case t.view.name == syncPool:
		return evidence.PilePool
	case t.view.name == syncMap:
		return evidence.PileSyncMap
	case t.view.role == asMap:
		return evidence.PileMap
	case t.view.role == asChannel:
		return evidence.PileChannel
	case !a.heap.HasPointers(a.tree.Node(t.at)):
		return evidence.PileBuffer
	case t.view.role == asArray:
		return evidence.PileSlice
	}
	return evidence.PileObject
}

// dominates reports whether part, which may be Start for none, has most of the whole's bytes.
func (a *analysis) dominates(part, whole graph.Vertex) bool {
	return part != graph.Start && float64(a.tree.Retained(part)) >= dominantShare*float64(a.tree.Retained(whole))
}

// dominantElement returns the trail to the one element that has most of a collection, if there is one.
func (a *analysis) dominantElement(collection trail) []trail {
	for t := collection; a.dominates(a.heaviest(t.at), collection.at); {
		if t = a.extend(t, a.heaviest(t.at)); !t.view.isInside() {
			return []trail{t}
		}
	}
	return nil
}

// lastLink reports whether a trail ends at the head of a list or a tree, and returns its last heavy link.
func (a *analysis) lastLink(t trail) (graph.Vertex, bool) {
	last, links, size := t.at, 0, a.size(t.at)
	for v, gap := a.heaviest(t.at), 0; v != graph.Start && gap < longestLink; v = a.heaviest(v) {
		if gap++; a.size(v) == size {
			last, links, gap = v, links+1, 0
		}
	}
	if links == 0 || t.view.layout == nil {
		return last, links >= fewestLinks
	}
	// The type must recur too, or this is only a list's owner.
	for next, gap := t, 0; gap < longestLink && a.heaviest(next.at) != graph.Start; gap++ {
		next = a.extend(next, a.heaviest(next.at))
		if next.view.layout == t.view.layout && !next.view.isInside() || next.view.name == "" && a.size(next.at) == size && links >= fewestLinks {
			return last, true
		}
	}
	return last, false
}

// isLink reports whether an object, which may be in an earlier heap, is like the head of a list or tree.
func (a *analysis) isLink(c *candidate, heap *goruntime.Heap, o goruntime.Object) bool {
	head := a.tree.Node(c.at)
	if c.shape != evidence.PileLinked || heap.Size(o) != a.heap.Size(head) || !heap.HasPointers(o) {
		return false
	}
	pointers, _ := heap.PointerBits(o)
	want, _ := a.heap.PointerBits(head)
	return pointers == want
}

// nobody owns the objects that no holder lists. Other owners index analysis.found, plus one.
const nobody = 0

// assign gives each vertex its owner, and counts each candidate's objects.
func (a *analysis) assign() {
	var order []uint32
	for i, c := range a.found {
		if c.shape != evidence.PileSiblings {
			order = append(order, uint32(i))
		}
	}
	slices.SortFunc(order, func(x, y uint32) int { return int(a.found[x].at) - int(a.found[y].at) })

	a.owners = newLabels(a.tree.Len())
	for v := graph.Vertex(1); int(v) < a.tree.Len(); v++ {
		var owner uint32
		switch d := a.tree.Dominator(v); {
		case len(order) > 0 && a.found[order[0]].at == v:
			owner, order = order[0]+1, order[1:]
		case d == graph.Start:
			owner = a.tops.all[a.tops.of.at(v)].owner
		default:
			owner = a.owners.at(d)
		}
		a.owners.add(owner)
		if o := a.tree.Node(v); owner != nobody && o < a.objects {
			c := a.found[owner-1]
			c.objects++
			if a.isLink(c, a.heap, o) {
				c.entries++
			}
		}
	}
}
