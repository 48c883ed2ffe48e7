package metricnames

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/cgroup"
)

// Metrics lists what a history needs of a dialect.
func (d Dialect) Metrics() []string { return slices.Sorted(maps.Keys(d.means)) }

// A Term is a series that a formula uses. Terms are numbers, since a scan evaluates the formulas
// millions of times.
type Term int

type numberedFormula struct {
	figure    evidence.Figure
	sum, less []Term
}

var terms, numbered = number()

func number() (map[string]Term, []numberedFormula) {
	terms := map[string]Term{usedStack: 0, usedOther: 1}
	of := func(names []string) (list []Term) {
		for _, name := range names {
			if _, ok := terms[name]; !ok {
				terms[name] = Term(len(terms))
			}
			list = append(list, terms[name])
		}
		return list
	}
	var all []numberedFormula
	for _, f := range formulas {
		all = append(all, numberedFormula{f.figure, of(f.sum), of(f.less)})
	}
	return terms, all
}

var detailedTypeToClass = strings.NewReplacer("/", "_", "-", "_")

// TermOf says whether a series of a program's is one that gives a figure.
func TermOf(metric string, label func(name string) string) (Term, bool) {
	for _, d := range Dialects {
		if name, ok := d.means[metric]; ok {
			metric = name
			break
		}
	}
	if metric == used {
		if metric += "/" + label(TypeLabel); label(DetailedTypeLabel) != "" {
			metric = classes + detailedTypeToClass.Replace(label(DetailedTypeLabel)) + "_bytes"
		}
	}
	term, ok := terms[metric]
	return term, ok
}

// A Reading has the value of each [Term] for one process at one moment, or NaN.
type Reading []float64

// NewReading returns a Reading with no values.
func NewReading() Reading { return slices.Repeat(Reading{math.NaN()}, len(terms)) }

// Fill sets a term's value unless it has one.
func (r Reading) Fill(term Term, value float64) {
	if math.IsNaN(r[term]) {
		r[term] = value
	}
}

// Figures works the figures out. With no better figure for the heap, the spans in use stand in for
// their objects, and standIn says so.
func (r Reading) Figures() (found evidence.Figures, standIn bool) {
	for _, f := range numbered {
		if !found.Has(f.figure) {
			Set(&found, f.figure, r.total(f.sum)-r.total(f.less))
		}
	}
	// OpenTelemetry gives only what is mapped and not released, which is all that a ledger needs of the two.
	if unreleased := r[terms[usedStack]] + r[terms[usedOther]]; unreleased > 0 && !found.Has(evidence.RuntimeMapped) {
		gone, _ := found.Get(evidence.HeapReleased)
		Set(&found, evidence.HeapReleased, gone)
		Set(&found, evidence.RuntimeMapped, unreleased+gone)
	}
	if inUse := r[terms[heapInUse]]; inUse > 0 && !found.Has(evidence.HeapObjects) && !found.Has(evidence.LiveHeap) {
		standIn = Set(&found, evidence.HeapObjects, inUse)
	}
	return found, standIn
}

func (r Reading) total(list []Term) (sum float64) {
	for _, term := range list {
		sum += r[term]
	}
	return sum
}

// Set records a metric's value as a figure, and reports whether it did. It translates the values that
// stand for "off", and leaves out those that stand for "not known".
func Set(figures *evidence.Figures, figure evidence.Figure, value float64) bool {
	switch {
	case figure == evidence.GCPercent && (value < 0 || value > math.MaxInt32):
		value = -1 // The runtime exports -1 as an unsigned number.
	case figure == evidence.GoMemoryLimit && value >= math.MaxInt64, figure == evidence.Limit && value == 0:
		value = math.Inf(1)
	case math.IsNaN(value) || math.IsInf(value, 0) || value < 0, value == 0 && slices.Contains(neverZero, figure):
		return false
	case figure == evidence.Limit:
		value = cgroup.Limit(value)
	}
	figures.Set(figure, value)
	return true
}

// neverZero are the figures that read 0 before the first GC, on cgroup v2, or in a container that has ended.
var neverZero = []evidence.Figure{
	evidence.LiveHeap, evidence.LastGC, evidence.ProcessStart, evidence.Kernel, evidence.WorkingSet, evidence.Usage, evidence.Anon,
}
