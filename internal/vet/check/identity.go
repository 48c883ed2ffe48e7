package check

import (
	_ "embed" // for the objects
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/code"
)

//go:embed objects.yaml
var objectsFile []byte

// objects is objects.yaml, which explains its lists.
type objects struct {
	Names     catalog.Symbols `yaml:"names"`
	Keys      catalog.Symbols `yaml:"keys"`
	Joins     catalog.Symbols `yaml:"joins"`
	Transient []string        `yaml:"transient"`
	Endings   []string        `yaml:"transient_endings"`
	Deployed  []string        `yaml:"deployed"`
}

func (o objects) comeAndGo(kind string) bool {
	return slices.Contains(o.Transient, kind) || slices.ContainsFunc(o.Endings, func(end string) bool {
		return strings.HasSuffix(kind, end) || strings.EqualFold(kind, end)
	})
}

// An identity is the name or the UID of an object. The zero value is neither.
type identity struct {
	// part is "name" or "UID".
	part string
	// kind is the object's type, such as "Pod", or "" if the code does not show it.
	kind string
	// lasting says that the name is that of a kind whose objects seldom go.
	lasting bool
}

func (i identity) String() string {
	if i.kind == "" {
		return "an object's " + i.part
	}
	return "each " + i.kind + "'s " + i.part
}

// identityIn returns an identity that values are made from, and prefers one that comes and goes.
func (c *checker) identityIn(values ...ssa.Value) identity {
	return (&identifier{checker: c}).in(values...)
}

// keyIdentityIn is identityIn for the key of a map, which may also be a struct.
func (c *checker) keyIdentityIn(key ssa.Value) identity {
	return (&identifier{checker: c, keys: true, seen: map[ssa.Value]bool{}}).in(key)
}

type identifier struct {
	*checker
	keys bool
	// seen holds the structs that were looked into.
	seen map[ssa.Value]bool
}

func (d *identifier) in(values ...ssa.Value) identity {
	var found identity
	note := func(id identity) {
		if id.part != "" && (found.part == "" || !id.lasting) {
			found = id
		}
	}
	d.Trace(code.Trace{
		Caller: d.repeatingCall,
		Through: func(call *ssa.Call) []ssa.Value {
			if d.objects.Joins.Match(code.Symbol(&call.Call)) {
				return call.Call.Args
			}
			return nil
		},
		Visit: func(v ssa.Value) bool {
			if found.part != "" && !found.lasting || d.keys && isRangeKey(v) {
				return false
			}
			note(d.readBy(v))
			if _, isStruct := v.(*ssa.Alloc); isStruct && d.keys && !d.seen[v] {
				d.seen[v] = true
				for _, store := range fieldsSet(v) {
					note(d.in(store.Val))
				}
			}
			return true
		},
	}, values...)
	return found
}

// isRangeKey reports whether v is the key of a range statement, behind which a trace finds only values.
func isRangeKey(v ssa.Value) bool {
	part, ok := v.(*ssa.Extract)
	if !ok {
		return false
	}
	_, ranges := part.Tuple.(*ssa.Next)
	return ranges && part.Index == 1
}

// readBy returns the identity that v itself reads, if any.
func (d *identifier) readBy(v ssa.Value) identity {
	_, from := code.Field(v)
	symbol := code.FieldName(v)
	// Of a namespace and a name, the first is no identity.
	if call, index := code.CallOf(v); call != nil && len(code.Arguments(&call.Call)) > 0 && index == max(0, call.Call.Signature().Results().Len()-2) {
		symbol, from = code.Symbol(&call.Call), code.Arguments(&call.Call)[0]
	}
	isWholeRequest := d.keys && isRequest(v)
	if isWholeRequest {
		from = v
	}
	// A name that is read once, such as that of the process's own pod, is one series.
	read, _ := v.(ssa.Instruction)
	isRead := (d.objects.Names.Match(symbol) || d.keys && d.objects.Keys.Match(symbol)) && d.mayRepeat.Repeats(read)
	if !isRead && !isWholeRequest {
		return identity{}
	}
	found := identity{part: "name"}
	if strings.HasSuffix(symbol, "UID") {
		found.part = "UID"
	}
	for _, object := range d.objectsBehind(from) {
		if found.kind = kindOf(object.Type()); isRequest(object) {
			found.kind = d.fetchedBy(object.Parent(), maxHandOvers)
		}
		found.lasting = found.part == "name" && found.kind != "" && !d.objects.comeAndGo(found.kind) &&
			(!d.keys || !slices.Contains(d.objects.Deployed, found.kind))
		// An object that is fetched by name has no more names than what asks for it.
		if get := fetchOf(object); get != nil && d.keys && found.part == "name" && !d.seen[get] {
			d.seen[get] = true
			found = d.in(slices.DeleteFunc(slices.Clone(get.Call.Args), func(v ssa.Value) bool { return types.IsInterface(v.Type()) })...)
		}
		if found.part != "" && !found.lasting {
			break
		}
	}
	return found
}

// objectsBehind returns the objects, and the requests to reconcile one, that v may be or be part of.
func (c *checker) objectsBehind(v ssa.Value) []ssa.Value {
	var objects []ssa.Value
	seen := map[ssa.Value]bool{}
	trace := code.Trace{Caller: c.repeatingCall}
	trace.Visit = func(v ssa.Value) bool {
		field, base := code.Field(v)
		switch isSeen := seen[v]; {
		case isSeen:
		case kindOf(v.Type()) != "" || isRequest(v):
			objects = append(objects, v)
		case field != nil && field.Embedded():
			seen[v] = true
			c.Trace(trace, base)
		default:
			return true
		}
		return false
	}
	c.Trace(trace, v)
	return objects
}

func isRequest(v ssa.Value) bool {
	_, isParameter := v.(*ssa.Parameter)
	return isParameter && code.TypeName(v.Type()) == "sigs.k8s.io/controller-runtime/pkg/reconcile.Request"
}

// fetchOf returns the Get that fills in an object, or nil.
func fetchOf(object ssa.Value) *ssa.Call {
	for _, use := range code.Uses(object) {
		if boxed, ok := use.(*ssa.MakeInterface); ok {
			for _, use := range code.Uses(boxed) {
				if call, ok := use.(*ssa.Call); ok && code.TargetName(&call.Call) == "Get" {
					return call
				}
			}
		}
	}
	return nil
}

// kindOf returns the bare name of a struct that has an ObjectMeta, or "".
func kindOf(t types.Type) string {
	if structure, ok := code.Deref(t).Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			if field.Embedded() && field.Name() == "ObjectMeta" && !strings.HasSuffix(code.TypeName(t), ".PartialObjectMetadata") {
				return strings.TrimPrefix(path.Ext(code.TypeName(t)), ".")
			}
		}
	}
	return ""
}

// fetchedBy returns the kind of the first object that fn, or what it calls, gives to a Get or has
// from one.
func (c *checker) fetchedBy(fn *ssa.Function, depth int) string {
	for instr := range code.Instructions(fn) {
		call, ok := instr.(*ssa.Call)
		if !ok || code.TargetName(&call.Call) != "Get" {
			continue
		}
		for _, v := range append(slices.Clone(call.Call.Args), code.Result(call, 0)) {
			if boxed, ok := v.(*ssa.MakeInterface); ok {
				v = boxed.X
			}
			if v != nil && kindOf(v.Type()) != "" {
				return kindOf(v.Type())
			}
		}
	}
	for instr := range code.Instructions(fn) {
		if call, ok := instr.(*ssa.Call); ok && depth > 1 && len(c.Callees(call)) == 1 {
			if kind := c.fetchedBy(c.Callees(call)[0], depth-1); kind != "" {
				return kind
			}
		}
	}
	return ""
}
