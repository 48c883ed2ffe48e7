package holders

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

func TestFoldingLosesNoStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps, unfolded []step
		for _, field := range rapid.SliceOf(rapid.SampledFrom([]string{".a", ".b", ".c"})).Draw(t, "fields") {
			steps = append(steps, step{field: field})
		}
		for _, r := range fold(steps) {
			unfolded = append(unfolded, slices.Repeat(r.steps, r.times)...)
		}
		if !slices.Equal(unfolded, steps) {
			t.Fatalf("got %v, want %v", unfolded, steps)
		}
	})
}

func TestAListOfBoxedLinksIsOneStep(t *testing.T) {
	link := []step{{field: ".next", name: "*main.box"}, {field: ".node", name: "*main.node"}}
	runs := fold(append(slices.Repeat(link, 1500), step{field: ".data", name: "[]uint8"}))
	if len(runs) != 2 || runs[0].String() != ".next *main.box → .node *main.node (1,500 times)" {
		t.Errorf("got %v", runs)
	}
}

// A placed holder has a root and the keys of its steps.
type placed struct {
	root, steps string
	bytes       uint64
}

func reportOf(all ...placed) *Report {
	r := &Report{}
	for _, p := range all {
		r.Holders = append(r.Holders, evidence.Holder{RetainedBytes: p.bytes, Path: []string{p.root, p.steps}})
		r.identities = append(r.identities, identity{root: p.root, steps: p.steps})
	}
	return r
}

func TestGrowthBetweenRunsFollowsAHolderThatIsDividedDifferently(t *testing.T) {
	before := reportOf(
		placed{"a", "+0/", 9000},
		placed{"b", "+0/+8/", 300}, placed{"b", "+0/+16/", 200},
		placed{"c", "+0/", 4000},
	)
	now := reportOf(placed{"a", "+0/", 8000}, placed{"c", "+0/[…]/", 5000}, placed{"b", "+0/", 2500}, placed{"d", "+0/", 1000})
	now.compareRuns(before)
	for i, want := range []*int64{new(int64(-1000)), nil, new(int64(2000)), new(int64(1000))} {
		if got := now.Holders[i].GrowthBytes; (got == nil) != (want == nil) || got != nil && *got != *want {
			t.Errorf("holder %d is %+v", i, now.Holders[i])
		}
	}
}

func TestTheProfileAddsUpToTheReachedHeap(t *testing.T) {
	r := reportOf(placed{"a", "map[int]int", 600}, placed{"b", "[]int", 300})
	r.ReachedBytes = 1000
	var file bytes.Buffer
	if err := r.Profile().Write(&file); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&file)
	if err != nil {
		t.Fatal(err)
	}
	var total int64
	for _, s := range p.Sample {
		total += s.Value[1]
	}
	if leaf := p.Sample[0].Location[0].Line[0].Function.Name; total != 1000 || leaf != "map[int]int" {
		t.Errorf("the total is %d, and the first leaf %q", total, leaf)
	}
}

func originsOf(t *testing.T, made ...*allocations) *origins {
	t.Helper()
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	buckets := map[uint64]*allocations{}
	var frames []evidence.Frame
	for i, m := range made {
		buckets[uint64(i)], frames = m, append(frames, m.stack...)
	}
	return &origins{known: known, code: codebase.New(frames, "", known, nil), stacks: []map[uint64]*allocations{buckets}}
}

func TestASiteIsTheUsersFunctionWithTheCallThatItMakes(t *testing.T) {
	o := originsOf(t,
		&allocations{stack: []evidence.Frame{{Function: "bufio.NewReaderSize"}, {Function: "net/http.(*Transport).dialConn"}}, samples: 3, bytes: 3},
		&allocations{stack: []evidence.Frame{{Function: "crypto/x509.ParseCertificate"}, {Function: "k8s.io/client-go/rest.HTTPClientFor"}, {Function: "example.com/op.connect"}, {Function: "main.main"}}, samples: 1, bytes: 1},
	)
	h := evidence.Holder{RetainedBytes: 4000}
	o.attribute(&h, 0)
	want := []evidence.Allocator{
		{Caller: evidence.Caller{Frame: evidence.Frame{Function: "example.com/op.connect"}, Via: "k8s.io/client-go/rest.HTTPClientFor", Own: true}, Bytes: 1000, Samples: 1},
		{Caller: evidence.Caller{Frame: evidence.Frame{Function: "bufio.NewReaderSize"}}, Bytes: 3000, Samples: 3},
	}
	if !slices.Equal(h.AllocatedAt, want) {
		t.Errorf("got %+v, want %+v", h.AllocatedAt, want)
	}
}

func TestAKnownStructureGetsItsFixOnlyAtASizeThatMatters(t *testing.T) {
	cache := []string{"global", "map[transport.tlsCacheKey]*http.Transport"}
	for name, c := range map[string]struct {
		holder evidence.Holder
		kind   string
		hasFix bool
	}{
		"large":          {evidence.Holder{Path: cache, RetainedBytes: 64 * units.MiB}, "transport-cache", true},
		"small":          {evidence.Holder{Path: cache, RetainedBytes: units.MiB}, "transport-cache", false},
		"passed through": {evidence.Holder{Path: slices.Concat(cache, []string{"a", "b", "c"}), RetainedBytes: 64 * units.MiB}, "", false},
		"a longer name":  {evidence.Holder{Path: []string{"*mytransport.tlsCacheKey"}, RetainedBytes: 64 * units.MiB}, "", false},
	} {
		originsOf(t).attribute(&c.holder, 0)
		if c.holder.Kind != c.kind || (c.holder.Fix != "") != c.hasFix {
			t.Errorf("%s: kind %q, fix %q", name, c.holder.Kind, c.holder.Fix)
		}
	}
}

func TestAPartOfALargerLeakGetsNoFixOfItsOwn(t *testing.T) {
	all := []evidence.Holder{{Kind: "transport-cache", Fix: "reuse"}, {Kind: "http-connections", Fix: "close"}, {Kind: "informer-cache", Fix: "trim"}}
	dropIncludedFixes(all, originsOf(t).known)
	if all[0].Fix == "" || all[1].Fix != "" || all[2].Fix == "" {
		t.Errorf("got %+v", all)
	}
}

func TestSharedMemoryThatMayHaveChangedItsPathBetweenRunsIsNotNew(t *testing.T) {
	now := reportOf(placed{"a", "+0/", 3 * units.MiB})
	now.Holders[0].Shared = true
	now.compareRuns(reportOf(placed{"b", "+0/", 3 * units.MiB}))
	if growth := now.Holders[0].GrowthBytes; growth != nil {
		t.Errorf("it grew by %d", *growth)
	}
}
