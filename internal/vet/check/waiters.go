package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// runUntilStopped matches the library functions that return only when their context or stop channel
// says so.
var runUntilStopped = catalog.Symbols{
	"k8s.io/apimachinery/pkg/util/wait.Until...",
	"k8s.io/apimachinery/pkg/util/wait.JitterUntil...",
	"k8s.io/apimachinery/pkg/util/wait.NonSlidingUntil...",
	"k8s.io/client-go/tools/cache.SharedInformer.Run...",
	"k8s.io/client-go/tools/cache.Controller.Run...",
}

// checkWaiter reports a go statement that repeats, if its goroutine can return only by way of a
// context or a stop channel that outlasts the repetitions.
func (c *checker) checkWaiter(start *ssa.Go) *Leak {
	w := waiter{checker: c, start: start, returns: map[*ssa.Function]bool{}}
	if c.repeats.Looped(start) && !c.canFinishAfter(start) {
		w.loop = code.Cycle(start.Block(), nil)
	}
	if w.completes(start, maxHandOvers) || w.at == nil {
		return nil
	}
	calls := []ssa.Instruction{start}
	if w.at != start && w.at.Parent() == start.Call.StaticCallee() {
		calls = append(calls, w.at)
	}
	return c.warningAt(catalog.StuckGoroutine,
		"a goroutine is started on a path that repeats, and ends only with a context or a stop channel that outlasts it",
		"Give each goroutine a context of its own, and cancel that when its work is over. Or start it once.", calls...)
}

// A waiter works out whether a goroutine can end while the process goes on.
type waiter struct {
	*checker
	start *ssa.Go
	// loop holds the blocks of the endless loop that starts it, if there is one.
	loop    map[*ssa.BasicBlock]bool
	returns map[*ssa.Function]bool
	// at is where it first waits for what outlasts it.
	at ssa.Instruction
}

// completes reports whether control may get past instr before the process ends.
func (w *waiter) completes(instr ssa.Instruction, depth int) bool {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return !slices.ContainsFunc(code.Received(instr), func(v ssa.Value) bool { return w.waitsFor(instr, v) })
	case ssa.CallInstruction:
		if runUntilStopped.Match(code.Symbol(instr.Common())) {
			return !slices.ContainsFunc(instr.Common().Args, func(v ssa.Value) bool { return w.waitsFor(instr, v) })
		}
		callees := w.Callees(instr)
		return len(callees) == 0 || depth == 0 || slices.ContainsFunc(callees, func(fn *ssa.Function) bool { return w.canReturn(fn, depth-1) })
	}
	return true
}

func (w *waiter) canReturn(fn *ssa.Function, depth int) bool {
	if returns, ok := w.returns[fn]; ok {
		return returns
	}
	w.returns[fn] = true
	returns := false
	code.Walk{
		Skip: func(condition ssa.Value, holds bool) bool {
			channel := code.Selected(condition)
			return holds && channel != nil && w.waitsFor(condition.(*ssa.BinOp).X.(*ssa.Extract).Tuple.(*ssa.Select), channel)
		},
		Visit: func(instr ssa.Instruction) bool {
			switch instr.(type) {
			case *ssa.Return:
				returns = true
			case *ssa.Go, *ssa.Defer:
				return true
			}
			return !returns && w.completes(instr, depth)
		},
	}.Through(fn)
	w.returns[fn] = returns
	return returns
}

func (w *waiter) waitsFor(instr ssa.Instruction, v ssa.Value) bool {
	if !isSignal(v.Type()) {
		return false
	}
	lasts, _ := w.outlasts(v)
	lasts = lasts || w.loop != nil && w.isFromOutsideTheLoop(v)
	if lasts && w.at == nil {
		w.at = instr
	}
	return lasts
}

// isFromOutsideTheLoop reports whether v tells of a context that the loop's function has before the
// loop begins. However soon that ends, it outlasts every turn.
func (w *waiter) isFromOutsideTheLoop(v ssa.Value) bool {
	fn, outside := w.start.Parent(), false
	ends := w.Trace(code.Trace{Through: doneOf, Visit: func(v ssa.Value) bool {
		_, isParameter := v.(*ssa.Parameter)
		call, _ := code.CallOf(v)
		if v.Parent() == fn && code.IsContext(v.Type()) && (isParameter || call != nil && !w.loop[call.Block()]) {
			outside = true
			return false
		}
		return true
	}}, v)
	return outside && len(ends) == 0
}

// doneOf leads a trace from a context's channel to the context.
func doneOf(call *ssa.Call) []ssa.Value {
	if code.Symbol(&call.Call) == "context.Context.Done" {
		return receiverOnly(call)
	}
	return nil
}
