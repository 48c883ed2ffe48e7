package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

const (
	// turns is how often a loop that sends is taken to run: more than once, but no more often than a
	// small buffer or a few receives may have been meant for.
	turns = 2
	// drained is the balance of a path that has waited for all its senders. It also bounds the search.
	drained = -100
	// maxSendDepth is how many calls may lie between a channel's make and a send or a receive.
	maxSendDepth = 4
)

// checkSends reports a channel on which goroutines may send more than its maker receives and its
// buffer holds. It is silent if the channel escapes, or if code that is not on these paths may receive.
func (c *checker) checkSends(ch *channel, size int) *Leak {
	if ch.Escapes {
		return nil
	}
	k := &counter{checker: c, channel: ch, met: map[ssa.Instruction]bool{}, active: map[*ssa.Function]bool{}}
	k.involved = c.withCallers(slices.Concat(ch.sends, ch.receives), maxSendDepth-1)
	k.carrier = c.carrierOf(ch)
	worst := k.afterMaking(ch.made, balance{}, maxSendDepth)
	// If a struct is kept, a function that reads its field may be called at any time.
	isKept := len(ch.Fields) > 0 && k.carrier == nil
	unseen := func(receive ssa.Instruction) bool {
		return !k.met[receive] || isKept && receive.Parent() != ch.made.Parent()
	}
	if worst.unread <= size || k.shared || slices.ContainsFunc(ch.receives, unseen) || isKept && len(ch.receives) == 0 {
		return nil
	}
	problem := "a goroutine sends outside a select, and its channel has more sends than receives and room"
	if worst.left {
		problem = "a goroutine sends outside a select, and its receiver can leave first"
	}
	if !c.repeats.Repeats(worst.calls[0]) {
		return nil
	}
	return c.warningAt(catalog.StuckGoroutine, problem+", on a path that repeats",
		"Give the channel room for every send, or send in a select beside a context that the receiver cancels.", worst.calls...)
}

// carrierOf returns the one struct that has the channel in a field, unless that struct may be kept.
func (c *checker) carrierOf(ch *channel) *code.Aliases {
	if len(ch.Fields) != 1 {
		return nil
	}
	made, isNew := ch.Fields[0].X.(*ssa.Alloc)
	if !isNew || made.Parent() != ch.made.Parent() {
		return nil
	}
	if carrier := c.Aliases(made); !carrier.Escapes && len(carrier.Fields) == 0 {
		return carrier
	}
	return nil
}

// A balance is what a path has done with a channel.
type balance struct {
	// unread is the number of sends that goroutines may make, less the receives.
	unread int
	// senders counts the goroutines that send, and streams says that one does so in a loop.
	senders int
	streams bool
	// left says that the path passed a receive by.
	left bool
	// calls lead to the last send.
	calls []ssa.Instruction
}

func (b balance) plus(other balance) balance {
	if other.calls != nil {
		b.calls = other.calls
	}
	b.unread, b.senders = max(b.unread+other.unread, drained), b.senders+other.senders
	b.streams, b.left = b.streams || other.streams, b.left || other.left
	return b
}

func worse(a, b balance) balance {
	if b.unread > a.unread {
		return b
	}
	return a
}

// A counter follows the paths of the functions that use a channel.
type counter struct {
	*checker
	*channel
	// involved holds the functions that send or receive, and those that call them.
	involved, active map[*ssa.Function]bool
	// carrier is the struct with which the channel is passed around, or nil.
	carrier *code.Aliases
	// met holds the receives that were come to, and shared says that one was on a sender's goroutine.
	met    map[ssa.Instruction]bool
	shared bool
	// inConsumer says that the paths are those of a goroutine that only receives.
	inConsumer bool
}

func (k *counter) carries(v ssa.Value) bool { return k.Has(v) || k.carrier != nil && k.carrier.Has(v) }

// afterMaking returns the worst balance with which the channel is dropped, from the instruction that
// gives it to a function.
func (k *counter) afterMaking(start ssa.Instruction, from balance, depth int) balance {
	worst := balance{unread: drained}
	p := k.newPaths(start.Block(), false, func(end ssa.Instruction, b balance) {
		ret, isReturn := end.(*ssa.Return)
		if !isReturn || !slices.ContainsFunc(ret.Results, k.carries) {
			worst = worse(worst, b)
			return
		}
		for _, call := range k.Callers(end.Parent()) {
			if depth > 1 && k.repeats.Repeats(call) {
				worst = worse(worst, k.afterMaking(call, b, depth-1))
			}
		}
	})
	p.calls = append(p.calls, start)
	p.follow(start.Block(), slices.Index(start.Block().Instrs, start)+1, from)
	return worst
}

// effect returns what one instruction does to the balance, at worst.
func (k *counter) effect(instr ssa.Instruction, background bool) balance {
	if k.isReceivedBy(instr) {
		k.met[instr], k.shared = true, k.shared || background
		if _, isSelect := instr.(*ssa.Select); !isSelect {
			return balance{unread: -1}
		}
	}
	switch instr := instr.(type) {
	case *ssa.Send:
		if background && k.Has(instr.Chan) {
			return balance{unread: 1, calls: []ssa.Instruction{instr}}
		}
	case *ssa.UnOp:
		if !background && slices.ContainsFunc(code.Received(instr), k.tellsOfSenders) {
			return balance{unread: drained}
		}
	case ssa.CallInstruction:
		return k.callEffect(instr, background)
	}
	return balance{}
}

func (k *counter) callEffect(site ssa.CallInstruction, background bool) balance {
	callees, starts := k.Callees(site), isGo(site)
	switch name := code.TargetName(site.Common()); {
	case name == "Wait" && !background && !starts:
		return balance{unread: drained}
	case name == "Go" && len(callees) == 0 && len(site.Common().Args) > 0:
		// That of a WaitGroup or an errgroup.
		callees, starts = k.FunctionsIn(site.Common().Args[len(site.Common().Args)-1]), true
	}
	var worst *balance
	for _, fn := range callees {
		if !k.involved[fn] || k.active[fn] || len(k.active) == maxSendDepth || !k.isGivenChannel(site, fn) {
			continue
		}
		// A goroutine that only receives stands in for the maker.
		sends, was := background || starts && k.maySend(fn, maxSendDepth), k.inConsumer
		k.inConsumer = was || starts && !sends
		if b := k.functionEffect(fn, sends); worst == nil || b.unread > worst.unread {
			worst = &b
		}
		k.inConsumer = was
	}
	if worst == nil {
		return balance{}
	}
	if worst.calls != nil {
		worst.calls = append([]ssa.Instruction{site}, worst.calls...)
		if starts {
			worst.senders++
		}
	}
	return *worst
}

// maySend reports whether fn, its closures or what they call have a send.
func (k *counter) maySend(fn *ssa.Function, depth int) bool {
	for instr := range code.Instructions(fn) {
		if slices.Contains(k.sends, instr) {
			return true
		}
		if site, ok := instr.(ssa.CallInstruction); ok && depth > 0 && slices.ContainsFunc(slices.Concat(k.Callees(site), fn.AnonFuncs), func(next *ssa.Function) bool {
			return k.involved[next] && next != k.made.Parent() && k.maySend(next, depth-1)
		}) {
			return true
		}
	}
	return false
}

// isGivenChannel reports whether a call of fn is about this channel, and not another that fn serves.
func (k *counter) isGivenChannel(site ssa.CallInstruction, fn *ssa.Function) bool {
	if slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return k.carries(p) }) {
		return slices.ContainsFunc(site.Common().Args, k.carries)
	}
	return fn != k.made.Parent()
}

func (k *counter) functionEffect(fn *ssa.Function, background bool) balance {
	for instr := range code.Instructions(fn) {
		if code.Builtin(instr) == "recover" {
			return balance{} // It sends in place of the code that panicked.
		}
	}
	k.active[fn] = true
	defer delete(k.active, fn)
	worst := balance{unread: drained}
	if background {
		worst.unread = 0
	}
	k.newPaths(nil, background, func(_ ssa.Instruction, b balance) { worst = worse(worst, b) }).follow(fn.Blocks[0], 0, balance{})
	return worst
}

// tellsOfSenders reports whether a receive from another channel may mean that the senders are done:
// one of them, or code that waits for them, sends on it, closes it or cancels its context.
func (k *counter) tellsOfSenders(other ssa.Value) bool {
	if k.Has(other) {
		return false
	}
	return slices.ContainsFunc(k.Trace(code.Trace{Caller: k.repeatingCall, Through: doneOf}, other), func(end ssa.Value) bool {
		if made, ok := end.(*ssa.MakeChan); ok {
			ch := k.channelOf(made)
			return ch.Escapes && made.Parent() == k.made.Parent() ||
				slices.ContainsFunc(slices.Concat(ch.sends, ch.closes), k.followsSenders)
		}
		call, _ := code.CallOf(end)
		if call == nil || !isCancellable(call) {
			return false
		}
		cancel := code.Result(call, 1)
		return cancel != nil && (code.IsContext(cancel.Type()) || slices.ContainsFunc(k.checker.Aliases(cancel).Values, func(v ssa.Value) bool {
			return slices.ContainsFunc(code.Uses(v), k.followsSenders)
		}))
	})
}

// followsSenders reports whether instr is in a sender's function, or in another goroutine's that waits.
// A consumer that the maker tells to stop is taken to be told in good time.
func (k *counter) followsSenders(instr ssa.Instruction) bool {
	if k.inConsumer && code.Outermost(instr.Parent()) == code.Outermost(k.made.Parent()) {
		return true
	}
	for fn := instr.Parent(); fn != nil && fn != k.made.Parent(); fn = fn.Parent() {
		if k.involved[fn] && k.maySend(fn, maxSendDepth) {
			return true
		}
		for instr := range code.Instructions(fn) {
			call, isCall := instr.(*ssa.Call)
			if isCall && code.TargetName(&call.Call) == "Wait" || len(code.Received(instr)) > 0 && code.Outermost(fn) == code.Outermost(k.made.Parent()) {
				return true
			}
		}
	}
	return false
}

func isCount(condition ssa.Value) bool {
	if next, ok := condition.(*ssa.Extract); ok {
		_, ranges := next.Tuple.(*ssa.Next)
		return ranges
	}
	compare, ok := condition.(*ssa.BinOp)
	if !ok || code.Selected(condition) != nil {
		return false
	}
	basic, ok := compare.X.Type().Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsInteger != 0
}
