package check

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// A channel is all that is done with what one make gives.
type channel struct {
	*code.Aliases
	made *ssa.MakeChan
	// sends are those outside a select, and receives are those inside one too.
	sends, receives, closes []ssa.Instruction
}

func (c *checker) channelOf(made *ssa.MakeChan) *channel {
	ch := &channel{Aliases: c.Aliases(made), made: made}
	for _, v := range ch.Values {
		for _, use := range code.Uses(v) {
			send, isSend := use.(*ssa.Send)
			switch {
			case isSend && send.Chan == v:
				ch.sends = append(ch.sends, use)
			case slices.Contains(code.Received(use), v):
				ch.receives = append(ch.receives, use)
			case code.Builtin(use) == "close":
				ch.closes = append(ch.closes, use)
			}
		}
	}
	return ch
}

// isReceivedBy reports whether instr may receive from the channel.
func (ch *channel) isReceivedBy(instr ssa.Instruction) bool {
	return slices.ContainsFunc(code.Received(instr), ch.Has)
}

// checkChannel reports a send that may block for ever, on a channel that repeating code makes. One
// whose size is worked out is taken to be large enough.
func (c *checker) checkChannel(made *ssa.MakeChan) *Leak {
	size, isConstant := made.Size.(*ssa.Const)
	if !isConstant {
		return nil
	}
	ch := c.channelOf(made)
	if len(ch.sends) == 0 {
		return nil
	}
	// A larger buffer seldom is full when its reader leaves.
	if leak := c.checkWrapper(ch); leak != nil && size.Int64() <= 1 {
		return leak
	}
	return c.checkSends(ch, int(size.Int64()))
}

// checkWrapper reports a goroutine that feeds the channel of a struct with a Stop or a Close, where a
// method hands that channel out. Whoever stops it has stopped reading, so the send never completes.
func (c *checker) checkWrapper(ch *channel) *Leak {
	for _, field := range ch.Fields {
		methods := c.Methods(types.NewPointer(code.Deref(field.X.Type())))
		stop := slices.IndexFunc(methods, func(fn *ssa.Function) bool { return fn.Name() == "Stop" || fn.Name() == "Close" })
		selected, _ := code.Field(field)
		handsOut := selected.Exported() || slices.ContainsFunc(methods, func(fn *ssa.Function) bool { return slices.ContainsFunc(code.Returned(fn, 0), ch.Has) })
		if stop < 0 || !handsOut || !mayBeLeftUnread(ch, methods) {
			continue
		}
		for _, send := range ch.sends {
			if calls := c.goroutineLooping(send, false, maxHandOvers); calls != nil {
				owner := code.TypeName(field.X.Type())
				return c.warningAt(catalog.StuckGoroutine,
					"a goroutine sends outside a select, so "+methods[stop].Name()+" cannot end it once nobody reads from its "+owner[strings.LastIndexByte(owner, '.')+1:],
					"Send in a select, beside a channel that "+methods[stop].Name()+" closes.", calls...)
			}
		}
	}
	return nil
}

// mayBeLeftUnread reports whether a wrapper's channel has a reader that can return or stop it before
// it is closed, and none among the wrapper's own methods, which may drain it.
func mayBeLeftUnread(ch *channel, methods []*ssa.Function) bool {
	leaves := len(ch.receives) == 0
	for _, receive := range ch.receives {
		if slices.Contains(methods, code.Outermost(receive.Parent())) {
			return false
		}
		code.Walk{
			Skip: func(condition ssa.Value, holds bool) bool {
				return slices.ContainsFunc(code.Closed(condition, holds), ch.Has)
			},
			Visit: func(instr ssa.Instruction) bool {
				_, isReturn := instr.(*ssa.Return)
				call, isCall := instr.(*ssa.Call)
				leaves = leaves || isReturn || isCall && code.TargetName(&call.Call) == "Stop"
				return !ch.isReceivedBy(instr)
			},
		}.From(receive)
	}
	return leaves
}

// goroutineLooping returns the calls from a repeating go statement to instr, if one of them is in a
// loop or looped is already true. Otherwise it returns nil.
func (c *checker) goroutineLooping(instr ssa.Instruction, looped bool, depth int) []ssa.Instruction {
	looped = looped || code.Cycle(instr.Block(), nil) != nil
	for _, call := range c.Callers(instr.Parent()) {
		if isGo(call) && looped && c.repeats.Repeats(call) {
			return []ssa.Instruction{call, instr}
		}
		if !isGo(call) && depth > 1 {
			if calls := c.goroutineLooping(call, looped, depth-1); calls != nil {
				return append(calls, instr)
			}
		}
	}
	return nil
}
