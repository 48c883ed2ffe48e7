package evidence

import (
	"slices"
	"time"
)

// Holdings are who held a run's heap when it was last copied.
type Holdings struct {
	Origin Origin
	Taken  time.Time
	// Since is when the earlier copy was taken that growth is measured from, or zero if there is none.
	Since time.Time
	// Bytes is the heap that is reached from the roots.
	Bytes   uint64
	Holders []Holder
}

// A Holder is a place where memory piles up. No byte is counted in two. Its JSON is that of
// caulk holders, and of a finding's held_by.
type Holder struct {
	// RetainedBytes would be freed with the holder, as would NestedBytes, which other holders list.
	RetainedBytes uint64 `json:"retained_bytes"`
	NestedBytes   uint64 `json:"nested_bytes,omitempty"`
	Objects       uint64 `json:"objects"`
	// GrowthBytes is the change since the base, if the holder can be told apart there.
	GrowthBytes *int64 `json:"growth_bytes,omitempty"`
	// Path is a root, and then a field and a type for each step.
	Path []string `json:"path"`
	Pile Pile     `json:"pile"`
	// Shared reports that other roots reach the holder too. SharedWith has the nearest of them.
	Shared     bool     `json:"shared,omitempty"`
	SharedWith []string `json:"shared_with,omitempty"`
	// Goroutines is set if the root is a group of goroutines.
	Goroutines *Crew `json:"goroutines,omitempty"`
	// AllocatedAt is largest first, and empty if none of the objects was sampled.
	AllocatedAt []Allocator `json:"allocated_at"`
	// StoredAt has the functions that add to the collection, if the program's code tells.
	StoredAt []Caller `json:"stored_at,omitempty"`
	// Kind is the catalogue's for a known structure. Title and Fix are set only at a size that matters.
	Kind  string `json:"kind,omitempty"`
	Title string `json:"title,omitempty"`
	Fix   string `json:"fix,omitempty"`
	// Through has each of the user's declared functions under which some of it was allocated.
	Through []Portion `json:"-"`
}

// A Portion is the estimated bytes that were allocated under a function.
type Portion struct {
	Function string
	Bytes    uint64
}

// Under returns the estimated bytes that were allocated under one of the user's declared functions.
func (h *Holder) Under(function string) uint64 {
	for _, p := range h.Through {
		if p.Function == function {
			return p.Bytes
		}
	}
	return 0
}

// HasOwnKeeper reports whether the user's code stores into the holder.
func (h *Holder) HasOwnKeeper() bool {
	return slices.ContainsFunc(h.StoredAt, func(c Caller) bool { return c.Own })
}

// A Pile says what the end of a holder's path is. A type that is only a guess ends in a question mark.
type Pile struct {
	Shape Shape `json:"shape"`
	// Type is empty if nothing in the heap tells it.
	Type string `json:"type,omitempty"`
	// KeyType and ValueType look through an interface if all the entries have one type in it.
	KeyType   string `json:"key_type,omitempty"`
	ValueType string `json:"value_type,omitempty"`
	// Field is the collection that is counted in a PileObject.
	Field string `json:"field,omitempty"`
	// Entries is 0 if it is unknown.
	Entries uint64 `json:"entries,omitempty"`
	// EntriesGrowth is the change since the base, and EntriesLost how many of the base's entries have
	// gone. Each is nil if the snapshots do not tell.
	EntriesGrowth *int64  `json:"entries_growth,omitempty"`
	EntriesLost   *uint64 `json:"entries_lost,omitempty"`
}

// A Shape is a way in which memory piles up.
type Shape string

// The shapes.
const (
	PileMap     Shape = "map"
	PileSyncMap Shape = "sync-map"
	PileSlice   Shape = "slice"
	PileChannel Shape = "channel"
	// PileLinked is a list or a tree.
	PileLinked Shape = "linked"
	// PileBuffer is one object with no pointers.
	PileBuffer Shape = "buffer"
	// PileObject is any other object, with what hangs from it.
	PileObject Shape = "object"
	// PilePool is a sync.Pool, which two collections empty.
	PilePool Shape = "pool"
	// PileRoots is one root or a group, such as the goroutines that run one function.
	PileRoots Shape = "roots"
	// PileSiblings are objects like the one at the end of the path, each shared with other roots.
	PileSiblings Shape = "siblings"
)

// Known reports whether it is one of the shapes.
func (s Shape) Known() bool {
	switch s {
	case PileMap, PileSyncMap, PileSlice, PileChannel, PileLinked, PileBuffer, PileObject, PilePool, PileRoots, PileSiblings:
		return true
	}
	return false
}

// A Crew is the goroutines that run one function.
type Crew struct {
	Count int `json:"count"`
	// StackBytes is not part of the heap, nor of RetainedBytes.
	StackBytes uint64 `json:"stack_bytes"`
	CreatedBy  Frame  `json:"created_by,omitzero"`
	// Frames is the commonest stack, innermost first.
	Frames []string `json:"frames,omitempty"`
}

// A Caller is the user's deepest frame in a stack or, failing that, a library's.
type Caller struct {
	Frame
	// Via is the library function that the frame calls, if it does not do the work by itself.
	Via string `json:"via,omitempty"`
	// Own reports whether the frame is the user's code.
	Own bool `json:"own"`
}

// An Allocator is the caller of some allocations.
type Allocator struct {
	Caller
	// Bytes is estimated from Samples.
	Bytes   uint64 `json:"bytes"`
	Samples int    `json:"samples"`
}
