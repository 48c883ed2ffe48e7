package holders

import (
	"slices"

	"github.com/google/pprof/profile"
)

// The frames of a profile that are no step of a path.
const (
	sharedFrame = "(shared between roots)"
	otherFrame  = "(in smaller holders)"
)

// Profile returns the holders as a pprof profile whose stacks are their paths, the root outermost.
// Its total is the reached heap. A sample's labels give its kind and its first allocation site.
func (r *Report) Profile() *profile.Profile {
	p := &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "retained_objects", Unit: "count"}, {Type: "retained_space", Unit: "bytes"}},
		DefaultSampleType: "retained_space",
		PeriodType:        &profile.ValueType{Type: "space", Unit: "bytes"},
		Period:            1,
		Mapping:           []*profile.Mapping{{ID: 1, File: r.Executable, HasFunctions: true}},
	}
	if !r.Taken.IsZero() {
		p.TimeNanos = r.Taken.UnixNano()
	}
	rest := []int64{int64(r.ReachedObjects), int64(r.ReachedBytes)}
	if r.Base != nil {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: "growth_space", Unit: "bytes"})
		p.DefaultSampleType, rest = "growth_space", append(rest, int64(r.ReachedBytes)-int64(r.Base.ReachedBytes))
	}
	frames := frameTable{p, map[string]*profile.Location{}}
	for _, h := range r.Holders {
		values := []int64{int64(h.Objects), int64(h.RetainedBytes), 0}
		if h.GrowthBytes != nil {
			values[2] = *h.GrowthBytes
		}
		for i := range rest {
			rest[i] -= values[i]
		}
		path, labels := h.Path, map[string][]string{}
		if h.Shared {
			path = slices.Concat([]string{sharedFrame}, path)
		}
		if h.Kind != "" {
			labels["kind"] = []string{h.Kind}
		}
		if len(h.AllocatedAt) > 0 {
			labels["allocated_at"] = []string{h.AllocatedAt[0].Function}
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: frames.stack(path), Value: values[:len(rest)], Label: labels})
	}
	p.Sample = append(p.Sample, &profile.Sample{Location: frames.stack([]string{otherFrame}), Value: rest})
	return p
}

type frameTable struct {
	profile *profile.Profile
	byName  map[string]*profile.Location
}

func (t frameTable) stack(path []string) []*profile.Location {
	var stack []*profile.Location
	for _, name := range slices.Backward(path) {
		if t.byName[name] == nil {
			// With no SystemName, pprof does not take the name for C++ and cut its brackets out.
			id := uint64(len(t.byName) + 1)
			function := &profile.Function{ID: id, Name: name}
			t.byName[name] = &profile.Location{ID: id, Mapping: t.profile.Mapping[0], Line: []profile.Line{{Function: function}}}
			t.profile.Function, t.profile.Location = append(t.profile.Function, function), append(t.profile.Location, t.byName[name])
		}
		stack = append(stack, t.byName[name])
	}
	return stack
}
