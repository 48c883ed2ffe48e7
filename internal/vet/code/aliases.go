package code

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Aliases are the values that may be one and the same channel, context or pointer: through variables, the
// user's fields, parameters and results.
type Aliases struct {
	program *Program
	// Values are in the order in which they were found.
	Values []ssa.Value
	set    map[ssa.Value]bool
	// Fields holds the selections of the fields that it is stored in.
	Fields []*ssa.FieldAddr
	// Returned says that a function returns it.
	Returned bool
	// Escapes says that it also goes where it cannot be followed, such as a library or a collection.
	Escapes bool
}

// Aliases follows v forwards.
func (p *Program) Aliases(v ssa.Value) *Aliases {
	a := &Aliases{program: p, set: map[ssa.Value]bool{}}
	a.add(v)
	for i := 0; i < len(a.Values); i++ {
		for _, use := range Uses(a.Values[i]) {
			a.use(a.Values[i], use)
		}
	}
	return a
}

// Has reports whether v is one of them.
func (a *Aliases) Has(v ssa.Value) bool { return a.set[v] }

func (a *Aliases) add(v ssa.Value) {
	if v != nil && !a.set[v] {
		a.set[v] = true
		a.Values = append(a.Values, v)
	}
}

func (a *Aliases) use(v ssa.Value, use ssa.Instruction) {
	switch use := use.(type) {
	case *ssa.Phi, *ssa.ChangeType:
		a.add(use.(ssa.Value))
	case *ssa.Store:
		a.store(use.Addr)
	case *ssa.Return:
		callers := a.program.Callers(use.Parent())
		a.Returned, a.Escapes = true, a.Escapes || len(callers) == 0
		for _, call := range callers {
			a.add(Result(call, slices.Index(use.Results, v)))
		}
	case ssa.CallInstruction:
		callees := a.program.Callees(use)
		a.Escapes = a.Escapes || len(callees) == 0 && Builtin(use) == ""
		for i, argument := range Arguments(use.Common()) {
			for _, callee := range callees {
				if argument == v && i < len(callee.Params) {
					a.add(callee.Params[i])
				}
			}
		}
	case *ssa.Send:
		a.Escapes = a.Escapes || use.X == v
	case *ssa.Select:
		a.Escapes = a.Escapes || slices.ContainsFunc(use.States, func(s *ssa.SelectState) bool { return s.Send == v })
	case *ssa.UnOp, *ssa.BinOp, *ssa.FieldAddr:
	default:
		a.Escapes = true
	}
}

func (a *Aliases) store(address ssa.Value) {
	cell := a.program.CellOf(address)
	switch address := address.(type) {
	case *ssa.FieldAddr:
		if !a.program.Owns(cell.Field.Pkg()) {
			a.Escapes = true
			return
		}
		a.Fields = append(a.Fields, address)
	case *ssa.Alloc, *ssa.FreeVar:
	default:
		a.Escapes = true
		return
	}
	for _, read := range a.program.Reads(cell) {
		if _, isValue := read.(*ssa.Field); isValue {
			a.add(read)
		} else {
			a.load(read)
		}
	}
}

// load adds what is read from an address, in closures too.
func (a *Aliases) load(address ssa.Value) {
	for _, use := range Uses(address) {
		switch use := use.(type) {
		case *ssa.UnOp:
			a.add(use)
		case *ssa.MakeClosure:
			a.load(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, address)])
		case *ssa.Store:
			a.Escapes = a.Escapes || use.Val == address
		default:
			a.Escapes = true
		}
	}
}
