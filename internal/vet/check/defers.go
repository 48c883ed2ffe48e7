package check

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// checkDefer reports a defer in a loop that only an error, a signal to stop or the closing of a
// channel ends.
func (c *checker) checkDefer(deferred *ssa.Defer) *Leak {
	if !c.repeats.Repeats(deferred) || !c.repeats.Looped(deferred) && !loopsOverQueue(deferred) || c.explained[deferred] || c.canFinishAfter(deferred) {
		return nil
	}
	return c.warningAt(catalog.UnboundedGrowth,
		"a call is deferred on each turn of a loop that does not end, so none runs, and each keeps what it refers to",
		"Move the loop's body into a function of its own, or make the call at the end of each turn.", deferred)
}

// loopsOverQueue reports whether instr is in a loop that takes from a workqueue.
func loopsOverQueue(instr ssa.Instruction) bool {
	for block := range code.Cycle(instr.Block(), nil) {
		if slices.ContainsFunc(block.Instrs, func(instr ssa.Instruction) bool { call, _ := instr.(*ssa.Call); return takesFromQueue(call) }) {
			return true
		}
	}
	return false
}

func takesFromQueue(call *ssa.Call) bool {
	return call != nil && code.TargetName(&call.Call) == "Get" && strings.HasPrefix(code.Symbol(&call.Call), "k8s.io/client-go/util/workqueue.")
}

// canFinishAfter reports whether a function may return after instr because its work is done.
func (c *checker) canFinishAfter(instr ssa.Instruction) bool {
	finishes := false
	code.Walk{
		Skip: func(condition ssa.Value, holds bool) bool {
			if channel := code.Selected(condition); channel != nil {
				return holds && isStopChannel(channel.Type()) && !c.isMadeFor(channel, instr.Parent())
			}
			if shutDown, _ := code.CallOf(condition); takesFromQueue(shutDown) {
				return holds
			}
			closed := code.Closed(condition, holds)
			return code.OnError(condition, holds) ||
				len(closed) > 0 && !slices.ContainsFunc(closed, func(v ssa.Value) bool { return c.isMadeFor(v, instr.Parent()) })
		},
		Visit: func(instr ssa.Instruction) bool {
			_, isReturn := instr.(*ssa.Return)
			finishes = finishes || isReturn
			return !finishes
		},
	}.From(instr)
	return finishes
}

func isStopChannel(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return ok && slices.Contains([]string{"struct{}", "bool", "os.Signal"}, channel.Elem().String())
}

// isMadeFor reports whether a channel serves one piece of work: fn made it, or repeating code did.
func (c *checker) isMadeFor(channel ssa.Value, fn *ssa.Function) bool {
	return slices.ContainsFunc(c.Trace(code.Trace{}, channel), func(end ssa.Value) bool {
		made, ok := end.(*ssa.MakeChan)
		return ok && (made.Parent() == fn || c.repeats.Repeats(made))
	})
}
