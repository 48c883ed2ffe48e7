package html

import (
	"math"

	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/result"
)

// charts is the JSON that the scripts draw.
type charts struct {
	Timeline *timeline `json:"timeline,omitempty"`
	Curves   []curve   `json:"curves,omitempty"`
	// Pair is one figure before a change and after it.
	Pair   []curve     `json:"pair,omitempty"`
	Flames []flameTree `json:"flames,omitempty"`
}

type timeline struct {
	Axis     result.Axis     `json:"axis"`
	Parts    []part          `json:"parts"`
	Runs     []run           `json:"runs"`
	Kills    []float64       `json:"kills,omitempty"`
	Limit    int64           `json:"limit,omitempty"`
	Rollout  int64           `json:"rollout,omitempty"`
	Forecast []forecastPoint `json:"forecast,omitempty"`
}

type part struct {
	Key   ledger.Part `json:"key"`
	Label string      `json:"label"`
}

type run struct {
	X []float64 `json:"x"`
	// Bytes has a value for each part, at each position.
	Bytes  [][]float64 `json:"bytes"`
	Judged bool        `json:"judged,omitempty"`
}

type forecastPoint struct {
	X float64 `json:"x"`
	result.Estimate
}

type curve struct {
	Name string      `json:"name"`
	Unit result.Unit `json:"unit"`
	Axis result.Axis `json:"axis"`
	X    []float64   `json:"x"`
	Y    []float64   `json:"y"`
}

type flameTree struct {
	Unit result.Unit `json:"unit"`
	Root call        `json:"root"`
}

// A call has the form that d3-flame-graph reads.
type call struct {
	Name     string  `json:"name"`
	Function string  `json:"function,omitempty"`
	Value    float64 `json:"value"`
	Own      bool    `json:"own,omitempty"`
	Culprit  bool    `json:"culprit,omitempty"`
	Children []call  `json:"children,omitempty"`
}

func newTimeline(t *result.Timeline, d *result.Diagnosis) *timeline {
	out := &timeline{Axis: t.Axis, Parts: []part{}, Kills: t.Kills, Limit: d.LimitBytes}
	if d.BeganWith != nil && t.Axis == result.UnixSeconds {
		out.Rollout = d.BeganWith.At.Unix()
	}
	for _, p := range t.Parts {
		out.Parts = append(out.Parts, part{p, p.Label()})
	}
	for _, r := range t.Runs {
		drawn := run{X: r.X, Judged: r.Judged}
		for _, l := range r.Ledgers {
			bytes := make([]float64, len(t.Parts))
			for i, p := range t.Parts {
				bytes[i] = math.Round(l.Parts[p])
			}
			drawn.Bytes = append(drawn.Bytes, bytes)
		}
		out.Runs = append(out.Runs, drawn)
	}
	for _, point := range t.Forecast {
		out.Forecast = append(out.Forecast, forecastPoint{point.X, point.Bytes})
	}
	return out
}

func newFlameTree(tree result.Tree) flameTree {
	root := newCall(tree.Root)
	root.Name = "all"
	return flameTree{tree.Unit, root}
}

func newCall(c *result.Call) call {
	out := call{Name: report.ShortName(c.Function), Function: report.Clean(c.Function), Value: c.Value, Own: c.Own, Culprit: c.Culprit}
	for _, callee := range c.Callees {
		out.Children = append(out.Children, newCall(callee))
	}
	return out
}
