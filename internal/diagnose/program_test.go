package diagnose_test

import (
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/report/chart"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	period    = 512 * units.KiB
	app       = "acme.io/op/internal/app."
	reconcile = "acme.io/op/internal/controller.(*Reconciler).Reconcile"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

var loadCatalogue = sync.OnceValues(catalog.Load)

func catalogue(t testing.TB) *catalog.Catalog {
	t.Helper()
	known, err := loadCatalogue()
	if err != nil {
		t.Fatal(err)
	}
	return known
}

// stack makes a stack, innermost call first. A frame is a function, with its file after a space if
// that matters; otherwise the file is what -trimpath gives, and lib/ stands for a dependency.
func stack(frames ...string) *evidence.Stack {
	s := &evidence.Stack{}
	for i, frame := range frames {
		function, file, ok := strings.Cut(frame, " ")
		if !ok {
			folder, name := path.Split(function)
			pkg, _, _ := strings.Cut(name, ".")
			file = strings.Replace(folder, "lib/", "lib@v1.0.0/", 1) + pkg + "/" + pkg + ".go"
		}
		s.Frames = append(s.Frames, evidence.Frame{Function: function, File: file, Line: 10 * (i + 1)})
	}
	return s
}

// A program is a made-up lifetime whose profiles hold no sampling noise.
type program struct {
	life *evidence.Lifetime
	opts diagnose.Options
	// given is the rest of the evidence.
	given  evidence.Evidence
	target string
}

// newProgram makes snapshots a minute apart, of a process that started a minute before the first.
func newProgram(snapshots int) *program {
	life := &evidence.Lifetime{Started: start.Add(-time.Minute)}
	for i := range snapshots {
		life.Snapshots = append(life.Snapshots, &evidence.Snapshot{Time: start.Add(time.Duration(i) * time.Minute)})
	}
	return &program{life: life}
}

// A curve gives a value for each snapshot.
type curve func(i int) float64

func line(first, step float64) curve { return func(i int) float64 { return first + step*float64(i) } }
func level(value float64) curve      { return line(value, 0) }
func points(values ...float64) curve { return func(i int) float64 { return values[i] } }

// heap adds a stack that holds so many MiB.
func (p *program) heap(mib curve, frames ...string) *program {
	s := stack(frames...)
	p.life.Stacks = append(p.life.Stacks, s)
	for i, snapshot := range p.life.Snapshots {
		if snapshot.Heap == nil {
			snapshot.Heap = &evidence.Profile{Period: period, Allocated: units.GiB}
		}
		if bytes := int64(mib(i) * units.MiB); bytes > 0 {
			snapshot.Heap.Samples = append(snapshot.Heap.Samples, evidence.Sample{Stack: s, Bytes: bytes, Size: 64, Count: bytes / 64})
		}
	}
	return p
}

func (p *program) goroutines(count curve, frames ...string) *program {
	s := stack(frames...)
	p.life.Stacks = append(p.life.Stacks, s)
	for i, snapshot := range p.life.Snapshots {
		if snapshot.Goroutines == nil {
			snapshot.Goroutines = &evidence.Profile{}
		}
		snapshot.Goroutines.Samples = append(snapshot.Goroutines.Samples, evidence.Sample{Stack: s, Count: int64(count(i))})
	}
	return p
}

func (p *program) figure(f evidence.Figure, value curve) *program {
	for i, snapshot := range p.life.Snapshots {
		snapshot.Figures.Set(f, value(i))
	}
	return p
}

// metric adds a counter or a gauge. They must be added in the order of their names.
func (p *program) metric(name string, cumulative bool, value curve) *program {
	for i, snapshot := range p.life.Snapshots {
		snapshot.Families = append(snapshot.Families, evidence.Family{Name: name, Series: 1, Sum: value(i), Cumulative: cumulative})
	}
	return p
}

// mib sets a figure that is given in MiB.
func (p *program) mib(f evidence.Figure, mib curve) *program {
	return p.figure(f, func(i int) float64 { return mib(i) * units.MiB })
}

func (p *program) aged(uptime time.Duration) *program {
	p.life.Started = start.Add(-uptime)
	return p
}

func (p *program) every(interval time.Duration) *program {
	for i, snapshot := range p.life.Snapshots {
		snapshot.Time = start.Add(time.Duration(i) * interval)
	}
	return p
}

func (p *program) diagnose(t testing.TB) outcome {
	t.Helper()
	return tell(t, p.answer(t), p.target)
}

func (p *program) answer(t testing.TB) *diagnose.Answer {
	ev := p.given
	ev.Lifetimes = []*evidence.Lifetime{p.life}
	return diagnose.Diagnose(&ev, catalogue(t), p.opts)
}

func tell(t testing.TB, a *diagnose.Answer, target string) outcome {
	d := words.Diagnosis(a, target)
	d.Detail = chart.Detail(a)
	return outcome{d, t}
}

// runsOf makes evidence of some lifetimes, oldest first.
func runsOf(lifetimes ...*evidence.Lifetime) *evidence.Evidence {
	return &evidence.Evidence{Lifetimes: lifetimes}
}

func diagnoseAll(t testing.TB, ev *evidence.Evidence, opts diagnose.Options) outcome {
	t.Helper()
	return tell(t, diagnose.Diagnose(ev, catalogue(t), opts), "")
}

// An outcome is a diagnosis with the checks that tests make on it.
type outcome struct {
	*result.Diagnosis
	t testing.TB
}

func (r outcome) is(verdict result.Verdict) outcome {
	r.t.Helper()
	if r.Verdict != verdict {
		r.t.Fatalf("verdict is %s (%s), want %s", r.Verdict, r.Summary, verdict)
	}
	return r
}

func (r outcome) in(where result.Where) outcome {
	r.t.Helper()
	if r.Where != where {
		r.t.Errorf("where is %s (%s), want %s", r.Where, r.Summary, where)
	}
	return r
}

// finds checks all the findings of a role, each given as "kind" or "kind function".
func (r outcome) finds(role result.Role, want ...string) outcome {
	r.t.Helper()
	var got []string
	for _, f := range r.Findings {
		switch {
		case f.Role != role:
		case f.Culprit == nil:
			got = append(got, string(f.Kind))
		default:
			got = append(got, string(f.Kind)+" "+strings.TrimPrefix(f.Culprit.Function, app))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("findings of role %s are %q, want %q", role, got, want)
	}
	return r
}

func (r outcome) causes(want ...string) outcome {
	r.t.Helper()
	return r.finds(result.Cause, want...)
}

func (r outcome) by(rule string) outcome {
	r.t.Helper()
	if r.DecidedBy != rule {
		r.t.Errorf("decided by %s (%s), want %s", r.DecidedBy, r.Summary, rule)
	}
	return r
}

// text joins all the diagnosis's words.
func (r outcome) text() string {
	all := slices.Concat([]string{r.Summary}, r.Caveats, r.Warnings)
	for _, f := range r.Findings {
		all = append(append(all, f.Title, f.Fix), f.Evidence...)
	}
	for _, step := range r.Next {
		all = append(all, step.Why, step.Command)
	}
	if r.Tonight != nil {
		all = append(all, r.Tonight.Advice)
	}
	return strings.Join(all, "\n")
}

func (r outcome) omits(phrase string) outcome {
	r.t.Helper()
	if strings.Contains(r.text(), phrase) {
		r.t.Errorf("%q is in:\n%s", phrase, r.text())
	}
	return r
}

// says checks that the diagnosis's words hold each phrase.
func (r outcome) says(phrases ...string) outcome {
	r.t.Helper()
	text := r.text()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
	return r
}

func near(t testing.TB, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.02*math.Abs(want) {
		t.Errorf("%s is %.0f, want about %.0f", what, got, want)
	}
}
