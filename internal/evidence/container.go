package evidence

import "time"

// A Container is what a manifest or a pod's status says of one container. Sizes are in bytes.
type Container struct {
	Origin Origin
	// Workload is as kubectl takes it, such as "deploy/web" or "pod/web-0".
	Workload  string
	Namespace string
	Name      string
	Image     string
	// Default marks the container that the annotation kubectl.kubernetes.io/default-container names.
	Default bool
	// Sidecar marks an init container that keeps running. Other init containers are left out.
	Sidecar bool
	// Limit is the memory limit, or 0 if there is none.
	Limit float64
	// GoMemoryLimit is GOMEMLIMIT, with a resourceFieldRef resolved, or 0 if it is not set or is off.
	GoMemoryLimit float64
	// HiddenEnv says that GOMEMLIMIT may be set where the manifest does not show it: by envFrom,
	// or from a ConfigMap or a Secret.
	HiddenEnv bool
	// MemoryVolumes are the emptyDir volumes with medium Memory that it mounts.
	MemoryVolumes []MemoryVolume
	Restarts      int
	// OOMKilled says that its current or last run ended in an OOM kill, at KilledAt if that is known.
	OOMKilled bool
	KilledAt  time.Time
	// KilledAfter is how long that run had lasted, or 0 if that is unknown.
	KilledAfter time.Duration
}

// A MemoryVolume is an emptyDir that is kept in memory.
type MemoryVolume struct {
	Name, MountPath string
	// SizeLimit is 0 if there is none.
	SizeLimit float64
}

// A Kill is the kernel's report of an OOM kill.
type Kill struct {
	Origin Origin
	// Process is the name of the process that was killed, or else of the one that ran out.
	Process string
	// NodeWide says that the node ran out of memory, and not the container.
	NodeWide bool
	// Figures are the container's and the process's at that moment, as far as the report gives them.
	Figures Figures
}

// A Crash is the Go runtime's report that the system refused it memory. Sizes are in bytes, or 0 if unknown.
type Crash struct {
	Origin Origin
	// Request is the size of the allocation that failed, and InUse that of the heap at the time.
	Request, InUse float64
	// Frames are the stack of that allocation, innermost first. There may be none.
	Frames []Frame
}
