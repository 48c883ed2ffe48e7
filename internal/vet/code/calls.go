package code

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/callgraph/vta"
	"golang.org/x/tools/go/ssa"
)

// linkCalls builds the call graph. Variable type analysis resolves interfaces and function values.
// It cannot see what passes through a library, so where it finds no callee for one of the user's own
// interfaces, every type that implements the interface is taken.
func (p *Program) linkCalls() {
	all := make(map[*ssa.Function]bool, len(p.Functions))
	order := make(map[*ssa.Function]int, len(p.Functions))
	for i, fn := range p.Functions {
		all[fn], order[fn] = true, i
	}
	resolved := map[ssa.CallInstruction]bool{}
	for _, node := range vta.CallGraph(all, nil).Nodes {
		for _, edge := range node.Out {
			resolved[edge.Site] = true
			if all[edge.Callee.Func] {
				p.callees[edge.Site] = append(p.callees[edge.Site], edge.Callee.Func)
			}
		}
	}
	implementations := map[interfaceMethod][]*ssa.Function{}
	for instr := range p.Instructions() {
		site, ok := instr.(ssa.CallInstruction)
		if !ok {
			continue
		}
		if call := site.Common(); !resolved[site] && call.IsInvoke() && p.OwnsType(call.Value.Type()) {
			method := interfaceMethod{call.Value.Type(), call.Method}
			if _, ok := implementations[method]; !ok {
				implementations[method] = p.implementationsOf(method)
			}
			p.callees[site] = implementations[method]
		}
		slices.SortFunc(p.callees[site], func(a, b *ssa.Function) int { return order[a] - order[b] })
		for _, callee := range p.callees[site] {
			p.callers[callee] = append(p.callers[callee], site)
		}
	}
}

type interfaceMethod struct {
	of     types.Type
	method *types.Func
}

func (p *Program) implementationsOf(m interfaceMethod) []*ssa.Function {
	var found []*ssa.Function
	for _, t := range p.boxed {
		selection := p.SSA.MethodSets.MethodSet(t).Lookup(m.method.Pkg(), m.method.Name())
		if selection == nil || !types.AssignableTo(t, m.of) {
			continue
		}
		if fn := p.SSA.MethodValue(selection); fn != nil && len(fn.Blocks) > 0 {
			found = append(found, fn)
		}
	}
	return found
}

// Callees returns the functions with bodies that a call may reach.
func (p *Program) Callees(site ssa.CallInstruction) []*ssa.Function { return p.callees[site] }

// Callers returns the calls that may reach fn.
func (p *Program) Callers(fn *ssa.Function) []ssa.CallInstruction { return p.callers[fn] }

// CallsWritten reports whether a call may reach a function that the user wrote.
func (p *Program) CallsWritten(site ssa.CallInstruction) bool {
	return slices.ContainsFunc(p.callees[site], p.Written)
}

// FunctionsIn returns the functions that v is, as far as the function that holds v shows.
func (p *Program) FunctionsIn(v ssa.Value) []*ssa.Function {
	switch v := v.(type) {
	case *ssa.Function:
		if len(v.Blocks) > 0 {
			return []*ssa.Function{v}
		}
	case *ssa.MakeClosure:
		return p.FunctionsIn(v.Fn)
	case *ssa.ChangeType:
		return p.FunctionsIn(v.X)
	case *ssa.MakeInterface:
		return p.FunctionsIn(v.X)
	}
	return nil
}

// Returned returns what fn's return statements give as their result number index.
func Returned(fn *ssa.Function, index int) []ssa.Value {
	var values []ssa.Value
	for _, block := range fn.Blocks {
		if ret, ok := block.Instrs[len(block.Instrs)-1].(*ssa.Return); ok && index < len(ret.Results) {
			values = append(values, ret.Results[index])
		}
	}
	return values
}

// CallOf returns the call that v is a result of, and the number of that result.
func CallOf(v ssa.Value) (*ssa.Call, int) {
	index := 0
	if extract, ok := v.(*ssa.Extract); ok {
		v, index = extract.Tuple, extract.Index
	}
	call, _ := v.(*ssa.Call)
	return call, index
}

// Result returns a call's result number index, or nil if that is not used.
func Result(site ssa.CallInstruction, index int) ssa.Value {
	call := site.Value()
	if call == nil {
		return nil
	}
	if _, several := call.Type().(*types.Tuple); !several {
		return call
	}
	for _, use := range Uses(call) {
		if extract, ok := use.(*ssa.Extract); ok && extract.Index == index {
			return extract
		}
	}
	return nil
}
