package evidence

import "time"

// A Table is one of pprof's reports: top, peek or tree. It usually shows only some of the functions.
type Table struct {
	Origin Origin
	// Time and Binary are from the header, if there is one.
	Time    time.Time
	Binary  string
	Measure Measure
	// Total is that of the whole profile, as stated or as the percentages imply, or 0 if unknown.
	// In a diff it is the base's, and not the size of anything now.
	Total float64
	// Diff says that the rows are differences between two profiles.
	Diff bool
	// Filtered says that a focus, ignore, hide or show filter left samples out.
	Filtered bool
	Rows     []Row
}

// A Measure says what the figures in a table are.
type Measure uint8

// The measures.
const (
	// SomeBytes are bytes in a table with no Type line: in use, or perhaps allocated.
	SomeBytes Measure = iota
	// SomeCount is a unitless figure in a table with no Type line.
	SomeCount
	InUseBytes
	InUseObjects
	AllocatedBytes
	AllocatedObjects
	GoroutineCount
	// SummedBytes are bytes in use, perhaps added up over moments or pods, so only their shares hold.
	SummedBytes
	// Duration is CPU time, or time spent blocked.
	Duration
)

// A Row is one function in a table. Sizes are in bytes.
type Row struct {
	Frame
	// Flat is what the function itself has, and Cum that with all that it calls.
	Flat, Cum float64
	// Callers are shown by peek and tree.
	Callers []Call
}

// A Call is the part of a row's Cum that came by way of one caller.
type Call struct {
	Frame
	Value float64
}

// A PodUsage is a row of kubectl top. Namespace and Container may be empty.
type PodUsage struct {
	Origin                    Origin
	Namespace, Pod, Container string
	WorkingSet                float64
}

// A Sighting is a phrase that was seen in a text. Its origin is that of the first time.
type Sighting struct {
	Origin Origin
	Phrase string
	Count  int
}

// A Piece is some lines of a longer text that were read as evidence.
type Piece struct {
	Origin  Origin
	EndLine int
	// What names it for a reader, such as "pprof top table (10 rows)".
	What string
}
