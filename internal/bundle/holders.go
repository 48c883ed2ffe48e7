package bundle

import (
	"errors"
	"fmt"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// holdings belong to the lifetime before them.
type holdings struct {
	Origin  origin    `json:"origin,omitzero"`
	Taken   time.Time `json:"taken,omitzero"`
	Since   time.Time `json:"since,omitzero"`
	Bytes   uint64    `json:"bytes"`
	Holders []holder  `json:"holders,omitempty"`
}

type holder struct {
	Bytes      uint64    `json:"bytes"`
	Nested     uint64    `json:"nested,omitempty"`
	Objects    uint64    `json:"objects,omitempty"`
	Growth     *int64    `json:"growth,omitempty"`
	Path       []string  `json:"path"`
	Pile       pile      `json:"pile"`
	Shared     bool      `json:"shared,omitempty"`
	SharedWith []string  `json:"shared_with,omitempty"`
	Goroutines *crew     `json:"goroutines,omitempty"`
	Allocators []caller  `json:"allocators,omitempty"`
	Keepers    []caller  `json:"keepers,omitempty"`
	Kind       string    `json:"kind,omitempty"`
	Title      string    `json:"title,omitempty"`
	Fix        string    `json:"fix,omitempty"`
	Through    []portion `json:"through,omitempty"`
}

type pile struct {
	Shape         evidence.Shape `json:"shape"`
	Type          string         `json:"type,omitempty"`
	KeyType       string         `json:"key_type,omitempty"`
	ValueType     string         `json:"value_type,omitempty"`
	Field         string         `json:"field,omitempty"`
	Entries       uint64         `json:"entries,omitempty"`
	EntriesGrowth *int64         `json:"growth,omitempty"`
	EntriesLost   *uint64        `json:"lost,omitempty"`
}

type crew struct {
	Count      int      `json:"count"`
	StackBytes uint64   `json:"stack_bytes,omitempty"`
	CreatedBy  int      `json:"created_by"`
	Functions  []string `json:"functions,omitempty"`
}

// A caller that is a keeper has no bytes or samples.
type caller struct {
	Frame   int    `json:"frame"`
	Via     string `json:"via,omitempty"`
	Own     bool   `json:"own,omitempty"`
	Bytes   uint64 `json:"bytes,omitempty"`
	Samples int    `json:"samples,omitempty"`
}

type portion struct {
	Function string `json:"function"`
	Bytes    uint64 `json:"bytes"`
}

func (w *writer) holdings(h *evidence.Holdings) {
	if h != nil {
		w.record(record{Holdings: &holdings{Origin: wireOrigin(h.Origin), Taken: h.Taken, Since: h.Since, Bytes: h.Bytes, Holders: convert(h.Holders, w.holder)}})
	}
}

func (w *writer) holder(h evidence.Holder) holder {
	out := holder{
		Bytes: h.RetainedBytes, Nested: h.NestedBytes, Objects: h.Objects, Growth: h.GrowthBytes, Path: h.Path, Pile: pile(h.Pile),
		Shared: h.Shared, SharedWith: h.SharedWith, Kind: h.Kind, Title: h.Title, Fix: h.Fix,
		Allocators: convert(h.AllocatedAt, func(a evidence.Allocator) caller { return caller{w.frame(a.Frame), a.Via, a.Own, a.Bytes, a.Samples} }),
		Keepers:    convert(h.StoredAt, func(c evidence.Caller) caller { return caller{Frame: w.frame(c.Frame), Via: c.Via, Own: c.Own} }),
		Through:    convert(h.Through, func(p evidence.Portion) portion { return portion(p) }),
	}
	if g := h.Goroutines; g != nil {
		out.Goroutines = &crew{g.Count, g.StackBytes, w.frame(g.CreatedBy), g.Frames}
	}
	return out
}

func (r *reader) holdings(h *holdings) {
	if r.life == nil {
		r.fail(errors.New("no lifetime has begun"))
		return
	}
	r.life.Holdings = &evidence.Holdings{Origin: h.Origin.model(), Taken: h.Taken, Since: h.Since, Bytes: h.Bytes, Holders: convert(h.Holders, r.holder)}
}

func (r *reader) holder(h holder) evidence.Holder {
	if len(h.Path) == 0 || !h.Pile.Shape.Known() {
		r.fail(fmt.Errorf("a holder has no path, or there is no shape %.40q", h.Pile.Shape))
	}
	keeper := func(c caller) evidence.Caller {
		return evidence.Caller{Frame: r.frame(c.Frame), Via: c.Via, Own: c.Own}
	}
	out := evidence.Holder{
		RetainedBytes: h.Bytes, NestedBytes: h.Nested, Objects: h.Objects, GrowthBytes: h.Growth, Path: h.Path, Pile: evidence.Pile(h.Pile),
		Shared: h.Shared, SharedWith: h.SharedWith, Kind: h.Kind, Title: h.Title, Fix: h.Fix,
		AllocatedAt: []evidence.Allocator{}, StoredAt: convert(h.Keepers, keeper),
		Through: convert(h.Through, func(p portion) evidence.Portion { return evidence.Portion(p) }),
	}
	for _, c := range h.Allocators {
		out.AllocatedAt = append(out.AllocatedAt, evidence.Allocator{Caller: keeper(c), Bytes: c.Bytes, Samples: c.Samples})
	}
	if g := h.Goroutines; g != nil {
		out.Goroutines = &evidence.Crew{Count: g.Count, StackBytes: g.StackBytes, CreatedBy: r.frame(g.CreatedBy), Frames: g.Functions}
	}
	return out
}
