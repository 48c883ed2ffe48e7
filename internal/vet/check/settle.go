package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// settles reports whether instr releases the resource, or hands it to something that will.
func (j judge) settles(instr ssa.Instruction) bool {
	if place, ok := j.kept[instr]; ok {
		return j.isLookedAfter(place)
	}
	if j.awaitsEnd(instr) {
		return true
	}
	site, ok := instr.(ssa.CallInstruction)
	if !ok || !j.passesHolder(site) || j.cancelsOnlyOnFailure(site) {
		return false
	}
	if slices.Contains(j.releases, instr) || slices.ContainsFunc(j.Callees(site), j.takesOver) {
		return true
	}
	if _, waits := instr.(*ssa.Call); waits && slices.ContainsFunc(j.Callees(site), j.readsToEnd) {
		return true
	}
	// A library or a helper is trusted to call a closure that releases, as context.AfterFunc does.
	return slices.ContainsFunc(site.Common().Args, func(v ssa.Value) bool {
		return j.holders[v] && slices.ContainsFunc(j.FunctionsIn(v), j.takesOver)
	})
}

// cancelsOnlyOnFailure reports whether a helper is given a cancel function, and can succeed with
// neither a call of it nor a place to keep it.
func (j judge) cancelsOnlyOnFailure(site ssa.CallInstruction) bool {
	fn := site.Common().StaticCallee()
	if j.site.resource.Check != catalog.CheckCancel || isGo(site) || fn == nil || len(fn.Blocks) == 0 || j.entered[fn] ||
		fn.Signature.Results().Len() != 1 || !code.IsError(fn.Signature.Results().At(0).Type()) ||
		!slices.ContainsFunc(site.Common().Args, func(v ssa.Value) bool { return j.holders[v] && isFunction(v) }) {
		return false
	}
	j.entered[fn] = true
	defer delete(j.entered, fn)
	return j.canReturn(fn, func(instr ssa.Instruction) bool {
		ret, isReturn := instr.(*ssa.Return)
		return j.settles(instr) || isReturn && code.MayFailAt(ret)
	})
}

// readsToEnd reports whether fn takes the resource's stream of events, and returns only once that has
// ended.
func (j judge) readsToEnd(fn *ssa.Function) bool {
	reads := slices.ContainsFunc(j.queue, func(v ssa.Value) bool { return v.Parent() == fn && isChannel(v.Type()) })
	return reads && !j.canReturn(fn, func(ssa.Instruction) bool { return false })
}

// takesOver reports whether a function that is given a holder releases it, or puts it in safe keeping.
func (j judge) takesOver(fn *ssa.Function) bool {
	if j.releasing[fn] {
		return true
	}
	for instr, place := range j.kept {
		if j.leadsTo(fn, instr.Parent(), maxHandOvers) && j.isLookedAfter(place) {
			return true
		}
	}
	return false
}

// maxHandOvers is how many functions or fields a resource may pass through on its way to safe
// keeping. It ends the search where they form a cycle.
const maxHandOvers = 3

func (j judge) leadsTo(fn, keeper *ssa.Function, depth int) bool {
	return fn == keeper || depth > 0 && slices.ContainsFunc(j.given[keeper], func(call ssa.CallInstruction) bool {
		return j.leadsTo(fn, call.Parent(), depth-1)
	})
}

func (j judge) isLookedAfter(place keeping) bool {
	if _, ok := j.handedOver[place]; !ok {
		j.handedOver[place] = j.isReleasedFrom(place, maxHandOvers)
	}
	return j.handedOver[place]
}

// isReleasedFrom reports whether some code takes the resource from a place and releases it. For a
// field or a global with room for one, that code must repeat too: a Close at shutdown releases only
// the last.
func (f *flow) isReleasedFrom(place keeping, depth int) bool {
	if !place.cell.Known() {
		return true
	}
	if field := place.cell.Field; field != nil && !f.Owns(field.Pkg()) && !place.many {
		return false // The library's struct is a holder now, and is followed as one.
	}
	if slices.ContainsFunc(f.Reads(place.cell), f.isLibraryCollection) && place.many {
		return true
	}
	onward := f.onwardFrom(place)
	_, isLocal := place.cell.Variable.(ssa.Instruction)
	if slices.ContainsFunc(onward.releases, func(release ssa.Instruction) bool {
		return place.many || isLocal || f.mayRepeat.Repeats(release)
	}) {
		return true
	}
	for _, next := range onward.kept {
		if depth > 0 && next.cell != place.cell && onward.isReleasedFrom(next, depth-1) {
			return true
		}
	}
	return false
}

// isLibraryCollection reports whether v is a library's cache or manager, which may release what it
// keeps through a callback.
func (f *flow) isLibraryCollection(v ssa.Value) bool {
	named, ok := code.Deref(code.Deref(v.Type())).(*types.Named)
	return ok && !f.Owns(named.Obj().Pkg()) && !isFollowed(named)
}
