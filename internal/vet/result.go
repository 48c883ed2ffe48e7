package vet

import (
	"fmt"
	"go/token"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

// schema is the version of the JSON. It changes only when a field changes its meaning or goes.
const schema = 1

// A Result is what a run found.
type Result struct {
	Schema int `json:"schema"`
	// Findings are in the order of their severity, then of their place.
	Findings []Finding `json:"findings"`
	// Packages is the number that were analysed.
	Packages int            `json:"packages"`
	Skipped  []load.Skipped `json:"skipped,omitempty"`
	// Ignored is the number of findings that comments silenced.
	Ignored int `json:"ignored,omitempty"`
	// Baselined is the number of findings that the baseline accepts, and Stale that of its items which
	// match none.
	Baselined int `json:"baselined,omitempty"`
	Stale     int `json:"stale,omitempty"`
	// Warnings are about the run, not about leaks.
	Warnings []string `json:"-"`
}

// Severity says whether a finding fails the run.
type Severity string

// The severities, named as in SARIF.
const (
	// Error is a leak.
	Error Severity = "error"
	// Warning is waste that is bounded, that leaks only under conditions that the code does not show, or
	// that a tentative check found.
	Warning Severity = "warning"
)

// A Finding is one site that acquires a resource again and again.
type Finding struct {
	Kind     catalog.Kind `json:"kind"`
	Severity Severity     `json:"severity"`
	// Place is the site. Its function is the declared one, even if the site is in a closure.
	Place
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Repeats says why the first function of the chain repeats, as in "runs for every reconcile".
	Repeats string `json:"repeats"`
	// Chain runs from the entry point to the call that acquires.
	Chain []Place `json:"chain"`
	// Callers are all the repeating calls that lose the resource, if its function returns it.
	Callers []Place `json:"callers,omitempty"`

	site token.Pos
	// accepted is the finding as a baseline has it.
	accepted accepted
}

// A Place is a position in a function.
type Place struct {
	Function string `json:"function"`
	// File is relative to the current folder, if it is inside that.
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Character is Column counted in code points, not bytes, or 0 if the file cannot be read.
	Character int `json:"-"`
}

// Position is the place as file:line:column.
func (p Place) Position() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Count returns the number of findings of a severity.
func (r *Result) Count(severity Severity) int {
	n := 0
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}
