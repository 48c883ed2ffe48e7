package read

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/gctrace"
)

const (
	// maxCycles is how many of a run's GC cycles become snapshots. A trend needs no more.
	maxCycles = 200
	// maxTracedRuns is how many of the latest runs in a gctrace are kept, as of a crash loop.
	maxTracedRuns = 100
)

// addPasted puts into the result what the texts hold besides snapshots. Measured says that some
// evidence is more than prose.
func addPasted(result *evidence.Evidence, texts []*part, measured bool, skipped *problems) {
	for _, p := range texts {
		source, found := p.origin.Source, p.pasted
		result.Tables, result.Pods = append(result.Tables, found.tables...), append(result.Pods, found.pods...)
		result.Crashes, result.Recognised = append(result.Crashes, found.crashes...), append(result.Recognised, found.pieces...)
		result.Defunct = addSightings(result.Defunct, found.defunct...)
		// What lies in a folder beside the evidence need not be about it.
		base := strings.ToLower(filepath.Base(source))
		readme := strings.HasPrefix(base, "readme")
		stray := p.unnamed && measured && (!found.measured || readme)
		ignored := stray && (readme || slices.Contains([]string{".md", ".go", ".yaml", ".yml"}, filepath.Ext(base)))
		if !ignored {
			result.Logs = addSightings(result.Logs, found.logs...)
		}
		if stray && !found.measured && (len(found.logs) == 0 || ignored) {
			skipped.add(source, errUnknown.Error())
		}
		if !stray {
			result.Mentions = addSightings(result.Mentions, found.mentions...)
			if len(result.ProseFigures) < maxProseFigures {
				result.ProseFigures = addSightings(result.ProseFigures, found.figures...)
			}
		}
	}
}

// addTraces makes lifetimes of gctrace's lines. They have no clock in common with other evidence, so
// they go with one other snapshot, as their last, but not with a series.
func addTraces(lifetimes []*evidence.Lifetime, texts []*part, found *problems) []*evidence.Lifetime {
	var cycles []*gctrace.Cycle
	for _, p := range texts {
		cycles = append(cycles, p.pasted.cycles...)
	}
	if len(cycles) == 0 {
		return lifetimes
	}
	if len(lifetimes) > 1 || len(lifetimes) == 1 && len(lifetimes[0].Snapshots) > 1 {
		found.add(cycles[0].Source, "its gctrace lines were not used, since they cannot be lined up with the series of snapshots; give them by themselves")
		return lifetimes
	}
	runs, sideBySide := gctrace.Split(cycles)
	if sideBySide {
		found.add("", sideBySideWarning)
	}
	if len(runs) > maxTracedRuns {
		found.add(cycles[0].Source, fmt.Sprintf("the gctrace lines are of %d runs, and only the last %d were used", len(runs), maxTracedRuns))
		runs = runs[len(runs)-maxTracedRuns:]
	}
	traced := make([]*evidence.Lifetime, len(runs))
	for i, run := range runs {
		traced[i] = &evidence.Lifetime{}
		for _, c := range gctrace.Thin(run, maxCycles) {
			s := &evidence.Snapshot{Name: fmt.Sprintf("%s:%d", filepath.Base(c.Source), c.Line)}
			s.Figures.Set(evidence.LiveHeap, c.Live)
			s.Figures.Set(evidence.HeapGoal, c.Goal)
			s.Figures.Set(evidence.Uptime, c.Uptime)
			traced[i].Snapshots = append(traced[i].Snapshots, s)
		}
	}
	if len(lifetimes) == 1 {
		traced[len(traced)-1] = endWith(traced[len(traced)-1].Snapshots, lifetimes[0])
	}
	return traced
}

// endWith makes a lifetime's only snapshot part of the last of a trace.
func endWith(trace []*evidence.Snapshot, lifetime *evidence.Lifetime) *evidence.Lifetime {
	lone, last := lifetime.Snapshots[0], len(trace)-1
	figures := trace[last].Figures
	figures.Fill(&lone.Figures)
	lone.Figures = figures
	if last > 0 {
		lone.Time = trace[last].Time // The series has one clock, its uptime.
	}
	trace[last], lifetime.Snapshots = lone, trace
	return lifetime
}
