package read

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/pprofproto"
)

// A stackID is a stack's place in a stackTable. It depends on which file was parsed first, so
// nothing may be ordered by it.
type stackID uint32

// A stackTable holds each distinct stack once, for all the files of a Loader.
type stackTable struct {
	mu       sync.Mutex
	frameIDs map[evidence.Frame]uint32
	frames   []evidence.Frame
	// stackIDs is keyed by the IDs of a stack's frames, four bytes each.
	stackIDs map[string]stackID
	keys     []string
	stacks   [][]evidence.Frame
	// Profiles of one process list their frames and stacks in much the same order. So the ID after the
	// last one that was found is tried before the map.
	nextFrame uint32
	nextStack stackID
}

const (
	frameIDSize = 4
	noStack     = "(no stack)"
)

func newStackTable() *stackTable {
	return &stackTable{frameIDs: map[evidence.Frame]uint32{}, stackIDs: map[string]stackID{}}
}

// identify sets the stack of each row from the profile's sample of the same index. It is safe for
// concurrent use.
func (t *stackTable) identify(prof *pprofproto.Profile, rows []row) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The IDs of location i's frames are frames[starts[i]:starts[i+1]].
	frames, starts := make([]uint32, 0, 2*len(prof.Locations)), make([]int32, 1, len(prof.Locations)+1)
	for _, location := range prof.Locations {
		for _, frame := range location.Frames {
			frames = append(frames, t.frame(frame))
		}
		if len(location.Frames) == 0 {
			frames = append(frames, t.frame(evidence.Frame{Function: fmt.Sprintf("%#x", location.Address)}))
		}
		starts = append(starts, int32(len(frames)))
	}
	var key []byte
	for i := range prof.Samples {
		key = key[:0]
		for _, location := range prof.Samples[i].Stack {
			for _, id := range frames[starts[location]:starts[location+1]] {
				key = binary.LittleEndian.AppendUint32(key, id)
			}
		}
		if len(key) == 0 {
			key = t.appendFrame(key, evidence.Frame{Function: noStack})
		}
		rows[i].stack = t.stack(key)
	}
}

// intern returns the ID of a stack that was read from text. It is safe for concurrent use.
func (t *stackTable) intern(frames []evidence.Frame) stackID {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(frames) == 0 {
		frames = []evidence.Frame{{Function: noStack}}
	}
	key := make([]byte, 0, frameIDSize*len(frames))
	for _, frame := range frames {
		key = t.appendFrame(key, frame)
	}
	return t.stack(key)
}

func (t *stackTable) appendFrame(key []byte, frame evidence.Frame) []byte {
	return binary.LittleEndian.AppendUint32(key, t.frame(frame))
}

func (t *stackTable) frame(frame evidence.Frame) uint32 {
	id, ok := t.nextFrame, int(t.nextFrame) < len(t.frames) && t.frames[t.nextFrame] == frame
	if !ok {
		id, ok = t.frameIDs[frame]
	}
	if !ok {
		id = uint32(len(t.frames))
		t.frameIDs[frame] = id
		t.frames = append(t.frames, frame)
	}
	t.nextFrame = id + 1
	return id
}

func (t *stackTable) stack(key []byte) stackID {
	id, ok := t.nextStack, int(t.nextStack) < len(t.keys) && t.keys[t.nextStack] == string(key)
	if !ok {
		id, ok = t.stackIDs[string(key)]
	}
	if !ok {
		frames := make([]evidence.Frame, len(key)/frameIDSize)
		for i := range frames {
			frames[i] = t.frames[binary.LittleEndian.Uint32(key[i*frameIDSize:])]
		}
		id = stackID(len(t.stacks))
		t.keys, t.stacks = append(t.keys, string(key)), append(t.stacks, frames)
		t.stackIDs[t.keys[id]] = id
	}
	t.nextStack = id + 1
	return id
}

// A stackSet has a bit for each stack of a table.
type stackSet []uint64

func (s *stackSet) add(id stackID) {
	word := int(id / 64)
	if word >= len(*s) {
		*s = append(*s, make(stackSet, word+1-len(*s))...)
	}
	(*s)[word] |= 1 << (id % 64)
}

func (s stackSet) has(id stackID) bool { return int(id/64) < len(s) && s[id/64]>>(id%64)&1 != 0 }

func (s stackSet) size() int { return s.countMissingFrom(nil) }

func (s stackSet) countMissingFrom(other stackSet) (n int) {
	for i, word := range s {
		if i < len(other) {
			word &^= other[i]
		}
		n += bits.OnesCount64(word)
	}
	return n
}
