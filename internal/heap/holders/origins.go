package holders

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// keptSites is how many allocation sites a holder lists.
	keptSites = 5
	// A holder that no sign names takes the kind of this share of its sampled bytes.
	signedShare = 0.5
)

// origins knows where the objects of each candidate were allocated.
type origins struct {
	known   *catalog.Catalog
	code    *codebase.Code
	sampled bool
	// stacks has, for each candidate, its samples by profile bucket.
	stacks []map[uint64]*allocations
}

// allocations are the samples with one stack, and the bytes that they stand for.
type allocations struct {
	stack   []evidence.Frame
	samples int
	bytes   float64
}

func (a *analysis) surveyOrigins(known *catalog.Catalog, own []string) *origins {
	o := &origins{known: known, stacks: make([]map[uint64]*allocations, len(a.found))}
	var frames []evidence.Frame
	buckets := map[uint64]bool{}
	for _, sample := range a.heap.Samples() {
		if o.sampled = true; !buckets[sample.Bucket] {
			buckets[sample.Bucket], frames = true, append(frames, sample.Stack...)
		}
		v, reached := a.tree.Vertex(sample.Object)
		if !reached || a.owners.at(v) == nobody || len(sample.Stack) == 0 {
			continue
		}
		i := a.owners.at(v) - 1
		if o.stacks[i] == nil {
			o.stacks[i] = map[uint64]*allocations{}
		}
		made := o.stacks[i][sample.Bucket]
		if made == nil {
			made = &allocations{stack: sample.Stack}
			o.stacks[i][sample.Bucket] = made
		}
		made.samples++
		made.bytes += standsFor(a.heap.Size(sample.Object), a.heap.SampleRate)
	}
	o.code = codebase.New(frames, a.heap.GoVersion, known, own)
	return o
}

// standsFor divides an object's size by the chance that the runtime samples it.
func standsFor(size uint64, rate int64) float64 {
	if rate <= 1 {
		return float64(size)
	}
	return float64(size) / -math.Expm1(-float64(size)/float64(rate))
}

// largestFirst returns the samples of candidate i.
func (o *origins) largestFirst(i int) (all []*allocations) {
	for _, bucket := range slices.Sorted(maps.Keys(o.stacks[i])) {
		all = append(all, o.stacks[i][bucket])
	}
	slices.SortStableFunc(all, func(x, y *allocations) int { return cmp.Compare(y.bytes, x.bytes) })
	return all
}

// attribute gives the holder of candidate i its allocation sites and its entry in the catalogue.
func (o *origins) attribute(h *evidence.Holder, i int) {
	all, total := o.largestFirst(i), 0.0
	for _, made := range all {
		total += made.bytes
	}

	through := map[string]uint64{}
	signed := map[*catalog.Entry]float64{}
	var bySamples *catalog.Entry
	for _, made := range all {
		// The holder's size is exact, so the samples only divide it.
		bytes := uint64(made.bytes / total * float64(h.RetainedBytes))
		site, ok := o.site(made.stack)
		if !ok {
			continue
		}
		at := slices.IndexFunc(h.AllocatedAt, func(s evidence.Allocator) bool { return s.Frame == site.Frame })
		if at < 0 {
			at, h.AllocatedAt = len(h.AllocatedAt), append(h.AllocatedAt, evidence.Allocator{Caller: site})
		}
		h.AllocatedAt[at].Bytes += bytes
		h.AllocatedAt[at].Samples += made.samples
		for _, function := range o.ownFunctions(made.stack) {
			through[function] += bytes
		}
		if entry := o.sign(made.stack); entry != nil {
			if signed[entry] += made.bytes; signed[entry] > signedShare*total {
				bySamples = entry
			}
		}
	}
	for _, function := range slices.Sorted(maps.Keys(through)) {
		h.Through = append(h.Through, evidence.Portion{Function: function, Bytes: through[function]})
	}
	slices.SortStableFunc(h.AllocatedAt, func(x, y evidence.Allocator) int { return cmp.Compare(y.Bytes, x.Bytes) })
	// What the user's code allocated comes before what a library's own goroutines added to it.
	if own := slices.IndexFunc(h.AllocatedAt, func(s evidence.Allocator) bool { return s.Own }); own > 0 {
		site := h.AllocatedAt[own]
		h.AllocatedAt = slices.Insert(slices.Delete(h.AllocatedAt, own, own+1), 0, site)
	}
	h.AllocatedAt = h.AllocatedAt[:min(len(h.AllocatedAt), keptSites)]
	if h.Goroutines != nil {
		h.Goroutines.CreatedBy = o.code.Relative(h.Goroutines.CreatedBy)
	}
	o.recognise(h, bySamples)
}

// site picks the user's deepest frame or, if there is none, the deepest outside the runtime. A
// stack that is all the runtime's, as that of a goroutine's record is, tells nothing.
func (o *origins) site(stack []evidence.Frame) (site evidence.Caller, ok bool) {
	if i := slices.IndexFunc(stack, o.code.Owns); i >= 0 {
		site = evidence.Caller{Frame: o.code.Relative(stack[i]), Own: true}
		if i > 0 && !inRuntime(stack[i-1].Function) {
			site.Via = stack[i-1].Function
		}
		return site, true
	}
	if i := slices.IndexFunc(stack, func(f evidence.Frame) bool { return !inRuntime(f.Function) }); i >= 0 {
		return evidence.Caller{Frame: stack[i]}, true
	}
	return evidence.Caller{}, false
}

func (o *origins) ownFunctions(stack []evidence.Frame) []string {
	var functions []string
	for _, f := range stack {
		if o.code.Owns(f) {
			functions = append(functions, codebase.Declared(f.Function))
		}
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// sign returns the entry of the outermost heap sign below the user's deepest frame, or nil.
func (o *origins) sign(stack []evidence.Frame) (found *catalog.Entry) {
	entries := o.known.Entries()
	for _, f := range stack {
		name := catalog.Normalize(f.Function)
		if i := slices.IndexFunc(entries, func(e *catalog.Entry) bool { return e.Signs.Heap.Match(name) }); i >= 0 {
			found = entries[i]
		} else if o.code.Owns(f) {
			break
		}
	}
	return found
}

// recognise sets the holder's kind. A healthy program has a transport cache too, so the entry's
// title and fix come only from the size at which it counts. Samples alone say what the objects are
// and not what holds them, so below that size they give no kind.
func (o *origins) recognise(h *evidence.Holder, bySamples *catalog.Entry) {
	// Objects that an informer decoded are not its cache once the user's code has stored them.
	if bySamples != nil && bySamples.Kind == catalog.InformerCache && h.HasOwnKeeper() {
		bySamples = nil
	}
	byPath, byGoroutines := cmp.Or(o.byPath(h.Path), o.byTimers(h)), o.byGoroutines(h)
	entry := cmp.Or(byPath, byGoroutines, bySamples)
	if entry == nil || h.Pile.Shape == evidence.PilePool { // A pool gives its items back, whoever made them.
		return
	}
	from := entry.CountsFrom
	counts := from.MiB > 0 && h.RetainedBytes >= uint64(from.MiB)*units.MiB ||
		entry == byGoroutines && h.Goroutines.Count >= from.Goroutines
	if counts || byPath != nil || byGoroutines != nil {
		h.Kind = string(entry.Kind)
	}
	if counts {
		advice, _ := entry.Advise(o.code.Versions())
		h.Title, h.Fix = entry.Title, cmp.Or(advice.Fix, entry.Fix)
	}
}

// namingSteps is how near to the end of a path a sign must be. A way that only passes through a
// known structure, as many do through a context, says nothing of the holder.
const namingSteps = 3

func (o *origins) byPath(path []string) *catalog.Entry {
	for _, step := range slices.Backward(path[max(0, len(path)-namingSteps):]) {
		for _, entry := range o.known.Entries() {
			if entry.Signs.Holder.Match(step) {
				return entry
			}
		}
	}
	return nil
}

// byTimers matches many pending timers that hold memory between them.
func (o *origins) byTimers(h *evidence.Holder) *catalog.Entry {
	if h.Pile.Shape != evidence.PileRoots || h.Pile.Entries < fewestSiblings || !strings.HasPrefix(h.Path[0], "timer") {
		return nil
	}
	entry, _ := o.known.Lookup(catalog.Timer)
	return entry
}

// byGoroutines matches several goroutines that hold memory between them.
func (o *origins) byGoroutines(h *evidence.Holder) *catalog.Entry {
	if h.Goroutines == nil || h.Goroutines.Count < fewestAlike || h.Pile.Shape != evidence.PileRoots && h.Pile.Shape != evidence.PileSiblings {
		return nil
	}
	for _, function := range slices.Backward(h.Goroutines.Frames) {
		for _, entry := range o.known.Entries() {
			if entry.Signs.Goroutine.Match(catalog.Normalize(function)) {
				return entry
			}
		}
	}
	return nil
}

// dropIncludedFixes leaves the advice to a larger holder whose leak includes this one: the
// connections of leaked clients are not mended by closing response bodies.
func dropIncludedFixes(largestFirst []evidence.Holder, known *catalog.Catalog) {
	var included []catalog.Kind
	for i := range largestFirst {
		h := &largestFirst[i]
		if slices.Contains(included, catalog.Kind(h.Kind)) {
			h.Title, h.Fix = "", ""
		}
		if entry, ok := known.Lookup(catalog.Kind(h.Kind)); ok && h.Fix != "" {
			included = append(included, entry.Includes...)
		}
	}
}
