package code

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A Trace follows a value backwards to all that it may come from: through variables, the user's
// fields, elements, parameters and results.
type Trace struct {
	// Visit is given each value once, and says whether to look behind it. Nil means always.
	Visit func(ssa.Value) bool
	// Through returns the operands that the result of a library's or generated function comes from.
	// Nil means none.
	Through func(*ssa.Call) []ssa.Value
	// Caller says whether a call counts as a source of parameters. It no longer applies once the
	// trace has passed through a field or a global, which any code may have filled. Nil means all.
	Caller func(ssa.CallInstruction) bool
}

// A route is how a trace came to a value.
type route struct {
	// entered holds the calls whose results led here. A parameter leads back to the last of them only.
	entered []*ssa.Call
	stored  bool
}

type tracer struct {
	Trace
	*Program
	seen map[ssa.Value]bool
	// steps counts the values that were come to, new or not.
	steps int
	ends  []ssa.Value
}

// Trace runs a trace from the values given. It returns those behind which it looked and saw nothing,
// such as constants, libraries' results and the parameters of functions that have no caller.
func (p *Program) Trace(trace Trace, from ...ssa.Value) (ends []ssa.Value) {
	t := &tracer{Trace: trace, Program: p, seen: map[ssa.Value]bool{}}
	t.follow(route{}, from...)
	return t.ends
}

func (t *tracer) follow(r route, values ...ssa.Value) {
	for _, v := range values {
		if v == nil {
			continue
		}
		if t.steps++; t.seen[v] {
			continue
		}
		// A parameter has other sources for each call that is entered.
		if _, isParameter := v.(*ssa.Parameter); !isParameter || len(r.entered) == 0 {
			t.seen[v] = true
		}
		if t.Visit != nil && !t.Visit(v) {
			continue
		}
		before := t.steps
		if t.behind(r, v); t.steps == before {
			t.ends = append(t.ends, v)
		}
	}
}

func (t *tracer) behind(r route, v ssa.Value) {
	if call, index := CallOf(v); call != nil {
		t.result(r, call, index)
		return
	}
	switch v := v.(type) {
	case *ssa.Parameter:
		t.parameter(r, v)
	case *ssa.FreeVar:
		t.follow(route{stored: r.stored}, t.Binding(v))
	case *ssa.Global:
		t.follow(route{stored: true}, t.Stored(Cell{Variable: v})...)
	case *ssa.Alloc, *ssa.MakeMap, *ssa.MakeSlice:
		t.follow(r, t.Stored(Cell{Variable: v})...)
	case *ssa.Field, *ssa.FieldAddr:
		if field, _ := Field(v); field != nil && t.Owns(field.Pkg()) {
			t.follow(route{stored: true}, t.Stored(Cell{Field: field})...)
		}
	case *ssa.BinOp:
		if v.Op == token.ADD {
			t.follow(r, v.X, v.Y)
		}
	case *ssa.Phi:
		t.follow(r, v.Edges...)
	case *ssa.Extract:
		t.follow(r, v.Tuple)
	default:
		t.follow(r, Container(v), Converted(v))
	}
}

// Converted returns the value that v is another form of, or iterates over, or nil.
func Converted(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X
	case *ssa.ChangeInterface:
		return v.X
	case *ssa.ChangeType:
		return v.X
	case *ssa.Convert:
		return v.X
	case *ssa.TypeAssert:
		return v.X
	case *ssa.Range:
		return v.X
	case *ssa.Next:
		return v.Iter
	}
	return nil
}

func (t *tracer) result(r route, call *ssa.Call, index int) {
	if builtin, ok := call.Call.Value.(*ssa.Builtin); ok {
		if builtin.Name() == "append" {
			t.follow(r, call.Call.Args...)
		}
		return
	}
	if !t.CallsWritten(call) {
		if t.Through != nil {
			t.follow(r, t.Through(call)...)
		}
		return
	}
	r.entered = append(slices.Clip(r.entered), call)
	for _, callee := range t.Callees(call) {
		t.follow(r, Returned(callee, index)...)
	}
}

func (t *tracer) parameter(r route, v *ssa.Parameter) {
	index := slices.Index(v.Parent().Params, v)
	sites := t.Callers(v.Parent())
	if last := len(r.entered) - 1; last >= 0 {
		sites, r.entered = []ssa.CallInstruction{r.entered[last]}, r.entered[:last]
	} else if t.Caller != nil && !r.stored && slices.ContainsFunc(sites, t.Caller) {
		sites = slices.DeleteFunc(slices.Clone(sites), func(site ssa.CallInstruction) bool { return !t.Caller(site) })
	}
	for _, site := range sites {
		if arguments := Arguments(site.Common()); index < len(arguments) {
			t.follow(r, arguments[index])
		}
	}
}
