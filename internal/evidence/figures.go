package evidence

// A Figure names one exact measurement. Sizes are in bytes.
type Figure uint8

// The figures of the Go runtime and of the process's own metrics.
const (
	// LiveHeap is the heap that the last GC marked as live.
	LiveHeap Figure = iota
	// HeapObjects is the heap in objects, live or not yet swept.
	HeapObjects
	// HeapUnused is the free room in spans that are in use.
	HeapUnused
	// HeapFree is idle heap that has not been released to the operating system.
	HeapFree
	// HeapReleased is idle heap that has been released.
	HeapReleased
	// HeapGoal is the heap size at which the next GC is due to end.
	HeapGoal
	// HeapAllocated counts the bytes allocated since the process started.
	HeapAllocated
	// Stacks is the memory of goroutine stacks, and of thread stacks that Go allocated.
	Stacks
	// RuntimeMetadata is the rest of what the runtime has mapped for itself.
	RuntimeMetadata
	// RuntimeMapped is everything that the runtime has mapped, released heap included.
	RuntimeMapped
	// GCPercent is GOGC. It is negative when the GC is off.
	GCPercent
	// GoMemoryLimit is GOMEMLIMIT. It is +Inf when none is set.
	GoMemoryLimit
	// LastGC is when the last GC ended, in Unix seconds.
	LastGC
	// Goroutines counts goroutines.
	Goroutines
	// OpenFiles counts open file descriptors.
	OpenFiles
	// Resident is the process's resident memory, mapped files included.
	Resident
	// ProcessStart is when the process started, in Unix seconds.
	ProcessStart
	// Uptime is the process's age in seconds, where a source gives that in place of a time.
	Uptime
	// ProcessCPU counts the CPU seconds used since the process started.
	ProcessCPU
	// Reconciles counts the reconciles of all controllers since the process started.
	Reconciles

	// The figures of /proc/PID.

	// ProcessAnon is the process's resident anonymous memory.
	ProcessAnon
	// ProcessFile is the resident part of the files that it maps.
	ProcessFile
	// ProcessShmem is its resident shared memory.
	ProcessShmem
	// ProcessHuge is the part of ProcessAnon that is in transparent huge pages.
	ProcessHuge
	// LazyFree is the part of ProcessAnon that was given up with MADV_FREE and not yet taken back.
	LazyFree
	// HeapResident is the part of ProcessAnon that lies at the addresses of Go's heap.
	HeapResident
	// Zombies counts the children that have exited and were never waited for.
	Zombies

	// The figures of the container's cgroup, in the meaning that cgroup v2 gives them.

	// Usage is all that is charged to the container.
	Usage
	// WorkingSet is Usage less InactiveFile. It is set only where a source states it.
	WorkingSet
	// Limit is the container's memory limit. It is +Inf when none is set.
	Limit
	// Anon is anonymous memory that is mapped: v1's rss.
	Anon
	// AnonHuge is the part of Anon that is in transparent huge pages.
	AnonHuge
	// ActiveAnon and InactiveAnon together are all anonymous memory, mapped or not, and Shmem.
	ActiveAnon
	InactiveAnon
	// File is the page cache, Shmem included: v1's cache.
	File
	// ActiveFile and InactiveFile together are the page cache without Shmem.
	ActiveFile
	InactiveFile
	// Shmem is tmpfs and shared memory.
	Shmem
	// Kernel is all kernel memory but that of sockets: v1's kmem.
	Kernel
	// SlabReclaimable is the part of Kernel that can be reclaimed.
	SlabReclaimable
	// Sockets is the memory of socket buffers that is part of Usage.
	Sockets
	// OOMKills counts the processes that the kernel has killed in the container.
	OOMKills
	// Processes counts the processes in the container.
	Processes

	figureCount
)

// Figures holds the figures of one moment. A figure that was never set is unknown, not zero.
// The zero value is empty.
type Figures struct {
	known  [figureCount]bool
	values [figureCount]float64
}

// Set records a figure.
func (f *Figures) Set(figure Figure, value float64) {
	f.known[figure], f.values[figure] = true, value
}

// Get returns a figure, and whether it is known.
func (f *Figures) Get(figure Figure) (float64, bool) {
	return f.values[figure], f.known[figure]
}

// Has reports whether a figure is known.
func (f *Figures) Has(figure Figure) bool { return f.known[figure] }

// Empty reports whether no figure is known.
func (f *Figures) Empty() bool { return f.known == [figureCount]bool{} }

// Fill takes from other the figures that f lacks.
func (f *Figures) Fill(other *Figures) {
	for figure := range figureCount {
		if other.known[figure] && !f.known[figure] {
			f.Set(figure, other.values[figure])
		}
	}
}
