package measure

import (
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

// A Quantity names a figure that is followed over time.
type Quantity uint8

// The quantities. Those from StackArea on are areas of memory outside the live heap.
const (
	// Other is any that a run does not keep, such as the goroutines at one site.
	Other Quantity = iota
	LiveHeap
	SampledHeap
	StackMemory
	Goroutines
	OpenFiles
	// TotalMemory is the working set where that is known, and otherwise the ledger's total.
	TotalMemory

	StackArea
	IdleHeap
	NativeMemory
	HugePages
	AnonymousMemory
	PageCache
	InactiveCache
	Tmpfs
	KernelMemory
	UnreclaimableKernel
	SocketMemory
	// Remainder is what no figure explains.
	Remainder
)

// Counts reports whether the quantity is a number of things, and not of bytes.
func (q Quantity) Counts() bool { return q == Goroutines || q == OpenFiles }

// A floor is the least growth that counts.
const (
	// heapFloor is the exact live heap's. A healthy process gains less while its pools and lazily built
	// tables fill.
	heapFloor = 2 * units.MiB
	// AreaFloor is that outside the heap. A process's anonymous memory rises by up to 6 MiB as it warms up.
	AreaFloor = 8 * units.MiB
	// countFloor is that of all goroutines, or of open files.
	countFloor = 20
	// sampledFloorSamples is that of the heap profiles' total: twice a site's eight, less their rounding.
	sampledFloorSamples = 15.6
	// levelShare raises a floor for a large figure, which drifts by more with the load.
	levelShare = 0.03
)

const (
	// DefaultPeriod is the runtime's default MemProfileRate.
	DefaultPeriod = 512 << 10
	// coarsePeriods is how many times that makes sampling too coarse to trust.
	coarsePeriods = 8
)

// A Trend is a figure over time, and what it does.
type Trend struct {
	Quantity Quantity
	trend.Series
	trend.Fit
}

// Fit finds the trend of a figure that drifts with the load.
func (a Axis) Fit(q Quantity, s trend.Series, floor float64) Trend {
	return a.fit(q, s, max(floor, levelShare*s.Median()))
}

// FitCount finds the trend of an exact count of one kind of thing, in which any gain over the floor counts.
func (a Axis) FitCount(s trend.Series, floor float64) Trend { return a.fit(Other, s, floor) }

func (a Axis) fit(q Quantity, s trend.Series, floor float64) Trend {
	t := Trend{q, s, trend.Analyze(s, floor)}
	if a.Timed && s.Span() >= MatureSpan && s.Len() >= trend.MinPoints {
		t.allowForDays(floor)
	}
	return t
}

// Rising reports whether the figure still rises steadily at its end.
func (t Trend) Rising() bool { return t.Shape == trend.Rising }

// Unsettled reports whether the figure rose late in a way that is neither a leak's nor over.
func (t Trend) Unsettled() bool { return t.Shape == trend.Slowing || t.Shape == trend.Unsettled }

// Moving reports whether the figure is either.
func (t Trend) Moving() bool { return t.Rising() || t.Unsettled() }

const (
	// accrualRises is the fewest intervals in which a count must rise for its pace to mean anything.
	accrualRises = 3
	// accrualSlack is the factor by which the pace of a few gains may be off.
	accrualSlack = 2.5
	// accrualGains is how many times the gain in the window a count must hold for its age to tell more than the window.
	accrualGains = 3
)

// Accrues reports whether an exact count never falls, and rises at a pace that over the process's age
// accounts for its size. That proves an old leak in a look that is too short for a trend.
func (a Axis) Accrues(count trend.Series) bool {
	age, known := a.Age()
	if rises, falls := count.Moves(); !known || falls > 0 || rises < accrualRises || count.LateGrowth() <= 0 {
		return false
	}
	return AccountsFor(count.Last(), count.Growth(), count.Span(), age)
}

// AccountsFor reports whether a gain over a span, kept up for a process's age, comes to about a count.
func AccountsFor(count, gain, span, age float64) bool {
	built := age * gain / span
	return count >= max(countFloor, accrualGains*gain) && built >= count/accrualSlack && built <= count*accrualSlack
}
