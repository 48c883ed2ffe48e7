package attribute

import (
	"testing"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/result"
)

func holdAll(sites []*Site, all []holders.Holder, known *catalog.Catalog) {
	for _, site := range sites {
		site.Hold(all, known)
	}
}

func TestAHolderThatIsAKnownCauseGivesItsFixToGrowthThatMatchedNone(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	timers := holders.Holder{RetainedBytes: 1000, Kind: catalog.Timer, Fix: "Stop them.", Through: map[string]uint64{"main.arm": 1000}}
	sites := []*Site{{Entry: &catalog.Entry{Kind: catalog.UnboundedGrowth}, Bytes: 1000, Culprit: &result.Culprit{Frame: evidence.Frame{Function: "main.arm"}}}}
	if holdAll(sites, []holders.Holder{timers}, known); sites[0].Entry.Kind != catalog.Timer || sites[0].Advice.Fix != timers.Fix {
		t.Errorf("the finding is %+v", sites[0])
	}
}

func TestOfTwoHoldersThatAFunctionFeedsThatOfTheCulpritsLineIsNamed(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	at := func(line int) evidence.Frame { return evidence.Frame{Function: "main.serve", Line: line} }
	fed := func(line int, bytes uint64) holders.Holder {
		return holders.Holder{Through: map[string]uint64{"main.serve": bytes}, AllocatedAt: []holders.Site{{Frame: at(line), Samples: 20}}}
	}
	all, sites := []holders.Holder{fed(82, 9000), fed(83, 1000)}, []*Site{{Entry: &catalog.Entry{Kind: catalog.UnboundedGrowth}, Bytes: 10_000, Culprit: &result.Culprit{Frame: at(83)}}}
	if holdAll(sites, all, known); sites[0].HeldBy != &all[1] {
		t.Errorf("it is held by %+v", sites[0].HeldBy)
	}
}

func TestAFindingIsHeldByWhatHasItsMemoryNotByTheLargestHolder(t *testing.T) {
	all := []holders.Holder{
		{RetainedBytes: 9000, Through: map[string]uint64{"main.other": 8900, "main.fill": 100, "main.rare": 10}},
		{RetainedBytes: 1000, Through: map[string]uint64{"main.fill": 1000}},
		{RetainedBytes: 800, Kind: "transport-cache", Through: map[string]uint64{"main.connect": 50}},
		{RetainedBytes: 700, Pile: holders.Pile{Shape: holders.Roots}, Goroutines: &holders.Goroutines{Frames: []string{"main.watch.func1"}}},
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
	for i, want := range []*holders.Holder{&all[1], &all[2], &all[3], nil, nil, &all[2], nil} {
		if sites[i].HeldBy != want {
			t.Errorf("finding %d is held by %+v, want %+v", i, sites[i].HeldBy, want)
		}
	}
}
