package check

import (
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// endSignals returns the channels and wait groups with which goroutines say that they have read the
// resource's stream of events to its end. Whoever has waited for one has nothing left to release.
func (j judge) endSignals() map[ssa.Value]bool {
	if !j.site.resource.EndsWithContext {
		return nil
	}
	// The goroutine may find the resource in a field.
	wide := judge{flow: j.onwardFrom(slices.Collect(maps.Values(j.kept))...), site: j.site, untilShutdown: true}
	wide.spread(j.queue...)
	var signals []ssa.Value
	seen := map[*ssa.Function]bool{}
	for _, holder := range wide.queue {
		fn := holder.Parent()
		if seen[fn] || !isChannel(holder.Type()) {
			continue
		}
		if seen[fn] = true; !wide.readsToEnd(fn) {
			continue
		}
		signals = append(signals, signalsOf(fn, true)...)
		for _, call := range j.Callers(fn) {
			if _, waits := call.(*ssa.Call); waits {
				signals = append(signals, signalsOf(call.Parent(), true)...)
			}
		}
	}
	return j.originsOf(signals...)
}

// signalsOf returns the channels that fn closes or sends on outside its loops, and the wait groups that
// it leaves. With deferred, those of the closures that it defers count too.
func signalsOf(fn *ssa.Function, deferred bool) []ssa.Value {
	var signals []ssa.Value
	for instr := range code.Instructions(fn) {
		var signal []ssa.Value
		switch instr := instr.(type) {
		case *ssa.Send:
			signal = append(signal, instr.Chan)
		case *ssa.Select:
			for _, state := range instr.States {
				if state.Send != nil {
					signal = append(signal, state.Chan)
				}
			}
		case ssa.CallInstruction:
			if code.Builtin(instr) == "close" || code.Symbol(instr.Common()) == "sync.(*WaitGroup).Done" {
				signal = append(signal, instr.Common().Args[0])
			}
			if _, ok := instr.(*ssa.Defer); ok && deferred && instr.Common().StaticCallee() != nil {
				signal = append(signal, signalsOf(instr.Common().StaticCallee(), false)...)
			}
		}
		if len(signal) > 0 && code.Cycle(instr.Block(), nil) == nil {
			signals = append(signals, signal...)
		}
	}
	return signals
}

// originsOf returns the makes and the variables that channels and wait groups come from.
func (c *checker) originsOf(values ...ssa.Value) map[ssa.Value]bool {
	origins := map[ssa.Value]bool{}
	for _, end := range c.Trace(code.Trace{}, values...) {
		if field, _ := code.Field(end); field != nil {
			end = c.Reads(code.Cell{Field: field})[0] // One selection stands for all.
		}
		origins[end] = !code.IsZero(end)
	}
	maps.DeleteFunc(origins, func(_ ssa.Value, isReal bool) bool { return !isReal })
	return origins
}

// awaitsEnd reports whether instr waits for one of the end signals, and for nothing else.
func (j judge) awaitsEnd(instr ssa.Instruction) bool {
	if call, ok := instr.(*ssa.Call); ok && code.Symbol(&call.Call) == "sync.(*WaitGroup).Wait" {
		return j.signalsEnd(call.Call.Args[0])
	}
	_, isSelect := instr.(*ssa.Select)
	return !isSelect && slices.ContainsFunc(code.Received(instr), j.signalsEnd)
}

func (j judge) signalsEnd(v ssa.Value) bool {
	return len(j.signals) > 0 && overlap(j.originsOf(v), j.signals)
}
