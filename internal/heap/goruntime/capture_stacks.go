package goruntime

import "github.com/caulk-dev/caulk/internal/heap/snapshot"

// A position is where a goroutine stood.
type position struct {
	g uint64
	// stack is the part in use, and empty once the goroutine has exited.
	stack snapshot.Range
	// pc is 0 if it is unknown, and then stack is all of the stack.
	pc uint64
	// link is the link register, where the processor has one.
	link uint64
	// registers are set if the goroutine was between calls, where the compiler leaves no map of its pointers.
	registers []uint64
}

func (p *position) record(r *recorder, a *arch) {
	r.words(tableGoroutines, p.g, p.stack.Addr, p.stack.Len, p.pc, uint64(len(p.registers)))
	for _, value := range p.registers {
		if value>>addressBits != 0 { // no pointer, and perhaps a piece of a string
			value = 0
		}
		r.words(tableGoroutines, value)
	}
	if a.hasLink {
		r.words(tableGoroutines, p.link)
	}
}

func readPosition(w *snapshot.Words, a *arch) position {
	p := position{g: w.Next(), stack: snapshot.Range{Addr: w.Next(), Len: w.Next()}, pc: w.Next()}
	for n := w.Next(); n > 0 && w.More(); n-- {
		p.registers = append(p.registers, w.Next())
	}
	if a.hasLink {
		p.link = w.Next()
	}
	return p
}

// stackBatch is as many stacks as one system call reads.
const stackBatch = 1024

func (t *target) recordGoroutines(r *recorder, threads []snapshot.Thread) {
	all := t.mem.slice(t.Anchors.Goroutines)
	var stacks []snapshot.Range
	for i := uint64(0); i < all.Len && r.err == nil && t.live.err == nil; i++ {
		p := t.locate(t.mem.word(all.Addr+i*wordSize), threads)
		p.record(r, t.arch)
		if stacks = append(stacks, p.stack); len(stacks) == stackBatch {
			r.copy(stacks)
			stacks = stacks[:0]
		}
	}
	r.copy(stacks)
}

func (t *target) stackOf(g uint64) snapshot.Range {
	return between(t.mem.word(g+t.Layout.G.StackLow), t.mem.word(g+t.Layout.G.StackHigh))
}

// locate matches threads to goroutines by stack pointer, since thread ids differ between PID namespaces.
// A thread on the runtime's own stack adds nothing: its goroutine's state is saved, and the
// collector's registers point into the middle of whatever it is marking.
func (t *target) locate(g uint64, threads []snapshot.Thread) position {
	l := &t.Layout
	status := t.mem.uint32(g+l.G.Status) &^ statusScanBit
	if g == 0 || status == statusIdle || status == statusDead || status == statusDeadExtra {
		return position{g: g}
	}
	stack, m := t.stackOf(g), t.mem.word(g+l.G.M)
	at := func(thread snapshot.Thread) position {
		return position{g, between(thread.SP, stack.End()), thread.PC, thread.Link, thread.Registers}
	}
	if sp := t.mem.word(g + l.G.SyscallSP); stack.Contains(sp) {
		return at(snapshot.Thread{SP: sp, PC: t.mem.word(g + l.G.SyscallPC)})
	}
	if status == statusRunning && m != 0 {
		signalStack := t.stackOf(t.mem.word(m + l.M.SignalG))
		for _, thread := range threads {
			if signalStack.Contains(thread.SP) {
				thread = t.interrupted(signalStack, thread.SP)
			}
			if stack.Contains(thread.SP) {
				return at(thread)
			}
		}
		if sp := t.mem.word(m + l.M.VDSOSP); stack.Contains(sp) {
			return at(snapshot.Thread{SP: sp, PC: t.mem.word(m + l.M.VDSOPC)})
		}
	}
	if sp := t.mem.word(g + l.G.SP); stack.Contains(sp) {
		return at(snapshot.Thread{SP: sp, PC: t.mem.word(g + l.G.PC), Link: t.mem.word(g + l.G.Link)})
	}
	return position{g: g, stack: stack}
}

// interrupted returns the registers that the kernel saved when it called a signal handler. In its
// ucontext they follow the address, flags and size of the signal stack.
func (t *target) interrupted(signalStack snapshot.Range, sp uint64) (thread snapshot.Thread) {
	count := t.arch.savedRegisters
	for at := sp &^ (wordSize - 1); signalStack.Contains(at); at += wordSize {
		if t.mem.word(at) != signalStack.Addr || t.mem.word(at+2*wordSize) != signalStack.Len {
			continue
		}
		saved := func(i uint64) uint64 { return t.mem.word(at + (t.arch.firstSaved+i)*wordSize) }
		thread = snapshot.Thread{SP: saved(count), PC: saved(count + 1), Link: saved(count - 1)}
		for i := range count {
			thread.Registers = append(thread.Registers, saved(i))
		}
	}
	return thread // the outermost, if handlers nest
}
