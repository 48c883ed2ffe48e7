package check

import (
	"fmt"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// A judge decides what becomes of a resource within one function.
type judge struct {
	*flow
	site       site
	releasing  map[*ssa.Function]bool
	handedOver map[keeping]bool
	// entered holds the helpers whose paths are being followed.
	entered map[*ssa.Function]bool
	// signals say that the resource's stream of events has ended.
	signals map[ssa.Value]bool
	// untilShutdown leaves out the paths that the end of the process begins.
	untilShutdown bool
}

// A fate is what the paths from an acquisition do with the resource.
type fate struct {
	// lost says how, if a path loses it.
	lost     string
	returned bool
	// settledBy holds the instructions that release it or hand it over.
	settledBy []ssa.Instruction
}

func (j judge) fateAfter(start ssa.Instruction) fate {
	if j.deferredBefore(start) {
		return fate{}
	}
	var result fate
	var lostAt ssa.Instruction
	looped := j.repeats.Looped(start)
	code.Walk{Skip: j.isGone, Visit: func(instr ssa.Instruction) bool {
		// A defer in a loop that never ends never runs.
		if _, deferred := instr.(*ssa.Defer); deferred && looped {
			j.explained[instr] = j.explained[instr] || j.settles(instr)
		} else if j.settles(instr) {
			result.settledBy = append(result.settledBy, instr)
			result.returned = result.returned || j.isRollback(instr) && j.isReturnedAfter(instr)
			return false
		}
		ret, isReturn := instr.(*ssa.Return)
		switch {
		case isReturn && slices.ContainsFunc(ret.Results, j.isReturned):
			result.returned = true
		case instr == start && looped, isReturn && lostAt == nil && !looped:
			lostAt = instr
		}
		return true
	}}.From(start)

	switch {
	case lostAt == nil:
	case len(result.settledBy) == 0 && !result.returned:
		result.lost = "never " + j.released()
	case j.site.resource.Lazy || j.collected:
		// A collection is released in a loop, and the path that skips the loop has nothing to release.
	case lostAt == start:
		result.lost = "not " + j.released() + " on every turn of the loop"
	default:
		result.lost = "not " + j.released() + " on every path" + j.describe(lostAt, "it")
	}
	return result
}

// isRollback reports whether instr defers a closure that releases only on some of its paths, as a
// constructor does in case it fails.
func (j judge) isRollback(instr ssa.Instruction) bool {
	deferred, ok := instr.(*ssa.Defer)
	return ok && slices.ContainsFunc(j.FunctionsIn(deferred.Call.Value), func(fn *ssa.Function) bool {
		return fn.Parent() == instr.Parent() && j.canReturn(fn, j.settles)
	})
}

// canReturn reports whether a path through fn returns while the resource is there, and passes no
// instruction that stops it.
func (j judge) canReturn(fn *ssa.Function, stops func(ssa.Instruction) bool) bool {
	returns := false
	code.Walk{Skip: j.isGone, Visit: func(instr ssa.Instruction) bool {
		_, isReturn := instr.(*ssa.Return)
		stopped := stops(instr)
		returns = returns || isReturn && !stopped
		return !stopped
	}}.Through(fn)
	return returns
}

func (j judge) isReturnedAfter(start ssa.Instruction) bool {
	returned := false
	code.Walk{Skip: j.isGone, Visit: func(instr ssa.Instruction) bool {
		ret, isReturn := instr.(*ssa.Return)
		returned = returned || isReturn && slices.ContainsFunc(ret.Results, j.isReturned)
		_, isDeferred := instr.(*ssa.Defer)
		return !j.settles(instr) || isDeferred && j.isRollback(instr)
	}}.From(start)
	return returned
}

func (j judge) describe(ret ssa.Instruction, it string) string {
	if !ret.Pos().IsValid() {
		return ""
	}
	return fmt.Sprintf(": %s returns without %s at line %d", code.Outermost(ret.Parent()).Name(), it, j.Position(ret.Pos()).Line)
}

func (j judge) lineOf(instr ssa.Instruction) string {
	return fmt.Sprintf(", in %s at line %d", code.Outermost(instr.Parent()).Name(), j.Position(instr.Pos()).Line)
}

// isReturned reports whether a result is a holder. Where the function defers a call, its results are
// variables, which hold the resource only on some paths.
func (j judge) isReturned(result ssa.Value) bool {
	if load, ok := result.(*ssa.UnOp); ok && j.holders[result] {
		if stored := code.LastStored(load); len(stored) > 0 {
			return slices.ContainsFunc(stored, func(v ssa.Value) bool { return !code.IsZero(v) })
		}
	}
	return j.holders[result]
}

// isGone reports whether a branch is taken only when there is nothing to release: the holder is nil
// or of another type, or its stream of events or its context has ended.
func (j judge) isGone(condition ssa.Value, holds bool) bool {
	if tested, isNil := code.NilTest(condition, holds); tested != nil {
		return isNil && j.holders[tested]
	}
	if channel := code.Selected(condition); channel != nil {
		return holds && (j.isOwnContextDone(channel) || j.signalsEnd(channel) || j.untilShutdown && j.isShutdown(channel))
	}
	ok, isExtract := condition.(*ssa.Extract)
	if !isExtract || holds {
		return false
	}
	switch from := ok.Tuple.(type) {
	case *ssa.UnOp:
		return from.Op == token.ARROW && j.holders[from.X]
	case *ssa.TypeAssert:
		return j.holders[from.X]
	case *ssa.Select:
		return slices.ContainsFunc(from.States, func(s *ssa.SelectState) bool { return j.holders[s.Chan] })
	}
	return false
}

func (c *checker) isShutdown(channel ssa.Value) bool {
	if !isSignal(channel.Type()) {
		return false
	}
	lasts, _ := c.outlasts(channel)
	return lasts
}

// isOwnContextDone reports whether a channel is the Done of a context that the resource ends with.
func (j judge) isOwnContextDone(channel ssa.Value) bool {
	done, _ := code.CallOf(channel)
	made, isCall := j.site.Instruction.(*ssa.Call)
	if !isCall || !j.site.resource.EndsWithContext || done == nil || code.Symbol(&done.Call) != "context.Context.Done" {
		return false
	}
	return overlap(j.contextsBehind(done.Call.Value), j.contextsBehind(made.Call.Args...))
}

// deferredBefore reports whether a release was deferred before the resource was acquired.
func (j judge) deferredBefore(start ssa.Instruction) bool {
	for instr := range code.Instructions(start.Parent()) {
		deferred, ok := instr.(*ssa.Defer)
		if !ok || !instr.Block().Dominates(start.Block()) || instr.Pos() > start.Pos() {
			continue
		}
		if j.settles(deferred) && !j.repeats.Looped(start) {
			return true
		}
	}
	return false
}
