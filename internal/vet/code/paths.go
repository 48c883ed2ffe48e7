package code

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A Walk follows the paths that lead on from an instruction within its function, given that the
// instruction did not fail. A path ends at a panic, and at a call that ends the process.
type Walk struct {
	// Visit is given each instruction once, and says whether the path goes on. It is given the first
	// instruction only if a path comes round to it.
	Visit func(ssa.Instruction) bool
	// Skip says whether to leave out the branch on which a condition has the value given.
	Skip func(condition ssa.Value, holds bool) bool
	// MayFail adds the paths on which the first instruction failed.
	MayFail bool
}

// From runs the walk.
func (w Walk) From(start ssa.Instruction) {
	w.walk(start, start.Block(), slices.Index(start.Block().Instrs, start)+1)
}

// Through runs the walk over the whole of a function.
func (w Walk) Through(fn *ssa.Function) { w.walk(nil, fn.Blocks[0], 0) }

func (w Walk) walk(start ssa.Instruction, first *ssa.BasicBlock, index int) {
	seen := map[*ssa.BasicBlock]bool{}
	var follow func(block *ssa.BasicBlock, from int)
	follow = func(block *ssa.BasicBlock, from int) {
		for _, instr := range block.Instrs[from:] {
			if Exits(instr) || !w.Visit(instr) || instr == start {
				return
			}
		}
		branch, _ := block.Instrs[len(block.Instrs)-1].(*ssa.If)
		for i, next := range block.Succs {
			if branch != nil && w.skips(start, branch, i == 0) {
				continue
			}
			if !seen[next] {
				seen[next] = true
				follow(next, 0)
			}
		}
	}
	follow(first, index)
}

func (w Walk) skips(start ssa.Instruction, branch *ssa.If, holds bool) bool {
	if w.Skip != nil && w.Skip(branch.Cond, holds) {
		return true
	}
	return start != nil && (!w.MayFail && Failed(start, branch.Cond, holds) || contradicts(start, branch, holds))
}

// contradicts reports whether a branch needs a flag to have the other value than it had on the way to
// start, as in "if own { open }; ...; if own { close }".
func contradicts(start ssa.Instruction, branch *ssa.If, holds bool) bool {
	if made, ok := branch.Cond.(ssa.Instruction); ok && Leads(start.Block(), made.Block(), nil) {
		return false // It may have been worked out anew.
	}
	return slices.ContainsFunc(Uses(branch.Cond), func(use ssa.Instruction) bool {
		earlier, ok := use.(*ssa.If)
		if !ok {
			return false
		}
		other := earlier.Block().Succs[0]
		if holds {
			other = earlier.Block().Succs[1]
		}
		return len(other.Preds) == 1 && other.Dominates(start.Block())
	})
}

// Exits reports whether instr ends the process.
func Exits(instr ssa.Instruction) bool {
	call, ok := instr.(*ssa.Call)
	if !ok {
		return false
	}
	name := TargetName(&call.Call)
	return strings.HasPrefix(name, "Fatal") || name == "Exit" || name == "FlushAndExit"
}

// NilTest returns the value that a condition compares with nil, and whether that value is nil when
// the condition has the value holds.
func NilTest(condition ssa.Value, holds bool) (tested ssa.Value, isNil bool) {
	compare, ok := condition.(*ssa.BinOp)
	if !ok || compare.Op != token.EQL && compare.Op != token.NEQ {
		return nil, false
	}
	for _, pair := range [][2]ssa.Value{{compare.X, compare.Y}, {compare.Y, compare.X}} {
		if c, ok := pair[1].(*ssa.Const); ok && c.IsNil() {
			return pair[0], (compare.Op == token.EQL) == holds
		}
	}
	return nil, false
}

// OnError reports whether a branch is taken because an error is not nil.
func OnError(condition ssa.Value, holds bool) bool {
	tested, isNil := NilTest(condition, holds)
	return tested != nil && !isNil && IsError(tested.Type())
}

// Closed returns the channels of which one is closed, if a branch is taken for that reason.
func Closed(condition ssa.Value, holds bool) []ssa.Value {
	ok, isExtract := condition.(*ssa.Extract)
	if !isExtract || holds || ok.Index != 1 {
		return nil
	}
	from, _ := ok.Tuple.(ssa.Instruction)
	return Received(from)
}

// Received returns the channels from which a receive or a select may take a value.
func Received(instr ssa.Instruction) []ssa.Value {
	var channels []ssa.Value
	switch instr := instr.(type) {
	case *ssa.UnOp:
		if instr.Op == token.ARROW {
			channels = append(channels, instr.X)
		}
	case *ssa.Select:
		for _, state := range instr.States {
			if state.Send == nil {
				channels = append(channels, state.Chan)
			}
		}
	}
	return channels
}

// Selected returns the channel of the select case that a condition tests for, or nil.
func Selected(condition ssa.Value) ssa.Value {
	compare, ok := condition.(*ssa.BinOp)
	if !ok {
		return nil
	}
	chosen, isExtract := compare.X.(*ssa.Extract)
	index, isConstant := compare.Y.(*ssa.Const)
	if !isExtract || !isConstant || chosen.Index != 0 {
		return nil
	}
	if choice, ok := chosen.Tuple.(*ssa.Select); ok {
		return choice.States[index.Int64()].Chan
	}
	return nil
}

// Failed reports whether a branch is taken only when the call start returned an error, or false
// beside its result.
func Failed(start ssa.Instruction, condition ssa.Value, holds bool) bool {
	if tested, isNil := NilTest(condition, holds); tested != nil {
		return !isNil && isErrorOf(start, tested, maxErrorHops)
	}
	if flag, ok := condition.(*ssa.Extract); ok {
		call, _ := CallOf(flag)
		return !holds && call != nil && ssa.Instruction(call) == start
	}
	if compare, ok := condition.(*ssa.BinOp); ok {
		// As in err == io.EOF.
		return (compare.Op == token.EQL) == holds && (isErrorOf(start, compare.X, maxErrorHops) || isErrorOf(start, compare.Y, maxErrorHops))
	}
	// As in errors.Is(err, target) and IsNotFound(err).
	test, ok := condition.(*ssa.Call)
	return ok && holds && slices.ContainsFunc(test.Call.Args, func(v ssa.Value) bool { return isErrorOf(start, v, maxErrorHops) })
}

// maxErrorHops is enough for an error that is assigned in nested branches, and ends the search in a
// loop.
const maxErrorHops = 4

func isErrorOf(start ssa.Instruction, v ssa.Value, hops int) bool {
	if hops == 0 || !IsError(v.Type()) {
		return false
	}
	if phi, ok := v.(*ssa.Phi); ok {
		return slices.ContainsFunc(phi.Edges, func(edge ssa.Value) bool { return isErrorOf(start, edge, hops-1) })
	}
	if load, ok := v.(*ssa.UnOp); ok {
		return slices.ContainsFunc(LastStored(load), func(stored ssa.Value) bool { return isErrorOf(start, stored, hops-1) })
	}
	call, _ := CallOf(v)
	if call == nil || ssa.Instruction(call) == start {
		return call != nil
	}
	// A function that takes one error and gives one is taken to wrap it. One that takes more may add
	// another failure.
	wrapped := slices.DeleteFunc(slices.Clone(call.Call.Args), func(v ssa.Value) bool { return !IsError(v.Type()) })
	return len(wrapped) == 1 && isErrorOf(start, wrapped[0], hops-1)
}

// LastStored returns the values that a load of a variable may see, of those that its own function
// stores. SSA leaves a variable in memory when a closure captures it, or a defer may change it.
func LastStored(load *ssa.UnOp) []ssa.Value {
	var values []ssa.Value
	seen := map[*ssa.BasicBlock]bool{}
	var search func(block *ssa.BasicBlock, before int)
	search = func(block *ssa.BasicBlock, before int) {
		for _, instr := range slices.Backward(block.Instrs[:before]) {
			if store, ok := instr.(*ssa.Store); ok && store.Addr == load.X {
				values = append(values, store.Val)
				return
			}
		}
		for _, previous := range block.Preds {
			if !seen[previous] {
				seen[previous] = true
				search(previous, len(previous.Instrs))
			}
		}
	}
	search(load.Block(), slices.Index(load.Block().Instrs, ssa.Instruction(load)))
	return values
}

// Leads reports whether control can go from the start of one block to another, without passing
// through avoid.
func Leads(from, to, avoid *ssa.BasicBlock) bool {
	seen := map[*ssa.BasicBlock]bool{avoid: true}
	var search func(*ssa.BasicBlock) bool
	search = func(block *ssa.BasicBlock) bool {
		if block == to {
			return true
		}
		if seen[block] {
			return false
		}
		seen[block] = true
		return slices.ContainsFunc(block.Succs, search)
	}
	return search(from)
}

// Condition returns the condition of the branch that ends a block, or nil.
func Condition(block *ssa.BasicBlock) ssa.Value {
	if branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok {
		return branch.Cond
	}
	return nil
}

// Cycle returns the blocks from which control can come back to block, and to which it can go from
// there, without passing through avoid. It is empty if block is in no loop.
func Cycle(block, avoid *ssa.BasicBlock) map[*ssa.BasicBlock]bool {
	reach := func(next func(*ssa.BasicBlock) []*ssa.BasicBlock) map[*ssa.BasicBlock]bool {
		reached := map[*ssa.BasicBlock]bool{}
		for queue := slices.Clone(next(block)); len(queue) > 0; queue = queue[1:] {
			if b := queue[0]; b != avoid && !reached[b] {
				reached[b] = true
				queue = append(queue, next(b)...)
			}
		}
		return reached
	}
	cycle := reach(func(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Succs })
	if !cycle[block] {
		return nil
	}
	before := reach(func(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Preds })
	maps.DeleteFunc(cycle, func(b *ssa.BasicBlock, _ bool) bool { return !before[b] })
	return cycle
}

// MayFailAt reports whether a return may give an error.
func MayFailAt(ret *ssa.Return) bool {
	if len(ret.Results) == 0 {
		return false
	}
	last := ret.Results[len(ret.Results)-1]
	values := []ssa.Value{last}
	if load, ok := last.(*ssa.UnOp); ok {
		if _, isLocal := load.X.(*ssa.Alloc); isLocal {
			values = LastStored(load)
		}
	}
	return IsError(last.Type()) && slices.ContainsFunc(values, func(v ssa.Value) bool { return !IsZero(v) })
}

// ComesRound reports whether instr can run again after it has succeeded, which it cannot in a loop
// that retries it.
func ComesRound(instr ssa.Instruction) bool {
	again := false
	Walk{Visit: func(next ssa.Instruction) bool {
		again = again || next == instr
		return !again
	}}.From(instr)
	return again
}
