package code

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
)

// Deref returns the type that t points to, or else t, without aliases.
func Deref(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

// TypeName names a defined type, or a pointer to one, as "net/http.Transport". Others give "".
func TypeName(t types.Type) string {
	named, ok := Deref(t).(*types.Named)
	if !ok {
		return ""
	}
	if named.Obj().Pkg() == nil {
		return named.Obj().Name()
	}
	return named.Obj().Pkg().Path() + "." + named.Obj().Name()
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return TypeName(t) == "error" }

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool { return TypeName(t) == "context.Context" }

// Target returns the function or interface method that a call names, or nil for a function value.
func Target(call *ssa.CallCommon) *types.Func {
	if call.IsInvoke() {
		return call.Method
	}
	if fn := call.StaticCallee(); fn != nil {
		object, _ := fn.Object().(*types.Func)
		return object
	}
	return nil
}

// TargetName is the bare name of a call's [Target], or "".
func TargetName(call *ssa.CallCommon) string {
	if target := Target(call); target != nil {
		return target.Name()
	}
	return ""
}

// Symbol names what a call calls as the catalogue does. A library's variable that holds a function
// counts as that function. Other function values give "".
func Symbol(call *ssa.CallCommon) string {
	if load, ok := call.Value.(*ssa.UnOp); ok && !call.IsInvoke() {
		if global, ok := load.X.(*ssa.Global); ok {
			return global.String()
		}
	}
	return symbolOf(Target(call))
}

func symbolOf(fn *types.Func) string {
	if fn == nil || fn.Pkg() == nil {
		return ""
	}
	prefix := fn.Pkg().Path() + "."
	if receiver := fn.Signature().Recv(); receiver != nil {
		name := strings.TrimPrefix(TypeName(receiver.Type()), prefix)
		if _, ok := types.Unalias(receiver.Type()).(*types.Pointer); ok {
			name = "(*" + name + ")"
		}
		prefix += name + "."
	}
	return prefix + fn.Name()
}

// FunctionName names a function as a profile would, with closures as "pkg.Outer.func1".
func FunctionName(fn *ssa.Function) string {
	outer := Outermost(fn)
	object, ok := outer.Object().(*types.Func)
	name := symbolOf(object)
	if !ok && outer.Pkg != nil {
		name = outer.Pkg.Pkg.Path() + ".init"
	}
	if _, numbers, ok := strings.Cut(catalog.Normalize(fn.Name()), "$"); ok && fn != outer {
		name += ".func" + strings.ReplaceAll(numbers, "$", ".")
	}
	return name
}

// Outermost returns the declared function that holds a closure, or fn itself.
func Outermost(fn *ssa.Function) *ssa.Function {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	return fn
}

// Field returns the struct field that v selects and the value that it is selected from, or nils.
func Field(v ssa.Value) (field *types.Var, base ssa.Value) {
	var index int
	switch v := v.(type) {
	case *ssa.FieldAddr:
		base, index = v.X, v.Field
	case *ssa.Field:
		base, index = v.X, v.Field
	default:
		return nil, nil
	}
	structure, ok := Deref(base.Type().Underlying()).Underlying().(*types.Struct)
	if !ok {
		return nil, nil
	}
	return structure.Field(index).Origin(), base
}

// FieldName names the field that v selects as "net/http.Transport.Proxy", or gives "".
func FieldName(v ssa.Value) string {
	field, base := Field(v)
	if field == nil {
		return ""
	}
	return TypeName(base.Type()) + "." + field.Name()
}

// Arguments returns a call's arguments with its receiver first, in the order of the callee's Params.
func Arguments(call *ssa.CallCommon) []ssa.Value {
	if call.IsInvoke() {
		return append([]ssa.Value{call.Value}, call.Args...)
	}
	return call.Args
}

// Receiver returns the value whose method is called, or nil.
func Receiver(call *ssa.CallCommon) ssa.Value {
	if call.IsInvoke() {
		return call.Value
	}
	if fn := call.StaticCallee(); fn != nil && fn.Signature.Recv() != nil {
		return call.Args[0]
	}
	return nil
}

// IsZero reports whether v is a constant nil, false, 0 or "".
func IsZero(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	if !ok {
		return false
	}
	if c.Value == nil {
		return true
	}
	text := c.Value.ExactString()
	return text == "false" || text == "0" || text == `""`
}

// Builtin returns the name of the built-in function that instr calls, or "".
func Builtin(instr ssa.Instruction) string {
	if site, ok := instr.(ssa.CallInstruction); ok {
		if builtin, ok := site.Common().Value.(*ssa.Builtin); ok {
			return builtin.Name()
		}
	}
	return ""
}

// IsSerialised reports whether a field has a tag, as those of API objects and configuration do. They
// are data, and no cache.
func IsSerialised(owner types.Type, field *types.Var) bool {
	structure, ok := Deref(owner).Underlying().(*types.Struct)
	for i := 0; ok && i < structure.NumFields(); i++ {
		if structure.Field(i) == field {
			return field.Exported() && structure.Tag(i) != ""
		}
	}
	return false
}
