package read

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A row is what a profile says of one stack and object size.
type row struct {
	stack                   stackID
	objectSize              int64
	count, bytes, allocated int64
}

func (r row) inUse() bool { return r.count > 0 || r.bytes > 0 }

// A packedProfile keeps a profile's rows until its lifetime is known. They are varints because a
// long recording has millions, most with nothing in use.
type packedProfile struct {
	data []byte
	// inUse counts the rows that have something in use.
	inUse  int
	period int64
	// fromAllocs is set for a heap profile from /debug/pprof/allocs.
	fromAllocs bool
	// fromText is set for a profile that was read from text, which lacks the stacks that have nothing
	// in use. Only such a profile has a total and waits.
	fromText bool
	total    int64
	waits    map[stackID]*evidence.Wait
}

// A packer is the scratch memory of pack.
type packer struct {
	// places has, for each stack, one more than the index of its first row. It is all zero between uses.
	places []int32
	data   []byte
}

var packers = sync.Pool{New: func() any { return &packer{} }}

// pack adds up the rows of equal stack and object size, in the order of their first appearance. It
// overwrites rows.
func pack(rows []row) *packedProfile {
	scratch, _ := packers.Get().(*packer)
	defer packers.Put(scratch)
	packed, data := &packedProfile{}, scratch.data[:0]
	var previous stackID
	for _, r := range scratch.merge(rows) {
		// Profiles of one process list their stacks in one order, so the step from the last is small.
		step := 2 * (int64(r.stack) - int64(previous))
		previous = r.stack
		if !r.inUse() {
			data = binary.AppendUvarint(binary.AppendVarint(data, step), uint64(r.allocated))
			continue
		}
		packed.inUse++
		data = binary.AppendVarint(data, step+1)
		for _, v := range [...]int64{r.allocated, r.objectSize, r.count, r.bytes} {
			data = binary.AppendUvarint(data, uint64(v))
		}
	}
	scratch.data, packed.data = data, slices.Clone(data)
	return packed
}

func (p *packer) merge(rows []row) []row {
	type key struct {
		stack      stackID
		objectSize int64
	}
	// Most stacks have one size, and need no map.
	laterSizes := map[key]int32{}
	merged := rows[:0]
	for _, r := range rows {
		if more := int(r.stack) + 1 - len(p.places); more > 0 {
			p.places = append(p.places, make([]int32, more)...)
		}
		place, next := p.places[r.stack], int32(len(merged)+1)
		if place == 0 {
			p.places[r.stack] = next
		} else if k := (key{r.stack, r.objectSize}); merged[place-1].objectSize != r.objectSize {
			if place = laterSizes[k]; place == 0 {
				laterSizes[k] = next
			}
		}
		if place == 0 {
			merged = append(merged, r)
			continue
		}
		sum := &merged[place-1]
		sum.count, sum.bytes, sum.allocated = sum.count+r.count, sum.bytes+r.bytes, sum.allocated+r.allocated
	}
	for _, r := range merged {
		p.places[r.stack] = 0
	}
	return merged
}

// rows yields the rows. One with nothing in use has only its stack and what was allocated there.
func (p *packedProfile) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		data := p.data
		next := func() int64 {
			v, size := binary.Uvarint(data)
			data = data[size:]
			return int64(v)
		}
		var stack stackID
		for len(data) > 0 {
			step, size := binary.Varint(data)
			data, stack = data[size:], stack+stackID(step>>1)
			r := row{stack: stack, allocated: next()}
			if step&1 != 0 {
				r.objectSize, r.count, r.bytes = next(), next(), next()
			}
			if !yield(r) {
				return
			}
		}
	}
}

// allocations returns the stacks at which anything was allocated since the process started.
func (p *packedProfile) allocations() (stacks stackSet) {
	for r := range p.rows() {
		if r.allocated > 0 {
			stacks.add(r.stack)
		}
	}
	return stacks
}
