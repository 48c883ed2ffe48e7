// Package repeat decides which code runs again and again: what handlers and long-lived loops reach,
// less what sync.Once or a look-up-then-store guard lets through once.
package repeat

import (
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// A Reach is the code that repeats, with the shortest way to each function.
type Reach struct {
	*facts
	// lasts says whether state outlives a repetition, so that a guard on it works. Nil means that no
	// guard does.
	lasts func(lookUp) bool
	// via gives the call through which each repeating function was first reached, or nil for an entry.
	via map[*ssa.Function]ssa.Instruction
}

// facts are what every Reach of one program shares.
type facts struct {
	program *code.Program
	rules   *rules
	entries map[*ssa.Function]*Entry
	loops   map[*ssa.Function][]loop
	guards  *guards
}

// Reaches are three answers to what repeats, from the narrowest to the widest.
type Reaches struct {
	// Established leaves out the tentative entries. Only what it repeats can be an error.
	Established *Reach
	Repeats     *Reach
	// MayRepeat disregards guards.
	MayRepeat *Reach
}

// Find returns the code that repeats. A team's own entries add to those of entries.yaml.
func Find(p *code.Program, own ...*Entry) (Reaches, error) {
	r, err := loadRules()
	if err != nil {
		return Reaches{}, err
	}
	established := &facts{
		program: p, rules: r, entries: findEntries(p, append(r.Entries, own...)), loops: map[*ssa.Function][]loop{},
		guards: &guards{Program: p, rules: r, found: map[*ssa.Function][]guard{}},
	}
	for _, fn := range p.Functions {
		established.loops[fn] = findLoops(fn, r)
	}
	all := *established
	all.entries = findEntries(p, r.Tentative)
	maps.Copy(all.entries, established.entries)
	return Reaches{Established: established.guardedSpread(), Repeats: all.guardedSpread(), MayRepeat: all.spread(nil)}, nil
}

// guardedSpread spreads twice, since a guard on state that is itself made on each repetition guards
// nothing.
func (f *facts) guardedSpread() *Reach {
	return f.spread(f.spread(func(lookUp) bool { return true }).lasting())
}

// lasting returns a test for state that is not made only by repeating code.
func (r *Reach) lasting() func(lookUp) bool {
	madeOnce, madeOften := map[string]bool{}, map[string]bool{}
	for instr := range r.program.Instructions() {
		alloc, ok := instr.(*ssa.Alloc)
		if !ok || !alloc.Heap {
			continue
		}
		made := code.Deref(alloc.Type())
		if made != code.Deref(made) {
			continue // A pointer that a closure captures is no new struct.
		}
		if name := code.TypeName(made); r.Repeats(alloc) {
			madeOften[name] = true
		} else {
			madeOnce[name] = true
		}
	}
	return func(l lookUp) bool {
		if made, isLocal := l.cell.Variable.(ssa.Instruction); isLocal {
			return !r.Repeats(made)
		}
		return l.owner == "" || madeOnce[l.owner] || !madeOften[l.owner]
	}
}

// spread searches breadth first from every entry and loop.
func (f *facts) spread(lasts func(lookUp) bool) *Reach {
	r := &Reach{facts: f, lasts: lasts, via: map[*ssa.Function]ssa.Instruction{}}
	var queue []*ssa.Function
	enter := func(site ssa.Instruction, callees ...*ssa.Function) {
		for _, callee := range callees {
			if _, seen := r.via[callee]; !seen {
				r.via[callee] = site
				queue = append(queue, callee)
			}
		}
	}
	for _, fn := range f.program.Functions {
		if f.entries[fn] != nil {
			enter(nil, fn)
		}
	}
	for _, fn := range f.program.Functions {
		if len(f.loops[fn]) == 0 {
			continue
		}
		for instr := range code.Instructions(fn) {
			if site, ok := instr.(ssa.CallInstruction); ok && r.Looped(site) {
				enter(site, r.runBy(site, true)...)
			}
		}
	}
	for i := 0; i < len(queue); i++ {
		for instr := range code.Instructions(queue[i]) {
			if site, ok := instr.(ssa.CallInstruction); ok {
				if callees := r.runBy(site, false); len(callees) > 0 && !r.guarded(site, false) {
					enter(site, callees...)
				}
			}
		}
	}
	return r
}

// guarded reports whether a guard lets control through to instr only once. Against a loop, only a
// guard inside it counts.
func (r *Reach) guarded(instr ssa.Instruction, byLoop bool) bool {
	if r.lasts == nil {
		return false
	}
	return slices.ContainsFunc(r.guards.of(instr.Parent()), func(g guard) bool {
		works := byLoop && g.carried || slices.ContainsFunc(g.state, func(l lookUp) bool {
			// A function's own variables are new on each call.
			local, isLocal := l.cell.Variable.(ssa.Instruction)
			return (byLoop || !isLocal || local.Parent() != instr.Parent()) && r.lasts(l)
		})
		return works && g.covers(instr.Block()) && (!byLoop || code.Leads(instr.Block(), g.branch.Block(), nil))
	})
}

// Repeats reports whether instr runs again and again.
func (r *Reach) Repeats(instr ssa.Instruction) bool {
	return r.Reaches(instr.Parent()) && !r.guarded(instr, false) || r.Looped(instr)
}

// Reaches reports whether fn is called again and again.
func (r *Reach) Reaches(fn *ssa.Function) bool {
	_, reached := r.via[fn]
	return reached
}

// Looped reports whether a long-lived loop of instr's own function repeats it.
func (r *Reach) Looped(instr ssa.Instruction) bool {
	return r.loopOf(instr) != "" && code.ComesRound(instr) && !r.guarded(instr, true)
}

func (r *Reach) loopOf(instr ssa.Instruction) string {
	for _, l := range r.loops[instr.Parent()] {
		if l.holds(instr.Pos()) {
			return l.what
		}
	}
	return ""
}

// Entry returns the sort of entry that fn is, or nil.
func (r *Reach) Entry(fn *ssa.Function) *Entry { return r.entries[fn] }

// Chain returns the shortest chain of calls that repeats instr, with instr last, and the words that
// say why the first one's function does so.
func (r *Reach) Chain(instr ssa.Instruction) (chain []ssa.Instruction, why string) {
	for why == "" {
		chain = append(chain, instr)
		switch {
		case r.Looped(instr):
			why = r.loopOf(instr)
		case r.via[instr.Parent()] == nil:
			why = r.entries[instr.Parent()].What
		default:
			instr = r.via[instr.Parent()]
		}
	}
	slices.Reverse(chain)
	return chain, why
}
