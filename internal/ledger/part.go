// Package ledger says which part of a container's memory holds the bytes. Nothing is counted twice,
// and a part that the figures do not give is unknown, not zero.
package ledger

// A Part is one line of the ledger. Its value is its key in JSON.
type Part string

// The parts. Where the figures cannot split a part, the whole stands in place of its pieces.
const (
	Total Part = "total"

	LiveHeap Part = "live_heap"
	Garbage  Part = "garbage"
	IdleHeap Part = "idle_heap"
	Stacks   Part = "stacks"
	Metadata Part = "runtime_metadata"
	Native   Part = "native"
	// Anonymous is the Go runtime's memory and native memory, where Go's own figures are missing.
	Anonymous Part = "anonymous"
	// HugePages is anonymous memory that is charged but not mapped, such as the rest of split huge pages.
	HugePages Part = "huge_pages"

	ActiveCache   Part = "page_cache_active"
	InactiveCache Part = "page_cache_inactive"
	// Cache is page cache that is not known to be active or inactive. It includes tmpfs where that
	// is unknown.
	Cache Part = "page_cache"
	Tmpfs Part = "tmpfs"

	ReclaimableKernel   Part = "kernel_reclaimable"
	UnreclaimableKernel Part = "kernel_unreclaimable"
	// Kernel is kernel memory that is not known to be reclaimable or not.
	Kernel  Part = "kernel"
	Sockets Part = "sockets"

	Unexplained Part = "unexplained"
)

// Parts lists the parts in the order in which they are shown, without Total.
func Parts() []Part {
	return []Part{
		LiveHeap, Garbage, IdleHeap, Stacks, Metadata, Native, Anonymous, HugePages,
		ActiveCache, InactiveCache, Cache, Tmpfs, ReclaimableKernel, UnreclaimableKernel, Kernel, Sockets, Unexplained,
	}
}

var labels = map[Part]string{
	Total: "total", LiveHeap: "live heap", Garbage: "garbage, GC headroom", IdleHeap: "idle heap", Stacks: "goroutine stacks",
	Metadata: "runtime metadata", Native: "native", Anonymous: "Go or native", HugePages: "anonymous, not mapped",
	ActiveCache: "page cache, active", InactiveCache: "page cache, inactive", Cache: "page cache", Tmpfs: "tmpfs",
	ReclaimableKernel: "kernel, reclaimable", UnreclaimableKernel: "kernel, not reclaimable", Kernel: "kernel",
	Sockets: "sockets", Unexplained: "unexplained",
}

// Label names the part for a reader.
func (p Part) Label() string { return labels[p] }

// A Scope says what a ledger's total is.
type Scope string

// The scopes, from the widest.
const (
	// Container is all that is charged to the cgroup.
	Container Scope = "container"
	// WorkingSet is that less the inactive page cache.
	WorkingSet Scope = "working-set"
	// Process is the process's resident memory.
	Process Scope = "process"
	// Known is the sum of the parts that are known, where no figure gives a total.
	Known Scope = "known-parts"
)
