package result

import "github.com/caulk-dev/caulk/internal/catalog"

// A Verification says whether a change fixed a leak. Unknown values are left out.
type Verification struct {
	Schema  int     `json:"schema"`
	Result  Outcome `json:"result"`
	Summary string  `json:"summary"`
	Before  Side    `json:"before"`
	After   Side    `json:"after"`
	// Findings are the leaks of Before, and then those that only After has.
	Findings []Check  `json:"findings"`
	Caveats  []string `json:"caveats,omitempty"`
	Next     []Step   `json:"next"`
	Warnings []string `json:"warnings,omitempty"`
}

// An Outcome is what a change did to the program's leaks.
type Outcome string

// The outcomes. The first that fits decides.
const (
	Regressed Outcome = "regressed"
	NotFixed  Outcome = "not-fixed"
	Reduced   Outcome = "reduced"
	Unproven  Outcome = "unproven"
	Fixed     Outcome = "fixed"
)

// A Side is one of the two sources, as diagnose sees it alone.
type Side struct {
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	Image   string  `json:"image,omitempty"`
	Window  Window  `json:"window,omitzero"`
	// Series is the same figure on both sides.
	Series *Series `json:"series,omitempty"`
}

// A Status is what became of one leak.
type Status string

// The statuses.
const (
	Gone       Status = "gone"
	Slower     Status = "reduced"
	StillThere Status = "still-there"
	New        Status = "new"
	NotShown   Status = "not-shown"
)

// A Check is one leak, before and after.
type Check struct {
	Kind    catalog.Kind `json:"kind"`
	Title   string       `json:"title"`
	Culprit *Culprit     `json:"culprit,omitempty"`
	Status  Status       `json:"status"`
	Before  Rates        `json:"before"`
	After   Rates        `json:"after"`
	// Work is set where the work of the two runs could be compared.
	Work *Work `json:"work,omitempty"`
	// Evidence holds one short line for the rates, and one for the work.
	Evidence []string `json:"evidence,omitempty"`
}

// Rates say how fast a leak grows. Where it does not, High is the fastest that could hide.
type Rates struct {
	BytesPerHour      *Estimate `json:"bytes_per_hour,omitempty"`
	GoroutinesPerHour *Estimate `json:"goroutines_per_hour,omitempty"`
	SeriesPerHour     *Estimate `json:"series_per_hour,omitempty"`
}

// Work is how busy the second run was, as a multiple of the first.
type Work struct {
	Ratio float64 `json:"ratio"`
	// By is "counter", "call-path" or "program", and Name the metric or the function.
	By   WorkBasis `json:"by"`
	Name string    `json:"name,omitempty"`
}

// A WorkBasis says what work is measured by.
type WorkBasis string

// The bases, from the best.
const (
	// ByCounter is the user's counter, or else the reconciles.
	ByCounter WorkBasis = "counter"
	// ByCallPath is what is allocated under the function that leaked, or one that calls it.
	ByCallPath WorkBasis = "call-path"
	// ByProgram is all that the program allocates, or else its CPU time.
	ByProgram WorkBasis = "program"
)
