package holders

import (
	"cmp"
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
)

const informerCache catalog.Kind = "informer-cache"

// A Cache is all the informers' stores that hold one type.
type Cache struct {
	Type    string `json:"type"`
	Stores  int    `json:"stores"`
	Entries uint64 `json:"entries"`
	// Bytes counts each store's map, and its objects with what they retain, though others may share them.
	Bytes uint64 `json:"bytes"`
}

// informerCaches finds the stores by their type, which the catalogue names, so that the small ones
// are listed too. They are largest first.
func (a *analysis) informerCaches(known *catalog.Catalog) (caches []Cache) {
	entry, ok := known.Lookup(informerCache)
	if !ok {
		return nil
	}
	for t := range a.heap.Structs {
		if t.PkgPath == "" || !slices.Contains(entry.Signs.Holder, catalog.TypeName(t.Name)) {
			continue
		}
		for o := range a.heap.LaidOutAs(t) {
			if _, reached := a.tree.Vertex(o); !reached || !a.types.couldBe(t, a.heap.Addr(o)) {
				continue
			}
			if items, ok := a.largestMap(t, o); ok {
				caches = addCache(caches, a.cacheOf(items))
			}
		}
	}
	slices.SortStableFunc(caches, func(x, y Cache) int { return cmp.Compare(y.Bytes, x.Bytes) })
	return caches
}

// largestMap returns the field of a store that has its objects, if it has any.
func (a *analysis) largestMap(t *goruntime.Type, store goruntime.Object) (largest view, ok bool) {
	addr := a.heap.Addr(store)
	for _, p := range a.heap.AppendPointers(nil, store) {
		if _, v := a.follow(view{layout: t, addr: addr}, addr+p.Offset, p); v.role == asMap && a.count(v) > a.count(largest) {
			largest, ok = v, true
		}
	}
	return largest, ok
}

func (a *analysis) cacheOf(items view) Cache {
	c := Cache{Stores: 1, Entries: a.count(items)}
	_, c.Type = a.elementTypes(items)
	whole, _ := a.vertexAt(items.addr)
	c.Bytes = a.tree.Retained(whole)
	if contents := a.contents(items); contents.entries != nil {
		for e := range contents.entries {
			// The pointer is the last word of an interface too.
			if v, ok := a.vertexAt(a.word(e.value + contents.value.Size - wordSize)); ok && a.tree.Dominator(v) < whole {
				c.Bytes += a.tree.Retained(v)
			}
		}
	}
	return c
}

func (a *analysis) vertexAt(addr uint64) (graph.Vertex, bool) {
	o, ok := a.heap.Find(addr)
	if !ok {
		return graph.Start, false
	}
	return a.tree.Vertex(o)
}

func addCache(caches []Cache, c Cache) []Cache {
	i := slices.IndexFunc(caches, func(other Cache) bool { return other.Type == c.Type })
	if i < 0 {
		return append(caches, c)
	}
	sum := &caches[i]
	sum.Stores, sum.Entries, sum.Bytes = sum.Stores+1, sum.Entries+c.Entries, sum.Bytes+c.Bytes
	return caches
}
