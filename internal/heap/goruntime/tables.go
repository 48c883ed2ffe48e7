package goruntime

import (
	"encoding/binary"
	"encoding/json"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// The tables of a snapshot. All but the JSON and the masks are records of words. A change to any
// of them needs a new format version in package snapshot; a new table, which readers can do without, does not.
const (
	tableProgram    snapshot.Table = iota + 1 // JSON: a program
	tableSymbols                              // JSON: a list of symbol
	tableTypes                                // a descriptor's address
	tableUses                                 // a variableUse
	tableState                                // marked bytes, the collector's phase, the sample rate
	tableDataMask                             // a bit for each word of the data, set for pointers
	tableBSSMask                              // the same for the bss
	tableSpans                                // a spanRecord, and its allocation bits
	tableSpecials                             // a specialRole, the object's address, two words
	tableBuckets                              // a bucket's address, its depth, its return addresses
	tableGoroutines                           // a position
	tableStores                               // a call's return address, a StoreKind, a type, a global, a set of fields
	tableCount
)

// A specialRole says what a record in tableSpecials is, whatever the release numbers it.
type specialRole uint64

const (
	roleSample       specialRole = iota + 1 // the bucket
	roleFinalizer                           // the function
	roleDueFinalizer                        // the function and its argument
	roleCleanup                             // the function and its argument
	roleWeakHandle                          // the handle
)

// flushBytes keeps the memory of a streamed capture small, and its chunks few.
const flushBytes = 256 << 10

// A recorder batches what goes to a sink, and remembers the first error.
type recorder struct {
	sink    snapshot.Sink
	pending [tableCount][]byte
	err     error
}

func (r *recorder) words(table snapshot.Table, words ...uint64) {
	data := r.pending[table]
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	if len(data) >= flushBytes {
		r.bytes(table, data)
		data = data[:0]
	}
	r.pending[table] = data
}

func (r *recorder) bytes(table snapshot.Table, data []byte) {
	if r.err == nil && len(data) > 0 {
		r.err = r.sink.Append(table, data)
	}
}

func recordJSON[T program | []symbol](r *recorder, table snapshot.Table, value T) {
	data, err := json.Marshal(value)
	if r.err == nil {
		r.err = err
	}
	r.bytes(table, data)
}

// copy takes ranges in any order, and reorders them.
func (r *recorder) copy(ranges []snapshot.Range, unused ...snapshot.Range) {
	if r.err == nil && len(ranges) > 0 {
		r.err = r.sink.Copy(snapshot.Merge(ranges), snapshot.Merge(unused))
	}
}

// flush returns when the sink has everything.
func (r *recorder) flush() error {
	for table, data := range r.pending {
		r.bytes(snapshot.Table(table), data)
		r.pending[table] = data[:0]
	}
	if err := r.sink.Wait(); r.err == nil {
		r.err = err
	}
	return r.err
}
