// Package holders says who keeps a heap's memory alive: a few places where it piles up, each with
// its retained size, a path from a root, and the code that allocated it.
//
// Sizes come from the dominator tree of every reachable object. Types and names are worked out only
// on the ways to the holders. No contents of the program's strings or buffers are read.
package holders

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/graph"
	"github.com/caulk-dev/caulk/internal/units"
)

// Schema is the version of the JSON form. Fields are added under the same version, and never
// renamed or dropped.
const Schema = 1

const (
	// A holder has at least one part in smallestPart of the heap, so there are never more than that many.
	smallestPart = 200
	// smallestHolder keeps the runtime's own tables out of the report on a tiny heap.
	smallestHolder = 32 * units.KiB
	// A base is searched this many times more finely, to find what a holder was while it was small.
	baseDetail = 8
)

// A Report is the answer. No byte is counted in two holders.
type Report struct {
	Schema     int       `json:"schema"`
	PID        int       `json:"pid,omitempty"`
	Executable string    `json:"executable,omitempty"`
	GoVersion  string    `json:"go_version"`
	Stripped   bool      `json:"stripped"`
	Taken      time.Time `json:"taken,omitzero"`
	PausedMS   float64   `json:"paused_ms"`
	// AllocatedBytes includes garbage, which ReachedBytes does not.
	AllocatedBytes uint64 `json:"allocated_bytes"`
	ReachedBytes   uint64 `json:"reached_bytes"`
	ReachedObjects uint64 `json:"reached_objects"`
	// LiveBytes is what the program's own last collection found.
	LiveBytes uint64 `json:"live_bytes,omitempty"`
	// SharedBytes is what no one root retains.
	SharedBytes uint64 `json:"shared_bytes"`
	// Sampled reports whether the heap has any allocation samples.
	Sampled bool  `json:"sampled"`
	Base    *Base `json:"base,omitempty"`
	// Holders are largest first or, with a Base, in order of growth.
	Holders []Holder `json:"holders"`
	// InformerCaches are largest first. Their bytes may be a holder's too.
	InformerCaches []Cache `json:"informer_caches,omitempty"`
}

// A Holder is a place where memory piles up.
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
	Goroutines *Goroutines `json:"goroutines,omitempty"`
	// AllocatedAt is largest first, and empty if none of the objects was sampled.
	AllocatedAt []Site `json:"allocated_at"`
	// StoredAt has the functions that add to the collection, if the program's code tells.
	StoredAt []Keeper `json:"stored_at,omitempty"`
	// Kind says which known structure this is. Title and Fix are set only at a size that matters.
	Kind  catalog.Kind `json:"kind,omitempty"`
	Title string       `json:"title,omitempty"`
	Fix   string       `json:"fix,omitempty"`
	// Through gives, for each of the user's declared functions, the estimated bytes allocated under it.
	Through map[string]uint64 `json:"-"`

	identity identity
}

// A Pile says what the end of a path is.
type Pile struct {
	Shape Shape `json:"shape"`
	// Type is empty if nothing in the heap tells it.
	Type string `json:"type,omitempty"`
	// KeyType and ValueType look through an interface if all the entries have one type in it.
	KeyType   string `json:"key_type,omitempty"`
	ValueType string `json:"value_type,omitempty"`
	// Field is the collection that is counted in an Object.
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
	Map     Shape = "map"
	SyncMap Shape = "sync-map"
	Slice   Shape = "slice"
	Channel Shape = "channel"
	// Linked is a list or a tree.
	Linked Shape = "linked"
	// Buffer is one object with no pointers.
	Buffer Shape = "buffer"
	// Object is any other object, with what hangs from it.
	Object Shape = "object"
	// Pool is a sync.Pool, which two collections empty.
	Pool Shape = "pool"
	// Roots is one root or a group, such as the goroutines that run one function.
	Roots Shape = "roots"
	// Siblings are objects like the one at the end of the path, each shared with other roots.
	Siblings Shape = "siblings"
)

// Goroutines are those that run one function.
type Goroutines struct {
	Count int `json:"count"`
	// StackBytes is not part of the heap, nor of RetainedBytes.
	StackBytes uint64         `json:"stack_bytes"`
	CreatedBy  evidence.Frame `json:"created_by,omitzero"`
	// Frames is the commonest stack, innermost first.
	Frames []string `json:"frames,omitempty"`
}

// A Site is the user's deepest frame in the stacks of some allocations or, failing that, a library's.
type Site struct {
	evidence.Frame
	// Via is the library function that the frame calls, if it does not allocate by itself.
	Via string `json:"via,omitempty"`
	// Own reports whether the frame is the user's code.
	Own bool `json:"own"`
	// Bytes is estimated from Samples.
	Bytes   uint64 `json:"bytes"`
	Samples int    `json:"samples"`
}

// A Keeper is the user's deepest frame in a call that adds to a collection or, failing that, a library's.
type Keeper struct {
	evidence.Frame
	// Via is the library function that the frame calls, if it does not store by itself.
	Via string `json:"via,omitempty"`
	// Own reports whether the frame is the user's code.
	Own bool `json:"own"`
}

// Options holds what the user said besides the heap.
type Options struct {
	// Own lists the import path prefixes of the user's code. If it is empty, they are worked out.
	Own []string
	// Base is an earlier heap of the same program to measure growth from, or nil.
	Base *goruntime.Heap
}

// An analysis is the state of one search of a heap.
type analysis struct {
	*network
	tree *graph.Tree[goruntime.Object]
	// floor is the size from which a vertex is heavy enough to be, or to hide, a holder.
	floor uint64
	// sharedFloor is the size from which shared objects are a holder together.
	sharedFloor uint64
	// heavy has a bit for each heavy vertex, and branches has the heavy children that weigh records.
	heavy    []uint64
	branches map[graph.Vertex][]graph.Vertex
	types    *recogniser
	tops     *tops
	found    []*candidate
	// owners has, for each vertex, nobody or its candidate's index plus one.
	owners []uint32
	stores map[goruntime.StoreKind][]goruntime.Store
}

// Find chooses the holders of a heap. It fails if what it reaches disagrees with the runtime's counts.
func Find(heap *goruntime.Heap, known *catalog.Catalog, opts Options) (*Report, error) {
	if opts.Base != nil {
		if was, is := path.Base(opts.Base.Info.Executable), path.Base(heap.Info.Executable); was != is {
			return nil, fmt.Errorf("the base is a snapshot of %s, not of %s. Give --base an earlier snapshot of the same program", was, is)
		}
	}
	a, err := survey(heap)
	if err != nil {
		return nil, err
	}
	a.chooseFrom(floorFor(a.reached()), floorFor(a.reached()))
	r := a.report(known, opts.Own)
	if opts.Base != nil {
		if err := a.compare(r, opts.Base, known); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.Holders, func(x, y Holder) int { return cmp.Compare(y.RetainedBytes, x.RetainedBytes) })
	dropIncludedFixes(r.Holders, known)
	growth := func(h Holder) int64 { return *cmp.Or(h.GrowthBytes, new(int64)) }
	slices.SortStableFunc(r.Holders, func(x, y Holder) int { return cmp.Compare(growth(y), growth(x)) })
	return r, nil
}

func floorFor(reached uint64) uint64 { return max(reached/smallestPart, smallestHolder) }

// survey works out what every object retains, and what the shared ones hang from.
func survey(heap *goruntime.Heap) (*analysis, error) {
	a := &analysis{network: newNetwork(heap), types: newRecogniser(heap), stores: map[goruntime.StoreKind][]goruntime.Store{}}
	a.tree = graph.Dominate(a.network, a.start())
	if err := heap.CheckReached(a.reached()); err != nil {
		return nil, err
	}
	a.tops = a.surveyTops()
	return a, nil
}

func (a *analysis) reached() uint64 { return a.tree.Retained(graph.Start) }

func (a *analysis) chooseFrom(floor, sharedFloor uint64) {
	a.floor, a.sharedFloor = floor, sharedFloor
	a.weigh()
	a.chooseAll()
	a.assign()
}

// report has the holders in the order of a.found.
func (a *analysis) report(known *catalog.Catalog, own []string) *Report {
	heap := a.heap
	r := &Report{
		Schema: Schema, PID: heap.Info.PID, Executable: heap.Info.Executable, Taken: heap.Info.Taken,
		GoVersion: heap.GoVersion, Stripped: heap.Stripped, PausedMS: float64(heap.Info.Pause.Microseconds()) / 1000,
		AllocatedBytes: heap.AllocatedBytes, ReachedBytes: a.reached(), LiveBytes: heap.Runtime.MarkedBytes,
		ReachedObjects: uint64(a.tree.Len() - len(a.groups) - 1), SharedBytes: a.tops.sharedBytes,
		Holders: []Holder{}, InformerCaches: a.informerCaches(known),
	}
	origins := a.surveyOrigins(known, own)
	r.Sampled = origins.sampled
	for i, c := range a.found {
		h := a.describe(c)
		origins.attribute(&h, i)
		if c.counted != nil {
			h.StoredAt = origins.keepers(a.storesInto(*c.counted, origins.largestFirst(i)))
		}
		r.Holders = append(r.Holders, h)
	}
	return r
}
