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
	Holders []evidence.Holder `json:"holders"`
	// InformerCaches are largest first. Their bytes may be a holder's too.
	InformerCaches []Cache `json:"informer_caches,omitempty"`

	// identities are the holders', until those are sorted.
	identities []identity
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
	heavy     []uint64
	branches  map[graph.Vertex][]graph.Vertex
	types     *recogniser
	receivers receivers
	tops      *tops
	found     []*candidate
	// owners has, for each vertex, nobody or its candidate's index plus one.
	owners *labels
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
	slices.SortStableFunc(r.Holders, func(x, y evidence.Holder) int { return cmp.Compare(y.RetainedBytes, x.RetainedBytes) })
	dropIncludedFixes(r.Holders, known)
	growth := func(h evidence.Holder) int64 { return *cmp.Or(h.GrowthBytes, new(int64)) }
	slices.SortStableFunc(r.Holders, func(x, y evidence.Holder) int { return cmp.Compare(growth(y), growth(x)) })
	return r, nil
}

func floorFor(reached uint64) uint64 { return max(reached/smallestPart, smallestHolder) }

// survey works out what every object retains, and what the shared ones hang from.
func survey(heap *goruntime.Heap) (*analysis, error) {
	a := &analysis{network: newNetwork(heap), types: newRecogniser(heap), receivers: receivers{heap: heap}, stores: map[goruntime.StoreKind][]goruntime.Store{}}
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
		Holders: []evidence.Holder{}, InformerCaches: a.informerCaches(known),
	}
	origins := a.surveyOrigins(known, own)
	r.Sampled = origins.sampled
	for i, c := range a.found {
		h := a.describe(c)
		if c.counted != nil && h.Pile.Entries > 0 {
			h.StoredAt = origins.keepers(a.storesInto(*c.counted, origins.largestFirst(i)))
		}
		origins.attribute(&h, i)
		r.Holders, r.identities = append(r.Holders, h), append(r.identities, a.identityOf(c))
	}
	return r
}
