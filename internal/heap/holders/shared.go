package holders

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

// fewestSiblings is how many shared objects must hang from one for it to be where they pile up.
const fewestSiblings = 16

// A top is a vertex that only the start dominates: a root, or an object that several roots reach.
//
// Shared objects are often small and many, as the values of a cache that goroutines also use. So
// each is hung from the nearest top that leads to it, and they are summed where that tree fans out.
type top struct {
	vertex graph.Vertex
	// parent indexes the top that it hangs from. A root is its own parent.
	parent uint32
	owner  uint32
}

type tops struct {
	all []top
	// of indexes all, for each vertex, by the top that dominates it.
	of *labels
	// order has parents before their children.
	order       []uint32
	sharedBytes uint64
}

func (a *analysis) surveyTops() *tops {
	ts := &tops{of: newLabels(a.tree.Len())}
	for v := graph.Vertex(1); int(v) < a.tree.Len(); v++ {
		if d := a.tree.Dominator(v); d != graph.Start {
			ts.of.add(ts.of.at(d))
			continue
		}
		ts.of.add(uint32(len(ts.all)))
		ts.all = append(ts.all, top{vertex: v, parent: ts.of.at(v)})
		if a.groupAt(v) == nil {
			ts.sharedBytes += a.tree.Retained(v)
		}
	}
	a.hang(ts)
	return ts
}

// A tenure says how long a root is likely to keep what it reaches. Of the roots that share an
// object, the one that lasts longest is the reason why it stays.
type tenure int

const (
	forGood tenure = iota
	untilDone
	untilCollected
)

func (a *analysis) tenureOf(g *group) tenure {
	switch {
	case g.kind != goruntime.RootGlobal:
		return untilDone
	case !slices.ContainsFunc(g.members[0].Pointers, func(p goruntime.Pointer) bool { return !a.isPool(p.To) }):
		return untilCollected
	}
	// The runtime's lists, such as that of all pools, only mention what others keep.
	name := g.name
	if users := a.heap.GlobalAt(g.members[0].Addr).Users; name == "" && len(users) > 0 {
		name = users[0]
	}
	if inRuntime(name) || strings.HasPrefix(name, "sync.") {
		return untilCollected
	}
	return forGood
}

// hang searches the tops breadth first, from the roots of each tenure in turn.
func (a *analysis) hang(ts *tops) {
	starts, targets := a.edgesBetween(ts)
	for i := range a.groups {
		a.groups[i].tenure = a.tenureOf(&a.groups[i])
	}
	seen := make([]bool, len(ts.all))
	ts.order = make([]uint32, 0, len(ts.all))
	for _, tenure := range []tenure{forGood, untilDone, untilCollected} {
		next := len(ts.order)
		for i, t := range ts.all {
			if g := a.groupAt(t.vertex); g != nil && g.tenure == tenure {
				ts.order = append(ts.order, uint32(i))
			}
		}
		for ; next < len(ts.order); next++ {
			from := ts.order[next]
			for _, to := range targets[starts[from]:starts[from+1]] {
				if !seen[to] {
					seen[to], ts.all[to].parent, ts.order = true, from, append(ts.order, to)
				}
			}
		}
	}
}

// edgesBetween returns the tops that top i leads straight to, as targets[starts[i]:starts[i+1]].
func (a *analysis) edgesBetween(ts *tops) (starts, targets []uint32) {
	each := func(visit func(from, to uint32)) {
		for i, t := range ts.all {
			previous := uint32(i)
			for v := range a.tree.Referrers(t.vertex) {
				if from := ts.of.at(v); v != graph.Start && from != previous {
					visit(from, uint32(i))
					previous = from
				}
			}
		}
	}
	starts = make([]uint32, len(ts.all)+1)
	each(func(from, _ uint32) { starts[from]++ })
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	targets = make([]uint32, starts[len(ts.all)])
	each(func(from, to uint32) {
		starts[from]--
		targets[starts[from]] = to
	})
	return starts, targets
}

// trailTo returns the trail from a root to a top: its route or, if it has none, the way that it hangs by.
func (a *analysis) trailTo(i uint32, routes map[graph.Vertex]trail) trail {
	t, ok := routes[a.tops.all[i].vertex]
	if !ok {
		var way []graph.Vertex
		for ; a.tops.all[i].parent != i; i = a.tops.all[i].parent {
			way = append(way, a.tops.all[i].vertex)
		}
		slices.Reverse(way)
		var all []graph.Vertex
		from := a.tops.all[i].vertex
		for _, v := range way {
			all, from = append(all, a.tree.Path(from, v)[1:]...), v
		}
		t = a.along(rootTrail(a.tops.all[i].vertex), all)
	}
	t.toHead = len(t.steps)
	return t
}

// chooseAll finds the holders under every heavy top, and gathers the other shared objects.
func (a *analysis) chooseAll() {
	ts := a.tops
	type likeness struct {
		parent uint32
		size   uint64
	}
	heavy, alike := a.heavyChildren(graph.Start), map[likeness]int{}
	like := func(v graph.Vertex) likeness { return likeness{ts.all[ts.of.at(v)].parent, a.size(v)} }
	heavy = slices.DeleteFunc(heavy, func(v graph.Vertex) bool { return a.groupAt(v) == nil && a.tree.Retained(v) < a.sharedFloor })
	for _, v := range heavy {
		alike[like(v)]++
	}
	apart := make([]bool, len(ts.all))
	heavy = slices.DeleteFunc(heavy, func(v graph.Vertex) bool {
		// Several heavy elements of one size are gathered, as light ones are.
		gathered := alike[like(v)] >= fewestAlike && a.trailTo(ts.of.at(v), nil).endsInElement()
		apart[ts.of.at(v)] = !gathered
		return gathered
	})
	broods := a.gather(apart)
	targets := slices.Clone(heavy)
	for _, b := range broods {
		targets = append(targets, b.hub)
	}
	routes := a.routes(targets)
	for _, b := range broods {
		a.found = append(a.found, a.siblings(b, a.trailTo(ts.of.at(b.hub), routes)))
	}
	for _, v := range heavy {
		a.choose(a.trailTo(ts.of.at(v), routes), v, 0)
	}
}

// endsInElement reports whether a trail ends at an element of a collection that is not one itself.
func (t trail) endsInElement() bool {
	return len(t.steps) > 0 && t.steps[len(t.steps)-1].key == elementField && t.view.role != asMap
}

// A brood is the shared objects that hang from one top, where they are heavy together.
type brood struct {
	hub   graph.Vertex
	bytes uint64
	// kinds sorts the hub's own children by size.
	kinds map[uint64]*kind
}

// A kind is a hub's children of one size, with all that hangs from them.
type kind struct {
	count, bytes, largest uint64
	example               graph.Vertex
}

// gather returns the broods, and gives their tops the owners that they will have as the first candidates.
func (a *analysis) gather(apart []bool) (broods []brood) {
	ts := a.tops
	// below has the bytes under each top that no brood has yet, and children their number.
	below, children := make([]uint64, len(ts.all)), make([]uint32, len(ts.all))
	weight := func(i uint32) uint64 {
		if apart[i] {
			return below[i]
		}
		return below[i] + a.tree.Retained(ts.all[i].vertex)
	}
	hubs := map[uint32]uint32{}
	for _, i := range slices.Backward(ts.order) {
		t := ts.all[i]
		if below[i] >= a.sharedFloor && (t.parent == i || children[i] >= fewestSiblings) {
			broods = append(broods, brood{t.vertex, below[i], map[uint64]*kind{}})
			below[i], hubs[i] = 0, uint32(len(broods))
		}
		if t.parent != i {
			below[t.parent] += weight(i)
			children[t.parent]++
		}
	}
	// Each top now needs the owner of what hangs from it.
	heirs := children
	for _, i := range ts.order {
		t := &ts.all[i]
		if heirs[i] = hubs[i]; t.parent == i {
			continue
		}
		heirs[i] = cmp.Or(hubs[i], heirs[t.parent])
		if !apart[i] {
			t.owner = heirs[t.parent]
		}
		if owner := hubs[t.parent]; owner != nobody {
			broods[owner-1].add(t.vertex, a.size(t.vertex), weight(i))
		}
	}
	return broods
}

func (b *brood) add(child graph.Vertex, size, bytes uint64) {
	k := b.kinds[size]
	if k == nil {
		k = &kind{}
		b.kinds[size] = k
	}
	k.count, k.bytes = k.count+1, k.bytes+bytes
	if bytes >= k.largest {
		k.largest, k.example = bytes, child
	}
}

// siblings describes a brood by an example of its heaviest kind. Only the elements of one collection
// are counted, and only if they are most of the brood: other objects of their size may be anything.
func (a *analysis) siblings(b brood, toHub trail) *candidate {
	most := &kind{}
	for _, size := range slices.Sorted(maps.Keys(b.kinds)) {
		if k := b.kinds[size]; k.bytes >= most.bytes {
			most = k
		}
	}
	c := &candidate{trail: toHub, toHub: toHub, head: most.example, hub: b.hub, shape: evidence.PileSiblings, bytes: b.bytes}
	var collection *trail
	for _, v := range a.tree.Path(b.hub, most.example)[1:] {
		if c.view.isCollection() && !c.view.isInside() {
			collection = new(c.trail)
		}
		c.trail = a.along(c.trail, []graph.Vertex{v})
	}
	c.toHead = len(c.steps)
	if collection == nil || 2*most.bytes < b.bytes || len(c.steps) != len(collection.steps)+1 {
		return c
	}
	// A tenth more allows for elements that hang from elsewhere, or are not shared.
	switch n := a.count(collection.view); {
	case n == 0 || n > most.count+most.count/10:
		c.entries = most.count
	case 2*n > most.count:
		c.entries, c.counted = n, collection
	}
	return c
}
