// Package code indexes the user's SSA for the questions that the checks ask: who calls what, where a
// field is read and written, and where a value comes from. It knows no library.
package code

import (
	"cmp"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/vet/load"
)

// A Program is the user's code with its indexes.
type Program struct {
	*load.Source
	// Functions holds every function that has a body, in the order of the source.
	Functions []*ssa.Function

	callees map[ssa.CallInstruction][]*ssa.Function
	callers map[*ssa.Function][]ssa.CallInstruction
	// closures gives the places where each closure is made.
	closures map[*ssa.Function][]*ssa.MakeClosure
	// boxed holds the user's types that are converted to an interface somewhere.
	boxed  []types.Type
	loads  map[Cell][]ssa.Value
	stores map[Cell][]ssa.Value
	own    map[*types.Package]bool
}

// Index builds the indexes.
func Index(source *load.Source) *Program {
	p := &Program{
		Source:   source,
		callees:  map[ssa.CallInstruction][]*ssa.Function{},
		callers:  map[*ssa.Function][]ssa.CallInstruction{},
		closures: map[*ssa.Function][]*ssa.MakeClosure{},
		loads:    map[Cell][]ssa.Value{},
		stores:   map[Cell][]ssa.Value{},
		own:      map[*types.Package]bool{},
	}
	for _, pkg := range source.Packages {
		p.own[pkg.Pkg] = true
	}
	p.findFunctions()
	for instr := range p.Instructions() {
		p.indexCells(instr)
	}
	p.linkCalls()
	return p
}

// findFunctions collects declared functions, and the closures, instances and wrappers that they use.
func (p *Program) findFunctions() {
	seen := map[*ssa.Function]bool{}
	add := func(fn *ssa.Function) {
		if fn != nil && len(fn.Blocks) > 0 && !seen[fn] {
			seen[fn] = true
			p.Functions = append(p.Functions, fn)
		}
	}
	for _, pkg := range p.Packages {
		add(pkg.Func("init"))
		for _, name := range pkg.Pkg.Scope().Names() {
			add(pkg.Func(name))
			if named, ok := pkg.Pkg.Scope().Lookup(name).Type().(*types.Named); ok && named.Obj().Pkg() == pkg.Pkg {
				for method := range named.Origin().Methods() {
					add(p.SSA.FuncValue(method))
				}
			}
		}
	}
	boxed := map[string]bool{}
	var operands []*ssa.Value
	for i := 0; i < len(p.Functions); i++ {
		for instr := range Instructions(p.Functions[i]) {
			operands = instr.Operands(operands[:0])
			for _, operand := range operands {
				fn, _ := (*operand).(*ssa.Function)
				add(fn)
			}
			switch instr := instr.(type) {
			case *ssa.MakeClosure:
				fn := instr.Fn.(*ssa.Function)
				p.closures[fn] = append(p.closures[fn], instr)
			case *ssa.MakeInterface:
				if t := instr.X.Type(); p.OwnsType(t) && !boxed[t.String()] {
					boxed[t.String()] = true
					p.boxed = append(p.boxed, t)
					for _, method := range p.Methods(t) {
						add(method)
					}
				}
			}
		}
	}
	// Files are parsed at the same time, so raw positions differ from run to run.
	places := make(map[*ssa.Function]token.Position, len(p.Functions))
	for _, fn := range p.Functions {
		places[fn] = p.Position(fn.Pos())
	}
	slices.SortStableFunc(p.Functions, func(a, b *ssa.Function) int {
		return cmp.Or(cmp.Compare(places[a].Filename, places[b].Filename), cmp.Compare(places[a].Offset, places[b].Offset))
	})
}

// Methods returns the methods of a concrete type, promoted ones too.
func (p *Program) Methods(t types.Type) []*ssa.Function {
	var methods []*ssa.Function
	for selection := range p.SSA.MethodSets.MethodSet(t).Methods() {
		if method := p.SSA.MethodValue(selection); method != nil {
			methods = append(methods, method)
		}
	}
	return methods
}

// Owns reports whether a package is among those read from source.
func (p *Program) Owns(pkg *types.Package) bool { return p.own[pkg] }

// OwnsType reports whether t, or what it points to, is defined in such a package.
func (p *Program) OwnsType(t types.Type) bool {
	named, ok := Deref(t).(*types.Named)
	return ok && p.own[named.Obj().Pkg()]
}

// Position resolves pos.
func (p *Program) Position(pos token.Pos) token.Position { return p.SSA.Fset.Position(pos) }

// FileAt returns the user's file that holds pos, or the zero File.
func (p *Program) FileAt(pos token.Pos) load.File { return p.Files[p.Position(pos).Filename] }

// Written reports whether fn is the user's and was not generated.
func (p *Program) Written(fn *ssa.Function) bool {
	file := p.FileAt(fn.Pos())
	return file.Syntax != nil && !file.Generated
}

// Instructions yields every instruction of the program.
func (p *Program) Instructions() iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, fn := range p.Functions {
			for instr := range Instructions(fn) {
				if !yield(instr) {
					return
				}
			}
		}
	}
}

// Instructions yields the instructions of one function.
func Instructions(fn *ssa.Function) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, block := range fn.Blocks {
			for _, instr := range block.Instrs {
				if !yield(instr) {
					return
				}
			}
		}
	}
}

// Uses returns the instructions that use v. SSA keeps none for globals, constants and functions.
func Uses(v ssa.Value) []ssa.Instruction {
	if uses := v.Referrers(); uses != nil {
		return *uses
	}
	return nil
}
