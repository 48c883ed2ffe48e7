package diagnose_test

import (
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

func row(function string, flatMiB, cumMiB float64) evidence.Row {
	return evidence.Row{Frame: evidence.Frame{Function: function}, Flat: flatMiB * units.MiB, Cum: cumMiB * units.MiB}
}

func table(totalMiB float64, rows ...evidence.Row) *evidence.Table {
	return &evidence.Table{Measure: evidence.InUseBytes, Total: totalMiB * units.MiB, Rows: rows}
}

func diagnoseTables(t *testing.T, tables ...*evidence.Table) outcome {
	t.Helper()
	return diagnoseAll(t, &evidence.Evidence{Tables: tables}, diagnose.Options{})
}

func tickers(mib float64) *evidence.Table {
	return table(mib+20, row("time.NewTicker", mib, mib), row(app+"poll", 0, mib), row("main.main", 0, 9))
}

func TestAKnownCauseInATableIsSuspectOnlyAtASizeThatMatters(t *testing.T) {
	diagnoseTables(t, tickers(300)).is(result.Suspect).causes("timer poll").says("pprof/heap")
	if d := diagnoseTables(t, tickers(0.5)).is(result.Inconclusive); len(d.Findings) > 0 {
		t.Errorf("one sample gives %+v", d.Findings)
	}
}

func TestCumulativeRowsAreNotAddedUp(t *testing.T) {
	d := diagnoseTables(t, table(100, row("context.WithTimeout", 0, 60), row("context.WithDeadline", 0, 60), row("context.WithDeadlineCause", 60, 60)))
	near(t, "bytes", float64(d.Findings[0].Bytes), 60*units.MiB)
}

func TestAllocatedBytesCountsAndCPUTimeMakeNoVerdict(t *testing.T) {
	for measure, caveat := range map[evidence.Measure]string{
		evidence.AllocatedBytes: "ever allocated", evidence.InUseObjects: "counts and not bytes", evidence.Duration: "CPU",
	} {
		big := tickers(300)
		big.Measure = measure
		diagnoseTables(t, big).is(result.Inconclusive).causes().says(caveat, "pprof/heap")
	}
}

func TestTablesAreASeriesOnlyIfTheyCarryTimes(t *testing.T) {
	series := []*evidence.Table{tickers(100), tickers(200), tickers(300), tickers(400)}
	d := diagnoseTables(t, series...).is(result.Suspect).says("Only the largest")
	near(t, "bytes", float64(d.Findings[0].Bytes), 400*units.MiB)
	for i, table := range series {
		table.Time = start.Add(time.Duration(i) * time.Hour)
	}
	near(t, "rate", diagnoseTables(t, series...).is(result.Leak).causes("timer poll").BytesPerHour.Value, 100*units.MiB)
}

func TestTwoViewsOfOneProfileGiveOneAnswer(t *testing.T) {
	flat, cum := table(400, row("bytes.growSlice", 350, 350)), table(400, row(reconcile, 0, 380), row(app+"remember", 0, 352))
	if d := diagnoseTables(t, flat, cum).causes("unbounded-growth remember"); len(d.Caveats) > 0 {
		t.Errorf("caveats are %q", d.Caveats)
	}
}

func TestPeekLeadsToTheUsersCode(t *testing.T) {
	peek := table(500, row("time.NewTicker", 400, 400))
	peek.Rows[0].Callers = []evidence.Call{{Frame: evidence.Frame{Function: app + "rare"}, Value: 1}, {Frame: evidence.Frame{Function: app + "poll"}, Value: 399}}
	diagnoseTables(t, peek).causes("timer poll")
}

func TestProseAndLogsAreLeadsThatMakeNoVerdict(t *testing.T) {
	ev := &evidence.Evidence{
		Mentions:     []evidence.Sighting{{Phrase: "DialHolder"}},
		Logs:         []evidence.Sighting{{Phrase: "traces export:"}},
		ProseFigures: []evidence.Sighting{{Phrase: "2 GB"}},
	}
	diagnoseAll(t, ev, diagnose.Options{}).is(result.Inconclusive).finds(result.Note, "tracer-provider", "transport-cache").says("not measured", "--observed")
}

func TestKubectlTopIsSetBesideAHeapOnlyIfThePodIsClear(t *testing.T) {
	ev := &evidence.Evidence{Tables: []*evidence.Table{table(30)}, Pods: []evidence.PodUsage{
		{Pod: "web-1", WorkingSet: 1500 * units.MiB}, {Pod: "db-1", WorkingSet: 90 * units.MiB},
	}}
	diagnoseAll(t, ev, diagnose.Options{}).is(result.OutsideHeap).says("web-1", "kubectl exec pod/web-1")
	ev.Pods[1].WorkingSet = 1400 * units.MiB
	diagnoseAll(t, ev, diagnose.Options{}).is(result.Inconclusive)
}

func TestGoroutinesThatTheRuntimeProvedStuckAreSuspect(t *testing.T) {
	p := newProgram(1).goroutines(level(40), "runtime.chansend", app+"probe")
	s := p.life.Snapshots[0]
	s.Leaked, s.Goroutines = s.Goroutines, nil
	p.diagnose(t).is(result.Suspect).causes("stuck-goroutine probe")
	s.Leaked.Samples[0].Count = 2
	p.diagnose(t).is(result.Inconclusive).finds(result.Risk, "stuck-goroutine probe")
}

func TestWhatStandsOutButIsSmallIsANote(t *testing.T) {
	diagnoseTables(t, tickers(9)).is(result.Inconclusive).finds(result.Note, "timer poll").says("The heap is about 29 MiB")
	p := newProgram(1).goroutines(level(1), app+"probe").goroutines(level(8), app+"worker")
	p.life.Snapshots[0].Goroutines.Samples[0].Wait = &evidence.Wait{Reason: "chan send", Minutes: 300}
	p.life.Snapshots[0].Goroutines.Samples[1].Wait = &evidence.Wait{Reason: "chan receive", Minutes: 300}
	p.diagnose(t).is(result.Inconclusive).finds(result.Note, "stuck-goroutine probe").says("5 h")
}

func TestANoteCountsAllTheGoroutinesOfItsKind(t *testing.T) {
	p := newProgram(1).goroutines(level(150), "net/http.(*persistConn).readLoop").goroutines(level(150), "net/http.(*persistConn).writeLoop")
	p.diagnose(t).is(result.Inconclusive).says("300 goroutines in")
}

func TestUptimeServesAsTheClockOfAGCTrace(t *testing.T) {
	p := newProgram(30).mib(evidence.LiveHeap, line(20, 2)).figure(evidence.Uptime, line(60, 120))
	for _, s := range p.life.Snapshots {
		s.Time = time.Time{}
	}
	near(t, "rate", p.diagnose(t).is(result.Leak).BytesPerHour.Value, 60*units.MiB)
}

func TestAHugeTableWithNoTypeIsAHeapOnlyIfOneSiteFillsIt(t *testing.T) {
	untyped := func(total, site float64) outcome {
		huge := table(total, row(app+"remember", site, site))
		huge.Measure = evidence.SomeBytes
		return diagnoseTables(t, huge)
	}
	untyped(100_000, 90_000).is(result.Suspect).causes("unbounded-growth remember").says("If it is alloc_space")
	untyped(100_000, 20_000).is(result.Inconclusive).says("more likely")
	untyped(5_000_000, 4_000_000).is(result.Inconclusive).says("more likely")
}

func TestBareRowsOfLibrariesNameTheirKind(t *testing.T) {
	for function, kind := range map[string]string{
		"google.golang.org/grpc/internal/transport.newBufWriter":                        "grpc-connections",
		"sigs.k8s.io/json/internal/golang/encoding/json.(*decodeState).objectInterface": "informer-cache",
		"github.com/prometheus/client_golang/prometheus.makeLabelPairs":                 "metric-cardinality",
		"helm.sh/helm/v3/pkg/repo.loadIndex":                                            "spike",
		"runtime.malg":                                                                  "stuck-goroutine",
	} {
		diagnoseTables(t, table(500, row(function, 200, 200))).is(result.Suspect).causes(kind)
		diagnoseTables(t, table(10, row(function, 2, 2))).is(result.Inconclusive)
	}
}

func TestACumulativeTableNamesNoLargestSite(t *testing.T) {
	diagnoseTables(t, table(900, row("net/http.(*conn).serve", 0, 400), row("io.ReadAll", 4, 300))).
		is(result.Inconclusive).says("do not show which sites allocated 896 MiB")
}

func TestUnmeasuredStacksAreNotBlamedOnNativeCode(t *testing.T) {
	with := func(goroutines float64) outcome {
		return newProgram(1).mib(evidence.HeapObjects, level(100)).mib(evidence.Resident, level(1500)).
			figure(evidence.Goroutines, level(goroutines)).diagnose(t)
	}
	with(150_000).is(result.Inconclusive).finds(result.Note, "stuck-goroutine")
	with(150).is(result.OutsideHeap).says("First find out which")
}

func TestAKnownGaugeIsSuspectInOneScrapeOnlyIfItIsLarge(t *testing.T) {
	with := func(entries float64) outcome {
		p := newProgram(1)
		p.life.Snapshots[0].Families = []evidence.Family{{Name: "rest_client_transport_cache_entries", Series: 1, Sum: entries}}
		return p.diagnose(t)
	}
	with(20_000).is(result.Suspect).causes("transport-cache")
	with(12).is(result.Inconclusive)
}

func TestAWorkingSetFarAboveAnonymousMemoryIsOutsideTheHeap(t *testing.T) {
	with := func(anonymous float64) outcome {
		return newProgram(1).mib(evidence.WorkingSet, level(900)).mib(evidence.Anon, level(anonymous)).diagnose(t)
	}
	with(60).is(result.OutsideHeap).causes().says("only 60 MiB")
	with(800).is(result.Inconclusive)
}

func TestAKillNamesItsPod(t *testing.T) {
	ev := &evidence.Evidence{Containers: []evidence.Container{{Workload: "pod/web-0", OOMKilled: true}}}
	diagnoseAll(t, ev, diagnose.Options{}).is(result.Suspect).says("the status of pod/web-0 says OOMKilled")
}
