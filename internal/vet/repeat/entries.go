package repeat

import (
	"bytes"
	"cmp"
	_ "embed" // for the rules
	"fmt"
	"go/types"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

//go:embed entries.yaml
var rulesFile []byte

// rules is entries.yaml, which explains its lists.
type rules struct {
	Entries   []*Entry        `yaml:"entries"`
	Tentative []*Entry        `yaml:"tentative"`
	Once      catalog.Symbols `yaml:"once"`
	Waits     []string        `yaml:"waits"`
	Pauses    []string        `yaml:"pauses"`
	LooksUp   []string        `yaml:"looks_up"`
	Stores    []string        `yaml:"stores"`
	Deletes   []string        `yaml:"deletes"`
}

// An Entry is a sort of function that a library calls again and again.
type Entry struct {
	// What completes a sentence about the function.
	What string `yaml:"what"`
	// Scoped says that the function's context ends when it returns.
	Scoped     bool        `yaml:"scoped"`
	Signatures []signature `yaml:"signatures"`
	// Functions matches the functions themselves.
	Functions catalog.Symbols `yaml:"functions"`
	// Uncalled lists method names that count if no repeating code calls them, nor any other code.
	Uncalled []string `yaml:"uncalled"`
	// RegisteredBy matches the functions whose last argument implements a service.
	RegisteredBy *regexp.Regexp `yaml:"registered_by"`
	// CalledBackBy matches the bare names of library functions, and RegisteredWith the full names of
	// any, that call the functions that they are given and the methods of the values.
	CalledBackBy   *regexp.Regexp  `yaml:"called_back_by"`
	RegisteredWith catalog.Symbols `yaml:"registered_with"`
	// Fields matches the struct fields that hold such functions.
	Fields catalog.Symbols `yaml:"fields"`
	// PassedTo and PolledBy match the functions that are given them.
	PassedTo catalog.Symbols `yaml:"passed_to"`
	PolledBy catalog.Symbols `yaml:"polled_by"`
	// Calls matches what only such a function calls.
	Calls catalog.Symbols `yaml:"calls"`
}

// A signature matches functions by their parameter types, and optionally their name and first
// result. An empty type matches any.
type signature struct {
	Name  string   `yaml:"name"`
	Takes []string `yaml:"takes"`
	Gives string   `yaml:"gives"`
}

func loadRules() (*rules, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(rulesFile))
	decoder.KnownFields(true)
	var r rules
	if err := decoder.Decode(&r); err != nil {
		return nil, fmt.Errorf("entries.yaml: %w", err)
	}
	return &r, nil
}

func (s signature) matches(fn *ssa.Function) bool {
	params, results := fn.Signature.Params(), fn.Signature.Results()
	if s.Name != "" && s.Name != catalog.Normalize(fn.Name()) || params.Len() != len(s.Takes) {
		return false
	}
	for i, want := range s.Takes {
		if want != "" && cmp.Or(code.TypeName(params.At(i).Type()), params.At(i).Type().String()) != want {
			return false
		}
	}
	return s.Gives == "" || results.Len() > 0 && code.TypeName(results.At(0).Type()) == s.Gives
}

// findEntries returns the functions that libraries call repeatedly.
func findEntries(p *code.Program, entries []*Entry) map[*ssa.Function]*Entry {
	found := map[*ssa.Function]*Entry{}
	for _, fn := range p.Functions {
		for _, entry := range entries {
			if fn.Synthetic == "" && entry.declares(p, fn) {
				found[fn] = entry
			}
		}
		for instr := range code.Instructions(fn) {
			symbol := symbolOf(instr)
			if symbol == "" {
				continue
			}
			for _, entry := range entries {
				for _, handler := range entry.handedOver(p, instr, symbol) {
					if found[handler] == nil {
						found[handler] = entry
					}
				}
			}
		}
	}
	return found
}

// symbolOf names the function that instr calls, or the field that it stores to.
func symbolOf(instr ssa.Instruction) string {
	switch instr := instr.(type) {
	case *ssa.Store:
		return code.FieldName(instr.Addr)
	case ssa.CallInstruction:
		return code.Symbol(instr.Common())
	}
	return ""
}

func (e *Entry) declares(p *code.Program, fn *ssa.Function) bool {
	if slices.Contains(e.Uncalled, fn.Name()) && fn.Signature.Recv() != nil && !isCalled(p, fn) {
		return true
	}
	if len(e.Functions) > 0 && fn.Parent() == nil && e.Functions.Match(code.FunctionName(fn)) {
		return true
	}
	return slices.ContainsFunc(e.Signatures, func(s signature) bool { return s.matches(fn) })
}

// isCalled reports whether the user's code calls fn. The compiler's wrappers do not count.
func isCalled(p *code.Program, fn *ssa.Function) bool {
	return slices.ContainsFunc(p.Callers(fn), func(site ssa.CallInstruction) bool {
		return site.Parent().Synthetic == "" || len(p.Callers(site.Parent())) > 0
	})
}

// handedOver returns the functions that instr shows to be entries of this sort.
func (e *Entry) handedOver(p *code.Program, instr ssa.Instruction, symbol string) []*ssa.Function {
	if store, ok := instr.(*ssa.Store); ok {
		if e.Fields.Match(symbol) {
			return functionsBehind(p, store.Val)
		}
		return nil
	}
	call := instr.(ssa.CallInstruction).Common()
	switch {
	case e.Calls.Match(symbol):
		return []*ssa.Function{instr.Parent()}
	case e.PassedTo.Match(symbol):
		return functionsBehind(p, call.Args...)
	case e.PolledBy.Match(symbol):
		return slices.DeleteFunc(functionsBehind(p, call.Args...), func(fn *ssa.Function) bool {
			return slices.ContainsFunc(code.Returned(fn, 0), func(done ssa.Value) bool { return !code.IsZero(done) })
		})
	case e.RegisteredBy != nil && len(call.Args) > 1 && e.RegisteredBy.MatchString(code.TargetName(call)):
		return serviceMethods(p, call.Args[len(call.Args)-1])
	case e.RegisteredWith.Match(symbol),
		e.CalledBackBy != nil && !p.Owns(packageOf(call)) && e.CalledBackBy.MatchString(code.TargetName(call)):
		return append(functionsBehind(p, call.Args...), callbackMethods(p, call)...)
	}
	return nil
}

// functionsBehind returns the functions that values may be, wherever those were made.
func functionsBehind(p *code.Program, values ...ssa.Value) []*ssa.Function {
	var found []*ssa.Function
	values = slices.DeleteFunc(slices.Clone(values), func(v ssa.Value) bool { return !isFunction(v) })
	p.Trace(code.Trace{Visit: func(v ssa.Value) bool {
		found = append(found, p.FunctionsIn(v)...)
		return true
	}}, values...)
	return found
}

func isFunction(v ssa.Value) bool {
	_, ok := v.Type().Underlying().(*types.Signature)
	return ok
}

// serviceMethods returns the methods that implement the interface of service, or of its elements.
func serviceMethods(p *code.Program, service ssa.Value) []*ssa.Function {
	var found []*ssa.Function
	wanted := service.Type()
	if list, ok := wanted.Underlying().(*types.Slice); ok {
		wanted = list.Elem()
	}
	if !types.IsInterface(wanted) {
		return nil
	}
	offered := types.NewMethodSet(wanted)
	p.Trace(code.Trace{Visit: func(v ssa.Value) bool {
		boxed, ok := v.(*ssa.MakeInterface)
		if ok {
			for _, method := range p.Methods(boxed.X.Type()) {
				if offered.Lookup(nil, method.Name()) != nil {
					found = append(found, method)
				}
			}
		}
		return !ok
	}}, service)
	return found
}

func packageOf(call *ssa.CallCommon) *types.Package {
	if target := code.Target(call); target != nil {
		return target.Pkg()
	}
	return nil
}

// lifecycle matches the methods that a registry calls once, to set a value up or to end it.
var lifecycle = regexp.MustCompile(`^(Init|Setup|SetUp|Start|Run|Serve$|Listen|Register|Install|Inject|Describe|Configure|Provision|Complete|Stop|Close|Shutdown|New|Build|Create|Open)`)

// callbackMethods returns the methods of the interfaces that a call takes, other than those of a
// value's lifecycle.
func callbackMethods(p *code.Program, call *ssa.CallCommon) []*ssa.Function {
	var found []*ssa.Function
	for _, argument := range call.Args {
		if argument != code.Receiver(call) && !code.IsContext(argument.Type()) {
			found = append(found, serviceMethods(p, argument)...)
		}
	}
	return slices.DeleteFunc(found, func(method *ssa.Function) bool { return lifecycle.MatchString(method.Name()) })
}
