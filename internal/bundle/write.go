package bundle

import (
	"archive/zip"
	"encoding/json"
	"io"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// Write writes a bundle as a zip. The form has no place for prose, for recognised pieces or for
// the origins of warnings.
func Write(w io.Writer, b Bundle) error {
	archive := zip.NewWriter(w)
	// The earliest time that a zip can hold says nothing of when or where it was made.
	epoch := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: EntryName, Method: zip.Deflate, Modified: epoch})
	if err != nil {
		return err
	}
	out := writer{to: entry, frames: map[evidence.Frame]int{}}
	out.line(json.Marshal(header{Version: Version, KeyID: b.KeyID}))
	out.evidence(b.Evidence)
	if h := b.Evidence.History; h != nil {
		out.record(record{History: &history{End: h.End, Step: h.Step}})
		out.evidence(h.Evidence)
	}
	if b.Evidence.Sibling != nil {
		out.record(record{Sibling: &struct{}{}})
		out.evidence(b.Evidence.Sibling)
	}
	out.record(record{End: new(out.records)})
	if out.err != nil {
		return out.err
	}
	return archive.Close()
}

// A writer writes records until the first error, which it keeps.
type writer struct {
	to      io.Writer
	budget  budget
	records int
	frames  map[evidence.Frame]int
	err     error
}

func (w *writer) line(text []byte, err error) {
	if w.err != nil {
		return
	}
	text = append(text, '\n')
	if err == nil {
		err = w.budget.spend(text)
	}
	if err == nil {
		_, err = w.to.Write(text)
	}
	w.err = err
}

func (w *writer) record(r record) {
	w.line(json.Marshal(r))
	w.records++
}

func (w *writer) evidence(ev *evidence.Evidence) {
	if o := ev.Observed; o != nil {
		w.record(record{Given: &given{Observed: &observed{number(o.From), number(o.To), o.Over}, Limit: number(ev.Limit)}})
	} else if ev.Limit > 0 {
		w.record(record{Given: &given{Limit: number(ev.Limit)}})
	}
	for _, life := range ev.Lifetimes {
		w.lifetime(life)
		w.holdings(life.Holdings)
	}
	for _, c := range ev.Containers {
		w.record(record{Container: wireContainer(c)})
	}
	for _, k := range ev.Kills {
		w.record(record{Kill: &kill{Origin: wireOrigin(k.Origin), Process: k.Process, NodeWide: k.NodeWide, Figures: wireFigures(&k.Figures)}})
	}
	for _, c := range ev.Crashes {
		w.record(record{Crash: &crash{Origin: wireOrigin(c.Origin), Request: number(c.Request), InUse: number(c.InUse), Frames: convert(c.Frames, w.frame)}})
	}
	for _, t := range ev.Tables {
		w.table(t)
	}
	for _, p := range ev.Pods {
		w.record(record{Pod: &pod{Origin: wireOrigin(p.Origin), Namespace: p.Namespace, Pod: p.Pod, Container: p.Container, WorkingSet: number(p.WorkingSet)}})
	}
	for _, s := range ev.Logs {
		w.record(record{Log: &sighting{Origin: wireOrigin(s.Origin), Phrase: s.Phrase, Count: s.Count}})
	}
	for _, s := range ev.Mentions {
		w.record(record{Mention: &sighting{Origin: wireOrigin(s.Origin), Phrase: s.Phrase, Count: s.Count}})
	}
	for _, warning := range ev.Warnings {
		w.record(record{Warning: &warning.Message})
	}
}

// frame returns a frame's number, and writes the frame if it is new.
func (w *writer) frame(f evidence.Frame) int {
	n, ok := w.frames[f]
	if !ok {
		n = len(w.frames)
		w.frames[f] = n
		w.record(record{Frame: &frame{Function: f.Function, File: f.File, Line: f.Line}})
	}
	return n
}

func (w *writer) lifetime(life *evidence.Lifetime) {
	w.record(record{Lifetime: &lifetime{
		Started: life.Started, Pod: life.Pod, Killed: life.Killed, Target: life.Target,
		BuildID: life.Build.ID, Binary: life.Build.Binary, Image: life.Build.Image, GoVersion: life.Build.GoVersion,
	}})
	stacks := map[*evidence.Stack]int64{}
	numberOf := func(s *evidence.Stack) int64 {
		n, ok := stacks[s]
		if !ok {
			n = int64(len(stacks))
			stacks[s] = n
			w.record(record{Stack: &stack{Frames: convert(s.Frames, w.frame), Allocated: s.Allocated, Earlier: s.AllocatedEarlier}})
		}
		return n
	}
	for _, s := range life.Stacks {
		numberOf(s)
	}
	for _, s := range life.Snapshots {
		w.record(record{Snapshot: &snapshot{
			Name: s.Name, Time: s.Time, Figures: wireFigures(&s.Figures), Families: convert(s.Families, wireFamily),
			Heap: wireProfile(s.Heap, numberOf), Goroutines: wireProfile(s.Goroutines, numberOf), Leaked: wireProfile(s.Leaked, numberOf),
		}})
	}
}

func (w *writer) table(t *evidence.Table) {
	out := &table{Origin: wireOrigin(t.Origin), Time: t.Time, Binary: t.Binary, Total: number(t.Total), Diff: t.Diff, Filtered: t.Filtered}
	for name, measure := range measureNames {
		if measure == t.Measure {
			out.Measure = name
		}
	}
	out.Rows = convert(t.Rows, func(r evidence.Row) row {
		callers := convert(r.Callers, func(c evidence.Call) call { return call{Frame: w.frame(c.Frame), Value: number(c.Value)} })
		return row{Frame: w.frame(r.Frame), Flat: number(r.Flat), Cum: number(r.Cum), Callers: callers}
	})
	w.record(record{Table: out})
}

func wireProfile(p *evidence.Profile, numberOf func(*evidence.Stack) int64) *profile {
	if p == nil {
		return nil
	}
	out := &profile{Origin: wireOrigin(p.Origin), Period: p.Period, Allocated: p.Allocated, Total: p.Total, Samples: make([]sample, len(p.Samples))}
	for i, s := range p.Samples {
		out.Samples[i] = sample{numberOf(s.Stack), s.Count, s.Bytes, s.Size, s.Freed}
		if s.Wait != nil {
			out.Waits = append(out.Waits, wait{Sample: i, Reason: s.Wait.Reason, Minutes: s.Wait.Minutes})
		}
	}
	return out
}

func wireFigures(figures *evidence.Figures) map[string]number {
	out := map[string]number{}
	for name, figure := range figureNames {
		if value, ok := figures.Get(figure); ok {
			out[name] = number(value)
		}
	}
	return out
}

func wireFamily(f evidence.Family) family {
	labels := convert(f.Labels, func(l evidence.Label) label { return label{Name: l.Name, Values: l.Values} })
	return family{Name: f.Name, Series: f.Series, Sum: number(f.Sum), Cumulative: f.Cumulative, Labels: labels}
}

func wireContainer(c evidence.Container) *container {
	return &container{
		Origin: wireOrigin(c.Origin), Workload: c.Workload, Namespace: c.Namespace, Name: c.Name, Image: c.Image,
		Default: c.Default, Sidecar: c.Sidecar, Limit: number(c.Limit), GoMemoryLimit: number(c.GoMemoryLimit), HiddenEnv: c.HiddenEnv,
		Restarts: c.Restarts, OOMKilled: c.OOMKilled, KilledAt: c.KilledAt, KilledAfter: c.KilledAfter,
		MemoryVolumes: convert(c.MemoryVolumes, func(v evidence.MemoryVolume) volume {
			return volume{Name: v.Name, MountPath: v.MountPath, SizeLimit: number(v.SizeLimit)}
		}),
	}
}

func wireOrigin(o evidence.Origin) origin { return origin{Source: o.Source, Line: o.Line} }

// convert maps a list. An empty one becomes nil.
func convert[From, To any](list []From, to func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = to(item)
	}
	return out
}
