package holders

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/units"
)

// shownSharers is how many other roots are named for shared memory.
const shownSharers = 2

// describe gives a candidate its names.
func (a *analysis) describe(c *candidate) evidence.Holder {
	root := a.groupAt(c.root)
	h := evidence.Holder{
		RetainedBytes: c.bytes, NestedBytes: c.nested, Objects: c.objects,
		Path: []string{a.rootName(root)}, Pile: a.pile(c), Shared: c.head != c.root,
		Goroutines: goroutinesOf(root), AllocatedAt: []evidence.Allocator{},
	}
	for _, r := range fold(shorten(c.steps)) {
		h.Path = append(h.Path, r.String())
	}
	if len(c.steps) == 0 && h.Goroutines != nil {
		if i := slices.IndexFunc(h.Goroutines.Frames, func(f string) bool { return !inRuntime(f) && !strings.HasPrefix(f, "sync.") }); i >= 0 && h.Goroutines.Frames[i] != root.name {
			h.Path = append(h.Path, "in "+catalog.ShortName(h.Goroutines.Frames[i]))
		}
	}
	if h.Shared {
		for _, origin := range a.tree.Origins(c.head, shownSharers+1) {
			if origin != c.root && len(h.SharedWith) < shownSharers {
				h.SharedWith = append(h.SharedWith, a.rootName(a.groupAt(origin)))
			}
		}
	}
	return h
}

func (a *analysis) identityOf(c *candidate) identity {
	return identity{a.rootName(a.groupAt(c.root)), keys(c.steps[:c.toHead]), keys(c.steps[c.toHead:]), c.shape == evidence.PileSiblings}
}

// keys writes steps for an identity. A list has the same keys whatever its length.
func keys(steps []step) string {
	var text strings.Builder
	for _, r := range fold(steps) {
		for _, s := range r.steps {
			text.WriteString(s.key + "/")
		}
	}
	return text.String()
}

func (a *analysis) pile(c *candidate) evidence.Pile {
	p := evidence.Pile{Shape: c.shape, Type: c.view.marked(c.view.name), Entries: c.entries}
	switch {
	case c.shape == evidence.PileRoots:
		p.Entries = uint64(len(a.groupAt(c.at).members))
	case c.counted != nil:
		v := c.counted.view
		key, value := a.elementTypes(v)
		p.Entries, p.KeyType, p.ValueType = a.count(v), v.marked(key), v.marked(value)
		if c.shape == evidence.PileObject {
			p.Field = c.counted.steps[len(c.counted.steps)-1].field
		}
	}
	return p
}

func goroutinesOf(g *group) *evidence.Crew {
	if g.kind != goruntime.RootGoroutine {
		return nil
	}
	gs := &evidence.Crew{Count: len(g.members)}
	stacks, most := map[string]int{}, 0
	for _, root := range g.members {
		gs.StackBytes += root.Goroutine.StackBytes
		stack := strings.Join(root.Goroutine.Frames, "\n")
		if stacks[stack]++; stacks[stack] > most {
			most, gs.Frames, gs.CreatedBy = stacks[stack], root.Goroutine.Frames, root.Goroutine.CreatedBy
		}
	}
	return gs
}

// What says in a few words what a holder is, such as "20,000 × *main.entry in a map".
func What(h *evidence.Holder) string {
	p := h.Pile
	name := p.Type
	switch p.Shape {
	case evidence.PileRoots:
		return whatRoots(h)
	case evidence.PileLinked:
		if name == "" {
			return "a list or tree of " + count(p.Entries, "object", "objects")
		}
		return "a list or tree of " + count(p.Entries, name, name)
	case evidence.PileSiblings:
		return whatSiblings(p)
	case evidence.PileBuffer:
		if name == "" {
			return "a buffer with no pointers"
		}
	case evidence.PileObject:
		if name == "" {
			return "an object of unknown type"
		}
	}
	switch {
	case p.Entries == 0:
		return name
	case p.Shape == evidence.PileObject:
		return fmt.Sprintf("%s with %s in %s", name, count(p.Entries, "entry", "entries"), p.Field)
	case p.ValueType != "" && p.Shape != evidence.PileBuffer:
		return whatEntries(p)
	case p.Shape == evidence.PileMap || p.Shape == evidence.PileSyncMap:
		return fmt.Sprintf("%s with %s", name, count(p.Entries, "entry", "entries"))
	}
	return fmt.Sprintf("%s with %s", name, count(p.Entries, "element", "elements"))
}

func whatSiblings(p evidence.Pile) string {
	switch {
	case p.Entries == 0 && p.Type == "":
		return "shared objects"
	case p.Entries == 0:
		return "shared objects, such as " + p.Type
	case p.Type == "":
		return count(p.Entries, "object", "objects")
	}
	return count(p.Entries, p.Type, "× "+p.Type)
}

// whatEntries goes by the keys of a map that is a set.
func whatEntries(p evidence.Pile) string {
	entries, in := units.Number(float64(p.Entries)), string(p.Shape)
	if p.Shape == evidence.PileSyncMap {
		in = syncMap
	}
	switch {
	case p.KeyType == "":
		return fmt.Sprintf("%s × %s in a %s", entries, p.ValueType, in)
	case p.ValueType == "struct {}":
		return fmt.Sprintf("%s × %s as keys of a %s", entries, p.KeyType, in)
	}
	return fmt.Sprintf("%s × %s in a %s by %s", entries, p.ValueType, in, p.KeyType)
}

func whatRoots(h *evidence.Holder) string {
	switch kind, _, _ := strings.Cut(h.Path[0], " "); kind {
	case "goroutine", "timer", "finalizer", "cleanup":
		return count(h.Pile.Entries, kind, kind+"s")
	case "global":
		return "a global variable"
	}
	return h.Path[0]
}

func count(n uint64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return units.Number(float64(n)) + " " + many
}
