package read

import (
	"bytes"
	"sync"
)

// maxSpare is the largest buffer that is worth keeping: a few times a large server's profile.
const maxSpare = 8 << 20

var spareBuffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// A loan is the buffers that one file is read through. No part keeps a file's bytes, so the next file can
// use them, and a long series makes little garbage. A nil loan gives buffers for good.
type loan []*bytes.Buffer

// buffer returns an empty one that can read size bytes without growing.
func (l *loan) buffer(size int) *bytes.Buffer {
	if size += bytes.MinRead; l == nil || size > maxSpare {
		return bytes.NewBuffer(make([]byte, 0, size))
	}
	b, _ := spareBuffers.Get().(*bytes.Buffer)
	b.Reset()
	b.Grow(size)
	*l = append(*l, b)
	return b
}

func (l *loan) end() {
	for _, b := range *l {
		if b.Cap() <= maxSpare {
			spareBuffers.Put(b)
		}
	}
}
