package holders

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
	"github.com/caulk-dev/caulk/internal/units"
)

// longestLink is the most objects that one link of a list is taken to pass through.
const longestLink = 6

// A trail is a path from a root, with what is known of the object at its end.
type trail struct {
	root  graph.Vertex
	steps []step
	// toHead counts the steps that lead to the shared object below which the trail goes on, if any.
	toHead int
	at     graph.Vertex
	view   view
	// links has every pointer, shown or not.
	links []link
}

// A link is a pointer, and the address that it lies at.
type link struct{ at, value uint64 }

// A step is one pointer that a path shows.
type step struct {
	field, name string
	// frame is the function whose variable it is, in a step out of a stack.
	frame string
	// key tells the step from its siblings in any snapshot, whether or not types are known there.
	key string
	// owner is the struct whose field it is, if that is sure, and offset is the field's.
	owner  *goruntime.Type
	offset uint64
}

func (s step) String() string {
	text := strings.TrimSpace(s.field + " " + s.name)
	if s.frame != "" {
		text += " in " + catalog.ShortName(s.frame)
	}
	return text
}

func rootTrail(root graph.Vertex) trail { return trail{root: root, at: root} }

// extend continues a trail by a shortest path to a vertex that it leads to.
func (a *analysis) extend(t trail, to graph.Vertex) trail {
	return a.along(t, a.tree.Path(t.at, to)[1:])
}

// along continues a trail through vertices that each point to the next.
func (a *analysis) along(t trail, way []graph.Vertex) trail {
	t.steps, t.links = slices.Clip(t.steps), slices.Clip(t.links)
	for _, v := range way {
		var e exit
		if g := a.groupAt(t.at); g != nil {
			e = a.leaveRoot(g, a.tree.Node(v))
		} else {
			e = a.leaveObject(t.view, a.tree.Node(t.at), a.tree.Node(v))
		}
		t.at, t.view, t.links = v, e.to, append(t.links, e.link)
		if !t.view.isInside() {
			e.name = t.view.marked(t.view.name)
			if e.name == "" {
				e.name = units.Bytes(float64(a.size(v))) + " object"
			}
			t.steps = append(t.steps, e.step)
		}
	}
	return t
}

// An exit is one pointer out of an object or a root.
type exit struct {
	step
	link
	to view
}

func (a *analysis) groupAt(v graph.Vertex) *group { return a.group(a.tree.Node(v)) }
func (a *analysis) size(v graph.Vertex) uint64    { return a.Size(a.tree.Node(v)) }

// leaveObject takes, of the pointers from an object to target, the first that is to all of it.
func (a *analysis) leaveObject(from view, o, target goruntime.Object) (e exit) {
	for _, p := range a.heap.AppendPointers(nil, o) {
		if p.To != target {
			continue
		}
		e.link = link{a.heap.Addr(o) + p.Offset, p.Value}
		if e.field, e.to = a.follow(from, e.at, p); !a.isPart(e.to, target) {
			break
		}
	}
	e.to = a.identify(e.to, target, from.function)
	if from.isCollection() {
		e.key = elementField
		return e
	}
	e.key = fmt.Sprint("+", e.at-a.heap.Addr(o))
	if e.field == "" && (from.layout == nil || from.layout.Kind == reflect.Struct) {
		e.field = e.key
	}
	if strings.HasPrefix(e.field, ".") && !from.guessed {
		e.owner, e.offset = from.layout, e.at-from.addr
	}
	return e
}

// triedPointers is how many of a group's pointers to one object are asked for its type.
const triedPointers = 32

// leaveRoot takes, of the pointers from a group to target, the one that tells its type best, and
// then one that is a field.
func (a *analysis) leaveRoot(g *group, target goruntime.Object) exit {
	best, tried, guess := exit{to: view{addr: a.heap.Addr(target)}}, 0, ""
members:
	for _, root := range g.members {
		for i, p := range slices.Backward(root.Pointers) { // a goroutine's outermost frame first
			if p.To != target {
				continue
			}
			s, to := a.leavePointer(root, i)
			to = a.identify(to, target, a.holdingFunctions(root, i)...)
			if tried++; tried == 1 || to.doubt() < best.to.doubt() || to.doubt() == best.to.doubt() && best.field == "" && s.field != "" {
				best, guess = exit{s, link{root.Addr + p.Offset, p.Value}, to}, a.guessField(root, i, to)
			}
			if best.to.doubt() == 0 && best.field != "" || tried == triedPointers {
				break members
			}
		}
	}
	best.field = cmp.Or(best.field, guess)
	return best
}

// holdingFunctions are those that may have a root's pointer as their receiver. A goroutine's own
// function can be inlined in the frame that starts it.
func (a *analysis) holdingFunctions(root goruntime.Root, i int) []string {
	if root.Goroutine != nil && root.Goroutine.FrameOf[i] >= 0 {
		return []string{root.Goroutine.Frames[root.Goroutine.FrameOf[i]], root.Name}
	}
	return []string{root.Name}
}

func (a *analysis) leavePointer(root goruntime.Root, i int) (s step, to view) {
	p := root.Pointers[i]
	if root.Goroutine != nil && root.Goroutine.FrameOf[i] >= 0 {
		return a.leaveStack(root.Goroutine, root.Goroutine.FrameOf[i], p)
	}
	to = a.untyped(root.Addr+p.Offset, p)
	if root.Kind == goruntime.RootGlobal {
		return a.leaveGlobal(root, p, to)
	}
	return s, to
}

// leaveGlobal takes the variable's type from DWARF, or falls back on the type that the code stores in the word.
func (a *analysis) leaveGlobal(root goruntime.Root, p goruntime.Pointer, seen view) (step, view) {
	s, addr := step{key: fmt.Sprint("+", p.Offset)}, root.Addr+p.Offset
	g := a.heap.GlobalAt(addr)
	switch t := g.Target; {
	case g.Variable != nil:
		s.field, seen = a.inValue(g.Variable, g.Offset, addr, p)
	case t == nil || seen.layout != nil:
	case t.Kind == reflect.Map && seen.role == asMap:
		return s, a.typed(t, addr, p)
	case t.Kind != reflect.Map && seen.role == asValue && a.fills(t, p):
		return s, a.pointerTo(t, "*"+t.Name, p)
	}
	return s, seen
}

// fills reports whether p points to an object that was allocated for one t.
func (a *analysis) fills(t *goruntime.Type, p goruntime.Pointer) bool {
	size := a.heap.Size(p.To)
	return p.Value == a.heap.Addr(p.To) && t.Size <= size && size < 2*t.Size && (t.PtrBytes > 0) == a.heap.HasPointers(p.To) &&
		a.types.couldBe(t, p.Value)
}

// rootName says what a group is. A global with no symbol goes by a function that uses it.
func (a *analysis) rootName(g *group) string {
	switch g.kind {
	case goruntime.RootGlobal:
		if g.name != "" {
			return "global " + g.name
		}
		if users := a.heap.GlobalAt(g.members[0].Addr).Users; len(users) > 0 {
			return "global used by " + users[0]
		}
		return fmt.Sprintf("global at %#x", g.members[0].Addr)
	case goruntime.RootGoroutine:
		return strings.TrimSpace("goroutine " + g.name)
	case goruntime.RootTimer:
		return strings.TrimSpace("timer " + g.name)
	case goruntime.RootFinalizer:
		return strings.TrimSpace("finalizer " + g.name)
	case goruntime.RootCleanup:
		return strings.TrimSpace("cleanup " + g.name)
	}
	return "the runtime"
}

// shorten joins a step to the one before it where that says nothing of its own: a slice that the
// path goes through, a pointer to an interface, or an interface's copy of a value.
func shorten(steps []step) (short []step) {
	for _, s := range steps {
		if n := len(short) - 1; n >= 0 && short[n].leadsOnTo(s) {
			short[n].field, short[n].name = short[n].field+s.field, s.name
		} else {
			short = append(short, s)
		}
	}
	return short
}

func (s step) leadsOnTo(next step) bool {
	isField := strings.HasPrefix(s.field, ".")
	if next.field == "" {
		return next.name == s.name || isField && strings.HasPrefix(s.name, "*")
	}
	return isField && strings.HasPrefix(s.name, "[]") && strings.HasPrefix(next.field, elementField)
}

// A run is a stretch of steps that repeats, as the links of a list do.
type run struct {
	steps []step
	times int
}

// fold finds the runs in a path. A step that does not repeat is a run of its own.
func fold(steps []step) []run {
	var runs []run
	for len(steps) > 0 {
		best := run{steps[:1], 1}
		for n := 1; n <= longestLink && best.times == 1; n++ {
			times := 1
			for (times+1)*n <= len(steps) && slices.Equal(steps[:n], steps[times*n:(times+1)*n]) {
				times++
			}
			if times > 1 {
				best = run{steps[:n], times}
			}
		}
		runs, steps = append(runs, best), steps[len(best.steps)*best.times:]
	}
	return runs
}

func (r run) String() string {
	var parts []string
	for _, s := range r.steps {
		parts = append(parts, s.String())
	}
	text := strings.Join(parts, " → ")
	if r.times > 1 {
		text += " (" + units.Count(float64(r.times), "time") + ")"
	}
	return text
}
