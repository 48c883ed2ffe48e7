package diagnose_test

import (
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	serveConn  = "net/http.(*conn).serve"
	handle     = "net/http.HandlerFunc.ServeHTTP"
	awaitClose = "net/http.(*connReader).backgroundRead"
	decodeLoop = "k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive"
	secret     = "k8s.io/api/core/v1.(*Secret).Unmarshal"
	objectMeta = "k8s.io/apimachinery/pkg/apis/meta/v1.(*ObjectMeta).Unmarshal"
)

func TestMemoryFollowsAGaugeAndNotACounterOrAClock(t *testing.T) {
	p := leaky(8).metric("app_requests_total", true, line(0, 500)).metric("app_revision", false, line(9e6, 40)).
		metric("app_sessions", false, line(4096, 4096)).metric("go_threads", false, line(10, 10)).metric("srv_runtime_sys_bytes", false, line(4e6, 4e6))
	for i, s := range p.life.Snapshots {
		s.Families[2].Gauges = []evidence.Gauge{{Labels: "kind=idle", Value: 4096}, {Labels: "kind=open", Value: 4096 * float64(i)}}
	}
	drivers := p.diagnose(t).Drivers
	if len(drivers) != 1 || drivers[0].Metric != "app_sessions" || drivers[0].Labels["kind"] != "open" {
		t.Fatalf("the drivers are %+v", drivers)
	}
	near(t, "bytes for each", drivers[0].BytesPerUnit, units.KiB)
}

func TestACounterIsADriverOnlyIfItsWigglesMatch(t *testing.T) {
	jobs := points(0, 5, 8, 15, 19, 27, 30, 36, 43, 46)
	done := func(i int) float64 { return 100 * jobs(i) }
	drivers := newProgram(10).mib(evidence.LiveHeap, func(i int) float64 { return 20 + jobs(i) }).
		metric("job_seconds", true, done).metric("jobs_total", true, done).metric("ticks_total", true, line(0, 60)).diagnose(t).Drivers
	if len(drivers) != 1 || drivers[0].Metric != "jobs_total" {
		t.Errorf("the drivers are %+v", drivers)
	}
}

func TestAGrowingInformerCacheIsNamedByItsTypeWithWhatEachFixSaves(t *testing.T) {
	d := newProgram(9).heap(line(0, 3), secret, decodeLoop).heap(line(0, 0.5), objectMeta, secret, decodeLoop).
		heap(line(0, 0.5), "k8s.io/apimachinery/pkg/apis/meta/v1.(*FieldsV1).Unmarshal", objectMeta, secret, decodeLoop).diagnose(t).
		is(result.Leak).causes("informer-cache").says("every Secret", "metadata only saves about 24 MiB", "managedFields saves about 4 MiB", "holders")
	if got := d.Findings[0].ObjectType; got != "v1.Secret" {
		t.Errorf("the type is %q", got)
	}
	newProgram(8).heap(line(0, 3), "acme.io/op/api.(*Thing).UnmarshalJSON", decodeLoop).diagnose(t).causes("informer-cache")
}

func TestCopiesThatOutweighTheInformersObjectsAreTheCopiers(t *testing.T) {
	newProgram(8).heap(line(0, 2), secret, decodeLoop).heap(line(0, 5), "k8s.io/api/core/v1.(*Secret).DeepCopy", app+"remember").diagnose(t).
		causes("unbounded-growth remember")
}

func TestDecodedObjectsAreABacklogIfAHandlerIsAlwaysAtWork(t *testing.T) {
	handler := func(busy curve) outcome {
		return newProgram(8).heap(line(0, 4), secret, decodeLoop).
			goroutines(busy, "time.Sleep", app+"call", app+"onAdd", "k8s.io/client-go/tools/cache.(*processorListener).run").diagnose(t)
	}
	handler(level(1)).causes("handler-backlog onAdd")
	handler(func(i int) float64 { return float64(i % 2) }).causes("informer-cache")
}

func TestWhatATransformMakesIsTheInformersCache(t *testing.T) {
	newProgram(8).heap(line(0, 2), secret, decodeLoop).heap(line(0, 8), app+"slim", "k8s.io/client-go/tools/cache.(*RealFIFO).addToItems_locked").
		diagnose(t).causes("informer-cache")
}

func TestInformersThatAreNotStoppedAreOneFinding(t *testing.T) {
	const cache = "k8s.io/client-go/tools/cache."
	newProgram(8).goroutines(line(50, 5), cache+"(*Reflector).RunWithContext").goroutines(line(50, 10), cache+"(*processorListener).run").
		goroutines(line(50, 5), decodeLoop).heap(line(0, 0.5), cache+"newProcessListener", cache+"(*sharedIndexInformer).AddEventHandler", app+"watchKind").
		diagnose(t).causes("informer-not-stopped watchKind")
}

func handlers(wait string) *program {
	return newProgram(8).goroutines(line(0, 100), wait, app+"watch", handle, app+"logRequests.func1", handle, serveConn)
}

func TestWhatClientsHoldOpenIsOneFindingThatBlamesNoFunction(t *testing.T) {
	handlers("runtime.selectgo").goroutines(line(0, 100), "runtime.netpollblock", awaitClose).goroutines(line(0, 200), "runtime.selectgo", app+"pump").
		goroutines(line(0, 100), readLoop).heap(line(0, 3), app+"newBuffer", app+"watch", handle, serveConn).diagnose(t).
		is(result.Leak).causes("inbound-requests").says("Find the client").omits("ctx.Done")
}

func TestAHandlerThatOutstaysItsClientOrIsBlockedOnAnotherIsStuck(t *testing.T) {
	handlers("runtime.selectgo").diagnose(t).causes("stuck-goroutine watch")
	handlers("sync.(*Mutex).Lock").goroutines(line(0, 100), "runtime.netpollblock", awaitClose).diagnose(t).causes("stuck-goroutine watch").says("holds the lock")
}

func TestHandlersThatOutstayTheirClientsAreOneLeakWithAllThatTheyKeep(t *testing.T) {
	buffers := func(p *program) *program { return p.heap(line(0, 3), "net/http.newBufioReader", serveConn) }
	buffers(handlers("runtime.selectgo")).goroutines(line(0, 100), "runtime.selectgo", "acme.io/op/hub.tick").diagnose(t).
		causes("stuck-goroutine watch").says("seem abandoned").omits("Find the client")
	buffers(newProgram(8)).goroutines(line(0, 100), "runtime.netpollblock", "net.(*conn).Read", "github.com/lib/pq.(*conn).recv", app+"query", handle, serveConn).
		diagnose(t).causes("stuck-goroutine query")
	buffers(newProgram(8)).goroutines(line(0, 100), "runtime.netpollblock", "net/http.(*connReader).Read", "lib/codec.Decode", app+"upload", handle, serveConn).
		diagnose(t).causes("inbound-requests")
}

func TestAGRPCStreamIsItsClientsAndAUnaryCallIsNot(t *testing.T) {
	const server = "google.golang.org/grpc.(*Server)."
	for want, runners := range map[string][]string{
		"inbound-requests":      {server + "processStreamingRPC", server + "processRPC"},
		"stuck-goroutine serve": {server + "processUnaryRPC", server + "register.(*Server).wrapUnaryHandler.func1"},
	} {
		for _, runner := range runners {
			outer := server + "handleStream"
			if strings.Contains(runner, "wrapUnary") {
				outer = server + "processRPC"
			}
			newProgram(8).goroutines(line(0, 100), "runtime.chanrecv", app+"serve", runner, outer, server+"serveStreams.func1").diagnose(t).causes(want)
		}
	}
}

func TestAWebSocketIsItsClientsWhereTheHeapShowsThatItWasAccepted(t *testing.T) {
	const websocket = "github.com/gorilla/websocket."
	pumps := func() *program {
		return newProgram(8).goroutines(line(0, 100), "runtime.selectgo", app+"(*peer).write").
			goroutines(line(0, 100), "runtime.netpollblock", websocket+"(*Conn).NextReader", app+"(*peer).read")
	}
	pumps().heap(line(0, 1), websocket+"(*Upgrader).Upgrade", "acme.io/op/api.join", handle, serveConn).diagnose(t).causes("inbound-requests")
	pumps().diagnose(t).causes("stuck-goroutine (*peer).read").says("If a client opened that")
}

func TestALibrarysGoroutineIsEndedByClosingItsValue(t *testing.T) {
	newProgram(8).goroutines(line(0, 100), "runtime.selectgo", "database/sql.(*Rows).awaitDone").heap(line(0, 1), "database/sql.(*DB).Query", app+"list").
		diagnose(t).causes("stuck-goroutine list").says("Close or Stop on every path").omits("add such a case")
}

func TestASelectInsideALibraryIsNotTheUsersToChange(t *testing.T) {
	newProgram(8).goroutines(line(0, 100), "runtime.selectgo", "io.(*pipe).write", "io.(*PipeWriter).Write", app+"export").diagnose(t).
		causes("stuck-goroutine export").says("call of io.(*PipeWriter).Write does not return").omits("add such a case")
}

func TestWhatWaitsForStuckWorkersIsPartOfTheirLeak(t *testing.T) {
	for _, workers := range []float64{40, 700} {
		newProgram(8).goroutines(line(0, 100), "sync.(*WaitGroup).Wait", app+"fanOut.func2").goroutines(line(0, workers), "runtime.chansend", app+"fanOut.func1").
			diagnose(t).causes("stuck-goroutine fanOut.func1").says("Nobody is left to receive")
	}
}

func TestAHelperThatRunsItsCallersLiteralJoinsNoLeaks(t *testing.T) {
	const file = " acme.io/op/store/store.go"
	const store = "acme.io/op/store."
	newProgram(8).heap(line(0, 3), store+"Save.func1"+file, store+"retry"+file, store+"Save"+file, store+"Run"+file).
		heap(line(0, 2), store+"Run.Load.func2"+file, store+"retry"+file, store+"Load"+file, store+"Run"+file).
		diagnose(t).omits("retry").causes("unbounded-growth "+store+"Save.func1", "unbounded-growth "+store+"Run.Load.func2")
}

func TestGrowthInADependencyGetsItsHolderAndItsModule(t *testing.T) {
	h := collection(28_000, 28_000, 0)
	h.AllocatedAt, h.StoredAt, h.Through = allocatedBy("acme.io/Engine/cache.Put", h), nil, nil
	d := newProgram(8).heap(line(50, 4), "acme.io/Engine/cache.Put acme.io/!engine@v1.2.0/cache/cache.go").mib(evidence.LiveHeap, line(50, 4)).held(h).
		diagnose(t).causes("unbounded-growth").says("--own acme.io/Engine").omits("no holder")
	if d.Findings[0].HeldBy == nil {
		t.Error("the finding has no holder")
	}
}

func TestAServerWithAProtocolOfItsOwnIsKnownByWhereItAccepts(t *testing.T) {
	reading := func() *program {
		return newProgram(8).goroutines(line(0, 100), "runtime.netpollblock", app+"(*client).readLoop")
	}
	reading().goroutines(level(1), "net.(*TCPListener).Accept", app+"listen").diagnose(t).causes("inbound-requests")
	reading().diagnose(t).causes("stuck-goroutine (*client).readLoop")
	reading().goroutines(level(1), "net.(*TCPListener).Accept", "net/http.ListenAndServe", app+"main").diagnose(t).causes("stuck-goroutine (*client).readLoop")
}

func TestMiddlewareAndWrappersAreNotTheCulprit(t *testing.T) {
	newProgram(8).heap(line(0, 3), "lib/store.Put", handle, app+"(*proxy).ServeHTTP", serveConn).diagnose(t).causes("unbounded-growth")
	newProgram(8).heap(line(0, 3), "lib/store.(*Store).Put", app+"(*traced).Put", app+"save", handle, app+"logRequests.func1", serveConn).diagnose(t).
		causes("unbounded-growth save")
}

func TestALibraryThatIsBuiltInItsOwnTreeIsTheProgramsCode(t *testing.T) {
	const store = "k8s.io/apiserver/pkg/storage.remember"
	newProgram(8).heap(line(0, 3), "lib/x.Copy", store).diagnose(t).causes("unbounded-growth " + store)
	newProgram(8).heap(line(0, 3), store+" k8s.io/apiserver@v0.34.0/pkg/storage/s.go", app+"save").diagnose(t).causes("unbounded-growth save")
}

func TestSitesInOtherPackagesUnderOneCallerAreOneFindingWithItsParts(t *testing.T) {
	d := newProgram(8).heap(line(0, 3), "acme.io/op/labels.New", app+"ingest", app+"loop").heap(line(0, 2), "acme.io/op/chunks.New", app+"ingest", app+"loop").
		diagnose(t).causes("unbounded-growth ingest").says("18 MiB under labels.New, 12 MiB under chunks.New")
	if f := d.Findings[0]; len(f.Parts) != 2 || !f.Culprit.Allocator {
		t.Errorf("got %+v", f)
	}
}

func TestACallerThatIsNamedHasAllThatGrowsUnderIt(t *testing.T) {
	const index = "acme.io/op/index."
	newProgram(8).heap(line(0, 4), index+"tag", index+"Add", app+"ingest", app+"loop").heap(line(0, 3), index+"series", index+"Add", app+"ingest", app+"loop").
		heap(line(0, 2), "acme.io/op/chunks.New", app+"ingest", app+"loop").diagnose(t).causes("unbounded-growth ingest").says("under index.series")
}

func TestASmallKnownCauseDoesNotSwallowALargeUnknownOne(t *testing.T) {
	newProgram(8).heap(line(0, 1), "context.WithCancel", app+"sync", reconcile).heap(line(0, 10), app+"track", app+"sync", reconcile).diagnose(t).
		causes("unbounded-growth track", "context-not-cancelled sync")
}

func TestAHealthyClosureDoesNotCountForItsLeakingSibling(t *testing.T) {
	d := newProgram(8).heap(line(0, 3), app+"setUp.func1").heap(points(0, 60, 60, 60, 60, 60, 60, 60), app+"setUp.func2").diagnose(t).causes("unbounded-growth setUp.func1")
	near(t, "bytes", float64(d.Findings[0].Bytes), 21*units.MiB)
}

func TestOfAHelpersCallersTheOneThatGrowsIsNamed(t *testing.T) {
	newProgram(8).heap(line(0, 4), app+"buffer", app+"leaky", reconcile).heap(level(15), app+"buffer", app+"bounded", reconcile).diagnose(t).
		causes("unbounded-growth leaky")
}

func TestGoroutinesThatOnlyChangedStackOrComeAndGoAreNotStuck(t *testing.T) {
	healthy(8).goroutines(line(0, 7), "runtime.selectgo", app+"poll", app+"run").goroutines(line(50, -7), "time.Sleep", app+"wait", app+"run").diagnose(t).is(result.NoLeak)
	load := points(100, 200, 300, 380, 520, 670, 760, 630, 870, 960, 910, 1050)
	newProgram(12).goroutines(load, "time.Sleep", app+"work").mib(evidence.Stacks, func(i int) float64 { return load(i) / 25 }).diagnose(t).
		is(result.Suspect).by("follows-load").causes()
}

func TestThousandsOfGoroutinesAtOnePlaceAreNamedWhateverTheirShare(t *testing.T) {
	newProgram(1).goroutines(level(3000), "runtime.chansend", app+"notify").figure(evidence.Goroutines, level(90_000)).diagnose(t).
		causes("stuck-goroutine notify").says("Nobody is left to receive")
}

func TestSeriesThatNoKnownLibraryMakesAreOneLeakWithTheirMemory(t *testing.T) {
	with := func(seriesAMinute int) outcome {
		p := leaky(8)
		for i, s := range p.life.Snapshots {
			series := 100 + seriesAMinute*i
			s.Families = []evidence.Family{{Name: "rows", Series: series, Sum: float64(series), Labels: []evidence.Label{{Name: "instance", Values: series}}}}
		}
		return p.diagnose(t)
	}
	if d := with(4000).causes("metric-cardinality remember"); len(d.Drivers) > 0 {
		t.Errorf("the drivers are %+v", d.Drivers)
	}
	with(50).causes("unbounded-growth remember", "metric-cardinality")
}
