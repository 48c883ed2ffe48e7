package result

import "github.com/caulk-dev/caulk/internal/ledger"

// Detail is what charts need and the JSON form does not carry.
type Detail struct {
	// Timeline is nil if fewer than two moments have a ledger.
	Timeline *Timeline
	// Trees are those of the heap and of the goroutines, where there are profiles.
	Trees []Tree
	// Sites gives the heap over time of the culprits whose findings have no series, by function.
	Sites map[string]*Series
}

// An Axis says what the positions on a chart are.
type Axis string

// The axes.
const (
	UnixSeconds    Axis = "time"
	ElapsedSeconds Axis = "elapsed"
	SnapshotNumber Axis = "snapshot"
)

// A Timeline is the ledger over time, across restarts.
type Timeline struct {
	Axis Axis
	// Parts are those that are ever above zero, in the ledger's order.
	Parts []ledger.Part
	// Runs are in order, and do not overlap.
	Runs []TimelineRun
	// Omitted counts the lifetimes that are not drawn, such as those of other replicas.
	Omitted int
	// Thinned says that only the highs and lows of a long recording were kept.
	Thinned bool
	// Kills are the positions of OOM kills.
	Kills []float64
	// Forecast follows the memory that the kernel cannot reclaim from the last run up to the limit.
	Forecast []ForecastPoint
}

// A TimelineRun is one lifetime. Judged marks the one that the verdict rests on.
type TimelineRun struct {
	X       []float64
	Ledgers []ledger.Ledger
	Judged  bool
}

// A ForecastPoint is the bytes that are expected at a position.
type ForecastPoint struct {
	X     float64
	Bytes Estimate
}

// A Tree splits bytes or goroutines by stack, outermost call first.
type Tree struct {
	Unit Unit
	// Growth says that it holds what each stack gained from the first profile to the last. Otherwise
	// there is one profile, and it holds what stands there.
	Growth bool
	// Lost is what the stacks that shrank lost. They are not in the tree.
	Lost float64
	Root *Call
}

// A Call is a function in a Tree. Its value includes those of its callees, which are largest first.
type Call struct {
	Function string
	Value    float64
	// Own marks the user's code, and Culprit a function that a cause names.
	Own, Culprit bool
	Callees      []*Call
}
