// Package redact makes evidence fit to share. It builds new evidence field by field, so what it has
// not been told about is left out. A name stays only if it is on an allow-list; any other gets a
// random alias that has as much of its structure as the diagnosis needs. A Key turns aliases back.
package redact

import (
	"slices"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// Options hold what the user said besides the evidence. Both take effect in the redacted evidence,
// whose reader cannot give them.
type Options struct {
	// Own lists the import path prefixes of the user's code, as for a diagnosis.
	Own []string
	// Container names the program's container. The others are left out.
	Container string
}

type redactor struct {
	*allowList
	key     *Key
	origins *provenance
	// plain says whose a redacted frame is, as the engine will.
	plain    *codebase.Code
	binaries set
	kept     tally
}

// Redact returns evidence that gives the same diagnosis under other names, and an account of what it
// holds. It uses the aliases that the key has, and adds those that it lacks.
func Redact(ev *evidence.Evidence, known *catalog.Catalog, key *Key, opts Options) (*evidence.Evidence, Account) {
	r := newRedactor(ev, known, key, opts)
	out := r.part(ev, opts)
	if h := ev.History; h != nil {
		out.History = &evidence.History{Evidence: r.part(h.Evidence, opts), End: h.End.UTC(), Step: h.Step}
	}
	if ev.Sibling != nil {
		out.Sibling = r.part(ev.Sibling, opts)
	}
	return out, r.account(out)
}

// part redacts evidence, but for its history and its sibling.
func (r *redactor) part(ev *evidence.Evidence, opts Options) *evidence.Evidence {
	known := r.known
	out := &evidence.Evidence{Logs: r.sightings(ev.Logs), Mentions: r.sightings(ev.Mentions), Observed: ev.Observed, Limit: ev.Limit}
	// The engine surveys the tables together with each lifetime.
	rows := looseFrames(ev)
	code := codebase.New(rows, "", known, opts.Own)
	for _, life := range ev.Lifetimes {
		code = codebase.New(append(stackFrames(life), rows...), "", known, opts.Own)
		out.Lifetimes = append(out.Lifetimes, r.framer(code, code.Relative).lifetime(life))
	}
	tables := r.framer(code, func(f evidence.Frame) evidence.Frame { return f })
	for _, t := range ev.Tables {
		out.Tables = append(out.Tables, tables.table(t))
	}
	for _, c := range only(ev.Containers, func(c evidence.Container) bool { return c.Name == opts.Container && c.Name != "" }) {
		out.Containers = append(out.Containers, r.container(c))
	}
	for _, p := range only(ev.Pods, func(p evidence.PodUsage) bool { return p.Container == opts.Container && p.Container != "" }) {
		out.Pods = append(out.Pods, evidence.PodUsage{
			Origin: r.origin(p.Origin), Namespace: r.namespace(p.Namespace), Pod: r.name(p.Pod), Container: r.name(p.Container), WorkingSet: p.WorkingSet,
		})
	}
	for _, k := range ev.Kills {
		out.Kills = append(out.Kills, evidence.Kill{Origin: r.origin(k.Origin), Process: r.name(k.Process), NodeWide: k.NodeWide, Figures: k.Figures})
	}
	for _, c := range ev.Crashes {
		out.Crashes = append(out.Crashes, tables.crash(c))
	}
	if n := len(ev.Warnings); n > 0 {
		out.Warnings = []evidence.Warning{{Message: "the original files gave " + units.Count(float64(n), "warning") +
			", left out of the bundle; its sender sees them by running caulk diagnose on those files"}}
	}
	return out
}

func newRedactor(ev *evidence.Evidence, known *catalog.Catalog, key *Key, opts Options) *redactor {
	r := &redactor{allowList: newAllowList(known), key: key, plain: codebase.New(nil, "", known, nil), binaries: set{}, kept: newTally()}
	var frames []evidence.Frame
	var lifetimes []*evidence.Lifetime
	var tables []*evidence.Table
	for _, part := range ev.Parts() {
		frames, lifetimes, tables = append(frames, looseFrames(part)...), append(lifetimes, part.Lifetimes...), append(tables, part.Tables...)
	}
	for _, life := range lifetimes {
		frames = slices.Concat(frames, stackFrames(life), holderFrames(life))
		r.binaries.add(life.Build.Binary)
	}
	for _, t := range tables {
		r.binaries.add(t.Binary)
		for _, row := range t.Rows {
			for _, c := range row.Callers {
				frames = append(frames, c.Frame)
			}
		}
	}
	r.origins = newProvenance(r.allowList, frames, opts.Own)
	r.reserveMetrics(lifetimes)
	return r
}

// only keeps the items that pass a test, unless none does.
func only[T evidence.Container | evidence.PodUsage](items []T, test func(T) bool) []T {
	if !slices.ContainsFunc(items, test) {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// stackFrames returns a lifetime's distinct frames, without their lines.
func stackFrames(life *evidence.Lifetime) []evidence.Frame {
	seen := map[evidence.Frame]bool{}
	var frames []evidence.Frame
	for _, stack := range life.Stacks {
		for _, f := range stack.Frames {
			if f.Line = 0; !seen[f] {
				seen[f], frames = true, append(frames, f)
			}
		}
	}
	return frames
}

// looseFrames returns the frames that belong to no lifetime.
func looseFrames(ev *evidence.Evidence) []evidence.Frame {
	var frames []evidence.Frame
	for _, c := range ev.Crashes {
		frames = append(frames, c.Frames...)
	}
	for _, t := range ev.Tables {
		for _, row := range t.Rows {
			frames = append(frames, row.Frame)
		}
	}
	return frames
}

func (r *redactor) alias(of kind, scope, text string) string {
	alias := r.key.alias(of, scope, text)
	if alias != "" {
		r.kept.aliases[alias] = of
	}
	return alias
}

func (r *redactor) framer(code *codebase.Code, shown func(evidence.Frame) evidence.Frame) *framer {
	return &framer{redactor: r, code: code, shown: shown, done: map[evidence.Frame]evidence.Frame{}}
}

func (r *framer) lifetime(life *evidence.Lifetime) *evidence.Lifetime {
	out := &evidence.Lifetime{
		Started: life.Started.UTC(), Pod: r.name(life.Pod), Killed: life.Killed, Target: r.alias(sourceAlias, "", life.Target),
		Build: evidence.Build{
			ID: r.alias(buildAlias, "", life.Build.ID), Binary: r.name(life.Build.Binary),
			Image: r.image(life.Build.Image), GoVersion: r.goVersion(life.Build.GoVersion),
		},
	}
	out.Holdings = r.holdings(life.Holdings)
	stacks := make(map[*evidence.Stack]*evidence.Stack, len(life.Stacks))
	for _, s := range life.Stacks {
		stack := &evidence.Stack{Frames: make([]evidence.Frame, len(s.Frames)), Allocated: s.Allocated, AllocatedEarlier: s.AllocatedEarlier}
		for i, f := range s.Frames {
			stack.Frames[i] = r.frame(f)
		}
		stacks[s], out.Stacks = stack, append(out.Stacks, stack)
	}
	for _, s := range life.Snapshots {
		out.Snapshots = append(out.Snapshots, &evidence.Snapshot{
			Name: r.alias(sourceAlias, "", s.Name), Time: s.Time.UTC(), Figures: s.Figures, Families: r.families(s.Families),
			Heap: r.profile(s.Heap, stacks), Goroutines: r.profile(s.Goroutines, stacks), Leaked: r.profile(s.Leaked, stacks),
		})
	}
	return out
}

func (r *redactor) profile(p *evidence.Profile, stacks map[*evidence.Stack]*evidence.Stack) *evidence.Profile {
	if p == nil {
		return nil
	}
	out := &evidence.Profile{Origin: r.origin(p.Origin), Period: p.Period, Allocated: p.Allocated, Total: p.Total, Samples: make([]evidence.Sample, len(p.Samples))}
	for i, s := range p.Samples {
		out.Samples[i] = evidence.Sample{Stack: stacks[s.Stack], Count: s.Count, Bytes: s.Bytes, Size: s.Size, Freed: s.Freed, Wait: r.wait(s.Wait)}
	}
	return out
}

func (r *framer) table(t *evidence.Table) *evidence.Table {
	out := &evidence.Table{
		Origin: r.origin(t.Origin), Time: t.Time.UTC(), Binary: r.name(t.Binary),
		Measure: t.Measure, Total: t.Total, Diff: t.Diff, Filtered: t.Filtered,
	}
	for _, row := range t.Rows {
		var callers []evidence.Call
		for _, c := range row.Callers {
			callers = append(callers, evidence.Call{Frame: r.frame(c.Frame), Value: c.Value})
		}
		out.Rows = append(out.Rows, evidence.Row{Frame: r.frame(row.Frame), Flat: row.Flat, Cum: row.Cum, Callers: callers})
	}
	return out
}

func (r *framer) crash(c evidence.Crash) evidence.Crash {
	out := evidence.Crash{Origin: r.origin(c.Origin), Request: c.Request, InUse: c.InUse}
	for _, f := range c.Frames {
		out.Frames = append(out.Frames, r.frame(f))
	}
	return out
}

func (r *redactor) container(c evidence.Container) evidence.Container {
	out := evidence.Container{
		Origin: r.origin(c.Origin), Workload: r.workload(c.Workload), Namespace: r.namespace(c.Namespace), Name: r.name(c.Name), Image: r.image(c.Image),
		Default: c.Default, Sidecar: c.Sidecar, Limit: c.Limit, GoMemoryLimit: c.GoMemoryLimit, HiddenEnv: c.HiddenEnv,
		Restarts: c.Restarts, OOMKilled: c.OOMKilled, KilledAt: c.KilledAt.UTC(), KilledAfter: c.KilledAfter,
	}
	for _, v := range c.MemoryVolumes {
		out.MemoryVolumes = append(out.MemoryVolumes, evidence.MemoryVolume{
			Name: r.alias(nameAlias, "volume", v.Name), MountPath: r.alias(pathAlias, "", v.MountPath), SizeLimit: v.SizeLimit,
		})
	}
	return out
}

// sightings keeps only the catalogue's own phrases.
func (r *redactor) sightings(all []evidence.Sighting) []evidence.Sighting {
	var out []evidence.Sighting
	for _, s := range all {
		if r.phrases[s.Phrase] {
			r.kept.phrases.add(s.Phrase)
			out = append(out, evidence.Sighting{Origin: r.origin(s.Origin), Phrase: s.Phrase, Count: s.Count})
		}
	}
	return out
}
