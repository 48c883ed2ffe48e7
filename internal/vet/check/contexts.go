package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// outlasts reports whether a context, or a channel that tells of its end, is known to outlive every
// repetition: nothing that it may come from belongs to a request, or is made by repeating code with
// a way to cancel it. It is the root if nothing can ever end it.
func (c *checker) outlasts(v ssa.Value) (lasts, isRoot bool) {
	lasts, isRoot = true, true
	ends := c.Trace(code.Trace{
		Caller: c.repeatingCall,
		Through: func(call *ssa.Call) []ssa.Value {
			if isCancellable(call) || isRootContext(call) {
				return nil
			}
			return slices.DeleteFunc(slices.Clone(code.Arguments(&call.Call)), func(v ssa.Value) bool { return !code.IsContext(v.Type()) })
		},
		Visit: func(v ssa.Value) bool {
			if parameter, ok := v.(*ssa.Parameter); ok {
				if entry := c.repeats.Entry(parameter.Parent()); entry != nil && entry.Scoped {
					lasts = false
				}
			}
			return lasts
		},
	}, v)
	for _, end := range ends {
		call, _ := code.CallOf(end)
		if code.IsZero(end) || call != nil && isRootContext(call) {
			continue
		}
		isRoot = false
		switch end := end.(type) {
		case *ssa.Parameter:
			lasts = lasts && (c.repeats.Entry(end.Parent()) != nil || !c.mayRepeat.Reaches(end.Parent())) && isStopSignal(end.Type())
		case *ssa.FieldAddr:
			field, _ := code.Field(end)
			lasts = lasts && c.Owns(field.Pkg()) && isStopSignal(field.Type())
		case *ssa.MakeChan:
			lasts = lasts && !c.mayRepeat.Repeats(end) && c.isClosedOnlyToStop(end)
		default:
			lasts = lasts && call != nil && code.IsContext(end.Type()) && !c.mayRepeat.Repeats(call)
		}
	}
	return lasts, lasts && isRoot
}

// isClosedOnlyToStop tells a stop channel from one that is sent on, or closed to say that all is ready.
func (c *checker) isClosedOnlyToStop(made *ssa.MakeChan) bool {
	ch := c.channelOf(made)
	return len(ch.sends) == 0 && len(ch.closes) > 0 && !slices.ContainsFunc(ch.closes, func(closing ssa.Instruction) bool {
		return c.mayRepeat.Repeats(closing) || !slices.Contains([]string{"Stop", "Close", "Shutdown"}, code.Outermost(closing.Parent()).Name())
	})
}

// isSignal reports whether t is a context, or a channel whose values say nothing.
func isSignal(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return code.IsContext(t) || ok && channel.Elem().String() == "struct{}"
}

// isStopSignal is isSignal less the channels that their holder can send on, such as semaphores.
func isStopSignal(t types.Type) bool {
	channel, ok := t.Underlying().(*types.Chan)
	return isSignal(t) && (!ok || channel.Dir() == types.RecvOnly)
}

// isCancellable reports whether a library gives something else with a context, such as its cancel.
func isCancellable(call *ssa.Call) bool {
	for result := range call.Call.Signature().Results().Variables() {
		if _, isFunction := result.Type().Underlying().(*types.Signature); isFunction {
			return true
		}
	}
	return code.Symbol(&call.Call) == "golang.org/x/sync/errgroup.WithContext"
}

func isRootContext(call *ssa.Call) bool {
	return catalog.Symbols{"context.Background", "context.TODO", "context.WithoutCancel"}.Match(code.Symbol(&call.Call))
}

// checkCancel reports a context whose cancel function is lost, where that leaves something behind: a
// parent that lasts keeps its children, and a root keeps nothing, but a goroutine may wait for ever.
func (c *checker) checkCancel(s site) *Leak {
	call := s.Instruction.(*ssa.Call)
	lasts, isRoot := c.outlasts(call.Call.Args[0])
	if !lasts || isRoot && !c.reachesGoroutine(code.Result(call, 0)) {
		return nil
	}
	return c.follow(s, code.Result(call, 1))
}

// reachesGoroutine reports whether a go statement is given a context, or its function refers to it.
func (c *checker) reachesGoroutine(ctx ssa.Value) bool {
	return ctx != nil && slices.ContainsFunc(c.Aliases(ctx).Values, func(v ssa.Value) bool {
		return slices.ContainsFunc(code.Uses(v), isGo) ||
			v.Parent() != ctx.Parent() && slices.ContainsFunc(c.Callers(v.Parent()), func(call ssa.CallInstruction) bool { return isGo(call) })
	})
}

func isGo(instr ssa.Instruction) bool {
	_, ok := instr.(*ssa.Go)
	return ok
}
