package catalog

import "time"

// A Kind identifies a known cause, such as "transport-cache".
type Kind string

// The kinds that are recognised by their shape, not by their signs.
const (
	StuckGoroutine    Kind = "stuck-goroutine"
	Timer             Kind = "timer"
	UnboundedGrowth   Kind = "unbounded-growth"
	MetricCardinality Kind = "metric-cardinality"
	MemoryLimit       Kind = "memory-limit"
	Spike             Kind = "spike"
	BoundedCache      Kind = "bounded-cache"
	LargeSites        Kind = "large-sites"
	Zombies           Kind = "zombies"
)

// The kinds that lie with the cluster or a client, and not with a function.
const (
	InformerCache   Kind = "informer-cache"
	InboundRequests Kind = "inbound-requests"
)

// The kinds that are recognised by the part of memory that holds the bytes.
const (
	KernelSlab      Kind = "kernel-slab"
	PageCache       Kind = "page-cache"
	HugePages       Kind = "huge-pages"
	RuntimeRetained Kind = "runtime-retained"
	Native          Kind = "native"
	Tmpfs           Kind = "tmpfs"
	GoroutineStacks Kind = "goroutine-stacks"
	Sockets         Kind = "sockets"
)

// A Class says what sort of trouble a kind is.
type Class string

// The classes.
const (
	// Leak is a leak in Go code.
	Leak Class = "leak"
	// Large is memory that is large but does not leak.
	Large Class = "large"
	// OutsideHeap is memory that no Go object holds.
	OutsideHeap Class = "outside-heap"
)

// Classes lists every class.
func Classes() []Class { return []Class{Leak, Large, OutsideHeap} }

// An Entry is one known cause.
type Entry struct {
	Kind  Kind  `yaml:"kind"`
	Class Class `yaml:"class"`
	// Title says in one line what is going on.
	Title       string `yaml:"title"`
	Explanation string `yaml:"explanation"`
	// Fix says in a sentence or two what to change, whatever the versions.
	Fix string `yaml:"fix"`
	// Example shows the fix in a few lines of code.
	Example string `yaml:"example"`
	// Next is the zero value where no command tells more.
	Next Step `yaml:"next"`
	// CountsFrom is the size at which the signs count when there is no history.
	CountsFrom Size  `yaml:"counts_from"`
	Signs      Signs `yaml:"signs"`
	// Includes lists the kinds that are part of this leak when they grow with it, as a leaked
	// tracer provider's gRPC connection is.
	Includes []Kind `yaml:"includes"`
	// IdleTimeout is how long unused resources of this kind may stay before they are released.
	// Growth that was watched for less than that may still level off.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	Versions    []Advice      `yaml:"versions"`
}

// A Step is a command to run inside the container, which tells more about a cause.
type Step struct {
	// Why says what the command shows. It has no closing punctuation.
	Why string `yaml:"why"`
	// Command is a single command, so that it can follow "kubectl exec POD --".
	Command string `yaml:"command"`
}

// Size is an amount that matters. Either figure is enough; 0 means that it does not apply.
type Size struct {
	MiB        int `yaml:"mib"`
	Goroutines int `yaml:"goroutines"`
}

// Signs are the marks that a cause leaves in each sort of evidence. Every section is optional.
type Signs struct {
	// Heap matches any frame of a stack that allocates what this cause keeps.
	Heap Symbols `yaml:"heap"`
	// Goroutine matches any frame of a goroutine that this cause leaves behind.
	Goroutine Symbols `yaml:"goroutine"`
	// Decoding matches those of the heap signs that hold even where the user's code runs under them.
	Decoding Symbols `yaml:"decoding"`
	// Metadata and ManagedFields match the frames that decode those parts of an API object.
	Metadata      Symbols `yaml:"metadata"`
	ManagedFields Symbols `yaml:"managed_fields"`
	// Stream matches the frames that run a handler whose client has no goroutine of its own to show that
	// it is still there.
	Stream Symbols `yaml:"stream"`
	// Unary matches the frames which show that a call under one of those is no stream.
	Unary Symbols `yaml:"unary"`
	// Consumer matches the frames that run the user's code for each item of a queue with no bound.
	Consumer Symbols `yaml:"consumer"`
	// Acquire matches the library calls that acquire the resource. Their caller is the function
	// to change. They are no sign by themselves.
	Acquire Symbols `yaml:"acquire"`
	// Related matches the frames of other memory that such a leak keeps alive. They are no sign by
	// themselves.
	Related Symbols `yaml:"related"`
	// Row matches a function in a table that has no stacks. Heap signs match there too.
	Row Symbols `yaml:"row"`
	// Together are rows that are a sign only if the table has them all, at about one size.
	Together Symbols `yaml:"together"`
	// Holder matches a type near the end of the path to the memory that this cause keeps.
	Holder TypeNames `yaml:"holder"`
	// Metric names the metrics whose value climbs.
	Metric []string `yaml:"metric"`
	// Log holds phrases of the log lines that come with this cause.
	Log []string `yaml:"log"`
	// Words holds the identifiers by which people name this cause in prose.
	Words []string `yaml:"words"`
	// Source describes the resources of this cause as caulk vet finds them in code.
	Source []Resource `yaml:"source"`
}

// Advice applies to a range of versions of one module.
type Advice struct {
	// Module is a module path, or "go" for the runtime.
	Module string `yaml:"module"`
	// From is the first version that it applies to, and Before the first that it no longer does.
	// Either may be empty.
	From   string `yaml:"from"`
	Before string `yaml:"before"`
	// Note is a line of evidence. In the catalogue, {version} stands for the version seen.
	Note string `yaml:"note"`
	// Fix replaces the entry's fix.
	Fix string `yaml:"fix"`
	// Bounded says that these versions release the resource by themselves.
	Bounded bool `yaml:"bounded"`
}
