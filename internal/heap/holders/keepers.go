package holders

import (
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

const (
	// mostKeepers is how many storing functions are worth listing. More than that tell nothing.
	mostKeepers = 3
	// syncMapSize is at least that of a sync.Map in every release.
	syncMapSize = 48
)

// A clue tells whether a store may be into the collection in hand.
type clue func(s goruntime.Store, stack []evidence.Frame) bool

// storesInto returns the stacks of the calls that add to a collection, innermost first. They start as
// all that have its kind and type, and each clue that some of them fit leaves only those.
func (a *analysis) storesInto(t trail, sampled []*allocations) (stacks [][]evidence.Frame) {
	kind, ok := storeKind(t.view)
	if !ok {
		return nil
	}
	if a.stores[kind] == nil {
		a.stores[kind] = a.heap.Stores(kind)
	}
	isTyped := func(s goruntime.Store, _ []evidence.Frame) bool {
		return s.Type != nil && t.view.layout != nil && (kind == goruntime.StoreMap && s.Type.Group() == t.view.layout || s.Type == t.view.layout)
	}
	var stores []goruntime.Store
	for _, s := range a.stores[kind] {
		if s.Type == nil || isTyped(s, nil) {
			stores, stacks = append(stores, s), append(stacks, a.heap.StackOf(s))
		}
	}
	narrow := func(fits clue) bool {
		n := 0
		for i, s := range stores {
			if fits(s, stacks[i]) {
				stores[n], stacks[n], n = s, stacks[i], n+1
			}
		}
		if n > 0 {
			stores, stacks = stores[:n], stacks[:n]
		}
		return n > 0
	}
	isNear, usesField, usesNoTwin := a.cluesTo(t, kind)
	typed, near := narrow(isTyped), narrow(isNear)
	if (typed || near) && narrow(usesField) {
		narrow(usesNoTwin)
	} else if kind == goruntime.StoreChannel && t.steps[len(t.steps)-1].owner != nil {
		near = false // A send has no type, and one in a select is not seen, so this is likely another channel's.
	}
	// A function that is among the callers of the entries' allocations ran lately, and has a known stack.
	busy := narrow(func(_ goruntime.Store, stack []evidence.Frame) bool { return withCallers(stack, sampled) != nil })
	// A type such as []string is stored all over a program, so by itself it points to no one place.
	if !near && !busy && (!typed || len(stores) > 1) {
		return nil
	}
	for i := 0; busy && i < len(stacks); i++ {
		stacks[i] = withCallers(stacks[i], sampled)
	}
	return stacks
}

func storeKind(v view) (goruntime.StoreKind, bool) {
	switch {
	case v.name == syncMap:
		return goruntime.StoreSyncMap, true
	case v.role == asMap:
		return goruntime.StoreMap, true
	case v.role == asChannel:
		return goruntime.StoreChannel, true
	}
	return goruntime.StoreSlice, v.role == asArray
}

// cluesTo returns the clues in the last step of a trail: the variable or the struct that has the
// collection, the place of its field, and those of the other fields of its type.
func (a *analysis) cluesTo(t trail, kind goruntime.StoreKind) (isNear, usesField, usesNoTwin clue) {
	var before uint64
	if kind == goruntime.StoreSyncMap { // The pointer is in the middle of it.
		before = syncMapSize - wordSize
	}
	last, at := t.steps[len(t.steps)-1], t.links[len(t.links)-1].at
	isNear = func(s goruntime.Store, stack []evidence.Frame) bool {
		return s.Global != 0 && s.Global+before >= at && s.Global <= at+2*wordSize ||
			slices.ContainsFunc(stack, func(f evidence.Frame) bool {
				return f.Function == last.frame || last.owner != nil && isReceiver(last.owner, f.Function)
			})
	}
	usesField = func(s goruntime.Store, _ []evidence.Frame) bool {
		return last.owner != nil && s.MayUse(last.offset-min(before, last.offset), last.offset)
	}
	usesNoTwin = func(s goruntime.Store, _ []evidence.Frame) bool {
		own := fieldAt(last.owner, last.offset)
		return !slices.ContainsFunc(last.owner.Fields(), func(f goruntime.Field) bool {
			return f.Type == own.Type && f.Offset != own.Offset && s.MayUse(f.Offset, f.Offset)
		})
	}
	return isNear, usesField, usesNoTwin
}

// withCallers continues a store's stack as the largest sampled stack that has its outermost function does.
func withCallers(stack []evidence.Frame, largestFirst []*allocations) []evidence.Frame {
	if len(stack) == 0 {
		return nil
	}
	for _, made := range largestFirst {
		if i := slices.IndexFunc(made.stack, func(f evidence.Frame) bool { return f.Function == stack[len(stack)-1].Function }); i >= 0 {
			return slices.Concat(stack, made.stack[i+1:])
		}
	}
	return nil
}

// keepers names the user's deepest function in each stack, once.
func (o *origins) keepers(stacks [][]evidence.Frame) (found []evidence.Caller) {
	for _, stack := range stacks {
		stack = slices.DeleteFunc(slices.Clone(stack), func(f evidence.Frame) bool { return strings.HasPrefix(f.Function, "sync.(*Map).") })
		site, ok := o.site(stack)
		if ok && !slices.ContainsFunc(found, func(k evidence.Caller) bool { return k.Function == site.Function }) {
			found = append(found, site)
		}
	}
	if len(found) > mostKeepers {
		return nil
	}
	return found
}
