package result

import (
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Role says what a finding has to do with the verdict.
type Role string

// The roles.
const (
	// Cause explains the verdict.
	Cause Role = "cause"
	// Risk is a real fault that is not the cause.
	Risk Role = "risk"
	// Note is context, or a lead that was not measured.
	Note Role = "note"
)

// A Finding is one leak, fault or remark.
type Finding struct {
	Kind catalog.Kind `json:"kind"`
	Role Role         `json:"role"`
	// Title says in one line what is going on.
	Title   string   `json:"title"`
	Culprit *Culprit `json:"culprit,omitempty"`
	// ObjectType is the type of the API objects that make up most of it, such as "v1.Secret".
	ObjectType string `json:"object_type,omitempty"`
	// Parts are the functions that it is spread over, largest first, where there are several.
	Parts []Part `json:"parts,omitempty"`
	// Bytes is the heap that the finding holds at the last snapshot, and Goroutines its goroutines.
	Bytes      int64 `json:"bytes,omitempty"`
	Goroutines int64 `json:"goroutines,omitempty"`
	// GrowthBytes is what it gained over the window.
	GrowthBytes       *Estimate `json:"growth_bytes,omitempty"`
	BytesPerHour      *Estimate `json:"bytes_per_hour,omitempty"`
	GoroutinesPerHour *Estimate `json:"goroutines_per_hour,omitempty"`
	BytesPerReconcile float64   `json:"bytes_per_reconcile,omitempty"`
	// BytesPerReconcileRange is BytesPerReconcile with its interval.
	BytesPerReconcileRange *Estimate `json:"bytes_per_reconcile_range,omitempty"`
	// BytesPerUnit is what it gains for each unit of the counter Per, which the user named.
	BytesPerUnit *Estimate `json:"bytes_per_unit,omitempty"`
	Per          string    `json:"per,omitempty"`
	Series       *Series   `json:"series,omitempty"`
	// HeldBy is the holder that has most of its memory, where the heap was read.
	HeldBy *evidence.Holder `json:"held_by,omitempty"`
	// Evidence holds one short line for each thing that was seen.
	Evidence []string `json:"evidence,omitempty"`
	Fix      string   `json:"fix,omitempty"`
}

// A Culprit is the function to change. Its file is relative to the module's root, where that is known.
type Culprit struct {
	evidence.Frame
	// Likely marks an attribution that rests on a few samples.
	Likely bool `json:"likely,omitempty"`
	// Allocator says that the function only allocates the memory, and that another may keep it.
	Allocator bool `json:"allocator,omitempty"`
	// AllocatedAt is where the memory that the function keeps is allocated, if that is elsewhere.
	AllocatedAt *evidence.Frame `json:"allocated_at,omitempty"`
	// Callers are the user's functions from the culprit's caller up to the entry point.
	Callers []evidence.Frame `json:"callers,omitempty"`
}

// A Part is one function's share of a finding: of its growth or, where it has none, of its size.
type Part struct {
	Function   string `json:"function"`
	Bytes      int64  `json:"bytes,omitempty"`
	Goroutines int64  `json:"goroutines,omitempty"`
}
