package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// isOverwritten reports whether a store may put the resource in a field that still has the one before:
// its function does not look at the field, and is called again for the same struct with no release
// in between.
func (j judge) isOverwritten(instr ssa.Instruction) bool {
	place, isKept := j.kept[instr]
	store, isStore := instr.(*ssa.Store)
	if !isKept || !isStore || place.many || place.cell.Field == nil || !j.Owns(place.cell.Field.Pkg()) {
		return false
	}
	// tending holds the functions that release what is in the field, and those that call them.
	tending := j.withCallers(j.onwardFrom(place).releases, maxHandOvers)
	for _, read := range j.Reads(place.cell) {
		for _, use := range code.Uses(read) {
			if _, isLoad := use.(*ssa.UnOp); isLoad && use.Parent() == store.Parent() && precedes(use, store) {
				return false
			}
		}
	}
	_, owner := code.Field(store.Addr)
	return owner != nil && j.recursFor(store, owner, tending, maxHandOvers)
}

// withCallers returns the functions of instructions, and those that make or call them, up to depth
// calls away.
func (c *checker) withCallers(instrs []ssa.Instruction, depth int) map[*ssa.Function]bool {
	found := map[*ssa.Function]bool{}
	for ; depth >= 0; depth-- {
		var next []ssa.Instruction
		for _, instr := range instrs {
			for fn := instr.Parent(); fn != nil && !found[fn]; fn = fn.Parent() {
				found[fn] = true
				for _, call := range c.Callers(fn) {
					next = append(next, call)
				}
			}
		}
		instrs = next
	}
	return found
}

func precedes(a, b ssa.Instruction) bool {
	if a.Block() == b.Block() {
		return slices.Index(a.Block().Instrs, a) < slices.Index(a.Block().Instrs, b)
	}
	return code.Leads(a.Block(), b.Block(), nil)
}

// recursFor reports whether instr may run twice for one struct with no call of a tending function.
func (j judge) recursFor(instr ssa.Instruction, owner ssa.Value, tending map[*ssa.Function]bool, depth int) bool {
	fn := instr.Parent()
	// calls reports whether a tending function is called in the blocks, or anywhere if those are nil.
	calls := func(blocks map[*ssa.BasicBlock]bool) bool {
		for other := range code.Instructions(fn) {
			site, ok := other.(ssa.CallInstruction)
			if ok && (blocks == nil || blocks[other.Block()]) && slices.ContainsFunc(j.Callees(site), func(callee *ssa.Function) bool { return tending[callee] }) {
				return true
			}
		}
		return false
	}
	owner = j.variableBehind(owner)
	var home *ssa.BasicBlock
	if made, ok := owner.(ssa.Instruction); ok && made.Parent() == fn {
		home = made.Block()
	}
	if loop := code.Cycle(instr.Block(), home); loop != nil && home != instr.Block() && code.ComesRound(instr) {
		return !calls(loop)
	}
	for i := 0; i < maxHandOvers && containerOf(owner) != nil; i++ {
		owner = j.variableBehind(containerOf(owner))
	}
	parameter, isParameter := owner.(*ssa.Parameter)
	if calls(nil) || !isParameter || parameter.Parent() != fn {
		return false
	}
	index := slices.Index(fn.Params, parameter)
	if entry := j.repeats.Entry(fn); entry != nil && index == 0 && fn.Signature.Recv() != nil {
		return true
	}
	return depth > 0 && slices.ContainsFunc(j.Callers(fn), func(call ssa.CallInstruction) bool {
		arguments := code.Arguments(call.Common())
		return index < len(arguments) && j.repeats.Repeats(call) && j.recursFor(call, arguments[index], tending, depth-1)
	})
}

// variableBehind returns the value that v is another form or a part of, or the only one that its
// variable is given.
func (c *checker) variableBehind(v ssa.Value) ssa.Value {
	for {
		next := code.Converted(v)
		if _, base := code.Field(v); base != nil {
			next = base
		}
		if load, ok := v.(*ssa.UnOp); ok {
			if _, base := code.Field(load.X); base != nil {
				next = base
			} else if stored := c.Stored(code.Cell{Variable: load.X}); len(stored) == 1 && stored[0] != v {
				return stored[0]
			}
		}
		if _, iterates := v.(*ssa.Next); next == nil || iterates {
			return v
		}
		v = next
	}
}

// containerOf returns the map or slice that v is an element of, or nil.
func containerOf(v ssa.Value) ssa.Value {
	if part, ok := v.(*ssa.Extract); ok {
		if next, ok := part.Tuple.(*ssa.Next); ok {
			return next.Iter
		}
	}
	return code.Container(v)
}
