package holders

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// A role says how the pointers of an object are to be read.
type role uint8

const (
	asValue role = iota
	asArray
	asClosure
	asMap
	asChannel
	asTrie
	// The rest are the insides of those three, which a path does not show.
	inMap
	inChannel
	inTrie
)

// A view is what is known of an object, from the pointer that led to it.
type view struct {
	role role
	// name is the type as the user would write it, or "".
	name string
	// layout is the type of the value at addr or, in an array, a channel or a map, of each element
	// or group. It is nil if it is unknown.
	layout *goruntime.Type
	addr   uint64
	// length is that of a slice, or 0.
	length uint64
	// levels counts the pointers from here to a map's groups.
	levels int
	// function is a closure's.
	function string
	// guessed reports that the type is only the likeliest, or follows from one that is.
	guessed bool
}

// guessMark follows the name of a type or a field that is not sure.
const guessMark = "?"

// marked is the name as it is shown.
func (v view) marked(name string) string {
	if v.guessed && name != "" {
		return name + guessMark
	}
	return name
}

func (v view) isInside() bool     { return v.role >= inMap }
func (v view) isCollection() bool { return v.role != asValue && v.role != asClosure }

// The fields that stand for the inside of a collection. Keys and indexes are data, and are not shown.
const (
	elementField  = "[…]"
	keyField      = "[key]"
	capturedField = "captures"
)

// follow reads the pointer p, which lies at addr in an object seen as from.
func (a *analysis) follow(from view, addr uint64, p goruntime.Pointer) (field string, to view) {
	field, to = a.read(from, addr, p)
	if from.guessed && (to.isInside() || to.name != a.untyped(addr, p).name) {
		to.guessed = true
	}
	return field, to
}

func (a *analysis) read(from view, addr uint64, p goruntime.Pointer) (field string, to view) {
	switch from.role {
	case asClosure:
		return capturedField, a.untyped(addr, p)
	case asChannel:
		if a.isChannelBuffer(addr - from.addr) {
			return "", view{role: inChannel, layout: from.layout, addr: p.Value}
		}
		return "", a.untyped(addr, p)
	case asMap, inMap:
		if from.levels > 0 {
			inside := view{role: inMap, layout: from.layout, addr: p.Value, levels: from.levels - 1}
			if a.heap.BucketMaps && from.role == asMap && addr-from.addr == bucketExtraAt {
				inside.levels = 1
			}
			return "", inside
		}
		if field, to = a.inElement(from, addr, p); field == ".overflow" {
			return "", view{role: inMap, layout: from.layout, addr: p.Value}
		}
		return slotField(field), to
	case asTrie, inTrie:
		offset := addr - from.addr
		switch {
		case a.byte(from.addr) == 0 || offset == trieOverflowAt:
			return "", view{role: inTrie, addr: p.Value}
		case offset < trieValueAt:
			return keyField, a.untyped(addr, p)
		}
		return elementField, a.untyped(addr, p)
	case asArray, inChannel:
		field, to = a.inElement(from, addr, p)
		return elementField + field, to
	}
	if from.layout == nil || addr < from.addr || addr-from.addr >= from.layout.Size {
		return a.besidePart(from, addr, p)
	}
	return a.inValue(from.layout, addr-from.addr, addr, p)
}

// besidePart reads a pointer that lies outside what is known of its object. A pointer to a field
// keeps all of the struct, so the path goes on by another field, which is given with its struct.
func (a *analysis) besidePart(from view, addr uint64, p goruntime.Pointer) (string, view) {
	if o, ok := a.heap.Find(addr); ok && from.layout != nil {
		whole, sure := a.heap.TypeOf(o), true
		if whole == nil {
			whole, sure = a.types.recognise(o)
		}
		if whole != nil && sure && whole.Kind == reflect.Struct {
			field, to := a.inValue(whole, (addr-a.heap.Addr(o))%whole.Size, addr, p)
			return "(" + whole.Name + ")" + field, to
		}
	}
	return "", a.untyped(addr, p)
}

// isPart reports whether a view is of one field or element of its object.
func (a *analysis) isPart(v view, o goruntime.Object) bool {
	return v.role == asValue && v.layout != nil && a.heap.HasPointers(o) &&
		(v.addr != a.heap.Addr(o) || a.heap.Size(o) > v.layout.Size+max(v.layout.Size/4, tinyBlock)+wordSize)
}

// isVague reports whether a view has no type, though its object's layout may tell one.
func (a *analysis) isVague(v view, o goruntime.Object) bool {
	return v.role == asValue && v.name == "" && a.heap.HasPointers(o)
}

// identify gives a vague view the type that the object's layout tells. The functions hold the object.
func (a *analysis) identify(v view, o goruntime.Object, functions ...string) view {
	if a.isVague(v, o) {
		if t, sure := a.types.recognise(o, functions...); t != nil {
			return view{name: "*" + t.Name, layout: t, addr: a.heap.Addr(o), guessed: !sure}
		}
	}
	return v
}

func (a *analysis) inElement(from view, addr uint64, p goruntime.Pointer) (string, view) {
	if from.layout == nil || from.layout.Size == 0 || addr < from.addr {
		return "", a.untyped(addr, p)
	}
	return a.inValue(from.layout, (addr-from.addr)%from.layout.Size, addr, p)
}

// slotField turns the way through a map's group, such as ".slots[…].elem.name", into "[…].name".
func slotField(field string) string {
	field = strings.TrimPrefix(field, ".slots"+elementField)
	for _, part := range [][2]string{
		{".keys" + elementField, keyField}, {".key", keyField},
		{".elems" + elementField, elementField}, {".elem", elementField},
	} {
		if rest, ok := strings.CutPrefix(field, part[0]); ok {
			return part[1] + rest
		}
	}
	return elementField
}

// inValue finds the field at an offset in a value of type t, and what its pointer leads to.
func (a *analysis) inValue(t *goruntime.Type, offset, addr uint64, p goruntime.Pointer) (field string, to view) {
	for t != nil {
		switch {
		case t.Name == syncPool && a.isPool(p.To):
			return field, a.byLayout(addr, p)
		case t.Name == syncMap && a.isTrieNode(p.To):
			return field, view{role: asTrie, name: t.Name, addr: p.Value}
		case t.Name == syncMap && fieldAt(t, offset).Name == "dirty":
			return field, a.typed(fieldAt(t, offset).Type, addr, p)
		case t.PkgPath == "sync/atomic" && strings.HasPrefix(t.Name, "atomic.Pointer[") && len(t.Fields()) > 0:
			// Its first field, [0]*T, is there to mention T.
			if mention := t.Fields()[0].Type; mention != nil {
				return field, a.typed(mention.Elem(), addr, p)
			}
			t = nil
		case t.Kind == reflect.Struct:
			f := fieldAt(t, offset)
			if t, offset = f.Type, offset-f.Offset; t != nil {
				field += "." + f.Name
			}
		case t.Kind == reflect.Array && t.Elem() != nil && t.Elem().Size > 0:
			field, offset, t = field+elementField, offset%t.Elem().Size, t.Elem()
		default:
			return field, a.typed(t, addr, p)
		}
	}
	return field, a.untyped(addr, p)
}

func fieldAt(t *goruntime.Type, offset uint64) goruntime.Field {
	for _, f := range t.Fields() {
		if f.Type != nil && f.Offset <= offset && offset < f.Offset+f.Type.Size {
			return f
		}
	}
	return goruntime.Field{}
}

// typed reads the pointer in a variable of type t, which is neither a struct nor an array.
func (a *analysis) typed(t *goruntime.Type, addr uint64, p goruntime.Pointer) view {
	if t == nil {
		return a.untyped(addr, p)
	}
	switch t.Kind {
	case reflect.Pointer:
		return a.pointerTo(t.Elem(), t.Name, p)
	case reflect.Slice:
		return view{role: asArray, name: t.Name, layout: t.Elem(), addr: p.Value, length: a.word(addr + wordSize)}
	case reflect.String:
		return view{name: t.Name, addr: p.Value}
	case reflect.Map:
		return a.mapView(t.Name, t.Group(), p.Value)
	case reflect.Chan:
		return view{role: asChannel, name: t.Name, layout: t.Elem(), addr: p.Value}
	case reflect.Interface:
		if dynamic := a.heap.DynamicType(t, addr-wordSize); dynamic != nil {
			return a.boxed(dynamic, addr, p)
		}
	}
	to := a.untyped(addr, p)
	if t.Kind != reflect.UnsafePointer {
		to.name = cmp.Or(to.name, t.Name)
	}
	return to
}

func (a *analysis) pointerTo(t *goruntime.Type, name string, p goruntime.Pointer) view {
	if t != nil && t.Kind == reflect.Array {
		return view{role: asArray, name: name, layout: t.Elem(), addr: p.Value, length: t.Len}
	}
	return view{name: name, layout: t, addr: p.Value}
}

// boxed reads the data word of an interface that holds a value of type t.
func (a *analysis) boxed(t *goruntime.Type, addr uint64, p goruntime.Pointer) view {
	switch {
	case !t.Direct:
		return a.pointerTo(t, t.Name, p)
	case t.Kind == reflect.UnsafePointer:
		return a.byLayout(addr, p)
	}
	_, to := a.inValue(t, 0, 0, p)
	return to
}

// untyped reads a pointer of unknown type, which may be the data word of an interface.
func (a *analysis) untyped(addr uint64, p goruntime.Pointer) view {
	if addr >= wordSize && !a.isSlice(addr, p) {
		if t := a.heap.DynamicType(nil, addr-wordSize); t != nil && a.fits(t, addr, p) {
			return a.boxed(t, addr, p)
		}
	}
	return a.byLayout(addr, p)
}

// isSlice reports whether the words at addr are a slice that fills an array of a known type. The word
// before them may be any variable, and so be a type by chance.
func (a *analysis) isSlice(addr uint64, p goruntime.Pointer) bool {
	t := a.heap.TypeOf(p.To)
	if t == nil || t.Size == 0 {
		return false
	}
	_, ok := a.sliceLength(addr, p, t.Size)
	return ok
}

// tinyBlock is the object in which the runtime packs the smallest values.
const tinyBlock = 16

// fits reports whether an interface that holds a t could have p, at addr, as its data word.
func (a *analysis) fits(t *goruntime.Type, addr uint64, p goruntime.Pointer) bool {
	switch size := a.heap.Size(p.To); {
	case t.Kind == reflect.Pointer && t.Elem() != nil:
		t = t.Elem()
	case t.Direct:
		_, ok := a.types.conforms(t, addr, 1)
		return ok
	case size >= max(2*t.Size, 2*tinyBlock) || a.heap.HasPointers(p.To) != (t.PtrBytes > 0):
		return false // a value is copied into an object of its own
	}
	_, ok := a.types.pointsTo(t, p.Value, 1, 1, 1)
	return ok
}

// byLayout makes what it can of the object itself.
func (a *analysis) byLayout(addr uint64, p goruntime.Pointer) view {
	o, start := p.To, a.heap.Addr(p.To)
	if a.isPool(o) {
		return view{name: syncPool, addr: start}
	}
	if t := a.heap.TypeOf(o); t != nil && t.Size > 0 {
		length, isSlice := a.sliceLength(addr, p, t.Size)
		if isSlice || a.heap.Size(o) >= 2*t.Size {
			return view{role: asArray, name: "[]" + t.Name, layout: t, addr: start, length: length}
		}
		return a.pointerTo(t, "*"+t.Name, goruntime.Pointer{To: o, Value: start})
	}
	if p.Value != start || !a.heap.HasPointers(o) {
		return view{addr: start}
	}
	if function := a.heap.ClosureFunc(start); function != "" {
		return view{role: asClosure, name: "func " + catalog.ShortName(function), addr: start, function: function}
	}
	if groups, ok := a.mapGroups(o); ok {
		group := a.heap.TypeOf(groups)
		if mapNameOf(group) == "" {
			group = nil
		}
		return a.mapView(cmp.Or(mapNameOf(group), "map"), group, start)
	}
	if elem := a.channelElem(o); elem != nil {
		return view{role: asChannel, name: "chan " + elem.Name, layout: elem, addr: start}
	}
	if a.isTrieRoot(o) && a.isSyncMap(o) {
		return view{role: asTrie, name: syncMap, addr: start}
	}
	return view{addr: start}
}

// sliceLength reads the words after addr as a length and a capacity, if that capacity fills the
// object but for the rounding up to a size class, which is less than a quarter.
func (a *analysis) sliceLength(addr uint64, p goruntime.Pointer, elemSize uint64) (uint64, bool) {
	length, capacity := a.word(addr+wordSize), a.word(addr+2*wordSize)
	room := (a.heap.Addr(p.To) + a.heap.Size(p.To) - p.Value) / elemSize
	if addr == 0 || capacity < 2 || length > capacity || capacity > room || capacity < room-room/4 {
		return 0, false
	}
	return length, true
}
