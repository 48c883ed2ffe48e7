package verdict

import (
	"go/version"

	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
)

const (
	// NeverFell doubts the level of a total that is too small for its rise to count as growth.
	NeverFell RuleID = "never-fell"
	// Newborn doubts the level of a process that has only just started, as the head of a gctrace shows one.
	Newborn RuleID = "newborn"
)

const (
	// lateRise is how far above its median a figure that never fell may end, and still be called level.
	lateRise = 1.2
	// newbornSeconds is too young for a process to have begun its work.
	newbornSeconds = 2
	// wasteShare is the part of the spans in use that, empty, is worth a word. Size classes waste an eighth.
	wasteShare = 0.3
)

func neverFell(_ *Case, c *Claim) []Doubt {
	_, falls := c.Figure.Moves()
	return doubt(c.Kind == Level && c.Figure.Quantity == measure.TotalMemory && falls == 0 && c.Figure.Last() >= lateRise*c.Figure.Median(),
		Doubt{Rule: NeverFell, Caps: result.Inconclusive})
}

func newborn(_ *Case, c *Claim) []Doubt {
	age, known := c.Run.Age()
	return doubt(c.Kind == Level && c.Run.Timed && known && age < newbornSeconds, Doubt{Rule: Newborn, Caps: result.Inconclusive})
}

// SpanWaste returns the empty room in the spans that are in use, if it is much. Over a series it is not
// remarked on, since there the heap's own trend says whether that room gets filled.
func (r *Run) SpanWaste() float64 {
	unused, _ := r.Latest(evidence.HeapUnused)
	objects, _ := r.Latest(evidence.HeapObjects)
	if r.Followed() || unused < max(farMoreBytes, wasteShare*(unused+objects)) {
		return 0
	}
	return unused
}

// LazilyReleased returns the heap that the runtime has released, if that is much and may still be counted.
// Go 1.12 to 1.15 release with MADV_FREE, and a later one only if it is told to.
func (r *Run) LazilyReleased() float64 {
	released, _ := r.Latest(evidence.HeapReleased)
	_, measured := r.Latest(evidence.LazyFree)
	unknown, totalKnown := r.Memory.Now.Sum(ledger.Unexplained, ledger.Native, ledger.Anonymous)
	if measured || r.Followed() || version.Compare(r.Build.GoVersion, "go1.16") >= 0 ||
		released < max(farMoreBytes, r.Heap().Last()) || totalKnown && (unknown < released/2 || released < unknown/2) {
		return 0
	}
	return released
}
