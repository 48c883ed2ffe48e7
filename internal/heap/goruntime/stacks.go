package goruntime

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A Goroutine describes a RootGoroutine.
type Goroutine struct {
	ID uint64
	// Frames are the functions of the physical frames, innermost first.
	Frames []string
	// FrameOf indexes Frames for each of the root's Pointers; -1 for one that is in no frame.
	FrameOf []int32
	// FirstArguments has an entry for each of Frames.
	FirstArguments []Argument
	// CreatedBy is the go statement.
	CreatedBy evidence.Frame
	// StackBytes is the size of the stack, which is not part of the heap.
	StackBytes uint64
}

// An Argument is where a frame keeps one. It is zero if that is unknown, as it is between calls.
type Argument struct {
	Addr uint64
	// OnStack is its first word, if that is a live pointer into the stack.
	OnStack uint64
}

const noFrame = -1

// A guess is a word that looks like a pointer, in a register or in a frame that has no map.
type guess struct {
	Pointer
	// root indexes the heap's roots, and frame that goroutine's frames.
	root  int
	frame int32
}

// addGoroutines roots what the stacks are known to hold, and returns what they may hold.
func (h *Heap) addGoroutines() ([]guess, error) {
	exited := Root{Kind: RootRuntime, Name: "exited goroutines, kept for reuse"}
	var positions []position
	for w := h.snap.Words(tableGoroutines); w.More(); {
		p := readPosition(w, h.arch)
		record, ok := h.slot(p.g)
		if !ok {
			continue
		}
		h.unlink(record)
		if p.stack.Len == 0 {
			exited.Pointers = append(exited.Pointers, Pointer{To: record, Value: p.g})
		} else {
			positions = append(positions, p)
		}
	}
	h.addRoot(exited)

	s := stackScanner{heap: h, frames: map[uint64]*frameLayout{}, creators: map[uint64]evidence.Frame{}, entries: map[uint64]string{}}
	var lost uint64
	for _, p := range positions {
		root, complete := s.scan(p)
		h.addRoot(root)
		if !complete {
			lost++
		}
	}
	// A few stacks were being moved or switched. Calls through C can also defeat the tables, but not in most goroutines.
	if len(positions) == 0 || lost > max(h.busyThreads(), uint64(len(positions))/2) {
		return nil, unfamiliar("%d of its %d goroutines' stacks cannot be followed", lost, len(positions))
	}
	return s.guesses, nil
}

// addGuesses gives goroutines the guesses that nothing else leads to. The others may be stale, as
// those that a goroutine is left with after helping the collector are, and would make a holder's
// memory look shared.
func (h *Heap) addGuesses(guesses []guess) {
	unreached := map[Object]string{}
	for _, g := range guesses {
		unreached[g.To] = ""
	}
	h.dropReachable(unreached)
	for _, g := range guesses {
		if _, only := unreached[g.To]; only {
			root := &h.roots[g.root]
			root.Pointers, root.Goroutine.FrameOf = append(root.Pointers, g.Pointer), append(root.Goroutine.FrameOf, g.frame)
		}
	}
}

// A frameLayout is what the compiler recorded of a function at one pc.
type frameLayout struct {
	name string
	// size is how far the function has moved the stack pointer.
	size, argBytes uint64
	locals, args   stackMap
	objects        []stackObject
	// first is the offset of the first argument, if hasFirst.
	first    uint64
	hasFirst bool
	// mapped reports that locals and args are known.
	mapped, outermost, assembly bool
	// injected reports that a signal called this function, so that its caller was not at a call.
	injected bool
}

// A stackMap has a bit for each word that holds a live pointer.
type stackMap struct {
	words uint64
	bits  []byte
}

func (m stackMap) has(word uint64) bool {
	return word/8 < uint64(len(m.bits)) && m.bits[word/8]>>(word%8)&1 != 0
}

// A placedObject is a stackObject in one goroutine's frame.
type placedObject struct {
	stackObject
	addr    uint64
	frame   int32
	visited bool
}

// A stackScanner finds the live pointers of stacks as the collector does: by the compiler's maps, and
// by taking every word for a pointer only in a frame that stopped between calls.
type stackScanner struct {
	heap     *Heap
	frames   map[uint64]*frameLayout
	creators map[uint64]evidence.Frame
	entries  map[uint64]string
	guesses  []guess

	// The goroutine in hand.
	stack     snapshot.Range
	data      []byte
	pointers  []Pointer
	frameOf   []int32
	objects   []placedObject
	intoStack []uint64
	arguments []Argument
}

func (s *stackScanner) scan(p position) (root Root, complete bool) {
	h, l := s.heap, &s.heap.program.Layout
	s.stack, s.data = p.stack, h.snap.Bytes(p.stack.Addr, p.stack.Len)
	s.pointers, s.frameOf, s.objects, s.intoStack = s.pointers[:0], s.frameOf[:0], s.objects[:0], s.intoStack[:0]
	field := func(offset uint64) uint64 { word, _ := h.Word(p.g + offset); return word }

	g := &Goroutine{ID: field(l.G.ID), StackBytes: field(l.G.StackHigh) - field(l.G.StackLow)}
	s.arguments = s.arguments[:0]
	g.Frames, complete = s.unwind(p)
	g.FirstArguments = slices.Clone(s.arguments)
	for _, value := range p.registers {
		s.guess(0, value, min(0, int32(len(g.Frames))-1))
	}
	s.add(0, field(l.G.Context), noFrame)
	s.add(0, field(l.G.Panic), noFrame)
	s.addDefers(field(l.G.Defer))
	s.addLiveObjects()
	record, _ := h.slot(p.g)
	s.pointers, s.frameOf = append(s.pointers, Pointer{To: record, Value: p.g}), append(s.frameOf, noFrame)

	g.FrameOf = slices.Clone(s.frameOf)
	createdAt := field(l.G.CreatedAt)
	if _, ok := s.creators[createdAt]; !ok {
		s.creators[createdAt] = h.functions.callBefore(createdAt)
	}
	g.CreatedBy = s.creators[createdAt]
	return Root{Kind: RootGoroutine, Name: s.entryName(field(l.G.Start), g.Frames), Pointers: slices.Clone(s.pointers), Goroutine: g}, complete
}

// entryName looks through the wrapper that the compiler makes for a go statement with arguments.
func (s *stackScanner) entryName(pc uint64, frames []string) string {
	table := s.heap.functions
	name, ok := s.entries[pc]
	if f, found := table.containing(pc); !ok && found {
		name = f.name()
		if wrapped := f.funcData(funcDataWrapped); wrapped != 0 {
			name = cmp.Or(table.nameAt(table.module.Text.Addr+uint64(table.mem.uint32(wrapped))), name)
		}
		s.entries[pc] = name
	}
	if i := slices.Index(frames, name); i > 0 && (strings.Contains(name, ".gowrap") || name == "runtime.main") && !inRuntime(frames[i-1]) {
		return frames[i-1]
	}
	return name
}

// unwind scans each frame. If it loses its way, it takes the rest of the stack for pointers.
func (s *stackScanner) unwind(p position) (names []string, complete bool) {
	arch, at := s.heap.arch, cursor{p.stack.Addr, p.pc, p.link}
	betweenCalls := len(p.registers) > 0
	for {
		sp, f := at.sp, s.layoutAt(at.pc)
		if f == nil || !s.stack.Contains(sp+f.size) && !f.outermost {
			s.eachWord(sp, s.stack.End(), noFrame, s.guess)
			return names, false
		}
		if f.outermost {
			return names, true
		}
		frame := int32(len(names))
		top, args := frameAreas(sp, f.size)
		names, s.arguments = append(names, f.name), append(s.arguments, Argument{})
		if betweenCalls || !f.mapped {
			s.eachWord(sp, args+f.argBytes, frame, s.guess)
		} else {
			s.addMapped(top-f.locals.words*wordSize, f.locals.bits, frame)
			s.addMapped(args, f.args.bits, frame)
			s.arguments[frame] = s.firstArgument(f, args)
			for _, object := range f.objects {
				base := args
				if object.offset < 0 {
					base = top
				}
				if addr := base + uint64(object.offset); addr >= sp {
					s.objects = append(s.objects, placedObject{stackObject: object, addr: addr, frame: frame})
				}
			}
		}
		// Assembly such as the write barrier is called where the caller has no map.
		betweenCalls = f.injected || f.assembly && (betweenCalls || !f.mapped)
		at = arch.caller(at, f.size, f.injected, s.word)
	}
}

func (s *stackScanner) firstArgument(f *frameLayout, args uint64) (first Argument) {
	if f.hasFirst {
		first.Addr = args + f.first
		if value := s.word(first.Addr); f.args.has(f.first/wordSize) && s.stack.Contains(value) {
			first.OnStack = value
		}
	}
	return first
}

func (s *stackScanner) layoutAt(pc uint64) *frameLayout {
	if layout, ok := s.frames[pc]; ok {
		return layout
	}
	f, ok := s.heap.functions.containing(pc)
	if !ok {
		return nil
	}
	size := f.value(f.field(funcSPTable), pc)
	if size < 0 {
		return nil
	}
	argBytes := int32(f.field(funcArgs)) // negative if only reflect knows
	layout := &frameLayout{
		name: f.name(), size: uint64(size), argBytes: uint64(max(0, argBytes)), objects: f.stackObjects(),
		outermost: f.flags()&flagTopFrame != 0, assembly: f.flags()&flagAssembly != 0,
	}
	layout.injected = isInjected(layout.name)
	layout.first, layout.hasFirst = f.firstArgument()
	index := int32(0)
	if pc > f.entry {
		index = max(0, f.pcData(pcDataStackMap, pc-1))
	}
	hasLocals, hasArgs := true, argBytes == 0
	if s.heap.arch.hasLocals(layout.size) {
		layout.locals, hasLocals = s.stackMap(f.funcData(funcDataLocals), index)
	}
	if argBytes > 0 {
		layout.args, hasArgs = s.stackMap(f.funcData(funcDataArgs), index)
	}
	// These save the caller's registers in frames that they declare free of pointers.
	savesRegisters := layout.injected && layout.assembly || strings.HasPrefix(layout.name, "gcWriteBarrier")
	layout.mapped = hasLocals && hasArgs && !savesRegisters
	s.frames[pc] = layout
	return layout
}

// isInjected reports whether a signal calls the function.
func isInjected(function string) bool {
	return function == "runtime.asyncPreempt" || function == "runtime.sigpanic" || function == "runtime.debugCallV2"
}

func (s *stackScanner) stackMap(addr uint64, index int32) (stackMap, bool) {
	mem := s.heap.mem
	count, words := mem.uint32(addr), uint64(mem.uint32(addr+4))
	if words == 0 {
		return stackMap{}, count > 0
	}
	size := (words + 7) / 8
	bits := mem.Bytes(addr+8+uint64(index)*size, size)
	return stackMap{words, bits}, uint32(index) < count && bits != nil
}

func (s *stackScanner) word(addr uint64) uint64 {
	if offset := addr - s.stack.Addr; offset < uint64(len(s.data)) && offset+wordSize <= uint64(len(s.data)) {
		return wordAt(s.data, offset)
	}
	return 0
}

func (s *stackScanner) add(addr, value uint64, frame int32) {
	if to, ok := s.heap.Find(value); ok {
		s.pointers, s.frameOf = append(s.pointers, Pointer{to, addr, value}), append(s.frameOf, frame)
	} else if s.stack.Contains(value) {
		s.intoStack = append(s.intoStack, value)
	}
}

// guess is add for a word that need not be a pointer. The goroutine in hand is the next root.
func (s *stackScanner) guess(addr, value uint64, frame int32) {
	if to, ok := s.heap.Find(value); ok {
		s.guesses = append(s.guesses, guess{Pointer{to, addr, value}, len(s.heap.roots), frame})
	} else {
		s.add(addr, value, frame)
	}
}

func (s *stackScanner) eachWord(from, to uint64, frame int32, take func(addr, value uint64, frame int32)) {
	for addr := from; addr < min(to, s.stack.Addr+uint64(len(s.data))); addr += wordSize {
		take(addr, s.word(addr), frame)
	}
}

func (s *stackScanner) addMapped(from uint64, bits []byte, frame int32) {
	for i, b := range bits {
		for addr := from + uint64(i)*8*wordSize; b != 0; b, addr = b>>1, addr+wordSize {
			if b&1 != 0 {
				s.add(addr, s.word(addr), frame)
			}
		}
	}
}

// addDefers follows a list that alternates between the stack and the heap. A record on the heap
// holds its own function, unless that is on the stack.
func (s *stackScanner) addDefers(record uint64) {
	h, l := s.heap, &s.heap.program.Layout.Defer
	for left := h.AllocatedObjects + s.stack.Len; record != 0 && left > 0; left-- {
		function, _ := h.Word(record + l.Func)
		next, _ := h.Word(record + l.Link)
		if s.stack.Contains(record) {
			s.add(record+l.Func, function, noFrame)
			s.add(record+l.Link, next, noFrame)
		} else if s.stack.Contains(function) {
			s.intoStack = append(s.intoStack, function)
		}
		record = next
	}
}

// addLiveObjects scans the stack objects that are pointed to, from live words or from each other.
func (s *stackScanner) addLiveObjects() {
	slices.SortFunc(s.objects, func(a, b placedObject) int { return cmp.Compare(a.addr, b.addr) })
	for n := 0; n < len(s.intoStack); n++ {
		addr := s.intoStack[n]
		i := sort.Search(len(s.objects), func(i int) bool { return s.objects[i].addr > addr }) - 1
		if i < 0 || s.objects[i].visited || addr-s.objects[i].addr >= s.objects[i].size {
			continue
		}
		object := &s.objects[i]
		object.visited = true
		if mask := s.heap.mem.Bytes(object.mask, maskBytes(object.ptrBytes)); mask != nil {
			s.addMapped(object.addr, mask, object.frame)
		} else {
			s.eachWord(object.addr, object.addr+object.ptrBytes, object.frame, s.add)
		}
	}
}
