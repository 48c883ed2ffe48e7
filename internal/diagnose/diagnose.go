// Package diagnose turns evidence into an answer: it measures, attributes, and then decides. It does no
// I/O, reads no clock and writes no sentence; package words does that.
package diagnose

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

// Options hold what the user asks for. What they know is in the evidence.
type Options struct {
	// Own lists the import path prefixes of the user's code. If it is empty, they are worked out
	// from the profiles.
	Own []string
	// Container names the program's container, where a manifest has several.
	Container string
	// Per names a counter of the work that the program does.
	Per string
	// Tolerate is the slowest leak that must be ruled out, in bytes an hour, or 0.
	Tolerate float64
}

// An Answer is the verdict, with all that was found.
type Answer struct {
	verdict.Decision
	Case     *verdict.Case
	Evidence *evidence.Evidence
	Known    *catalog.Catalog
	Options  Options

	// Run is the one that the verdict rests on. Look is the same, unless that is from a history and there
	// is a closer look beside it.
	Run, Look *verdict.Run
	// Findings are the causes, then the risks, then the notes.
	Findings []Finding
	Drivers  []attribute.Driver
	// Forecast and Stopgap are nil unless memory that cannot be reclaimed heads for a limit.
	Forecast *Forecast
	Stopgap  *result.Stopgap
}

// Diagnose says whether the program leaks, where, and what to change.
func Diagnose(ev *evidence.Evidence, known *catalog.Catalog, opts Options) *Answer {
	var programs [][]*attribute.Run
	for _, program := range measure.Programs(ev, measure.Options{Container: opts.Container, Per: opts.Per}) {
		runs := make([]*attribute.Run, len(program))
		for i, r := range program {
			runs[i] = attribute.NewRun(r, known, opts.Own)
		}
		programs = append(programs, runs)
	}
	var sibling *attribute.Run
	if ev.Sibling != nil {
		sibling = attribute.NewRun(measure.Programs(ev.Sibling, measure.Options{Container: opts.Container})[0][0], known, opts.Own)
	}

	a := &Answer{Case: verdict.Argue(programs, sibling, opts.Tolerate), Evidence: ev, Known: known, Options: opts}
	a.Decision = verdict.Resolve(a.Case.Claims, a.Case.Doubts)
	a.Run, a.Look = a.Claim.Run, a.Claim.Run
	if looks := a.Run.Peers.Where(func(r *verdict.Run) bool { return r.Source == ev }); len(looks) > 0 && a.Run.Source != ev {
		a.Look = looks[max(slices.IndexFunc(looks, func(r *verdict.Run) bool { return len(r.Growing) > 0 }), 0)]
	}
	a.Findings = a.findings()
	if a.Grows() {
		a.Drivers = a.drivers()
		a.Forecast, a.Stopgap = a.forecast(), a.stopgap()
	}
	return a
}

// Sick reports whether the verdict says that something is wrong.
func (a *Answer) Sick() bool { return a.Verdict != result.NoLeak && a.Verdict != result.Inconclusive }

// Grows reports whether the verdict rests on growth that nothing puts in doubt.
func (a *Answer) Grows() bool { return a.Claim.IsGrowth() && a.Doubt == nil }

// drivers searches the metrics of the judged run, and then those of the closer look.
func (a *Answer) drivers() []attribute.Driver {
	for _, r := range []*verdict.Run{a.Run, a.Look} {
		figure := a.Claim.Figure
		if r != a.Run {
			figure = r.Trend(figure.Quantity)
		}
		gain := a.Claim.Rate.Value * figure.Span()
		if a.Claim.Kind == verdict.Grows && a.Where != result.Unknown { // a goroutine has a stack, and a request has both
			gain = (r.HeapSlope().Value + max(r.Stacks.Slope.Value, 0)) * figure.Span()
		}
		if drivers := r.Drivers(figure.Series, gain); len(drivers) > 0 {
			return drivers
		}
	}
	return nil
}
