package holders

import (
	"debug/dwarf"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

var (
	snapshotFlag   = flag.String("snapshot", "", "a heap snapshot of a stripped program, whose names are to be checked")
	unstrippedFlag = flag.String("unstripped", "", "that program's executable as it was before strip")
)

// A naming is the step that a path would show for one pointer.
type naming struct {
	link
	field string
	to    view
	// recovered reports that the names rest on a type that no pointer, interface or header declared.
	recovered bool
}

// eachNaming visits every pointer in the heap, as the first path to its object leaves it. It leaves out guesses.
func eachNaming(heap *goruntime.Heap, visit func(naming)) {
	a := &analysis{network: newNetwork(heap), types: newRecogniser(heap), receivers: receivers{heap: heap}}
	firsts, queue := map[goruntime.Object]naming{}, []goruntime.Object{}
	reach := func(n naming, o goruntime.Object, functions ...string) {
		n.recovered, n.to = n.recovered || a.isVague(n.to, o), a.identify(n.to, o, functions...)
		if !n.to.guessed {
			visit(n)
		}
		if _, seen := firsts[o]; !seen {
			firsts[o], queue = n, append(queue, o)
		}
	}
	for _, root := range heap.Roots() {
		for i, p := range root.Pointers {
			s, to := a.leavePointer(root, i)
			reach(naming{link{root.Addr + p.Offset, p.Value}, s.field, to, to.name != a.untyped(root.Addr+p.Offset, p).name}, p.To, a.holdingFunctions(root, i)...)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := firsts[queue[0]]
		for _, p := range heap.AppendPointers(nil, queue[0]) {
			n := naming{link: link{heap.Addr(queue[0]) + p.Offset, p.Value}}
			n.field, n.to = a.follow(from.to, n.at, p)
			n.recovered = from.recovered && from.to.layout != nil
			if from.to.guessed {
				n.field = ""
			}
			reach(n, p.To, from.to.function)
		}
	}
}

// isStruct reports whether a struct of the runtime's is one of DWARF's.
func isStruct(t *goruntime.Type, s *dwarf.StructType) bool {
	plain := func(name string) string {
		name, _, _ = strings.Cut(name, "[")
		name, _, _ = strings.Cut(name, "·")
		return name
	}
	if t.PkgPath == "" {
		return t.Size == uint64(s.Size()) && slices.EqualFunc(t.Fields(), s.Field, func(x goruntime.Field, y *dwarf.StructField) bool { return x.Name == y.Name })
	}
	_, name, _ := strings.Cut(plain(t.Name), ".")
	return t.Size == uint64(s.Size()) && t.PkgPath+"."+name == strings.ReplaceAll(plain(s.StructName), "%2e", ".")
}

// A tally counts the names that DWARF has a word on.
type tally struct{ checked, recovered int }

func (c *tally) add(n naming) {
	if c.checked++; n.recovered {
		c.recovered++
	}
}

// e2e/holders runs this on the lab. It serves for any program that is not position-independent.
func TestNoNameDiffersFromAnUnstrippedBuilds(t *testing.T) {
	if *snapshotFlag == "" {
		t.Skip("it needs -snapshot and -unstripped")
	}
	snap, err := snapshot.Open(*snapshotFlag)
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()
	heap, err := goruntime.Decode(snap)
	if err != nil || !heap.Stripped {
		t.Fatalf("want a snapshot of a stripped program (%v)", err)
	}
	truth := readTruth(t, heap, *unstrippedFlag)

	var fields, types tally
	wrong := map[string]int{}
	eachNaming(heap, func(n naming) {
		if ways := truth.fields[n.at]; strings.Contains(n.field, ".") && slices.ContainsFunc(ways, func(way string) bool { return strings.Contains(way, ".") }) {
			// Either may start further out than the other.
			_, field, _ := strings.Cut(n.field[strings.LastIndex(n.field, ")")+1:], ".")
			if fields.add(n); !slices.ContainsFunc(ways, func(way string) bool { return endsAlike(way, "."+field) }) {
				wrong[n.field+" is "+ways[0]]++
			}
		}
		layout, structs := n.to.layout, truth.structs[n.to.addr]
		if layout == nil || layout.Kind != reflect.Struct || n.to.role > asArray || len(structs) == 0 {
			return
		}
		// DWARF may know the object only by a pointer to its first field.
		for types.add(n); layout != nil; layout = fieldAt(layout, 0).Type {
			if slices.ContainsFunc(structs, func(s *dwarf.StructType) bool { return isStruct(layout, s) }) {
				return
			}
		}
		wrong[n.to.name+" is "+structs[0].StructName]++
	})
	t.Logf("checked %d fields and %d types, of which %d and %d were recovered", fields.checked, types.checked, fields.recovered, types.recovered)
	for name, times := range wrong {
		t.Errorf("%s (%d times)", name, times)
	}
}

func endsAlike(x, y string) bool { return strings.HasSuffix(x, y) || strings.HasSuffix(y, x) }
