package goruntime

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// RootKind says what sort of thing a root is.
type RootKind uint8

// The kinds of root.
const (
	// RootGlobal is a package-level variable. Without symbols, each pointer word is a root of its own.
	RootGlobal RootKind = iota + 1
	// RootGoroutine is a goroutine's stack and defers, and its registers if it was running.
	RootGoroutine
	// RootTimer is a pending timer. Its one pointer leads to the object that contains the runtime.timer.
	RootTimer
	// RootFinalizer is a finalizer's closure, or all that its object points to if nothing else leads to that object.
	RootFinalizer
	// RootCleanup is a cleanup's function and argument.
	RootCleanup
	// RootRuntime is the runtime's bookkeeping, such as weak pointers' handles.
	RootRuntime
)

// A Root keeps objects alive from outside the heap. The runtime's own lists of goroutines and timers
// (allgs, each P's timer heap) yield no pointers, so that they do not share what those roots hold.
type Root struct {
	Kind RootKind
	// Name is a global's symbol ("" if stripped: see Heap.GlobalAt), a goroutine's entry function
	// (the go statement's wrapper skipped), or the function of a timer, finalizer or cleanup.
	Name string
	// Addr is a global's address, which Pointer.Offset counts from. For other kinds it is 0, and
	// Pointer.Offset is the word's own address, or 0 if Word cannot read it, as for a register.
	Addr     uint64
	Pointers []Pointer
	// Goroutine is set for RootGoroutine.
	Goroutine *Goroutine
}

// Roots returns every root that points into the heap. The caller must not change them.
func (h *Heap) Roots() []Root { return h.roots }

func (h *Heap) decodeRoots() error {
	// Goroutines come first, since they unlink their records from all other pointers.
	guesses, err := h.addGoroutines()
	if err != nil {
		return err
	}
	if err := h.addGlobals(); err != nil {
		return err
	}
	names := closureNames{heap: h, known: map[uint64]string{}}
	h.addTimers(names)
	h.addSpecials(names)
	h.addGuesses(guesses)
	return nil
}

func (h *Heap) addRoot(root Root) {
	if len(root.Pointers) > 0 {
		h.roots = append(h.roots, root)
	}
}

// appendValues appends those of the values that point into the heap.
func (h *Heap) appendValues(dst []Pointer, values ...uint64) []Pointer {
	for _, value := range values {
		if to, ok := h.Find(value); ok {
			dst = append(dst, Pointer{To: to, Value: value})
		}
	}
	return dst
}

// closureNames is ClosureFunc with one string for each function, since roots can number millions.
type closureNames struct {
	heap  *Heap
	known map[uint64]string
}

func (n closureNames) of(closure uint64) string {
	pc, _ := n.heap.Word(closure)
	name, ok := n.known[pc]
	if !ok {
		name = n.heap.functions.nameAt(pc)
		n.known[pc] = name
	}
	return name
}

// ofCleanup looks through the closure in which Go 1.24 and 1.25 bind a cleanup to its argument.
func (n closureNames) ofCleanup(closure uint64) (name string, isWrapped bool) {
	name = n.of(closure)
	if !strings.HasPrefix(name, "runtime.AddCleanup") {
		return name, false
	}
	inner, _ := n.heap.Word(closure + wordSize)
	return cmp.Or(n.of(inner), name), true
}

func (h *Heap) addTimers(names closureNames) {
	l := &h.program.Layout.Timer
	h.opaque = map[Object]bool{}
	processors := h.mem.slice(h.program.Anchors.Processors)
	for i := range h.elements(processors.Addr, processors.Len, wordSize) {
		timers := h.mem.slice(h.mem.word(processors.Addr+i*wordSize) + l.Heap)
		list, ok := h.Find(timers.Addr)
		if !ok {
			continue
		}
		h.opaque[list], h.spanOf(list).hasOpaque = true, true
		for j := range h.elements(timers.Addr, timers.Len, l.EntrySize) {
			entry := timers.Addr + j*l.EntrySize + l.Entry
			timer := h.mem.word(entry)
			name := names.of(h.mem.word(timer + l.Func))
			switch name {
			case "runtime.goroutineReady": // time.Sleep, whose timer is its goroutine's
				continue
			case "time.goFunc": // time.AfterFunc
				name = cmp.Or(names.of(h.mem.word(timer+l.Arg+wordSize)), name)
			}
			h.addRoot(Root{Kind: RootTimer, Name: name, Pointers: h.appendValues(nil, timer)})
		}
	}
}

// elements bounds a slice's length by its object, since a thread may have stopped halfway through setting it.
func (h *Heap) elements(array, length, size uint64) uint64 {
	o, ok := h.Find(array)
	if !ok || size == 0 {
		return 0
	}
	return min(length, h.Size(o)/size)
}

func (h *Heap) addSpecials(names closureNames) {
	handles := Root{Kind: RootRuntime, Name: "weak pointers"}
	finalized := map[Object]string{}
	for s := range h.specials {
		switch s.role {
		case roleWeakHandle:
			handles.Pointers = h.appendValues(handles.Pointers, s.first)
		case roleFinalizer:
			name := names.of(s.first)
			h.addRoot(Root{Kind: RootFinalizer, Name: name, Pointers: h.appendValues(nil, s.first)})
			if o, ok := h.Find(s.object); ok && h.HasPointers(o) {
				finalized[o] = name
			}
		case roleDueFinalizer, roleCleanup:
			name, isWrapped := names.ofCleanup(s.first)
			kind := RootFinalizer
			if isWrapped || s.role == roleCleanup { // Go 1.24 queues cleanups with finalizers
				kind = RootCleanup
			}
			h.addRoot(Root{Kind: kind, Name: name, Pointers: h.appendValues(nil, s.first, s.second)})
		}
	}
	h.addRoot(handles)
	h.addFinalized(finalized)
}

// addFinalized roots what dead objects point to, which must stay until their finalizers have run.
// The collector does that for live ones too, but here it would take their memory from their holders.
func (h *Heap) addFinalized(finalizers map[Object]string) {
	h.dropReachable(finalizers)
	for _, o := range slices.Sorted(maps.Keys(finalizers)) {
		pointers := h.AppendPointers(nil, o)
		for i := range pointers {
			pointers[i].Offset += h.Addr(o)
		}
		h.addRoot(Root{Kind: RootFinalizer, Name: finalizers[o], Pointers: pointers})
	}
}

// dropReachable deletes the objects that the roots so far lead to. It goes breadth first and stops
// when none is left, which is soon in most programs.
func (h *Heap) dropReachable(objects map[Object]string) {
	seen, wanted := make([]uint64, len(h.unlinked)), make([]uint64, len(h.unlinked))
	for o := range objects {
		wanted[o/64] |= 1 << (o % 64)
	}
	var level, next, targets []Object
	visit := func(o Object) {
		if bit := uint64(1) << (o % 64); seen[o/64]&bit == 0 {
			seen[o/64] |= bit
			if wanted[o/64]&bit != 0 {
				delete(objects, o)
			}
			next = append(next, o)
		}
	}
	for _, root := range h.roots {
		for _, p := range root.Pointers {
			visit(p.To)
		}
	}
	for len(next) > 0 && len(objects) > 0 {
		level, next = next, level[:0]
		for _, o := range level {
			targets = h.AppendTargets(targets[:0], o)
			next = slices.Grow(next, len(targets)) // at once, as in appendTargetsSlowly
			for _, to := range targets {
				visit(to)
			}
		}
	}
}
