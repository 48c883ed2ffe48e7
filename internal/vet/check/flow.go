package check

import (
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

// A flow is where one resource goes. A holder is the resource, or a struct, collection, closure or
// library object that has it inside.
type flow struct {
	*checker
	// of is where the resource is acquired.
	of      site
	holders map[ssa.Value]bool
	queue   []ssa.Value
	// carriers are the fields that it was stored in. No other field of a holder has it, but for what a
	// library's struct embeds, which may have its release.
	carriers map[*types.Var]bool
	// waiting holds the selections from holders of fields that are no carriers yet.
	waiting map[*types.Var][]ssa.Value
	// sources are the functions that come by it with no help from their caller.
	sources map[*ssa.Function]bool
	// given holds the calls that pass a holder to each function, and returns the results that are one.
	given   map[*ssa.Function][]ssa.CallInstruction
	returns map[*ssa.Function][]int
	// boxed holds the types of the libraries' holders that are put in an interface.
	boxed []types.Type
	// closures are the functions that hold it.
	closures map[*ssa.Function]bool
	// releases are the calls that release it.
	releases []ssa.Instruction
	// kept holds the instructions that put it where it outlives the function.
	kept map[ssa.Instruction]keeping
	// collected says that it was put in a slice or a map.
	collected bool
}

// keeping is a place that keeps a resource.
type keeping struct {
	// cell is not known where the place is a channel, or is reached through a parameter.
	cell code.Cell
	// many says that the place is a collection, so that a new resource need not replace the old.
	many bool
}

func (c *checker) newFlow(s site) *flow {
	return &flow{
		checker: c, of: s, holders: map[ssa.Value]bool{}, carriers: map[*types.Var]bool{},
		waiting: map[*types.Var][]ssa.Value{}, sources: map[*ssa.Function]bool{},
		given: map[*ssa.Function][]ssa.CallInstruction{}, returns: map[*ssa.Function][]int{},
		kept: map[ssa.Instruction]keeping{}, closures: map[*ssa.Function]bool{},
	}
}

// onwardFrom follows the resource on from the places that keep it.
func (f *flow) onwardFrom(places ...keeping) *flow {
	onward := f.newFlow(f.of)
	onward.carriers, onward.closures, onward.boxed = maps.Clone(f.carriers), maps.Clone(f.closures), slices.Clone(f.boxed)
	for _, place := range places {
		onward.spread(f.Reads(place.cell)...)
	}
	return onward
}

// spread finds every holder that the seeds lead to.
func (f *flow) spread(seeds ...ssa.Value) {
	for _, seed := range seeds {
		f.sources[seed.Parent()] = true
		f.hold(seed)
	}
	for i := 0; i < len(f.queue); i++ {
		for _, use := range code.Uses(f.queue[i]) {
			f.use(f.queue[i], use)
		}
	}
}

func (f *flow) hold(v ssa.Value) {
	if v == nil || f.holders[v] || !canHold(v.Type()) {
		return
	}
	f.holders[v] = true
	f.queue = append(f.queue, v)
}

func canHold(t types.Type) bool {
	basic, isBasic := t.Underlying().(*types.Basic)
	// The iterator of a range statement has a basic type of its own.
	return (!isBasic || basic.Kind() == types.Invalid) && !code.IsError(t) && !code.IsContext(t)
}

func (f *flow) use(holder ssa.Value, use ssa.Instruction) {
	switch use := use.(type) {
	case *ssa.Store, *ssa.MapUpdate:
		if to, value := code.Write(use); value == holder {
			f.store(use, to)
		}
	case *ssa.Send:
		f.kept[use] = keeping{}
	case *ssa.Select:
		if slices.ContainsFunc(use.States, func(s *ssa.SelectState) bool { return s.Send == holder }) {
			f.kept[use] = keeping{}
		}
	case *ssa.Return:
		f.returned(use.Parent(), slices.Index(use.Results, holder))
	case ssa.CallInstruction:
		f.call(holder, use)
	case *ssa.MakeClosure:
		f.closures[use.Fn.(*ssa.Function)] = true
		f.hold(use)
		f.hold(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, holder)])
	case *ssa.Phi, *ssa.Extract:
		f.hold(use.(ssa.Value))
	case ssa.Value:
		if types.IsInterface(use.Type()) && code.Converted(use) == holder && f.isForeign(holder) {
			f.boxed = append(f.boxed, holder.Type())
		}
		if field, _ := code.Field(use); field != nil && !f.carriers[field] && (!field.Embedded() || f.Owns(field.Pkg())) {
			f.waiting[field] = append(f.waiting[field], use)
		} else if field != nil || code.Container(use) == holder || code.Converted(use) == holder {
			f.hold(use)
		}
	}
}

// store makes holders of all that an address is part of, and notes if that is not the function's own.
func (f *flow) store(instr ssa.Instruction, to ssa.Value) {
	place := keeping{cell: f.CellOf(to)}
	direct := true
	for {
		_, isParameter := to.(*ssa.Parameter)
		if _, isGlobal := to.(*ssa.Global); !isGlobal && !isParameter {
			f.hold(to)
		}
		switch code.Deref(to.Type()).Underlying().(type) {
		case *types.Map, *types.Slice:
			place.many, f.collected = true, true
		}
		if field, base := code.Field(to); field != nil {
			f.carry(field)
			to = base
		} else if container := code.Container(to); container != nil {
			load, isLoad := to.(*ssa.UnOp)
			direct = direct && (!isLoad || load.Op != token.MUL)
			to = container
		} else {
			break
		}
	}
	switch to.(type) {
	case *ssa.Alloc, *ssa.MakeMap, *ssa.MakeSlice:
		if direct {
			return
		}
	}
	f.kept[instr] = place
}

func (f *flow) carry(field *types.Var) {
	f.carriers[field] = true
	for _, selection := range f.waiting[field] {
		f.hold(selection)
	}
	delete(f.waiting, field)
}

func (f *flow) returned(fn *ssa.Function, index int) {
	if slices.Contains(f.returns[fn], index) {
		return
	}
	f.returns[fn] = append(f.returns[fn], index)
	for _, call := range f.given[fn] {
		f.hold(code.Result(call, index))
	}
	if f.sources[fn] {
		f.returnToCallers(fn)
	}
}

func (f *flow) returnToCallers(fn *ssa.Function) {
	for _, call := range f.Callers(fn) {
		if !f.mayRepeat.Repeats(call) {
			continue
		}
		for _, index := range f.returns[fn] {
			f.hold(code.Result(call, index))
		}
		if caller := call.Parent(); !f.sources[caller] {
			f.sources[caller] = true
			f.returnToCallers(caller)
		}
	}
}

func (f *flow) call(holder ssa.Value, site ssa.CallInstruction) {
	arguments := code.Arguments(site.Common())
	for _, callee := range f.Callees(site) {
		f.given[callee] = append(f.given[callee], site)
		for i, argument := range arguments {
			if argument == holder && i < len(callee.Params) {
				f.hold(callee.Params[i])
			}
		}
		for _, index := range f.returns[callee] {
			f.hold(code.Result(site, index))
		}
	}
	if f.isRelease(holder, site) {
		f.releases = append(f.releases, site)
		return
	}
	if f.CallsWritten(site) {
		return
	}

	name, receiver := code.TargetName(site.Common()), code.Receiver(site.Common())
	switch {
	case len(f.Callees(site)) > 0:
	case receiver == holder && isFollowed(holder.Type()):
		f.hold(code.Result(site, 0))
		for _, visitor := range f.FunctionsIn(arguments[len(arguments)-1]) {
			for _, parameter := range visitor.Params {
				f.hold(parameter)
			}
		}
	case receiver == holder:
		// A method's result is something else, such as a response, unless it is a stream of events or
		// a wrapper gives the resource back.
		if result := code.Result(site, 0); result != nil && (isChannel(result.Type()) || f.isResourceType(result) && !f.isResourceType(holder)) {
			f.hold(result)
		}
	case receiver != nil && isStore(name):
		f.kept[site] = keeping{cell: f.CellOf(receiver), many: !isAtomic(receiver.Type())}
	default:
		if code.Builtin(site) == "append" {
			f.collected = true
		}
		f.hold(code.Result(site, 0))
	}
}

func (f *flow) isResourceType(v ssa.Value) bool {
	call, ok := f.of.Instruction.(*ssa.Call)
	return ok && call.Call.Signature().Results().Len() > 0 && types.Identical(v.Type(), call.Call.Signature().Results().At(0).Type())
}

// isForeign reports whether a holder is a library's value: its type is a library's and no interface, or
// a library gave it.
func (f *flow) isForeign(holder ssa.Value) bool {
	if call, _ := code.CallOf(holder); types.IsInterface(holder.Type()) {
		return call != nil && !f.CallsWritten(call)
	}
	return code.TypeName(holder.Type()) != "" && !f.OwnsType(holder.Type())
}

// isRelease reports whether a call that involves a holder releases the resource.
func (f *flow) isRelease(holder ssa.Value, site ssa.CallInstruction) bool {
	call := site.Common()
	if f.of.resource.Check == catalog.CheckCancel {
		if call.Value == holder && !call.IsInvoke() {
			return !slices.ContainsFunc(f.Callees(site), func(fn *ssa.Function) bool { return f.closures[fn] })
		}
		// A library is trusted to call a function, or the methods of an interface.
		offered, isInterface := holder.Type().Underlying().(*types.Interface)
		return len(f.Callees(site)) == 0 && code.Builtin(site) == "" && code.Receiver(call) != holder &&
			!isStore(code.TargetName(call)) && (isFunction(holder) || isInterface && offered.NumMethods() > 0)
	}
	if !slices.Contains(f.of.resource.Release, code.TargetName(call)) {
		return false
	}
	// An interface may hold the library's value, whatever else of the user's it may hold.
	if !f.CallsWritten(site) || call.IsInvoke() && call.Value == holder && slices.ContainsFunc(f.boxed, func(t types.Type) bool {
		return types.AssignableTo(t, holder.Type())
	}) {
		return true
	}
	// A team's own resource is released by the package that makes it.
	made, ok := f.of.Instruction.(*ssa.Call)
	return ok && code.Target(&made.Call) != nil && f.CallsWritten(made) && slices.ContainsFunc(f.Callees(site), func(fn *ssa.Function) bool {
		return fn.Object() != nil && fn.Object().Pkg() == code.Target(&made.Call).Pkg()
	})
}

// isFunction reports whether v is a function, or one in an interface.
func isFunction(v ssa.Value) bool {
	if boxed, ok := v.(*ssa.MakeInterface); ok {
		v = boxed.X
	}
	_, ok := v.Type().Underlying().(*types.Signature)
	return ok
}

// isFollowed reports whether a library's container is followed as a map or a variable is.
func isFollowed(t types.Type) bool { return code.TypeName(t) == "sync.Map" || isAtomic(t) }

func isAtomic(t types.Type) bool { return strings.HasPrefix(code.TypeName(t), "sync/atomic.") }

// isStore reports whether a library's method of this name takes a value into its keeping, as those of
// caches, pools and managers do. What becomes of the value there cannot be seen.
func isStore(name string) bool {
	return slices.Contains([]string{"Store", "LoadOrStore", "Swap", "Add", "Put", "Set", "PushBack"}, name)
}

func isChannel(t types.Type) bool {
	_, ok := t.Underlying().(*types.Chan)
	return ok
}
