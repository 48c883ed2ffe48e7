package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// An Outline is a diagnosis in words, for the formats that have room for all of it. Its text is
// clean, but not escaped for any format.
type Outline struct {
	Verdict result.Verdict
	Summary string
	// Subject names the workload and Window the evidence, as far as they are known.
	Subject, Window string
	Facts           []Fact
	// Causes explain the verdict, and Remarks are the risks and notes.
	Causes, Remarks []Section
	// Drivers are the metrics that the growth follows, and Tonight how to live with it for now.
	Drivers []string
	Tonight string
	// Memory gives the total of Ledger, and the limit.
	Memory string
	Ledger []LedgerLine
	// Compared says that there is a healthy sibling, even if nothing differs.
	Compared    bool
	Differences []DifferenceLine

	Caveats, Read, Warnings []string
	Next                    []result.Step
}

// A Fact is a headline figure.
type Fact struct{ Name, Value, Remark string }

// A Section is a finding in words.
type Section struct {
	Role                   result.Role
	Kind, Title, Size, Fix string
	// Culprit is nil where no function is to blame.
	Culprit *Place
	// Verb says what to do about the culprit, or that it only allocates.
	Verb     string
	Likely   bool
	Callers  []Place
	Evidence []string
	// Holder says what holds the memory, and Path leads to it from a root.
	Holder string
	Path   []string
	Series *result.Series
}

// A Place is a function, by its short and its full name, and its file and line.
type Place struct{ Name, Function, Location string }

// A LedgerLine is one part of memory. Growth is empty where it is unknown.
type LedgerLine struct {
	Part               ledger.Part
	Label, Now, Growth string
	// Share is its part of the total.
	Share float64
}

// A DifferenceLine sets one figure beside that of the healthy sibling.
type DifferenceLine struct{ Name, Sick, Healthy, Difference string }

// NewOutline puts a diagnosis into words.
func NewOutline(d *result.Diagnosis) *Outline {
	o := &Outline{
		Verdict: d.Verdict, Summary: Clean(d.Summary), Window: window(d.Window), Facts: facts(d), Ledger: ledgerLines(d),
		Memory:  joinKnown("; ", append([]string{ledgerTotal(d)}, besideTotal(d)...)...),
		Caveats: cleanAll(d.Caveats), Warnings: cleanAll(d.Warnings),
	}
	if o.Drivers = driverLines(d.Drivers); d.Tonight != nil {
		o.Tonight = Clean(d.Tonight.Advice)
	}
	if !d.Window.To.IsZero() {
		o.Window = joinKnown(", ", o.Window, "to "+Moment(d.Window.To))
	}
	if h := d.History; h != nil {
		o.Subject = Clean(joinKnown(" · ", h.Namespace, h.Workload, h.Container))
	}
	for _, f := range d.Findings {
		if f.Role == result.Note && d.Verdict == result.NoLeak {
			f.Fix = "" // There is nothing to fix.
		}
		if f.Role == result.Cause {
			o.Causes = append(o.Causes, section(f))
		} else {
			o.Remarks = append(o.Remarks, section(f))
		}
	}
	if o.Compared = d.Comparison != nil; o.Compared {
		o.Differences = differenceLines(d.Comparison)
	}
	for _, piece := range d.Recognised {
		o.Read = append(o.Read, Clean(joinKnown(" of ", lineRange(piece), piece.Source)+": "+piece.What))
	}
	for _, step := range d.Next {
		o.Next = append(o.Next, result.Step{Why: Clean(step.Why), Command: Clean(step.Command)})
	}
	return o
}

// VerdictLabel writes a verdict as a heading, such as "Outside heap".
func VerdictLabel(verdict result.Verdict) string {
	return capital(strings.ReplaceAll(Clean(string(verdict)), "-", " "))
}

// Moment writes a time to the minute, in UTC.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// ShortName drops a function's type parameters and the folders of its import path.
func ShortName(function string) string { return shortName(function) }

func facts(d *result.Diagnosis) []Fact {
	var all []Fact
	if rate := d.BytesPerHour; rate != nil {
		growth := Fact{Name: "Growth", Value: units.Bytes(rate.Value) + " an hour"}
		if low, high := units.Bytes(rate.Low), units.Bytes(rate.High); low != high {
			growth.Remark = low + " to " + high
		}
		all = append(all, growth)
	}
	if d.OOMInSeconds != nil {
		left := "any moment"
		if *d.OOMInSeconds > 0 {
			left = "about " + units.Duration(units.Seconds(*d.OOMInSeconds))
		}
		all = append(all, Fact{"Time to the limit", left, "at this pace"})
	}
	if s := d.Series; s != nil && len(s.Values) > 0 && s.Name != "" {
		all = append(all, Fact{Name: capital(Clean(s.Name)), Value: change(&result.Series{Unit: s.Unit, Values: s.Values})})
	}
	if d.WorkingSetBytes > 0 {
		all = append(all, Fact{"Working set", units.Bytes(float64(d.WorkingSetBytes)), "as dashboards show it"})
	}
	if d.LimitBytes > 0 {
		all = append(all, Fact{Name: "Limit", Value: units.Bytes(float64(d.LimitBytes))})
	}
	if h := d.History; h != nil && h.OOMKills > 0 {
		all = append(all, Fact{Name: "OOM kills", Value: units.Number(float64(h.OOMKills))})
	}
	return all
}

func section(f result.Finding) Section {
	s := Section{
		Role: f.Role, Kind: Clean(string(f.Kind)), Title: strings.TrimSuffix(Clean(f.Title), "."), Size: size(f),
		Fix: Clean(f.Fix), Evidence: cleanAll(f.Evidence), Series: f.Series,
	}
	if c := f.Culprit; c != nil {
		s.Culprit, s.Likely = &Place{shortName(c.Function), Clean(c.Function), location(c.Frame)}, c.Likely
		if s.Verb = "Change"; c.Allocator {
			s.Verb = "Allocated in"
		}
		for _, caller := range c.Callers {
			s.Callers = append(s.Callers, Place{shortName(caller.Function), Clean(caller.Function), location(caller)})
		}
	}
	if h := f.HeldBy; h != nil {
		s.Holder = Clean(holders.What(h)) + ", " + units.Bytes(float64(h.RetainedBytes))
		if h.Shared {
			s.Holder += ", shared with other roots"
		}
		for _, step := range h.Path {
			s.Path = append(s.Path, shortStep(step))
		}
	}
	return s
}

func ledgerLines(d *result.Diagnosis) []LedgerLine {
	var lines []LedgerLine
	for _, part := range ledger.Parts() {
		now, known := d.Ledger[part]
		growth, hasGrowth := d.LedgerGrowth[part]
		if !known || now == 0 && growth == 0 {
			continue
		}
		line := LedgerLine{Part: part, Label: part.Label(), Now: units.Bytes(float64(now)), Share: float64(now) / float64(max(d.Ledger[ledger.Total], 1))}
		if hasGrowth {
			line.Growth = signed(float64(growth), units.Bytes)
		}
		lines = append(lines, line)
	}
	return lines
}

func differenceLines(c *result.Comparison) []DifferenceLine {
	var lines []DifferenceLine
	for i, d := range slices.Concat(c.Parts, c.Sites) {
		name, write := "in "+shortName(d.Name), units.Bytes
		if d.Unit == result.UnitCount {
			name, write = "goroutines "+name, units.Number
		}
		if i < len(c.Parts) {
			name = cmp.Or(ledger.Part(d.Name).Label(), Clean(d.Name))
		}
		lines = append(lines, DifferenceLine{name, write(float64(d.Sick)), write(float64(d.Healthy)), signed(float64(d.Sick-d.Healthy), write)})
	}
	return lines
}

func cleanAll(texts []string) []string {
	var clean []string
	for _, text := range texts {
		clean = append(clean, Clean(text))
	}
	return clean
}

func joinKnown(gap string, pieces ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(pieces), func(piece string) bool { return piece == "" }), gap)
}

func capital(text string) string {
	for _, first := range text {
		return strings.ToUpper(string(first)) + text[len(string(first)):]
	}
	return ""
}
