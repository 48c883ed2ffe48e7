package holders

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// A stripped program does not describe its functions' variables, but a method's name gives the type
// of its receiver, and the tables for tracebacks give its place in the frame.

// A receiver is the struct that a method is declared on. Its t is nil if that is unknown.
type receiver struct {
	t         *goruntime.Type
	byPointer bool
}

// receivers finds the receivers of methods by their names.
type receivers struct {
	heap *goruntime.Heap
	// structs has nil for a name that several have, as the types inside functions can.
	structs  map[[2]string]*goruntime.Type
	ofMethod map[string]receiver
}

var (
	// methodName leaves out generic methods, whose arguments differ.
	methodName = regexp.MustCompile(`^((?:.*/)?[^./]+)\.(?:\(\*(\w+)\)|(\w+))\.(\w+)$`)
	// closureName is what follows a function's name in that of a closure.
	closureName = regexp.MustCompile(`^(func|gowrap|deferwrap)?\d+$`)
)

func (r *receivers) of(function string) receiver {
	if r.structs == nil {
		r.structs, r.ofMethod = map[[2]string]*goruntime.Type{}, map[string]receiver{}
		for t := range r.heap.Structs {
			_, name, _ := strings.Cut(t.Name, ".")
			key := [2]string{t.PkgPath, name}
			if _, taken := r.structs[key]; taken {
				t = nil
			}
			r.structs[key] = t
		}
	}
	found, known := r.ofMethod[function]
	if !known {
		if m := methodName.FindStringSubmatch(function); m != nil && !closureName.MatchString(m[4]) {
			if pkg, err := url.PathUnescape(m[1]); err == nil {
				found = receiver{r.structs[[2]string{pkg, m[2] + m[3]}], m[2] != ""}
			}
		}
		r.ofMethod[function] = found
	}
	return found
}

// leaveStack reads a goroutine's pointer as a receiver, or as a field of one that lies on the stack, if it is either.
func (a *analysis) leaveStack(g *goruntime.Goroutine, frame int32, p goruntime.Pointer) (step, view) {
	seen := a.onStack(p)
	for i, first := range slices.Backward(g.FirstArguments[:frame+1]) {
		if first.Addr == 0 || i != int(frame) && first.OnStack == 0 {
			continue
		}
		r, start := a.receivers.of(g.Frames[i]), first.Addr
		if r.byPointer {
			start = first.OnStack
		}
		switch {
		case r.t == nil:
		case r.byPointer && p.Offset == first.Addr && (seen.name == "" || seen.guessed):
			if to := a.pointerTo(r.t, "*"+r.t.Name, p); !a.isPart(to, p.To) {
				return step{frame: g.Frames[i]}, to
			}
		case start != 0 && p.Offset-start < r.t.Size:
			s, addr := step{frame: g.Frames[i], owner: r.t, offset: p.Offset - start}, p.Offset
			if !r.byPointer { // The frame may have only its pointers, and not a slice's length or an interface's type.
				addr = 0
			}
			var to view
			if s.field, to = a.inValue(r.t, s.offset, addr, p); addr == 0 && to.layout == nil && seen.layout != nil {
				to = seen
			}
			return s, to
		}
	}
	return step{frame: g.Frames[frame]}, seen
}

// guessField names the field that a goroutine's pointer is likely to be, or returns "". The compiler splits
// a small receiver that is passed by value into variables, so only a type can tell: one field alone must
// have it, and the frame must hold no other object of it.
func (a *analysis) guessField(root goruntime.Root, i int, seen view) string {
	g := root.Goroutine
	if g == nil || g.FrameOf[i] < 0 || seen.doubt() > 0 {
		return ""
	}
	frame := g.FrameOf[i]
	r := a.receivers.of(g.Frames[frame])
	if r.t == nil || r.byPointer {
		return ""
	}
	alike := slices.DeleteFunc(slices.Clone(r.t.Fields()), func(f goruntime.Field) bool { return f.Type == nil || f.Type.Name != seen.name })
	if len(alike) != 1 {
		return ""
	}
	for j, p := range root.Pointers {
		if g.FrameOf[j] != frame || p.To == root.Pointers[i].To {
			continue
		}
		if _, other := a.leaveStack(g, frame, p); a.identify(other, p.To).name == seen.name {
			return ""
		}
	}
	return "." + alike[0].Name + guessMark
}

// onStack is untyped for a pointer in a frame. A type in the word before it may have been left there
// by another variable, so it is only a guess unless the object bears it out.
func (a *analysis) onStack(p goruntime.Pointer) view {
	boxed, plain := a.untyped(p.Offset, p), a.byLayout(p.Offset, p)
	switch {
	case boxed.name == plain.name || plain.layout != nil || plain.role == asClosure:
		return plain
	case boxed.role != asValue || boxed.layout == nil:
		boxed.guessed = true
		return boxed
	case !a.fills(boxed.layout, p):
		return plain
	}
	t, sure := a.types.recognise(p.To)
	if sure && t != boxed.layout {
		return plain
	}
	proofs, _ := a.types.conforms(boxed.layout, p.Value, checkedLevels)
	boxed.guessed = !sure && proofs == 0
	return boxed
}
