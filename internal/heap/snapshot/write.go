package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
)

// A file is the magic, the format's version, and chunks. docs/holders-capture.md describes them.
const (
	magic = "caulk heap\n\x00"
	// formatVersion changes with the chunks, and with the meaning of any table.
	formatVersion = 1

	fileHeaderSize  = len(magic) + 4
	chunkHeaderSize = 16
	checksumSize    = 4
	rangeSize       = 16
)

type chunkKind uint32

const (
	chunkMemory chunkKind = iota + 1 // its argument counts the ranges that precede the bytes
	chunkTable                       // its argument is the Table
	chunkEnd                         // its argument counts the chunks before it; it holds the Info
)

// A Writer is a Sink that streams to a File. End it with Finish.
type Writer struct {
	source Source
	file   *File
	batch  []byte
	crc    *crc32.Table
	sum    uint32 // of the chunk so far
	chunks uint32
	copied uint64
}

// NewWriter starts a snapshot in an empty file.
func NewWriter(source Source, file *File) (*Writer, error) {
	w := &Writer{source: source, file: file, batch: make([]byte, batchBytes), crc: crc32.MakeTable(crc32.Castagnoli)}
	return w, w.write(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
}

func (w *Writer) write(data []byte) error {
	w.sum = crc32.Update(w.sum, w.crc, data)
	_, err := w.file.Write(data)
	return err
}

// chunk writes a chunk whose body is head and then the ranges' memory.
func (w *Writer) chunk(kind chunkKind, argument uint32, head []byte, ranges, unused []Range) error {
	header := binary.LittleEndian.AppendUint32(nil, uint32(kind))
	header = binary.LittleEndian.AppendUint32(header, argument)
	header = binary.LittleEndian.AppendUint64(header, uint64(len(head))+Total(ranges))
	w.sum = 0
	w.chunks++
	if err := w.write(header); err != nil {
		return err
	}
	if err := w.write(head); err != nil {
		return err
	}
	err := inBatches(ranges, func(batch []Range, size uint64) error {
		if err := w.source.ReadRanges(w.batch[:size], batch); err != nil {
			return err
		}
		unused = blank(w.batch, batch, unused)
		return w.write(w.batch[:size])
	})
	if err != nil {
		return err
	}
	return w.write(binary.LittleEndian.AppendUint32(nil, w.sum))
}

// blank zeroes the unused parts of data, which holds the ranges, and returns those that reach beyond them.
func blank(data []byte, ranges, unused []Range) []Range {
	for _, r := range ranges {
		for len(unused) > 0 && unused[0].Addr < r.End() {
			if u := unused[0]; u.End() > r.Addr {
				clear(data[max(u.Addr, r.Addr)-r.Addr : min(u.End(), r.End())-r.Addr])
			}
			if unused[0].End() > r.End() {
				break
			}
			unused = unused[1:]
		}
		data = data[r.Len:]
	}
	return unused
}

// Copy implements Sink.
func (w *Writer) Copy(ranges, unused []Range) error {
	head := make([]byte, 0, rangeSize*len(ranges))
	for _, r := range ranges {
		head = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(head, r.Addr), r.Len)
	}
	w.copied += Total(ranges)
	return w.chunk(chunkMemory, uint32(len(ranges)), head, ranges, unused)
}

// Append implements Sink.
func (w *Writer) Append(table Table, data []byte) error {
	return w.chunk(chunkTable, uint32(table), data, nil, nil)
}

// Wait implements Sink. A Writer reads as it goes.
func (w *Writer) Wait() error { return nil }

// Finish completes the file, and returns info with the bytes copied. It does not close the file.
func (w *Writer) Finish(info Info) (Info, error) {
	info.Copied = w.copied
	body, err := json.Marshal(info)
	if err != nil {
		return info, err
	}
	if err := w.chunk(chunkEnd, w.chunks, body, nil, nil); err != nil {
		return info, err
	}
	return info, w.file.Flush()
}
