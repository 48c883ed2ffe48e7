package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// paths carries a balance along every path of one function. A loop that uses the channel is one step.
type paths struct {
	*counter
	// home is the block in which the function gets the channel, if it is not given it. A path that
	// comes round to it gets a new one.
	home       *ssa.BasicBlock
	background bool
	// end is given the last instruction of each path.
	end func(ssa.Instruction, balance)
	// calls gave the channel or started senders, which they do not if they fail.
	calls   []ssa.Instruction
	effects map[ssa.Instruction]balance
	seen    map[step]bool
}

type step struct {
	block  *ssa.BasicBlock
	unread int
}

func (k *counter) newPaths(home *ssa.BasicBlock, background bool, end func(ssa.Instruction, balance)) *paths {
	return &paths{counter: k, home: home, background: background, end: end, effects: map[ssa.Instruction]balance{}, seen: map[step]bool{}}
}

func (p *paths) effectOf(instr ssa.Instruction) balance {
	b, ok := p.effects[instr]
	if !ok {
		b = p.effect(instr, p.background)
		p.effects[instr] = b
		if _, waits := instr.(*ssa.Call); waits && b.unread > 0 && !p.background {
			p.calls = append(p.calls, instr)
		}
	}
	return b
}

func (p *paths) follow(block *ssa.BasicBlock, from int, b balance) {
	for _, instr := range block.Instrs[from:] {
		if code.Exits(instr) {
			return
		}
		b = b.plus(p.effectOf(instr))
		if _, isReturn := instr.(*ssa.Return); isReturn {
			p.end(instr, b)
		}
	}
	for i := range block.Succs {
		if next, ok := p.branch(block, i, b); ok {
			p.enter(block.Succs[i], next)
		}
	}
}

func (p *paths) enter(block *ssa.BasicBlock, b balance) {
	if block == p.home {
		p.end(block.Instrs[0], b)
		return
	}
	if p.seen[step{block, b.unread}] {
		return
	}
	p.seen[step{block, b.unread}] = true
	if loop := code.Cycle(block, p.home); loop != nil {
		p.cross(block, loop, b)
	} else {
		p.follow(block, 0, b)
	}
}

// branch returns the balance on one way out of a block, and whether that way counts.
func (p *paths) branch(block *ssa.BasicBlock, side int, b balance) (balance, bool) {
	condition, holds := code.Condition(block), side == 0
	if condition == nil {
		return b, true
	}
	if tested, isNil := code.NilTest(condition, holds); isNil && p.Has(tested) ||
		slices.ContainsFunc(p.calls, func(call ssa.Instruction) bool { return code.Failed(call, condition, holds) }) {
		return b, false
	}
	if p.background {
		return b, true
	}
	chosen := code.Selected(condition)
	switch passes := !p.leadsToReceive(block.Succs[side]) && p.leadsToReceive(block.Succs[1-side]); {
	case chosen != nil && holds && p.Has(chosen):
		b.left = false
		return b.plus(balance{unread: -1}), true
	case chosen != nil && holds && p.tellsOfSenders(chosen), slices.ContainsFunc(code.Closed(condition, holds), p.Has):
		return b.plus(balance{unread: drained}), true
	case chosen != nil:
		b.left = b.left || p.Has(chosen) || holds
	case passes:
		// Any other test may be the one that decided whether to send.
		started := b.calls != nil && b.calls[0].Block().Parent() == block.Parent() && b.calls[0].Block().Dominates(block)
		call, _ := code.CallOf(condition)
		b.left = true
		return b, code.OnError(condition, holds) || call != nil && started
	}
	return b, true
}

func (p *paths) leadsToReceive(from *ssa.BasicBlock) bool {
	return slices.ContainsFunc(from.Parent().Blocks, func(block *ssa.BasicBlock) bool {
		return block != p.home && slices.ContainsFunc(block.Instrs, p.receivesAt) && code.Leads(from, block, p.home)
	})
}

func (p *paths) receivesAt(instr ssa.Instruction) bool {
	site, isCall := instr.(ssa.CallInstruction)
	return p.isReceivedBy(instr) || isCall && slices.ContainsFunc(p.receives, func(receive ssa.Instruction) bool {
		return slices.Contains(p.Callees(site), receive.Parent())
	})
}

// cross takes a loop as one step, and goes on from each way out of it.
func (p *paths) cross(first *ssa.BasicBlock, loop map[*ssa.BasicBlock]bool, b balance) {
	blocks := slices.DeleteFunc(slices.Clone(first.Parent().Blocks), func(block *ssa.BasicBlock) bool { return !loop[block] })
	var sent balance
	var receive ssa.Instruction
	for _, block := range blocks {
		for _, instr := range block.Instrs {
			effect := p.effectOf(instr)
			if effect.unread < 0 || p.receivesAt(instr) {
				receive = instr
			}
			if effect.unread > 0 {
				sent = worse(sent, repeated(effect, block, first, loop))
			}
		}
	}
	if receive != nil && sent.unread > 0 {
		b.unread = drained // What one turn leaves, the next may take.
	}
	b = b.plus(sent)
	if p.background {
		p.end(first.Instrs[0], b) // The loop may have no way out.
	}
	for _, block := range blocks {
		for side, next := range block.Succs {
			if loop[next] {
				continue
			}
			if receive != nil {
				p.enter(next, p.leaving(receive, block, side, b))
			} else if b, ok := p.branch(block, side, b); ok || isCount(code.Condition(block)) {
				p.enter(next, b)
			}
		}
	}
}

// repeated returns the effect of an instruction over all turns of its loop. A send that some turns
// skip may be made only once, as one that says "ready" is.
func repeated(once balance, block, first *ssa.BasicBlock, loop map[*ssa.BasicBlock]bool) balance {
	always := !slices.ContainsFunc(first.Preds, func(back *ssa.BasicBlock) bool { return loop[back] && !block.Dominates(back) })
	once.streams = once.streams || once.senders == 0
	if always || once.senders > 0 {
		once.unread, once.senders = once.unread*turns, once.senders*turns
	}
	return once
}

// leaving returns the balance on one way out of a loop that receives. The loop is taken to have read
// everything, unless it is left for a reason that has nothing to do with the senders' being done.
func (p *paths) leaving(receive ssa.Instruction, block *ssa.BasicBlock, side int, b balance) balance {
	condition, holds := code.Condition(block), side == 0
	chosen := code.Selected(condition)
	b.left = true
	switch {
	case !p.isReceivedBy(receive), isCount(condition), len(code.Closed(condition, holds)) > 0:
	case chosen != nil && (!holds || !p.Has(chosen)):
		if !holds || !p.tellsOfSenders(chosen) {
			return b
		}
	case !receive.Block().Dominates(block):
	// What a single sender sends may say that it is the last.
	case b.senders > 1 || p.sendsAList() || code.OnError(condition, holds) && !p.comesFrom(condition, receive):
		if b.streams {
			return b
		}
		return b.plus(balance{unread: -1})
	}
	return b.plus(balance{unread: drained})
}

// sendsAList reports whether the only send is in a loop that nothing but its count ends.
func (p *paths) sendsAList() bool {
	if len(p.sends) != 1 {
		return false
	}
	loop := code.Cycle(p.sends[0].Block(), nil)
	for block := range loop {
		if slices.ContainsFunc(block.Succs, func(next *ssa.BasicBlock) bool { return !loop[next] }) && !isCount(code.Condition(block)) {
			return false
		}
	}
	return loop != nil
}

// comesFrom reports whether a value is part of what a receive gave. What a call makes of that is not.
func (p *paths) comesFrom(v ssa.Value, receive ssa.Instruction) bool {
	seen := map[ssa.Value]bool{}
	var search func(ssa.Value) bool
	search = func(v ssa.Value) bool {
		instr, ok := v.(ssa.Instruction)
		if !ok || seen[v] {
			return false
		}
		seen[v] = true
		if call, ok := v.(*ssa.Call); ok {
			return code.Receiver(&call.Call) != nil && search(code.Receiver(&call.Call))
		}
		if _, isLocal := v.(*ssa.Alloc); isLocal {
			return slices.ContainsFunc(p.Stored(code.Cell{Variable: v}), search)
		}
		return instr == receive || slices.ContainsFunc(instr.Operands(nil), func(operand *ssa.Value) bool { return search(*operand) })
	}
	return search(v)
}
