package goruntime

import (
	"slices"
	"strings"
)

// anchors are the addresses of the runtime's variables. A stripped executable does not name them,
// but it names the functions that use them.
type anchors struct {
	Spans, Goroutines, Processors uint64 // the slices mheap_.allspans, allgs and allp
	Marked, Phase                 uint64 // gcController.heapMarked and gcphase
	SampleRate, Itabs             uint64 // MemProfileRate and itabTable
	// Finalizers and Cleanups point to blocks of those that are due to run.
	Finalizers []uint64
	Cleanups   uint64
}

// runtimeCode disassembles the functions of package runtime.
type runtimeCode struct {
	arch      *arch
	functions map[string]function
}

func newRuntimeCode(functions *functionTable, arch *arch) runtimeCode {
	code := runtimeCode{arch, map[string]function{}}
	for f := range functions.all {
		// An ABI wrapper has the name of its function, and is smaller.
		if name, ok := strings.CutPrefix(f.name(), "runtime."); ok {
			if other := code.functions[name]; f.end-f.entry > other.end-other.entry {
				code.functions[name] = f
			}
		}
	}
	return code
}

func (c runtimeCode) accesses(name string) []access {
	f, ok := c.functions[name]
	if !ok {
		return nil
	}
	return c.arch.accesses(f.code(), f.entry)
}

// globals lists the variables of one width that a function uses in one way, in order.
func (c runtimeCode) globals(name string, kind accessKind, width int) (addrs []uint64) {
	for _, a := range c.accesses(name) {
		if a.global && a.kind == kind && a.width == width {
			addrs = append(addrs, a.addr)
		}
	}
	return addrs
}

// receiver is the variable whose address caller takes last before it calls method.
func (c runtimeCode) receiver(caller, method string) (addr uint64) {
	for _, a := range c.accesses(caller) {
		if a.kind == accessAddress && a.global {
			addr = a.addr
		} else if a.kind == accessCall && a.addr == c.functions[method].entry {
			return addr
		}
	}
	return 0
}

// slice is the variable whose pointer and length the first of the functions that has one loads.
func (c runtimeCode) slice(names ...string) uint64 {
	for _, name := range names {
		loads := c.globals(name, accessLoad, wordSize)
		if addr := first(loads, func(addr uint64) bool { return slices.Contains(loads, addr+wordSize) }); addr != 0 {
			return addr
		}
	}
	return 0
}

func first(addrs []uint64, accept func(uint64) bool) uint64 {
	if i := slices.IndexFunc(addrs, accept); i >= 0 {
		return addrs[i]
	}
	return 0
}

// version reads runtime.buildVersion, which is there even when the build information is not.
func (c runtimeCode) version(mem memory) string {
	const longestVersion = 256
	for _, a := range c.accesses("schedinit") {
		if text := mem.slice(a.addr); a.global && a.kind == accessStore && text.Len < longestVersion {
			if s := string(mem.Bytes(text.Addr, text.Len)); strings.HasPrefix(s, "go1") || strings.HasPrefix(s, "devel") {
				return s
			}
		}
	}
	return "an unknown version of Go"
}

func (c runtimeCode) greenTea() bool {
	_, scans := c.functions["scanSpan"]
	_, marks := c.functions["(*spanInlineMarkBits).init"]
	return scans || marks
}

// spans is the lowest field of mheap_ that recordspan touches, beyond the page allocator at its start.
func (c runtimeCode) spans() uint64 {
	const pageAllocatorSize, heapSize = 1 << 12, 1 << 20 // bounds, not sizes
	heap, offset := c.receiver("mallocinit", "(*mheap).init"), uint64(heapSize)
	for _, a := range c.accesses("recordspan") {
		if !a.global && a.addr >= pageAllocatorSize {
			offset = min(offset, a.addr)
		}
	}
	if heap == 0 || offset == heapSize {
		return 0
	}
	return heap + offset
}

// marked is the first field of gcController that resetLive sets.
func (c runtimeCode) marked() uint64 {
	const reset = "(*gcControllerState).resetLive"
	controller := c.receiver("gcMark", reset)
	for _, a := range c.accesses(reset) {
		if controller != 0 && a.kind == accessStore && !a.global {
			return controller + a.addr
		}
	}
	return 0
}

func (c runtimeCode) anchors(m *module, r release) (anchors, error) {
	a := anchors{
		Spans:      c.spans(),
		Goroutines: c.slice("forEachG", "allgadd"),
		Processors: c.slice("timeSleepUntil", "preemptall"),
		Marked:     c.marked(),
		Phase:      first(append(c.globals("queuefinalizer", accessCompare, 4), c.globals("queuefinalizer", accessLoad, 4)...), func(uint64) bool { return true }),
		SampleRate: first(c.globals("profilealloc", accessLoad, wordSize), m.PlainData.Contains),
		Itabs:      first(c.globals("itabAdd", accessLoad, wordSize), m.Data.Contains),
	}
	stores := c.globals("queuefinalizer", accessStore, wordSize)
	for _, addr := range c.globals("queuefinalizer", accessLoad, wordSize) {
		if slices.Contains(stores, addr) {
			a.Finalizers = append(a.Finalizers, addr)
		}
	}
	if queue := c.receiver("freeSpecial", "(*cleanupQueue).enqueue"); queue != 0 {
		a.Cleanups = queue + cleanupQueueAllLine*c.arch.cacheLine
	}
	for _, needed := range []struct {
		name  string
		found bool
	}{
		{"spans", a.Spans != 0}, {"goroutines", a.Goroutines != 0}, {"processors", a.Processors != 0},
		{"count of marked bytes", a.Marked != 0}, {"finalizer queue", len(a.Finalizers) > 0},
		{"cleanup queue", a.Cleanups != 0 || !r.cleanupQueue},
	} {
		if !needed.found {
			return a, unfamiliar("its code does not lead to its %s", needed.name)
		}
	}
	return a, nil
}
