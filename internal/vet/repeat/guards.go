package repeat

import (
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/code"
)

// guardDepth is how many calls deep a guard's look-up and its store may be: enough for a getter that
// calls a locked getter. Deeper, most functions read and write something in common.
const guardDepth = 3

// A lookUp is a read of state that a branch depends on.
type lookUp struct {
	cell code.Cell
	// owner is the struct type that holds the cell, if it is a field.
	owner string
}

// A guard is a branch on state that its own function also writes: look up, then store.
type guard struct {
	branch *ssa.If
	state  []lookUp
	// carried says that it tests a local variable which a loop carries round.
	carried bool
	// onError is the side on which the look-up failed, if it gives an error. Only that is guarded.
	onError *ssa.BasicBlock
}

// guards finds the guards of functions, and remembers them.
type guards struct {
	*code.Program
	rules *rules
	found map[*ssa.Function][]guard
}

func (g *guards) of(fn *ssa.Function) []guard {
	if found, ok := g.found[fn]; ok {
		return found
	}
	var found []guard
	var written map[code.Cell]bool
	for _, block := range fn.Blocks {
		branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If)
		if !ok {
			continue
		}
		s := slicer{guards: g, seen: map[ssa.Value]bool{}, passed: map[ssa.Value]ssa.Value{}}
		s.follow(branch.Cond, guardDepth)
		if written == nil && len(s.state) > 0 {
			written = map[code.Cell]bool{}
			g.writes(fn, guardDepth, written)
			for _, cell := range g.clearedOnReturn(fn) {
				delete(written, cell)
			}
		}
		candidate := guard{branch: branch, carried: isCarried(branch.Cond)}
		candidate.state = slices.DeleteFunc(s.state, func(l lookUp) bool { return !written[l.cell] })
		if tested, isNil := code.NilTest(branch.Cond, true); tested != nil && code.IsError(tested.Type()) {
			candidate.onError, candidate.carried = block.Succs[0], false
			if isNil {
				candidate.onError = block.Succs[1]
			}
		}
		if len(candidate.state) > 0 || candidate.carried {
			found = append(found, candidate)
		}
	}
	g.found[fn] = found
	return found
}

// covers reports whether the guard comes before block on every path, and can keep control from it.
func (g guard) covers(block *ssa.BasicBlock) bool {
	at := g.branch.Block()
	if at == block || !at.Dominates(block) || g.onError != nil && !code.Leads(g.onError, block, at) {
		return false
	}
	for _, side := range at.Succs {
		if side == g.onError {
			continue
		}
		if !code.Leads(side, block, at) {
			return true
		}
		// As in "if ok && fresh { return cached }".
		if len(side.Preds) == 1 && !side.Dominates(block) && divertsFrom(side, block, at) {
			return true
		}
	}
	return false
}

func divertsFrom(side, block, at *ssa.BasicBlock) bool {
	return slices.ContainsFunc(side.Dominees(), func(inner *ssa.BasicBlock) bool {
		return !code.Leads(inner, block, at) || divertsFrom(inner, block, at)
	})
}

// isCarried reports whether a condition is a flag, or a nil test of a variable, that a loop sets.
func isCarried(condition ssa.Value) bool {
	if tested, _ := code.NilTest(condition, true); tested != nil {
		condition = tested
	}
	phi, ok := condition.(*ssa.Phi)
	return ok && slices.ContainsFunc(phi.Block().Preds, phi.Block().Dominates)
}

// writes adds the cells that fn writes, itself or through the functions that it calls and makes.
func (g *guards) writes(fn *ssa.Function, depth int, written map[code.Cell]bool) {
	if depth == 0 {
		return
	}
	for instr := range code.Instructions(fn) {
		if to, _ := code.Write(instr); to != nil && !isInitialisation(to) {
			written[g.CellOf(to)] = true
		}
		switch instr := instr.(type) {
		case *ssa.MakeClosure:
			g.writes(instr.Fn.(*ssa.Function), depth-1, written)
		case ssa.CallInstruction:
			for _, callee := range g.Callees(instr) {
				g.writes(callee, depth-1, written)
				for parameter, argument := range collections(instr, callee) {
					if updates(parameter) {
						written[g.CellOf(argument)] = true
					}
				}
			}
			if state := g.stateOf(instr, g.rules.Stores); state != nil {
				written[g.CellOf(state)] = true
			}
		}
	}
}

// collections returns the maps and slices that a call passes, by the parameter that takes each.
func collections(site ssa.CallInstruction, callee *ssa.Function) map[ssa.Value]ssa.Value {
	passed := map[ssa.Value]ssa.Value{}
	for i, argument := range code.Arguments(site.Common()) {
		switch argument.Type().Underlying().(type) {
		case *types.Map, *types.Slice:
			if i < len(callee.Params) {
				passed[callee.Params[i]] = argument
			}
		}
	}
	return passed
}

func updates(collection ssa.Value) bool {
	return slices.ContainsFunc(code.Uses(collection), func(use ssa.Instruction) bool {
		update, ok := use.(*ssa.MapUpdate)
		return ok && update.Map == collection
	})
}

// clearedOnReturn returns the maps from which fn always defers a delete. They mark work in progress,
// and let the next call through.
func (g *guards) clearedOnReturn(fn *ssa.Function) []code.Cell {
	var cleared []code.Cell
	for instr := range code.Instructions(fn) {
		deferred, ok := instr.(*ssa.Defer)
		if !ok {
			continue
		}
		always := []ssa.Instruction{deferred}
		for _, callee := range g.Callees(deferred) {
			always = append(always, callee.Blocks[0].Instrs...)
		}
		for _, instr := range always {
			if from := g.deletesFrom(instr); from != nil {
				cleared = append(cleared, g.CellOf(from))
			}
		}
	}
	return cleared
}

// deletesFrom returns the map, or the library's cache or set, that instr deletes from, or nil.
func (g *guards) deletesFrom(instr ssa.Instruction) ssa.Value {
	site, ok := instr.(ssa.CallInstruction)
	if !ok {
		return nil
	}
	if code.Builtin(site) == "delete" {
		return site.Common().Args[0]
	}
	return g.stateOf(site, g.rules.Deletes)
}

// isInitialisation reports whether an address is a field of a struct that was just made.
func isInitialisation(address ssa.Value) bool {
	_, base := code.Field(address)
	_, isNew := base.(*ssa.Alloc)
	return isNew
}

// stateOf returns the receiver of a call to a library's method with one of the names, or nil.
func (g *guards) stateOf(site ssa.CallInstruction, names []string) ssa.Value {
	if len(g.Callees(site)) > 0 || !slices.Contains(names, code.TargetName(site.Common())) {
		return nil
	}
	return code.Receiver(site.Common())
}

// A slicer collects the state that a condition depends on.
type slicer struct {
	*guards
	seen  map[ssa.Value]bool
	state []lookUp
	// passed gives the collection behind each parameter of the helpers that were entered.
	passed map[ssa.Value]ssa.Value
}

func (s *slicer) follow(v ssa.Value, depth int) {
	if v == nil || s.seen[v] {
		return
	}
	s.seen[v] = true
	if call, index := code.CallOf(v); call != nil {
		s.call(call, index, depth)
		return
	}
	switch v := v.(type) {
	case *ssa.BinOp:
		s.follow(v.X, depth)
		s.follow(v.Y, depth)
	case *ssa.Phi:
		for i, edge := range v.Edges {
			s.follow(edge, depth)
			if isFlag(edge) {
				s.follow(conditionFor(v.Block().Preds[i]), depth)
			}
		}
	case *ssa.Extract:
		s.follow(v.Tuple, depth)
	case *ssa.Lookup:
		s.read(v.X)
	case *ssa.UnOp:
		if v.Op != token.MUL {
			s.follow(v.X, depth)
			return
		}
		s.read(v.X)
		if _, isLocal := v.X.(*ssa.Alloc); isLocal {
			for _, stored := range code.LastStored(v) {
				s.follow(stored, depth)
			}
		}
	default:
		s.follow(code.Converted(v), depth)
	}
}

func isFlag(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value != nil && c.Value.Kind() == constant.Bool
}

// conditionFor returns the condition that ends a block, or that alone leads to it, or nil.
func conditionFor(block *ssa.BasicBlock) ssa.Value {
	if len(block.Succs) == 1 && len(block.Preds) == 1 {
		block = block.Preds[0]
	}
	return code.Condition(block)
}

func (s *slicer) call(call *ssa.Call, index, depth int) {
	if state := s.stateOf(call, s.rules.LooksUp); state != nil {
		s.read(state)
		return
	}
	callees := s.Callees(call)
	if len(callees) == 0 && isPlain(call.Type()) {
		// As in len(m), and slices.Contains(list, x).
		for _, argument := range call.Call.Args {
			s.follow(argument, depth)
		}
	}
	if depth == 1 {
		return
	}
	for _, callee := range callees {
		maps.Copy(s.passed, collections(call, callee))
		for _, result := range code.Returned(callee, index) {
			s.follow(result, depth-1)
		}
		// A result that is a constant depends on the branches that lead to it.
		for _, block := range callee.Blocks {
			if branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok {
				s.follow(branch.Cond, depth-1)
			}
		}
	}
}

func isPlain(t types.Type) bool {
	_, ok := t.Underlying().(*types.Basic)
	return ok
}

func (s *slicer) read(from ssa.Value) {
	if code.TypeName(from.Type()) == "time.Time" {
		return // A test of when something was last done only slows it down.
	}
	from = outermost(from)
	if argument := s.passed[from]; argument != nil {
		from = outermost(argument)
	}
	cell := s.CellOf(from)
	if !cell.Known() || cell.Field != nil && !s.Owns(cell.Field.Pkg()) {
		return
	}
	found := lookUp{cell: cell}
	if _, base := code.Field(from); base != nil {
		if code.IsSerialised(base.Type(), cell.Field) {
			return
		}
		found.owner = code.TypeName(base.Type())
	}
	s.state = append(s.state, found)
}

// outermost returns the field, variable or parameter that v is read from or is an element of.
func outermost(v ssa.Value) ssa.Value {
	for code.Container(v) != nil {
		v = code.Container(v)
	}
	return v
}
