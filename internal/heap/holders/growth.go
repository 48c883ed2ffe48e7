package holders

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

// Within one process objects never move, so growth needs no paths. Each object of the base goes to
// the holder that has it now or, if it has gone, to the holder of what held it.

// A succession gives the objects of an earlier heap to the holders of a later one.
type succession struct {
	earlier, later *analysis
	// heirs has the owner, in the later analysis, of each earlier vertex.
	heirs []uint32
	// kept has a bit for each earlier object that the same pointers still lead to.
	kept bitset
	// anchors and hubs have the earlier forms of the holders, and of what Siblings hang from.
	anchors, hubs map[graph.Vertex]uint32
}

// measureGrowth sets the growth of each holder, which are in the order of a.found.
func (a *analysis) measureGrowth(all []evidence.Holder, earlier *analysis) {
	s := &succession{earlier: earlier, later: a, anchors: map[graph.Vertex]uint32{}, hubs: map[graph.Vertex]uint32{}}
	s.findKept()
	for i, c := range a.found {
		if c.shape == evidence.PileSiblings {
			if v, _, ok := s.formerly(c.toHub); ok {
				s.hubs[v] = uint32(i + 1)
			}
		} else if v, _, ok := s.formerly(c.trail); ok {
			s.anchors[v] = uint32(i + 1)
		}
	}
	s.bequeath()

	bytes, links, gone := make([]uint64, len(all)+1), make([]uint64, len(all)+1), make([]uint64, len(all)+1)
	for v, heir := range s.heirs {
		size := earlier.size(graph.Vertex(v))
		bytes[heir] += size
		if o := earlier.tree.Node(graph.Vertex(v)); heir != nobody && size != 0 && a.isLink(a.found[heir-1], earlier.heap, o) {
			links[heir]++
			if now, ok := s.sameSlot(o); !ok || a.owners.at(now) != heir {
				gone[heir]++
			}
		}
	}
	for i, c := range a.found {
		h := &all[i]
		h.GrowthBytes = new(int64(h.RetainedBytes) - int64(bytes[i+1]))
		if c.shape == evidence.PileLinked {
			h.Pile.EntriesGrowth, h.Pile.EntriesLost = new(int64(h.Pile.Entries)-int64(links[i+1])), new(gone[i+1])
		} else if h.Pile.Entries > 0 {
			s.countEntries(&h.Pile, c)
		}
	}
}

func (s *succession) countEntries(p *evidence.Pile, c *candidate) {
	if c.shape == evidence.PileRoots {
		var was int
		if v, _, ok := s.formerly(c.trail); ok {
			was = len(s.earlier.groupAt(v).members)
		}
		p.EntriesGrowth = new(int64(p.Entries) - int64(was))
		return
	}
	if c.counted == nil {
		return
	}
	if _, was, ok := s.formerly(*c.counted); ok && (was.role != asArray || was.length > 0) {
		p.EntriesGrowth = new(int64(p.Entries) - int64(s.earlier.count(was)))
		if n, known := lost(s.earlier.reader, s.later.reader, was, c.counted.view); known {
			p.EntriesLost = &n
		}
	}
}

// findKept follows the pointers that are the same in both heaps. An address alone would not do,
// since a slot that was freed is soon filled again.
func (s *succession) findKept() {
	s.kept = newBitset(s.earlier.heap.Len())
	var pending []goruntime.Object
	visit := func(base uint64, pointers []goruntime.Pointer) {
		for _, p := range pointers {
			if !s.kept.has(p.To) && s.later.word(base+p.Offset) == p.Value {
				s.kept.add(p.To)
				pending = append(pending, p.To)
			}
		}
	}
	for _, root := range s.earlier.heap.Roots() {
		visit(root.Addr, root.Pointers)
	}
	var pointers []goruntime.Pointer
	for len(pending) > 0 {
		o := pending[len(pending)-1]
		pending, pointers = pending[:len(pending)-1], s.earlier.heap.AppendPointers(pointers[:0], o)
		visit(s.earlier.heap.Addr(o), pointers)
	}
}

// sameSlot returns the later vertex that has an earlier object's address and size.
func (s *succession) sameSlot(o goruntime.Object) (graph.Vertex, bool) {
	now, ok := s.later.heap.Find(s.earlier.heap.Addr(o))
	if !ok || s.later.heap.Size(now) != s.earlier.heap.Size(o) {
		return 0, false
	}
	return s.later.tree.Vertex(now)
}

// formerly returns what the end of a trail was in the earlier heap: the same object or, as when a
// slice was regrown or a map replaced, what the same fields led to.
func (s *succession) formerly(t trail) (graph.Vertex, view, bool) {
	if g := s.later.groupAt(t.at); g != nil {
		i := slices.IndexFunc(s.earlier.groups, g.isSame)
		if i < 0 {
			return 0, view{}, false
		}
		v, ok := s.earlier.tree.Vertex(s.earlier.objects + goruntime.Object(i))
		return v, view{}, ok
	}
	now, then := t.links[len(t.links)-1], s.retrace(t.links)
	same, existed := s.counterpart(t, now.value)
	v, replaced := s.counterpart(t, then.value)
	was := t.view
	if existed && (!replaced || v != same && s.kept.has(s.earlier.tree.Node(same))) {
		was.length = 0 // The slice that led to it is unknown.
		return same, was, true
	}
	was.addr += then.value - now.value
	if was.role == asArray && was.length == s.later.word(now.at+wordSize) {
		was.length = s.earlier.word(then.at + wordSize)
	}
	return v, was, replaced
}

// retrace follows a trail's fields in the earlier heap, from the last pointer that has not changed.
func (s *succession) retrace(links []link) link {
	first := len(links) - 1
	for first > 0 && s.earlier.word(links[first].at) != links[first].value {
		first--
	}
	now := links[first]
	then := link{now.at, s.earlier.word(now.at)}
	if _, ok := s.earlier.heap.Find(then.value); !ok && first < len(links)-1 {
		then.value = now.value // A stack moves, and what it points to does not.
	}
	for _, next := range links[first+1:] {
		at := then.value + (next.at - now.value)
		now, then = next, link{at, s.earlier.word(at)}
	}
	return then
}

// counterpart returns the earlier object at an address, if it is of the sort that a trail ends at.
func (s *succession) counterpart(t trail, addr uint64) (graph.Vertex, bool) {
	end := s.later.tree.Node(t.at)
	o, ok := s.earlier.heap.Find(addr)
	if !ok || s.earlier.heap.HasPointers(o) != s.later.heap.HasPointers(end) {
		return 0, false
	}
	bits, _ := s.earlier.heap.PointerBits(o)
	want, _ := s.later.heap.PointerBits(end)
	if t.view.role != asArray && s.later.heap.HasPointers(end) && (bits != want || s.earlier.heap.Size(o) != s.later.heap.Size(end)) {
		return 0, false
	}
	return s.earlier.tree.Vertex(o)
}

// bequeath settles the tops first, since one that has gone follows the top that it hung from.
func (s *succession) bequeath() {
	tree, ts := s.earlier.tree, s.earlier.tops
	s.heirs = make([]uint32, tree.Len())
	for _, i := range ts.order {
		v, parent := ts.all[i].vertex, ts.all[ts.all[i].parent].vertex
		if heir, ok := s.heirOf(v); ok || v == parent {
			s.heirs[v] = heir
		} else if heir, isHub := s.hubs[parent]; isHub {
			s.heirs[v] = heir
		} else if heir := s.heirs[parent]; heir != nobody && s.later.found[heir-1].shape == evidence.PileSiblings {
			s.heirs[v] = heir
		}
	}
	for v := graph.Vertex(1); int(v) < tree.Len(); v++ {
		if d := tree.Dominator(v); d != graph.Start {
			heir, ok := s.heirOf(v)
			if !ok {
				heir = s.heirs[d]
			}
			s.heirs[v] = heir
		}
	}
}

// heirOf returns the owner of a vertex that is still there.
func (s *succession) heirOf(v graph.Vertex) (uint32, bool) {
	if heir, ok := s.anchors[v]; ok {
		return heir, true
	}
	o := s.earlier.tree.Node(v)
	if o >= s.earlier.objects {
		return nobody, false
	}
	now, ok := s.sameSlot(o)
	staysShared := ok && s.earlier.tree.Dominator(v) == graph.Start && s.later.tree.Dominator(now) == graph.Start
	if !ok || !s.kept.has(o) && !staysShared {
		return nobody, false
	}
	return s.later.owners.at(now), true
}
