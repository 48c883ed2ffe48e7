package check

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// needsNoRelease reports whether the arguments or the receiver of an acquisition see to its end.
func (c *checker) needsNoRelease(call *ssa.Call, r *catalog.Resource) bool {
	return r.NeedsOptions && !slices.ContainsFunc(call.Call.Args, func(v ssa.Value) bool { return !code.IsZero(v) }) ||
		r.EndsWithContext && c.contextEnds(call) ||
		r.Attached && c.isMadeEachTime(code.Receiver(&call.Call))
}

// contextEnds reports whether a call is given a context that repeating code can cancel, or that
// belongs to a request. The context of a reconcile lasts as long as the process.
func (c *checker) contextEnds(call *ssa.Call) bool {
	cancellable := catalog.Symbols{
		"context.WithCancel...", "context.WithTimeout...", "context.WithDeadline...", "golang.org/x/sync/errgroup.WithContext",
	}
	ends := false
	c.Trace(code.Trace{
		Caller: c.repeatingCall,
		Through: func(call *ssa.Call) []ssa.Value {
			return slices.DeleteFunc(slices.Clone(call.Call.Args), func(v ssa.Value) bool { return !code.IsContext(v.Type()) })
		},
		Visit: func(v ssa.Value) bool {
			if made, _ := code.CallOf(v); made != nil && c.mayRepeat.Repeats(made) {
				// Requests and streams have a method Context.
				ends = ends || cancellable.Match(code.Symbol(&made.Call)) || code.TargetName(&made.Call) == "Context"
			}
			if parameter, ok := v.(*ssa.Parameter); ok && code.IsContext(v.Type()) {
				// A context that comes from a library, other than to an entry, is of unknown length.
				entry := c.repeats.Entry(parameter.Parent())
				ends = ends || entry != nil && entry.Scoped ||
					entry == nil && parameter.Parent().Parent() != nil && len(c.Callers(parameter.Parent())) == 0
			}
			return !ends
		},
	}, call.Call.Args...)
	return ends
}

// contextsBehind returns the contexts that values may be. One that is derived from another is not it.
func (c *checker) contextsBehind(values ...ssa.Value) map[ssa.Value]bool {
	contexts := map[ssa.Value]bool{}
	c.Trace(code.Trace{Caller: c.repeatingCall, Visit: func(v ssa.Value) bool {
		if code.IsContext(v.Type()) {
			contexts[v] = true
		}
		return true
	}}, values...)
	return contexts
}

// isMadeEachTime reports whether a library's object comes from a constructor that repeats.
func (c *checker) isMadeEachTime(v ssa.Value) bool {
	made := false
	c.Trace(code.Trace{Caller: c.repeatingCall, Through: receiverOnly, Visit: func(v ssa.Value) bool {
		if call, _ := code.CallOf(v); call != nil && !c.CallsWritten(call) {
			made = made || strings.HasPrefix(code.TargetName(&call.Call), "New") && c.repeats.Repeats(call)
		}
		return !made
	}}, v)
	return made
}

// settings say what fields and calls do to the life of a resource.
type settings struct {
	// harmless says that there is nothing to release, and bounded that it goes after a time.
	harmless, bounded bool
	// sometimes is the flag that makes it harmless on some paths only, or "".
	sometimes string
}

func (f *flow) settings(s site) settings {
	r := s.resource
	var harmless, bounded bool
	var stores []*ssa.Store
	for _, holder := range f.queue {
		stores = append(stores, fieldsSet(holder)...)
		if call, ok := holder.(*ssa.Call); ok {
			bounded = bounded || r.Bounded.Match(code.Symbol(&call.Call))
		}
	}
	// A setting may also be on a request or on options, beside the resource.
	for instr := range code.Instructions(s.Parent()) {
		if v, ok := instr.(ssa.Value); ok && code.TypeName(v.Type()) != string(r.Literal) {
			stores = append(stores, fieldsSet(v)...)
		}
	}
	// Options may be made elsewhere.
	if call, ok := s.Instruction.(*ssa.Call); ok && len(r.Harmless) > 0 && r.Literal == "" {
		f.Trace(code.Trace{Caller: f.repeatingCall, Visit: func(v ssa.Value) bool {
			stores = append(stores, fieldsSet(v)...)
			if option, _ := code.CallOf(v); option != nil {
				harmless = harmless || r.Harmless.Match(code.Symbol(&option.Call))
			}
			return true
		}}, call.Call.Args...)
	}
	found := settings{harmless: harmless, bounded: bounded || findStore(stores, r.Bounded) != nil}
	if first := findStore(stores, r.Harmless); first != nil {
		others := slices.DeleteFunc(stores, func(store *ssa.Store) bool { return store == first })
		if findStore(others, r.Harmless) == nil && f.isSometimesSet(first, s) {
			found.sometimes = fieldOf(first)
		} else {
			found.harmless = true
		}
	}
	return found
}

// isSometimesSet reports whether a store to a flag may give it false, or may be passed by on the way
// from the site. A caller that passes false itself has chosen that for its use, such as a stream.
func (c *checker) isSometimesSet(store *ssa.Store, s site) bool {
	if store.Val.Type().Underlying() != types.Typ[types.Bool] {
		return false
	}
	_, passed := store.Val.(*ssa.Parameter)
	if slices.ContainsFunc(c.Trace(code.Trace{Caller: c.repeatingCall}, store.Val), func(end ssa.Value) bool {
		_, isConstant := end.(*ssa.Const)
		return !isConstant || code.IsZero(end) && !passed
	}) {
		return true
	}
	at, from := store.Block(), store.Parent().Blocks[0]
	if store.Parent() == s.Parent() {
		from = s.Block()
	}
	return at != from && slices.ContainsFunc(at.Parent().Blocks, func(later *ssa.BasicBlock) bool {
		return later != at && !later.Dominates(at) && code.Leads(at, later, nil) && code.Leads(from, later, at)
	})
}
