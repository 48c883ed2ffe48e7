// Package words puts an answer into the released schema. It writes every sentence and suggested command
// of a diagnosis, and decides nothing.
package words

import (
	"cmp"
	"math"
	"net/url"
	"slices"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
)

// A teller words one answer.
type teller struct {
	*diagnose.Answer
	// target names the program again in a suggested command, quoted for a shell. It may be "".
	target string
}

// Diagnosis words an answer. Target names the live or recorded program on a command line, if it is known.
func Diagnosis(a *diagnose.Answer, target string) *result.Diagnosis {
	t := teller{a, target}
	d := &result.Diagnosis{
		Schema: result.Schema, Verdict: a.Verdict, Where: a.Where, DecidedBy: string(a.DecidedBy()),
		Summary: t.summary(), Window: t.window(), Series: t.mainSeries(), OOMKills: t.kills(),
		LimitBytes: int64(cmp.Or(a.Run.Setup.Limit, a.Look.Setup.Limit)), History: t.past(),
		Findings: []result.Finding{}, Caveats: t.caveats(), Next: append([]result.Step{}, t.next()...),
	}
	t.addRates(d)
	t.addLedger(d)
	for _, f := range a.Findings {
		d.Findings = append(d.Findings, t.finding(f))
	}
	for _, driver := range a.Drivers {
		d.Drivers = append(d.Drivers, exportDriver(driver))
	}
	if a.Look.Sibling != nil {
		d.Comparison = a.Look.Compare(a.Look.Sibling)
	}
	for _, p := range a.Evidence.Recognised {
		d.Recognised = append(d.Recognised, result.Piece{Source: p.Origin.Source, Line: p.Origin.Line, EndLine: p.EndLine, What: p.What})
	}
	d.Warnings = t.warnings()
	return d
}

func (t teller) warnings() (texts []string) {
	warnings := t.Evidence.Warnings
	if h := t.Evidence.History; h != nil {
		warnings = slices.Concat(warnings, h.Warnings)
	}
	for _, w := range warnings {
		texts = append(texts, w.String())
	}
	return texts
}

func (t teller) addRates(d *result.Diagnosis) {
	switch figure := t.Claim.Figure; {
	case t.Claim.Rate.Value > 0 && (t.Doubt == nil || t.Doubt.Watch == 0):
		d.BytesPerHour = hourly(t.Run.Run, t.Claim.Rate)
	case figure.Rising() && t.Run.Mature() && !figure.Quantity.Counts():
		d.BytesPerHour = hourly(t.Run.Run, figure.Slope)
	}
	if t.Run.Settled() && (t.Claim.Kind == verdict.Level || t.Claim.Kind == verdict.Large) && !t.offset() {
		d.HiddenBytesPerHour = cmp.Or(hourly(t.Run.Run, trend.Interval{Value: t.Run.Main().Hidden}), &result.Estimate{}).Value
	}
	if f := t.Forecast; f != nil {
		// It is a copy, since a scan keeps it, and a pointer into the forecast would keep the whole history.
		d.OOMInSeconds, d.OOMInSecondsRange, d.LimitBytes = new(f.Seconds.Value), estimate(f.Seconds), int64(f.Run.Setup.Limit)
	}
	if t.Grows() {
		d.BeganWith = t.Claim.Rollout()
	}
	if t.Stopgap != nil {
		d.Tonight = new(*t.Stopgap)
		d.Tonight.Advice = t.stopgap()
	}
}

// offset reports whether a site grows as others shrink, so that the total bounds no leak.
func (t teller) offset() bool {
	return slices.ContainsFunc(t.Findings, func(f diagnose.Finding) bool { return f.Site != nil && f.Site.Basis == attribute.Replaces })
}

// kills counts those of the runs from one source, or more if the container's own count says so.
func (t teller) kills() (most int) {
	for _, r := range []*verdict.Run{t.Run, t.Look} {
		killed := r.Peers.Where(func(other *verdict.Run) bool { return other.Source == r.Source && other.Setup.Killed })
		most = max(most, len(killed), r.Setup.Kills)
	}
	return most
}

func (t teller) window() result.Window {
	r := t.Run
	if len(r.Source.Lifetimes) == 0 && !r.Timed {
		return result.Window{}
	}
	w := result.Window{Snapshots: len(r.Snapshots), From: r.From.UTC(), To: r.To.UTC(), Lifetimes: len(r.Source.Lifetimes)}
	if r.Timed {
		w.Seconds = r.Span()
	}
	if uptime, ok := r.Uptime(); ok {
		w.UptimeSeconds = math.Round(uptime)
	}
	return w
}

func (t teller) mainSeries() *result.Series {
	if t.window().Snapshots == 0 {
		return nil
	}
	figure := t.Claim.Figure
	if t.Claim.Kind == verdict.Outside && figure.Len() < 2 {
		figure = t.Run.Main()
	}
	if figure.Len() == 0 {
		figure = t.Run.Goroutines
	}
	unit := result.UnitBytes
	if figure.Quantity.Counts() {
		unit = result.UnitCount
	}
	return Series(t.Run.Run, label(t.Run.Run, figure.Quantity), unit, figure.Series)
}

// addLedger gives the fuller ledger of the judged run and the closer look, unless all that it holds is one
// heap profile's total.
func (t teller) addLedger(d *result.Diagnosis) {
	m := t.Run.Memory
	if len(t.Look.Memory.Now.Parts) > len(m.Now.Parts) {
		m = t.Look.Memory
	}
	now := m.Now
	if _, heapOnly := now.Parts[ledger.LiveHeap]; len(now.Parts) == 0 || heapOnly && len(now.Parts) == 1 {
		return
	}
	d.Ledger, d.LedgerOf = result.Ledger{ledger.Total: int64(now.Total)}, now.Scope
	if set, ok := now.WorkingSet(); ok {
		d.WorkingSetBytes = int64(set)
	}
	for part, bytes := range now.Parts {
		d.Ledger[part] = int64(bytes)
	}
	first := slices.IndexFunc(m.Ledgers, func(l ledger.Ledger) bool { return l.Scope == now.Scope && len(l.Parts) >= len(now.Parts) })
	if first < 0 || first == len(m.Ledgers)-1 || m.Total.Len() < 2 || m != t.Run.Memory {
		return
	}
	d.LedgerGrowth = result.Ledger{ledger.Total: int64(now.Total - m.Ledgers[first].Total)}
	for part, bytes := range now.Parts {
		if before, ok := m.Ledgers[first].Parts[part]; ok {
			d.LedgerGrowth[part] = int64(bytes - before)
		}
	}
}

func exportDriver(d attribute.Driver) result.Driver {
	labels := map[string]string{}
	query, _ := url.ParseQuery(d.Labels) // what cannot be parsed is no label
	for name := range query {
		labels[name] = query.Get(name)
	}
	return result.Driver{Metric: d.Name, Labels: labels, From: d.Values.First(), To: d.Values.Last(), BytesPerUnit: math.Round(100*d.BytesPerUnit) / 100}
}

// Series gives one of a run's series the form that a diagnosis carries. It is nil if there are no points.
func Series(r *attribute.Run, name string, unit result.Unit, s trend.Series) *result.Series {
	if s.Len() == 0 {
		return nil
	}
	out := &result.Series{Name: name, Unit: unit}
	for i, y := range s.Y {
		out.Values = append(out.Values, math.Round(y))
		if r.Timed {
			out.Seconds = append(out.Seconds, math.Round((s.X[i]-r.X[0])*1000)/1000)
		}
	}
	return out
}

func estimate(i trend.Interval) *result.Estimate {
	return &result.Estimate{Value: math.Round(i.Value), Low: math.Round(i.Low), High: math.Round(i.High)}
}

// hourly is nil without times.
func hourly(r *attribute.Run, slope trend.Interval) *result.Estimate {
	if rate, ok := r.Hourly(slope); ok {
		return estimate(rate)
	}
	return nil
}

// label names a figure on a chart. An area goes by the largest of its parts.
func label(r *attribute.Run, q measure.Quantity) string {
	if name := quantities[q].label; name != "" {
		return name
	}
	now := r.Memory.Now
	return slices.MaxFunc(r.Memory.Area(q).Parts, func(x, y ledger.Part) int { return cmp.Compare(now.Parts[x], now.Parts[y]) }).Label()
}
