package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Ledger splits one moment's memory. Its parts are whole numbers of bytes, none negative, and
// they sum to its total.
type Ledger struct {
	Scope Scope
	Total float64
	// Parts holds the parts that are known.
	Parts map[Part]float64
	// KernelInferred says that Kernel is what is left over, and was not measured.
	KernelInferred bool
	// Overrun is by how much the parts exceeded the stated total, where that is too much to be the
	// time between two reads. The total is then their sum.
	Overrun float64
}

// overrunShare is how far parts that were read at slightly different moments may exceed the total.
const overrunShare = 0.05

// Split makes the ledger of one moment. Live is the best figure for the live heap, or NaN if there
// is none. The ledger has no parts if the figures say nothing about memory.
func Split(f *evidence.Figures, live float64) Ledger {
	b := books{figures: f, Ledger: Ledger{Parts: map[Part]float64{}}}
	b.Scope, b.Total = b.total()
	b.addFiles()
	b.addAnonymous(live)
	b.addKernel()
	b.close()
	return b.Ledger
}

// OfProcess returns the figures without those of the cgroup, for a process that shares one.
func OfProcess(f *evidence.Figures) *evidence.Figures {
	var own evidence.Figures
	for figure := range evidence.Usage {
		if value, ok := f.Get(figure); ok {
			own.Set(figure, value)
		}
	}
	return &own
}

// Sum adds up some parts, and reports whether any of them is known.
func (l Ledger) Sum(parts ...Part) (sum float64, known bool) {
	for _, part := range parts {
		bytes, ok := l.Parts[part]
		sum, known = sum+bytes, known || ok
	}
	return sum, known
}

// WorkingSet returns what Kubernetes dashboards show, if the ledger gives it.
func (l Ledger) WorkingSet() (float64, bool) {
	inactive, ok := l.Parts[InactiveCache]
	return l.Total - inactive, l.Scope == WorkingSet || l.Scope == Container && ok
}

// MayHideTmpfs reports whether the page cache may be tmpfs, as far as the figures tell.
func (l Ledger) MayHideTmpfs() bool {
	_, known := l.Parts[Tmpfs]
	return !known && l.Parts[Cache] > 0 && l.Scope != Process
}

// Unreclaimable returns the memory that the kernel is known to be unable to take back.
func (l Ledger) Unreclaimable() float64 {
	sum, _ := l.Sum(LiveHeap, Garbage, IdleHeap, Stacks, Metadata, Native, Anonymous, Tmpfs, UnreclaimableKernel, Sockets)
	return sum
}

// books is a ledger being drawn up.
type books struct {
	Ledger
	figures *evidence.Figures
}

// maxBytes is beyond any machine, and small enough that sums of whole bytes stay exact.
const maxBytes = 1 << 48

// get returns a figure in whole bytes. One that no size can be is unknown.
func (b *books) get(figure evidence.Figure) (float64, bool) {
	value, ok := b.figures.Get(figure)
	if !ok || math.IsNaN(value) || value < 0 || value > maxBytes {
		return 0, false
	}
	return math.Round(value), true
}

func (b *books) has(figures ...evidence.Figure) bool {
	for _, figure := range figures {
		if _, ok := b.get(figure); !ok {
			return false
		}
	}
	return true
}

// value returns a figure, or 0 if it is unknown.
func (b *books) value(figure evidence.Figure) float64 {
	value, _ := b.get(figure)
	return value
}

func (b *books) copy(part Part, figure evidence.Figure) {
	if value, ok := b.get(figure); ok {
		b.Parts[part] = value
	}
}

func (b *books) sum() float64 {
	sum, _ := b.Sum(Parts()...)
	return sum
}

func (b *books) total() (Scope, float64) {
	switch {
	case b.has(evidence.Usage):
		return Container, b.value(evidence.Usage)
	case b.has(evidence.WorkingSet, evidence.InactiveFile):
		return Container, b.value(evidence.WorkingSet) + b.value(evidence.InactiveFile)
	case b.has(evidence.WorkingSet):
		return WorkingSet, b.value(evidence.WorkingSet)
	case b.has(evidence.Anon) || b.has(evidence.File) || b.has(evidence.ActiveFile) || b.has(evidence.Shmem) || b.has(evidence.SlabReclaimable):
		return Known, 0
	case b.has(evidence.ProcessAnon, evidence.ProcessFile):
		return Process, b.value(evidence.ProcessAnon) + b.value(evidence.ProcessFile) + b.value(evidence.ProcessShmem)
	case b.has(evidence.Resident):
		return Process, b.value(evidence.Resident)
	}
	return Known, 0
}

func (b *books) addFiles() {
	if b.Scope == Process {
		b.copy(Cache, evidence.ProcessFile)
		b.copy(Tmpfs, evidence.ProcessShmem)
		return
	}
	b.copy(ActiveCache, evidence.ActiveFile)
	b.copy(InactiveCache, evidence.InactiveFile)
	b.copy(Tmpfs, evidence.Shmem)
	if !b.has(evidence.InactiveFile) && b.has(evidence.Usage, evidence.WorkingSet) {
		b.Parts[InactiveCache] = max(b.value(evidence.Usage)-b.value(evidence.WorkingSet), 0)
	}
	// The working set holds an unknown share of the cache, so that cannot be set against it.
	if file, ok := b.get(evidence.File); ok && b.Scope != WorkingSet {
		_, active := b.Parts[ActiveCache]
		_, inactive := b.Parts[InactiveCache]
		switch rest := max(file-b.sum(), 0); {
		case !active || !inactive:
			b.Parts[Cache] = rest
		case !b.has(evidence.Shmem):
			b.Parts[Tmpfs] = rest
		}
	}
}

func (b *books) addKernel() {
	if b.Scope == Process {
		return
	}
	b.copy(Sockets, evidence.Sockets)
	b.copy(ReclaimableKernel, evidence.SlabReclaimable)
	kernel, measured := b.get(evidence.Kernel)
	switch reclaimable, split := b.Parts[ReclaimableKernel]; {
	case measured && split:
		b.Parts[UnreclaimableKernel] = max(kernel-reclaimable, 0)
	case measured:
		b.Parts[Kernel] = kernel
	case !split && b.Scope == Container && b.has(evidence.Anon, evidence.File):
		// Usage is anonymous memory, page cache and the kernel's own, and nothing else.
		b.Parts[Kernel], b.KernelInferred = max(b.Total-b.sum(), 0), true
	}
}

// close makes the parts sum to the total.
func (b *books) close() {
	over := b.sum() - b.Total
	switch {
	case b.Scope == Known:
		b.Total = b.sum()
	case over <= 0:
		b.Parts[Unexplained] = -over
	case over > overrunShare*b.Total:
		b.Scope, b.Total, b.Overrun = Known, b.sum(), over
	default:
		b.Parts[Unexplained] = 0
		b.trim(over, b.largestFirst()...)
	}
}

// trim takes bytes from parts, in order, as far as they go.
func (b *books) trim(bytes float64, parts ...Part) {
	for _, part := range parts {
		if have, ok := b.Parts[part]; ok && bytes > 0 {
			b.Parts[part], bytes = max(have-bytes, 0), bytes-have
		}
	}
}

func (b *books) largestFirst() []Part {
	parts := Parts()
	slices.SortStableFunc(parts, func(x, y Part) int { return cmp.Compare(b.Parts[y], b.Parts[x]) })
	return parts
}
