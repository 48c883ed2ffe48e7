package attribute

import (
	"testing"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

func holdAll(sites []*Site, all []evidence.Holder, known *catalog.Catalog) {
	for _, site := range sites {
		site.Hold(all, known)
	}
}

func TestAHolderThatIsAKnownCauseGivesItsFixToGrowthThatMatchedNone(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	timers := evidence.Holder{RetainedBytes: 1000, Kind: string(catalog.Timer), Fix: "Stop them.", Through: []evidence.Portion{{Function: "main.arm", Bytes: 1000}}}
	sites := []*Site{{Entry: &catalog.Entry{Kind: catalog.UnboundedGrowth}, Bytes: 1000, Culprit: &result.Culprit{Frame: evidence.Frame{Function: "main.arm"}}}}
	if holdAll(sites, []evidence.Holder{timers}, known); sites[0].Entry.Kind != catalog.Timer || sites[0].Advice.Fix != timers.Fix {
		t.Errorf("the finding is %+v", sites[0])
	}
}

func TestOfTwoHoldersThatAFunctionFeedsThatOfTheCulpritsLineIsNamed(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	at := func(line int) evidence.Frame { return evidence.Frame{Function: "main.serve", Line: line} }
	fed := func(line int, bytes uint64) evidence.Holder {
		return evidence.Holder{Through: []evidence.Portion{{Function: "main.serve", Bytes: bytes}}, AllocatedAt: []evidence.Allocator{{Caller: evidence.Caller{Frame: at(line)}, Samples: 20}}}
	}
	all, sites := []evidence.Holder{fed(82, 9000), fed(83, 1000)}, []*Site{{Entry: &catalog.Entry{Kind: catalog.UnboundedGrowth}, Bytes: 10_000, Culprit: &result.Culprit{Frame: at(83)}}}
	if holdAll(sites, all, known); sites[0].HeldBy != &all[1] {
		t.Errorf("it is held by %+v", sites[0].HeldBy)
	}
}

func TestAFindingIsHeldByWhatHasItsMemoryNotByTheLargestHolder(t *testing.T) {
	all := []evidence.Holder{
		{RetainedBytes: 9000, Through: []evidence.Portion{{Function: "main.other", Bytes: 8900}, {Function: "main.fill", Bytes: 100}, {Function: "main.rare", Bytes: 10}}},
		{RetainedBytes: 1000, Through: []evidence.Portion{{Function: "main.fill", Bytes: 1000}}},
		{RetainedBytes: 800, Kind: "transport-cache", Through: []evidence.Portion{{Function: "main.connect", Bytes: 50}}},
		{RetainedBytes: 700, Pile: evidence.Pile{Shape: evidence.PileRoots}, Goroutines: &evidence.Crew{Frames: []string{"main.watch.func1"}}},
	}
	in := func(function string) *result.Culprit {
		return &result.Culprit{Frame: evidence.Frame{Function: function}}
	}
	sites := []*Site{
		{Entry: &catalog.Entry{Kind: "unbounded-growth"}, Bytes: 1000, Culprit: in("main.fill.func2")},
		{Entry: &catalog.Entry{Kind: "transport-cache"}, Bytes: 1000},
		{Entry: &catalog.Entry{Kind: "stuck-goroutine"}, Goroutines: 500, Culprit: in("main.watch")},
		{Entry: &catalog.Entry{Kind: "unbounded-growth"}, Bytes: 1000, Culprit: in("main.rare")},
		{Entry: &catalog.Entry{Kind: "memory-limit"}},
		{Entry: &catalog.Entry{Kind: "http-connections"}, Bytes: 1000, Culprit: in("main.connect")},
		{Entry: &catalog.Entry{Kind: "http-connections"}, Bytes: 1000, Culprit: in("main.download")},
	}
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	holdAll(sites, all, known)
	for i, want := range []*evidence.Holder{&all[1], &all[2], &all[3], nil, nil, &all[2], nil} {
		if sites[i].HeldBy != want {
			t.Errorf("finding %d is held by %+v, want %+v", i, sites[i].HeldBy, want)
		}
	}
}
