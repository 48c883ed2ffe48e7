package holders

import (
	"reflect"
	"testing"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

func mustFind(t *testing.T, heap *goruntime.Heap, opts Options) *Report {
	t.Helper()
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	r, err := Find(heap, known, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// An audit counts the objects by what their layouts told.
type audit struct {
	sure, guessed, unknown int
	wrong, wrongGuesses    map[string]int
}

// auditRecognition has the layout of every small struct tell its type, where a typed pointer tells it too.
func auditRecognition(t *testing.T, heap *goruntime.Heap) audit {
	t.Helper()
	a, got := &analysis{network: newNetwork(heap), types: newRecogniser(heap), receivers: receivers{heap: heap}}, audit{wrong: map[string]int{}, wrongGuesses: map[string]int{}}
	views, queue := map[goruntime.Object]view{}, []goruntime.Object{}
	reach := func(o goruntime.Object, v view) {
		if _, seen := views[o]; !seen && !a.isVague(v, o) && !a.isPart(v, o) {
			views[o], queue = v, append(queue, o)
		}
	}
	for _, root := range heap.Roots() {
		for i, p := range root.Pointers {
			_, v := a.leavePointer(root, i)
			reach(p.To, v)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		o, v := queue[0], views[queue[0]]
		for _, p := range heap.AppendPointers(nil, o) {
			_, to := a.follow(v, heap.Addr(o)+p.Offset, p)
			reach(p.To, to)
		}
		if _, small := heap.PointerBits(o); !small || v.role != asValue || v.layout == nil || v.layout.Kind != reflect.Struct {
			continue
		}
		found, sure := a.types.recognise(o)
		// The pointer may be to the first field of what was allocated.
		right := found != nil && contains(found, 0, v.layout) && (found == v.layout || startsWith(found, v.layout))
		switch {
		case found == nil:
			got.unknown++
		case right && sure:
			got.sure++
		case right:
			got.guessed++
		case sure:
			got.wrong[v.layout.Name+" as "+found.Name]++
		default:
			got.wrongGuesses[v.layout.Name+" as "+found.Name]++
		}
	}
	return got
}

func startsWith(whole, part *goruntime.Type) bool {
	for whole != nil && whole != part {
		whole = fieldAt(whole, 0).Type
	}
	return whole != nil
}

func TestAFootprintRepeatsIfAnArrayCouldHaveIt(t *testing.T) {
	for f, want := range map[footprint]bool{
		{48, 0b011111}: true,  // five pointers
		{48, 0b010101}: true,  // three strings
		{48, 0b001001}: true,  // two slices
		{48, 0b000011}: false, // two pointers would have a smaller slot
		{48, 0b100101}: false,
	} {
		if f.repeats() != want {
			t.Errorf("%d bytes with pointers %b: want %t", f.size, f.pointers, want)
		}
	}
}
