package holders

import (
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// A small object carries no type, but it was allocated as one of the program's. This file finds
// which, by ruling out the others: first by size and pointer bits, then by what the fields hold.

// A footprint is what the allocator records of a small object.
type footprint struct{ size, pointers uint64 }

// A recogniser names the types of small objects.
type recogniser struct {
	checker
	structs map[footprint][]*goruntime.Type
	matched map[goruntime.Object][]match
}

// A match is a type that an object conforms to, and the number of its fields that prove their own type.
type match struct {
	t      *goruntime.Type
	proofs int
}

func newRecogniser(heap *goruntime.Heap) *recogniser {
	return &recogniser{checker: checker{reader{heap}, map[*goruntime.Type][]leaf{}}, matched: map[goruntime.Object][]match{}}
}

func (r *recogniser) candidates(f footprint) []*goruntime.Type {
	if r.structs == nil {
		r.structs = map[footprint][]*goruntime.Type{}
		for t := range r.heap.Structs {
			// Closures are known by their functions.
			if size := goruntime.SlotSize(t.Size); size != 0 && !strings.HasPrefix(t.Name, "struct { F uintptr") {
				key := footprint{size, t.PointerBits()}
				r.structs[key] = append(r.structs[key], t)
			}
		}
	}
	return r.structs[f]
}

// matches returns the structs that an object could be.
func (r *recogniser) matches(o goruntime.Object, f footprint) (found []match) {
	addr := r.heap.Addr(o)
	for _, t := range r.candidates(f) {
		if proofs, ok := r.conforms(t, addr, checkedLevels); ok {
			found = append(found, match{t, proofs})
		}
	}
	return found
}

// recognise returns an object's type, or nil. The functions are those known to hold the object.
func (r *recogniser) recognise(o goruntime.Object, functions ...string) (t *goruntime.Type, sure bool) {
	pointers, small := r.heap.PointerBits(o)
	if !small {
		return nil, false
	}
	f := footprint{r.heap.Size(o), pointers}
	found, tried := r.matched[o]
	if !tried {
		found = r.matches(o, f)
		r.matched[o] = found
	}
	// Only structs were tried, so the object must not look like anything else.
	isStruct := func(m match) bool { return !f.repeats() && (m.proofs > 0 || f.size > sliceHeaderSize) }
	for _, function := range append(functions, r.allocators(o)...) {
		if m, ok := only(found, func(m match) bool { return isReceiver(m.t, function) }); ok && m.proofs == mostProofs(found) {
			return m.t, m.proofs > 0 || isStruct(m) && len(found) == 1
		}
	}
	if len(found) == 1 && isStruct(found[0]) {
		return found[0].t, true
	}
	most := mostProofs(found)
	if m, ok := only(found, func(m match) bool { return m.proofs == most }); ok && most > 0 && !f.repeats() {
		return m.t, false
	}
	return nil, false
}

const sliceHeaderSize = 3 * wordSize

// repeats reports whether the footprint is also that of an array of several elements.
func (f footprint) repeats() bool {
	words := f.size / wordSize
	for period := uint64(1); period <= words/2; period++ {
		element := f.pointers & (1<<period - 1)
		for n, bits := uint64(2), element; n*period <= words; n++ {
			bits |= element << ((n - 1) * period)
			if bits == f.pointers && goruntime.SlotSize(n*period*wordSize) == f.size {
				return true
			}
		}
	}
	return false
}

func only(found []match, wanted func(match) bool) (match, bool) {
	i := slices.IndexFunc(found, wanted)
	if i < 0 || slices.ContainsFunc(found[i+1:], wanted) {
		return match{}, false
	}
	return found[i], true
}

func mostProofs(found []match) (most int) {
	for _, m := range found {
		most = max(most, m.proofs)
	}
	return most
}

// allocators returns the function that allocated an object, if the profiler sampled it.
func (r *recogniser) allocators(o goruntime.Object) []string {
	samples := r.heap.Samples()
	i := sort.Search(len(samples), func(i int) bool { return samples[i].Object >= o })
	if i == len(samples) || samples[i].Object != o || len(samples[i].Stack) == 0 {
		return nil
	}
	return []string{samples[i].Stack[0].Function}
}

// isReceiver reports whether a function is a method of t, a closure in one, or t's constructor by name.
func isReceiver(t *goruntime.Type, function string) bool {
	if t.PkgPath == "" || !strings.Contains(function, t.PkgPath[strings.LastIndex(t.PkgPath, "/")+1:]) {
		return false
	}
	name, _, _ := strings.Cut(t.Name, "[")
	_, name, _ = strings.Cut(name, ".")
	pkg := codebase.PackageOf(function)
	rest := strings.TrimPrefix(catalog.Normalize(function), pkg)
	return strings.HasSuffix(t.PkgPath, pkg) &&
		(strings.Contains(rest, ".(*"+name+").") || strings.HasPrefix(rest, "."+name+".") || strings.EqualFold(rest, ".new"+name))
}

// A leaf is a field, however deeply nested, that is neither a struct nor an array.
type leaf struct {
	offset uint64
	t      *goruntime.Type
}

// mostLeaves covers a small object that is all bytes.
const mostLeaves = 512

func appendLeaves(leaves []leaf, t *goruntime.Type, offset uint64) []leaf {
	switch {
	case t == nil || t.Size == 0 || len(leaves) >= mostLeaves:
	case t.Kind == reflect.Struct:
		for _, f := range t.Fields() {
			leaves = appendLeaves(leaves, f.Type, offset+f.Offset)
		}
	case t.Kind == reflect.Array:
		for i := range min(t.Len, mostLeaves) {
			leaves = appendLeaves(leaves, t.Elem(), offset+i*(t.Size/t.Len))
		}
	default:
		leaves = append(leaves, leaf{offset, t})
	}
	return leaves
}
