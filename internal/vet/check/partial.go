package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// fateOnError decides what becomes of a collection of resources when an error comes between its first
// element and its release. With failing, start returns the collection beside its own error.
func (j judge) fateOnError(start ssa.Instruction, failing bool) fate {
	if !j.collected || j.site.resource.Lazy || j.deferredBefore(start) || j.repeats.Looped(start) || !failing && !j.gathers(start) {
		return fate{}
	}
	var result fate
	code.Walk{
		MayFail: true,
		Skip: func(condition ssa.Value, holds bool) bool {
			// Only the paths of an error are of interest here.
			return j.isGone(condition, holds) || failing && code.Failed(start, condition, !holds)
		},
		Visit: func(instr ssa.Instruction) bool {
			ret, isReturn := instr.(*ssa.Return)
			switch {
			case !isReturn:
				return !j.settles(instr) && !j.startsRelease(instr)
			case slices.ContainsFunc(ret.Results, j.isReturned):
				result.returned = result.returned || code.MayFailAt(ret)
			case result.lost == "" && (failing || code.MayFailAt(ret)):
				result.lost = "those made before an error are not " + j.released() + j.describe(ret, "them")
			}
			return true
		},
	}.From(start)
	return result
}

// gathers reports whether a loop comes round to start with the last resource in a collection, and not
// yet released or in safe keeping.
func (j judge) gathers(start ssa.Instruction) bool {
	again := false
	code.Walk{Skip: j.isGone, Visit: func(instr ssa.Instruction) bool {
		again = again || instr == start
		return !j.settles(instr)
	}}.From(start)
	return again
}

// startsRelease reports whether instr begins a loop over the collection, in a function that releases.
func (j judge) startsRelease(instr ssa.Instruction) bool {
	if !j.releasing[instr.Parent()] {
		return false
	}
	if loop, ok := instr.(*ssa.Range); ok {
		return j.holders[loop.X]
	}
	return code.Builtin(instr) == "len" && j.passesHolder(instr.(ssa.CallInstruction))
}
