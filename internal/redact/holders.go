package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// holderFrames returns the frames that a lifetime's holders name.
func holderFrames(life *evidence.Lifetime) (frames []evidence.Frame) {
	if life.Holdings == nil {
		return nil
	}
	for _, h := range life.Holdings.Holders {
		for _, a := range h.AllocatedAt {
			frames = append(frames, a.Frame)
		}
		for _, c := range h.StoredAt {
			frames = append(frames, c.Frame)
		}
	}
	return frames
}

func (r *framer) holdings(all *evidence.Holdings) *evidence.Holdings {
	if all == nil {
		return nil
	}
	out := &evidence.Holdings{Origin: r.origin(all.Origin), Taken: all.Taken.UTC(), Since: all.Since.UTC(), Bytes: all.Bytes}
	for _, h := range all.Holders {
		out.Holders = append(out.Holders, r.holder(h))
	}
	return out
}

func (r *framer) holder(h evidence.Holder) evidence.Holder {
	p := h.Pile
	out := evidence.Holder{
		RetainedBytes: h.RetainedBytes, NestedBytes: h.NestedBytes, Objects: h.Objects, GrowthBytes: h.GrowthBytes, Shared: h.Shared,
		Path: each(h.Path, r.step), SharedWith: each(h.SharedWith, r.step), StoredAt: each(h.StoredAt, r.caller),
		Pile: evidence.Pile{
			Shape: evidence.PileObject, Type: r.step(p.Type), KeyType: r.step(p.KeyType), ValueType: r.step(p.ValueType), Field: r.step(p.Field),
			Entries: p.Entries, EntriesGrowth: p.EntriesGrowth, EntriesLost: p.EntriesLost,
		},
		AllocatedAt: each(h.AllocatedAt, func(a evidence.Allocator) evidence.Allocator {
			return evidence.Allocator{Caller: r.caller(a.Caller), Bytes: a.Bytes, Samples: a.Samples}
		}),
		Through: each(h.Through, func(p evidence.Portion) evidence.Portion {
			return evidence.Portion{Function: r.functionOf(p.Function), Bytes: p.Bytes}
		}),
	}
	if p.Shape.Known() {
		out.Pile.Shape = p.Shape
	}
	if g := h.Goroutines; g != nil {
		out.Goroutines = &evidence.Crew{Count: g.Count, StackBytes: g.StackBytes, CreatedBy: r.frame(g.CreatedBy), Frames: each(g.Frames, r.functionOf)}
	}
	// Only the catalogue's own words stay.
	if entry, ok := r.known.Lookup(catalog.Kind(h.Kind)); ok {
		if out.Kind = h.Kind; h.Fix != "" {
			out.Title, out.Fix = entry.Title, entry.Fix
		}
		if h.Fix != "" && slices.ContainsFunc(entry.Versions, func(a catalog.Advice) bool { return a.Fix == h.Fix }) {
			out.Fix = h.Fix
		}
	}
	return out
}

func (r *framer) caller(c evidence.Caller) evidence.Caller {
	return evidence.Caller{Frame: r.frame(c.Frame), Via: r.functionOf(c.Via), Own: c.Own}
}

// functionOf redacts a function that comes with no file.
func (r *framer) functionOf(name string) string {
	if name == "" {
		return ""
	}
	return r.frame(evidence.Frame{Function: name}).Function
}

var (
	// stepName matches all of a step but its punctuation: a struct's tag, or a name with its package and folders.
	stepName = regexp.MustCompile(`"(\\.|[^"\\])*"|[^\s*\[\](){};,.+…→?<-][^\s*\[\](){};,…→?]*`)
	// stepWord matches what caulk, or the language, puts in a step.
	stepWord = regexp.MustCompile(`^(\d{1,12}(\.\d)?|[KMG]?i?B|global|used|by|at|goroutine|timer|finalizer|cleanup|the|runtime|in|captures|object|times|key|` +
		`map|chan|func|struct|interface|string|bool|error|u?int(8|16|32|64|ptr)?|float(32|64)|sync\.(Map|Pool))$`)
)

// step redacts a step of a path, or a type. These do not say which module a name is from, so only the
// language's words stay, and the types that the catalogue names.
func (r *redactor) step(text string) string {
	return stepName.ReplaceAllStringFunc(text, func(name string) string {
		if stepWord.MatchString(name) {
			return name
		}
		if slices.ContainsFunc(r.known.Entries(), func(e *catalog.Entry) bool { return slices.Contains(e.Signs.Holder, catalog.TypeName(name)) }) {
			r.kept.partial.add(name)
			return name
		}
		// Reports leave out the folders, so they have an alias of their own.
		if folders, rest := path.Split(name); folders != "" && !strings.HasPrefix(name, `"`) {
			return r.alias(packageAlias, "holder", strings.TrimSuffix(folders, "/")) + "/" + r.step(rest)
		}
		stem, dot := strings.CutSuffix(name, ".")
		if name = r.alias(privateAlias, "holder", stem); dot {
			name += "."
		}
		return name
	})
}

// each maps a list. An empty one stays nil.
func each[T evidence.Allocator | evidence.Caller | evidence.Portion | string](list []T, redact func(T) T) (out []T) {
	for _, item := range list {
		out = append(out, redact(item))
	}
	return out
}
