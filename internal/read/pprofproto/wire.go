package pprofproto

import (
	"errors"
	"iter"
)

var (
	errCut      = errors.New("a field runs past the end")
	errWireType = errors.New("a field has the wrong type")
)

// The wire types of protocol buffers.
const (
	varintType, fixed64Type, bytesType, fixed32Type = 0, 1, 2, 5
	longestVarint                                   = 10
)

// A field is one of a message's.
type field struct {
	number, wireType uint64
	// value is that of a varint, and data that of any other type.
	value uint64
	data  []byte
}

// A decoder reads the wire format. It keeps its first error, and yields no more fields after it.
type decoder struct {
	err error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// varint returns the number that data starts with, and the rest.
func (d *decoder) varint(data []byte) (value uint64, rest []byte) {
	for i, b := range data[:min(len(data), longestVarint)] {
		if value |= uint64(b&0x7f) << (7 * uint(i) & 63); b < 0x80 {
			return value, data[i+1:]
		}
	}
	d.fail(errCut)
	return 0, nil
}

// next reads the first field of a message into f, and returns the rest.
func (d *decoder) next(message []byte, f *field) (rest []byte) {
	// Most fields have a tag of one byte, and then a number or a length of one.
	if len(message) > 1 && message[0]|message[1] < 0x80 {
		f.number, f.wireType, f.value, rest = uint64(message[0]>>3), uint64(message[0]&7), uint64(message[1]), message[2:]
		if f.wireType == varintType {
			return rest
		}
		if f.wireType == bytesType && int(f.value) <= len(rest) {
			f.data = rest[:f.value]
			return rest[f.value:]
		}
	}
	tag, rest := d.varint(message)
	f.number, f.wireType = tag>>3, tag&7
	var size uint64
	switch f.wireType {
	case varintType:
		f.value, rest = d.varint(rest)
	case bytesType:
		size, rest = d.varint(rest)
	case fixed64Type:
		size = 8
	case fixed32Type:
		size = 4
	default:
		d.fail(errWireType)
	}
	if size > uint64(len(rest)) {
		d.fail(errCut)
		return nil
	}
	f.data = rest[:size]
	return rest[size:]
}

// fields yields each field of a message, which is valid until the next.
func (d *decoder) fields(message []byte) iter.Seq[*field] {
	return func(yield func(*field) bool) {
		var f field
		for len(message) > 0 {
			if message = d.next(message, &f); d.err != nil || !yield(&f) {
				return
			}
		}
	}
}

func (d *decoder) number(f *field) uint64 {
	if f.wireType != varintType {
		d.fail(errWireType)
	}
	return f.value
}

func (d *decoder) bytes(f *field) []byte {
	if f.wireType != bytesType {
		d.fail(errWireType)
	}
	return f.data
}

// appendNumbers adds a repeated field's numbers to a list, whether they are packed or not.
func appendNumbers[T int64 | uint64](d *decoder, list []T, f *field) []T {
	if f.wireType != bytesType {
		return append(list, T(d.number(f)))
	}
	for data := f.data; len(data) > 0; {
		var value uint64
		// Most of a profile is IDs of two bytes.
		if len(data) > 1 && data[0] >= 0x80 && data[1] < 0x80 {
			value, data = uint64(data[0]&0x7f)|uint64(data[1])<<7, data[2:]
		} else {
			value, data = d.varint(data)
		}
		list = append(list, T(value))
	}
	return list
}
