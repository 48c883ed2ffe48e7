package holders

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// arrayWords is how many evenly spaced, unnamed global words that lead to objects of one size are
// taken for one array. Unrelated variables seldom line up for so long.
const arrayWords = 64

// A group is roots that count as one, such as the goroutines that run one function.
type group struct {
	kind    goruntime.RootKind
	name    string
	members []goruntime.Root
	tenure  tenure
}

// oldest is the lowest id among a group's goroutines, or 0 for other roots.
func (g *group) oldest() (id uint64) {
	for _, root := range g.members {
		if root.Goroutine != nil && (id == 0 || root.Goroutine.ID < id) {
			id = root.Goroutine.ID
		}
	}
	return id
}

// isSame reports whether a group in another snapshot of the process is this one.
func (g *group) isSame(other group) bool {
	return g.kind == other.kind && g.name == other.name && g.members[0].Addr == other.members[0].Addr
}

// A network is a heap as a graph. Its nodes are the objects, then the groups, then a start that
// points to every group.
type network struct {
	reader
	objects goruntime.Object
	groups  []group
	// private has a bit for each of the scheduler's records of a goroutine, and records lists them by
	// group. Only that group points to them. Otherwise a channel or a timer would share, through
	// the record of a goroutine that waits on it, every other channel in the same select.
	private bitset
	records map[int][]goruntime.Object
}

func newNetwork(heap *goruntime.Heap) *network {
	n := &network{
		reader: reader{heap}, objects: goruntime.Object(heap.Len()), groups: groupRoots(heap),
		private: newBitset(heap.Len()), records: map[int][]goruntime.Object{},
	}
	scheduler := newScheduler(heap)
	for i, g := range n.groups {
		for _, root := range g.members {
			for _, o := range scheduler.records(root) {
				n.private.add(o)
				n.records[i] = append(n.records[i], o)
			}
		}
	}
	return n
}

func (n *network) start() goruntime.Object { return n.objects + goruntime.Object(len(n.groups)) }

// group returns the group that a node stands for, or nil.
func (n *network) group(node goruntime.Object) *group {
	if node < n.objects || node == n.start() {
		return nil
	}
	return &n.groups[node-n.objects]
}

func (n *network) Len() int { return int(n.start()) + 1 }

func (n *network) Size(node goruntime.Object) uint64 {
	if node >= n.objects {
		return 0
	}
	return n.heap.Size(node)
}

func (n *network) Warm(nodes []goruntime.Object) { n.heap.Warm(nodes) }

func (n *network) AppendEdges(dst []goruntime.Object, node goruntime.Object) []goruntime.Object {
	from := len(dst)
	switch {
	case node < n.objects:
		return n.dropPrivate(n.heap.AppendTargets(dst, node), from)
	case node == n.start():
		for g := n.objects; g < node; g++ {
			dst = append(dst, g)
		}
		return dst
	}
	for _, root := range n.group(node).members {
		collecting := collectorFrames(root)
		for i, p := range root.Pointers {
			if n.holds(root, i, collecting) {
				dst = append(dst, p.To)
			}
		}
	}
	return append(n.dropPrivate(dst, from), n.records[int(node-n.objects)]...)
}

// holds reports whether a root's pointer keeps its target. One into the middle of a map does not:
// the goroutine is only at work on the map, which would otherwise fall apart into shared pieces.
func (n *network) holds(root goruntime.Root, i, collecting int) bool {
	if root.Goroutine == nil || root.Goroutine.FrameOf[i] < 0 {
		return true
	}
	frame, to := root.Goroutine.FrameOf[i], root.Pointers[i].To
	inSyncMap := strings.HasPrefix(root.Goroutine.Frames[frame], "internal/sync.(*HashTrieMap")
	return int(frame) >= collecting && !n.isTrieBranch(to) && !n.isMapInside(to) && (!inSyncMap || !n.isTrieNode(to))
}

func (n *network) isPrivate(o goruntime.Object) bool {
	return n.heap.HasPointers(o) && n.private.has(o)
}

// A bitset is a set of objects.
type bitset []uint64

func newBitset(objects int) bitset           { return make(bitset, objects/64+1) }
func (s bitset) add(o goruntime.Object)      { s[o/64] |= 1 << (o % 64) }
func (s bitset) has(o goruntime.Object) bool { return s[o/64]&(1<<(o%64)) != 0 }

func (n *network) dropPrivate(targets []goruntime.Object, from int) []goruntime.Object {
	kept := targets[:from]
	for _, o := range targets[from:] {
		if !n.isPrivate(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// groupRoots returns the globals in order of address, and then the other roots by kind and function.
func groupRoots(heap *goruntime.Heap) []group {
	type key struct {
		kind goruntime.RootKind
		name string
	}
	var globals []goruntime.Root
	var others []group
	index := map[key]int{}
	for _, root := range heap.Roots() {
		if root.Kind == goruntime.RootGlobal {
			globals = append(globals, root)
			continue
		}
		k := key{root.Kind, rootFunction(root)}
		if _, seen := index[k]; !seen {
			index[k], others = len(others), append(others, group{kind: k.kind, name: k.name})
		}
		others[index[k]].members = append(others[index[k]].members, root)
	}
	slices.SortFunc(globals, func(x, y goruntime.Root) int { return cmp.Compare(x.Addr, y.Addr) })
	var groups []group
	for len(globals) > 0 {
		n := arrayLength(heap, globals)
		groups = append(groups, group{kind: goruntime.RootGlobal, name: globals[0].Name, members: globals[:n]})
		globals = globals[n:]
	}
	return append(groups, others...)
}

// starter matches the methods of WaitGroup, errgroup.Group and their like, which start goroutines
// that have nothing in common.
var starter = regexp.MustCompile(`\(\*(Wait)?Group\)\.(Go|TryGo|Start)\b`)

// rootFunction returns the function that a root is grouped by, which is never a starter if another is known.
func rootFunction(root goruntime.Root) string {
	if root.Goroutine != nil && starter.MatchString(root.Name) {
		pkg := codebase.PackageOf(root.Name)
		for _, function := range slices.Backward(root.Goroutine.Frames) {
			if codebase.PackageOf(function) != pkg && !inRuntime(function) {
				return function
			}
		}
	}
	return root.Name
}

func inRuntime(function string) bool {
	return strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// arrayLength returns how many of the first globals are the words of one unnamed array, or else 1.
func arrayLength(heap *goruntime.Heap, globals []goruntime.Root) int {
	isWord := func(r goruntime.Root) bool { return r.Name == "" && len(r.Pointers) == 1 }
	if len(globals) < arrayWords || !isWord(globals[0]) {
		return 1
	}
	stride, size := globals[1].Addr-globals[0].Addr, heap.Size(globals[0].Pointers[0].To)
	n := 1
	for n < len(globals) && isWord(globals[n]) && globals[n].Addr-globals[n-1].Addr == stride && heap.Size(globals[n].Pointers[0].To) == size {
		n++
	}
	if n < arrayWords {
		return 1
	}
	return n
}
