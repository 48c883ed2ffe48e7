package holders

import (
	"iter"
	"slices"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// This file and maps.go have what the package knows of the insides of Go's own structures. Most small
// objects carry no type, so each structure is also recognised by its layout. One that does not fit
// is shown as plain objects, with the same sizes.

const (
	wordSize = 8

	syncMap        = "sync.Map"
	syncPool       = "sync.Pool"
	emptyInterface = "interface {}"

	// internal/sync.HashTrieMap's inner nodes and entries. The first byte tells which it is.
	trieNodeSize     = 160
	trieParentAt     = 16
	trieChildrenAt   = 24
	trieChildrenEnd  = 152
	trieDepth        = 16
	trieOverflowAt   = 8
	trieKeyAt        = 16
	trieValueAt      = 32
	syncMapEntrySize = 48

	// sync.poolLocal, of which a pool has an array: the data word of an interface, and two pointers.
	poolLocalSize     = 128
	poolLocalPointers = 0b1110

	// smallestChannel is the size of runtime.hchan in the oldest release.
	smallestChannel = 96
)

// A reader reads Go's own structures in a heap. What the snapshot lacks reads as zero.
type reader struct{ heap *goruntime.Heap }

func (r reader) word(addr uint64) uint64 {
	w, _ := r.heap.Word(addr)
	return w
}

func (r reader) byte(addr uint64) uint8 {
	return uint8(r.word(addr&^(wordSize-1)) >> (addr % wordSize * 8))
}

// roomAt is the number of bytes from addr to the end of its object.
func (r reader) roomAt(o goruntime.Object, addr uint64) uint64 { return r.heap.End(o) - addr }

// pointee returns the object that the word at addr points to, if that has the given size.
func (r reader) pointee(addr, size uint64) (goruntime.Object, bool) {
	o, ok := r.heap.Find(r.word(addr))
	return o, ok && r.heap.Size(o) == size
}

func (r reader) isTrieNode(o goruntime.Object) bool {
	return !r.heap.BucketMaps && r.heap.Size(o) == trieNodeSize && r.heap.HasPointers(o) && r.byte(r.heap.Addr(o)) == 0
}

// isTrieBranch reports whether an object is a node of a trie, and a child of the node that it has as parent.
func (r reader) isTrieBranch(o goruntime.Object) bool {
	if !r.isTrieNode(o) {
		return false
	}
	const pointers = (1<<(trieChildrenEnd/wordSize) - 1<<(trieChildrenAt/wordSize)) | 1<<(trieParentAt/wordSize)
	bits, _ := r.heap.PointerBits(o)
	parent, ok := r.pointee(r.heap.Addr(o)+trieParentAt, trieNodeSize)
	return bits == pointers && ok && r.isTrieNode(parent)
}

// isTrieRoot reports whether an object has no parent, and children that have it as parent.
func (r reader) isTrieRoot(o goruntime.Object) bool {
	addr := r.heap.Addr(o)
	return r.isTrieNode(o) && r.word(addr+trieParentAt) == 0 &&
		slices.ContainsFunc(r.heap.AppendTargets(nil, o), func(child goruntime.Object) bool {
			return r.isTrieBranch(child) && r.word(r.heap.Addr(child)+trieParentAt) == addr
		})
}

// trieEntries yields the entries of the sync.Map whose root is at an address.
func (r reader) trieEntries(root uint64) iter.Seq[entry] {
	return func(yield func(entry) bool) { r.walkTrie(root, trieDepth, yield) }
}

func (r reader) walkTrie(node uint64, levels int, yield func(entry) bool) bool {
	for at := node + trieChildrenAt; at < node+trieChildrenEnd; at += wordSize {
		child := r.word(at)
		if _, inner := r.pointee(at, trieNodeSize); inner {
			if levels > 0 && r.word(child+trieParentAt) == node && !r.walkTrie(child, levels-1, yield) {
				return false
			}
			continue
		}
		for link, n := at, 0; n < longestChain; link, n = child+trieOverflowAt, n+1 {
			if _, ok := r.pointee(link, syncMapEntrySize); !ok {
				break
			}
			if child = r.word(link); !yield(entry{key: child + trieKeyAt, value: child + trieValueAt}) {
				return false
			}
		}
	}
	return true
}

// isSyncMap tells a sync.Map from the tries of other types, whose entries have other sizes.
func (r reader) isSyncMap(root goruntime.Object) bool {
	for e := range r.trieEntries(r.heap.Addr(root)) {
		return r.heap.DynamicType(nil, e.key) != nil
	}
	return false
}

// channelElem returns the element type of an object that is laid out as a channel, or nil.
func (r reader) channelElem(o goruntime.Object) *goruntime.Type {
	hchan, addr := r.heap.TypeNamed("runtime.hchan"), r.heap.Addr(o)
	typeAt, ok := offsetOf(hchan, "elemtype")
	sizeAt, sized := offsetOf(hchan, "elemsize")
	if !ok || !sized || r.heap.Size(o) < hchan.Size || r.heap.Size(o) >= 2*hchan.Size {
		return nil
	}
	elem := r.heap.DynamicType(nil, addr+typeAt)
	if elem == nil || uint64(uint16(r.word(addr+sizeAt))) != elem.Size || r.word(addr) > r.word(addr+wordSize) {
		return nil
	}
	return elem
}

// isChannelBuffer reports whether the word at an offset in a channel points to its buffer.
func (r reader) isChannelBuffer(offset uint64) bool {
	at, ok := offsetOf(r.heap.TypeNamed("runtime.hchan"), "buf")
	return ok && at == offset
}

// isPool reports whether an object is the array in which a sync.Pool keeps its items.
func (r reader) isPool(o goruntime.Object) bool {
	size := r.heap.Size(o)
	if size < poolLocalSize {
		return false
	}
	bits, small := r.heap.PointerBits(o)
	if !small {
		t := r.heap.TypeOf(o)
		return t != nil && t.Name == "sync.poolLocal"
	}
	var want uint64
	for at := uint64(0); at < size; at += poolLocalSize {
		want |= poolLocalPointers << (at / wordSize)
	}
	return size%poolLocalSize == 0 && bits == want
}

// collectorFrames counts the innermost frames of a goroutine that are doing the collector's work.
// Their registers point at whatever was being marked or swept, which they do not hold.
func collectorFrames(root goruntime.Root) int {
	if root.Goroutine != nil {
		for i, function := range slices.Backward(root.Goroutine.Frames) {
			switch function {
			case "runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.gcStart", "runtime.sweepone", "runtime.bgsweep":
				return i + 1
			}
		}
	}
	return 0
}

// offsetOf finds a field, or a field of a field, in a struct that may be nil.
func offsetOf(t *goruntime.Type, names ...string) (offset uint64, ok bool) {
	for _, name := range names {
		if t == nil {
			return 0, false
		}
		fields := t.Fields()
		i := slices.IndexFunc(fields, func(f goruntime.Field) bool { return f.Name == name })
		if i < 0 {
			return 0, false
		}
		offset, t = offset+fields[i].Offset, fields[i].Type
	}
	return offset, true
}

// A scheduler finds the runtime's records of a goroutine: its g, and a sudog for each channel that it waits on.
type scheduler struct {
	heap                        *goruntime.Heap
	known                       bool
	id, self, waiting, waitLink uint64
}

// maxSelectCases is the language's limit. It ends the walk of a list that was caught while it changed.
const maxSelectCases = 1 << 16

func newScheduler(heap *goruntime.Heap) scheduler {
	g := heap.TypeNamed("runtime.g")
	id, hasID := offsetOf(g, "goid")
	self, hasSelf := offsetOf(g, "sched", "g")
	waiting, hasWaiting := offsetOf(g, "waiting")
	link, hasLink := offsetOf(heap.TypeNamed("runtime.sudog"), "waitlink")
	return scheduler{heap, hasID && hasSelf && hasWaiting && hasLink, id, self, waiting, link}
}

func (s scheduler) records(root goruntime.Root) []goruntime.Object {
	if root.Goroutine == nil || !s.known {
		return nil
	}
	word := func(addr uint64) uint64 { w, _ := s.heap.Word(addr); return w }
	for _, p := range root.Pointers {
		if word(p.Value+s.self) != p.Value || word(p.Value+s.id) != root.Goroutine.ID {
			continue
		}
		records := []goruntime.Object{p.To}
		for addr := word(p.Value + s.waiting); len(records) <= maxSelectCases; addr = word(addr + s.waitLink) {
			sudog, ok := s.heap.Find(addr)
			if !ok {
				break
			}
			records = append(records, sudog)
		}
		return records
	}
	return nil
}
