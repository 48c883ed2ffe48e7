# Where libraries call the user's code again and again. Each item has a description, and rules of
# which any one is enough. "scoped" says that the context that it is given ends with the call.
entries:
  - what: runs for every reconcile
    signatures:
      - takes: [context.Context, sigs.k8s.io/controller-runtime/pkg/reconcile.Request]
        gives: sigs.k8s.io/controller-runtime/pkg/reconcile.Result
      - name: Reconcile
        takes: [sigs.k8s.io/controller-runtime/pkg/reconcile.Request]
      - name: Reconcile
        takes: [context.Context, ""]
    uncalled: [Reconcile, ReconcileKind]
  - what: runs for every admission request
    scoped: true
    signatures:
      - takes: [context.Context, sigs.k8s.io/controller-runtime/pkg/webhook/admission.Request]
      - name: Default
        takes: [context.Context, k8s.io/apimachinery/pkg/runtime.Object]
    uncalled: [ValidateCreate, ValidateUpdate, ValidateDelete]
  - what: runs for every HTTP request
    signatures:
      - takes: [net/http.ResponseWriter, net/http.Request]
      - takes: [net/http.ResponseWriter, net/http.Request, github.com/julienschmidt/httprouter.Params]
      - takes: [github.com/gin-gonic/gin.Context]
      - takes: [github.com/labstack/echo/v4.Context]
      - takes: [github.com/gofiber/fiber/v2.Ctx]
      - takes: [github.com/emicklei/go-restful/v3.Request, github.com/emicklei/go-restful/v3.Response]
  - what: runs for every gRPC call
    scoped: true
    registered_by: ^Register.*Server$
    signatures:
      - takes: [context.Context, "", google.golang.org/grpc.UnaryServerInfo, google.golang.org/grpc.UnaryHandler]
  - what: runs for every event
    signatures:
      - {name: OnAdd, takes: [""]}
      - {name: OnAdd, takes: ["", ""]}
      - {name: OnUpdate, takes: ["", ""]}
      - {name: OnDelete, takes: [""]}
    fields:
      - k8s.io/client-go/tools/cache.ResourceEventHandlerFuncs
      - k8s.io/client-go/tools/cache.ResourceEventHandlerDetailedFuncs
      - k8s.io/client-go/tools/cache.FilteringResourceEventHandler
      - sigs.k8s.io/controller-runtime/pkg/handler.Funcs
      - sigs.k8s.io/controller-runtime/pkg/handler.TypedFuncs
      - sigs.k8s.io/controller-runtime/pkg/predicate.Funcs
      - sigs.k8s.io/controller-runtime/pkg/predicate.TypedFuncs
    passed_to:
      - sigs.k8s.io/controller-runtime/pkg/handler.EnqueueRequestsFromMapFunc
      - sigs.k8s.io/controller-runtime/pkg/handler.TypedEnqueueRequestsFromMapFunc
      - sigs.k8s.io/controller-runtime/pkg/predicate.NewPredicateFuncs
  - what: runs for every item of a workqueue
    calls:
      - k8s.io/client-go/util/workqueue.Interface.Get
      - k8s.io/client-go/util/workqueue.TypedInterface.Get
  - what: runs periodically
    passed_to:
      - k8s.io/apimachinery/pkg/util/wait.Until...
      - k8s.io/apimachinery/pkg/util/wait.Forever
      - k8s.io/apimachinery/pkg/util/wait.JitterUntil...
      - k8s.io/apimachinery/pkg/util/wait.NonSlidingUntil...
      - k8s.io/apimachinery/pkg/util/wait.BackoffUntil...
      - github.com/robfig/cron/v3.(*Cron).AddFunc
    # These repeat a function until it gives true, so they count if it never does.
    polled_by:
      - k8s.io/apimachinery/pkg/util/wait.PollUntil
      - k8s.io/apimachinery/pkg/util/wait.PollUntilWithContext
      - k8s.io/apimachinery/pkg/util/wait.PollUntilContextCancel
      - k8s.io/apimachinery/pkg/util/wait.PollImmediateUntil...
      - k8s.io/apimachinery/pkg/util/wait.PollInfinite...
      - k8s.io/apimachinery/pkg/util/wait.PollImmediateInfinite...

# The same, but what only these repeat is a warning.
tentative:
  - what: runs for every scrape
    scoped: true
    signatures:
      - {name: Collect, takes: [chan<- github.com/prometheus/client_golang/prometheus.Metric]}
    passed_to:
      - github.com/prometheus/client_golang/prometheus.NewGaugeFunc
      - github.com/prometheus/client_golang/prometheus.NewCounterFunc
      - go.opentelemetry.io/otel/metric.WithInt64Callback
      - go.opentelemetry.io/otel/metric.WithFloat64Callback
  - what: runs whenever an informer lists or watches again
    scoped: true
    signatures:
      - name: Watch
        takes: [k8s.io/apimachinery/pkg/apis/meta/v1.ListOptions]
        gives: k8s.io/apimachinery/pkg/watch.Interface
      - name: WatchWithContext
        takes: [context.Context, k8s.io/apimachinery/pkg/apis/meta/v1.ListOptions]
    fields:
      - k8s.io/client-go/tools/cache.ListWatch
  - what: runs for every outgoing request
    scoped: true
    signatures:
      - {name: GetRequestMetadata, takes: [context.Context, ""]}
      - {name: ExportSpans, takes: [context.Context, ""]}
  - what: is registered with a library, which calls it back
    scoped: true
    called_back_by: ^((Must)?Register|(Add|Register|Set)\w*(Handler|Callback|Check|Checks|Listener|Observer|Job)|\w*Subscribe)$

# Library functions that call the function that they are given once at most.
once:
  - sync.(*Once).Do
  - sync.Once...

# Names of calls that make a loop wait for input.
waits: [Accept, Recv, RecvMsg, ReadMessage, FetchMessage]

# Names of calls that pace a loop, if it makes them on every turn.
pauses: [Sleep, Wait]

# Names of the methods with which a library's cache or set is read, written and deleted from.
looks_up: [Load, Get, GetByKey, Has, Contains, Peek, LoadOrStore, CompareAndSwap, Swap]
stores: [Store, Set, SetDefault, Add, Insert, Put, LoadOrStore, CompareAndSwap, Swap]
deletes: [Delete, Remove]
