package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// ErrNewer is the error for a bundle of a version that this release does not know.
var ErrNewer = errors.New("a newer caulk made this bundle")

// start is how the records begin in every version.
var start = regexp.MustCompile(`^\{\s*"caulk_bundle"\s*:`)

// Is reports whether data is the file in a bundle's zip, of any version.
func Is(data []byte) bool { return start.Match(data[:min(len(data), 64)]) }

// Parse reads the file in a bundle's zip. It gives all of the evidence or none.
func Parse(data []byte) (*Bundle, error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	var version struct {
		Number int `json:"caulk_bundle"`
	}
	if err := json.Unmarshal(first, &version); err == nil && version.Number > Version {
		return nil, fmt.Errorf("%w: it is of version %d, and this caulk reads up to version %d; upgrade caulk", ErrNewer, version.Number, Version)
	}
	var head header
	if err := json.Unmarshal(first, &head); err != nil || head.Version < 1 || head.KeyID == "" {
		return nil, damaged(1, errors.New("no version and key ID"))
	}
	var spent budget
	for line := range bytes.Lines(data) {
		if err := spent.spend(line); err != nil {
			return nil, err
		}
	}
	whole := &evidence.Evidence{}
	r := reader{whole: whole, ev: whole}
	for line := range bytes.Lines(rest) {
		if r.line(line); r.err != nil {
			return nil, damaged(r.records+1, r.err)
		}
	}
	if !r.ended {
		return nil, damaged(r.records+1, errors.New("it is cut short"))
	}
	return &Bundle{KeyID: head.KeyID, Evidence: whole}, nil
}

func damaged(line int, err error) error {
	return fmt.Errorf("the bundle is damaged at line %d (%w); copy it again, or make it again with caulk redact", line, err)
}

// A reader builds evidence from records, and keeps the first error.
type reader struct {
	// ev is the part of the whole that is being read.
	whole, ev *evidence.Evidence
	frames    []evidence.Frame
	life      *evidence.Lifetime
	records   int
	ended     bool
	err       error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) line(text []byte) {
	if r.ended && len(bytes.TrimSpace(text)) == 0 {
		return
	}
	r.records++
	var rec record
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if r.err = decoder.Decode(&rec); r.err != nil {
		return
	}
	switch {
	case r.ended:
		r.fail(errors.New("there is more after the end"))
	case (rec.Stack != nil || rec.Snapshot != nil) && r.life == nil:
		r.fail(errors.New("no lifetime has begun"))
	case (rec.Lifetime != nil || rec.End != nil || rec.History != nil || rec.Sibling != nil) && r.life != nil && len(r.life.Snapshots) == 0:
		r.fail(errors.New("a lifetime has no snapshot"))
	case rec.End != nil:
		if r.ended = true; *rec.End != r.records-1 {
			r.fail(fmt.Errorf("it has %d records of %d", r.records-1, *rec.End))
		}
	default:
		r.add(rec)
	}
}

func (r *reader) add(rec record) {
	switch ev := r.ev; {
	case rec.Frame != nil:
		r.frames = append(r.frames, evidence.Frame{Function: rec.Frame.Function, File: rec.Frame.File, Line: rec.Frame.Line})
	case rec.Lifetime != nil:
		l := rec.Lifetime
		build := evidence.Build{ID: l.BuildID, Binary: l.Binary, Image: l.Image, GoVersion: l.GoVersion}
		r.life = &evidence.Lifetime{Started: l.Started, Build: build, Pod: l.Pod, Killed: l.Killed, Target: l.Target}
		ev.Lifetimes = append(ev.Lifetimes, r.life)
	case rec.Stack != nil:
		r.life.Stacks = append(r.life.Stacks, &evidence.Stack{Frames: convert(rec.Stack.Frames, r.frame), Allocated: rec.Stack.Allocated, AllocatedEarlier: rec.Stack.Earlier})
	case rec.Snapshot != nil:
		r.life.Snapshots = append(r.life.Snapshots, r.snapshot(rec.Snapshot))
	case rec.Holdings != nil:
		r.holdings(rec.Holdings)
	case rec.Container != nil:
		ev.Containers = append(ev.Containers, rec.Container.model())
	case rec.Kill != nil:
		k := rec.Kill
		ev.Kills = append(ev.Kills, evidence.Kill{Origin: k.Origin.model(), Process: k.Process, NodeWide: k.NodeWide, Figures: r.figures(k.Figures)})
	case rec.Crash != nil:
		c := rec.Crash
		ev.Crashes = append(ev.Crashes, evidence.Crash{Origin: c.Origin.model(), Request: float64(c.Request), InUse: float64(c.InUse), Frames: convert(c.Frames, r.frame)})
	case rec.Table != nil:
		ev.Tables = append(ev.Tables, r.table(rec.Table))
	case rec.Pod != nil:
		p := rec.Pod
		ev.Pods = append(ev.Pods, evidence.PodUsage{Origin: p.Origin.model(), Namespace: p.Namespace, Pod: p.Pod, Container: p.Container, WorkingSet: float64(p.WorkingSet)})
	case rec.Log != nil:
		ev.Logs = append(ev.Logs, rec.Log.model())
	case rec.Mention != nil:
		ev.Mentions = append(ev.Mentions, rec.Mention.model())
	case rec.Given != nil:
		if ev.Limit = float64(rec.Given.Limit); rec.Given.Observed != nil {
			o := rec.Given.Observed
			ev.Observed = &evidence.Observed{From: float64(o.From), To: float64(o.To), Over: o.Over}
		}
	case rec.History != nil && r.whole.History == nil:
		r.ev, r.life = &evidence.Evidence{}, nil
		r.whole.History = &evidence.History{Evidence: r.ev, End: rec.History.End, Step: rec.History.Step}
	case rec.Sibling != nil && r.whole.Sibling == nil:
		r.ev, r.life = &evidence.Evidence{}, nil
		r.whole.Sibling = r.ev
	case rec.Warning != nil:
		ev.Warnings = append(ev.Warnings, evidence.Warning{Message: *rec.Warning})
	default:
		r.fail(errors.New("the record is empty"))
	}
}

func (r *reader) frame(n int) evidence.Frame {
	if n < 0 || n >= len(r.frames) {
		r.fail(fmt.Errorf("there is no frame %d", n))
		return evidence.Frame{}
	}
	return r.frames[n]
}

func (r *reader) snapshot(s *snapshot) *evidence.Snapshot {
	if !slices.IsSortedFunc(s.Families, func(a, b family) int { return strings.Compare(a.Name, b.Name) }) {
		r.fail(errors.New("the metrics are out of order"))
	}
	return &evidence.Snapshot{
		Name: s.Name, Time: s.Time, Figures: r.figures(s.Figures), Families: convert(s.Families, family.model),
		Heap: r.profile(s.Heap), Goroutines: r.profile(s.Goroutines), Leaked: r.profile(s.Leaked),
	}
}

func (r *reader) profile(p *profile) *evidence.Profile {
	if p == nil {
		return nil
	}
	samples := convert(p.Samples, func(s sample) evidence.Sample {
		if s[0] < 0 || s[0] >= int64(len(r.life.Stacks)) {
			r.fail(fmt.Errorf("there is no stack %d", s[0]))
			return evidence.Sample{}
		}
		return evidence.Sample{Stack: r.life.Stacks[s[0]], Count: s[1], Bytes: s[2], Size: s[3], Freed: s[4]}
	})
	for _, w := range p.Waits {
		if w.Sample < 0 || w.Sample >= len(samples) {
			r.fail(fmt.Errorf("there is no sample %d", w.Sample))
			break
		}
		samples[w.Sample].Wait = &evidence.Wait{Reason: w.Reason, Minutes: w.Minutes}
	}
	return &evidence.Profile{Origin: p.Origin.model(), Samples: samples, Period: p.Period, Allocated: p.Allocated, Total: p.Total}
}

func (r *reader) figures(named map[string]number) evidence.Figures {
	var figures evidence.Figures
	for name, value := range named {
		figure, ok := figureNames[name]
		if !ok {
			r.fail(fmt.Errorf("there is no figure %.40q", name))
		}
		figures.Set(figure, float64(value))
	}
	return figures
}

func (r *reader) table(t *table) *evidence.Table {
	measure, ok := measureNames[t.Measure]
	if !ok {
		r.fail(fmt.Errorf("there is no measure %.40q", t.Measure))
	}
	rows := convert(t.Rows, func(w row) evidence.Row {
		callers := convert(w.Callers, func(c call) evidence.Call { return evidence.Call{Frame: r.frame(c.Frame), Value: float64(c.Value)} })
		return evidence.Row{Frame: r.frame(w.Frame), Flat: float64(w.Flat), Cum: float64(w.Cum), Callers: callers}
	})
	return &evidence.Table{
		Origin: t.Origin.model(), Time: t.Time, Binary: t.Binary, Measure: measure,
		Total: float64(t.Total), Diff: t.Diff, Filtered: t.Filtered, Rows: rows,
	}
}

func (f family) model() evidence.Family {
	labels := convert(f.Labels, func(l label) evidence.Label { return evidence.Label{Name: l.Name, Values: l.Values} })
	return evidence.Family{Name: f.Name, Series: f.Series, Sum: float64(f.Sum), Cumulative: f.Cumulative, Labels: labels}
}

func (c *container) model() evidence.Container {
	return evidence.Container{
		Origin: c.Origin.model(), Workload: c.Workload, Namespace: c.Namespace, Name: c.Name, Image: c.Image,
		Default: c.Default, Sidecar: c.Sidecar, Limit: float64(c.Limit), GoMemoryLimit: float64(c.GoMemoryLimit), HiddenEnv: c.HiddenEnv,
		Restarts: c.Restarts, OOMKilled: c.OOMKilled, KilledAt: c.KilledAt, KilledAfter: c.KilledAfter,
		MemoryVolumes: convert(c.MemoryVolumes, func(v volume) evidence.MemoryVolume {
			return evidence.MemoryVolume{Name: v.Name, MountPath: v.MountPath, SizeLimit: float64(v.SizeLimit)}
		}),
	}
}

func (s *sighting) model() evidence.Sighting {
	return evidence.Sighting{Origin: s.Origin.model(), Phrase: s.Phrase, Count: s.Count}
}

func (o origin) model() evidence.Origin { return evidence.Origin{Source: o.Source, Line: o.Line} }
