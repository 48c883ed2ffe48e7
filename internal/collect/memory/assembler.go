package memory

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// The profiles have the names that an endpoint's do.
	heapFile, goroutineFile = "heap.pb.gz", "goroutine.pb.gz"
	// maxCalls is several times the calls in the profiles of a Kubernetes server.
	maxCalls = 1 << 20
	// enoughProfiles is the fewest that tell steady growth from one step.
	enoughProfiles = 4
	// idleInterval is the longest that the runtime goes without a collection.
	idleInterval = 2 * time.Minute
)

// An Assembler makes the files that a program's endpoints would serve from the records of its
// readings. The records may have come over a network, and are not trusted. The zero value is ready.
type Assembler struct {
	calls map[uint64]evidence.Frame
	// shown is the time of the last heap profile, and profiles counts the distinct ones.
	shown              time.Time
	profiles, readings int
	last               *goruntime.Summary

	// The reading in hand.
	buckets    []goruntime.Bucket
	goroutines []goruntime.Goroutines
	summary    *goruntime.Summary
}

var errRecords = errors.New("what was read makes no sense; report this with the program's Go version")

// Begin starts a reading.
func (a *Assembler) Begin() { a.buckets, a.goroutines, a.summary = nil, nil, nil }

// Add takes the reading's next record.
func (a *Assembler) Add(r goruntime.Record) {
	switch {
	case r.Call != nil:
		if a.calls == nil {
			a.calls = map[uint64]evidence.Frame{}
		}
		if len(a.calls) < maxCalls {
			a.calls[r.Call.PC] = r.Call.Frame
		}
	case r.Bucket != nil:
		b := *r.Bucket
		b.Stack = slices.Clone(b.Stack)
		a.buckets = append(a.buckets, b)
	case r.Goroutines != nil:
		a.goroutines = append(a.goroutines, goruntime.Goroutines{Stack: slices.Clone(r.Goroutines.Stack), Count: r.Goroutines.Count})
	default:
		a.summary = r.Summary
	}
}

// Sample ends the reading. It has a heap profile only if that is of a collection not yet shown.
func (a *Assembler) Sample() (sample collect.Sample, err error) {
	defer a.Begin()
	s := a.summary
	if s == nil {
		return sample, errRecords
	}
	if s.Profile != nil && s.SampleRate > 0 && !s.Profile.Time.Equal(a.shown) {
		data, err := a.heapProfile()
		if err != nil {
			return sample, err
		}
		sample.Files = append(sample.Files, collect.File{Name: heapFile, Data: data})
		a.shown, a.profiles = s.Profile.Time, a.profiles+1
	}
	data, err := a.goroutineProfile()
	if err != nil {
		return sample, err
	}
	sample.Files = append(sample.Files, collect.File{Name: goroutineFile, Data: data}, collect.File{Name: FiguresFile, Data: figuresPage(s)})
	if s.SampleRate <= 0 {
		sample.Failures = append(sample.Failures, collect.Failure{
			What: "no heap profile", Cause: "the program does not sample its allocations, since it links no profiler or has turned sampling off",
			Next: "Add --holders, which needs no samples, to see who holds its heap.",
		})
	}
	a.last, a.readings = s, a.readings+1
	return sample, nil
}

// Remarks says whether the readings so far have too few distinct heap profiles.
func (a *Assembler) Remarks() []collect.Failure {
	if a.last == nil || a.last.SampleRate <= 0 || a.profiles >= min(enoughProfiles, a.readings) {
		return nil
	}
	remark := collect.Failure{
		What:  fmt.Sprintf("%s in %s", units.Count(float64(a.profiles), "distinct heap profile"), units.Count(float64(a.readings), "sample")),
		Cause: "one read from memory changes only with a collection, and an idle program has one every 2 minutes",
		Next:  fmt.Sprintf("Look for longer, as with --for %.0fm.", (enoughProfiles+1)*idleInterval.Minutes()),
	}
	if a.last.Figures.Percent < 0 {
		remark.Cause = "one read from memory changes only with a collection, and with GOGC=off there is none until the heap nears GOMEMLIMIT"
		remark.Next = "Add --holders, which needs none."
	}
	return []collect.Failure{remark}
}

func (a *Assembler) heapProfile() ([]byte, error) {
	s := a.summary
	b := a.newBuilder(s.Profile.Time, "alloc_objects", "alloc_space", "inuse_objects", "inuse_space")
	b.PeriodType, b.Period = &profile.ValueType{Type: "space", Unit: "bytes"}, s.SampleRate
	for _, bucket := range a.buckets {
		allocated, freed := bucket.Published.Allocated, bucket.Published.Freed
		if s.Profile.Settled {
			allocated, freed = allocated+bucket.Pending.Allocated, freed+bucket.Pending.Freed
		}
		if bucket.Size <= 0 || allocated < 0 || freed < 0 || allocated > math.MaxInt64/bucket.Size {
			return nil, errRecords
		}
		if allocated == 0 {
			continue
		}
		// An object is sampled with a chance that grows with its size.
		scale := 1.0
		if s.SampleRate > 1 {
			scale /= 1 - math.Exp(-float64(bucket.Size)/float64(s.SampleRate))
		}
		scaled := func(n int64) int64 { return int64(float64(n) * scale) }
		inUse := max(0, allocated-freed) // The two may have been read on either side of a change.
		// The allocator's own frames are left out, unless they are all there is.
		own := slices.IndexFunc(bucket.Stack, func(pc uint64) bool {
			name := a.calls[pc].Function
			return !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/runtime/")
		})
		sample := b.add(bucket.Stack[max(0, own):], scaled(allocated), scaled(allocated*bucket.Size), scaled(inUse), scaled(inUse*bucket.Size))
		sample.NumLabel = map[string][]int64{"bytes": {bucket.Size}}
	}
	return b.encode()
}

func (a *Assembler) goroutineProfile() ([]byte, error) {
	b := a.newBuilder(time.Now(), "goroutine")
	b.PeriodType, b.Period = b.SampleType[0], 1
	for _, g := range a.goroutines {
		if g.Count <= 0 {
			return nil, errRecords
		}
		b.add(g.Stack, g.Count)
	}
	return b.encode()
}

// A builder makes a profile from stacks of calls.
type builder struct {
	profile.Profile
	calls     map[uint64]evidence.Frame
	locations map[uint64]*profile.Location
	functions map[[2]string]*profile.Function
	// incomplete is set once a stack has a call that was never described.
	incomplete bool
}

func (a *Assembler) newBuilder(when time.Time, sampleTypes ...string) *builder {
	b := &builder{calls: a.calls, locations: map[uint64]*profile.Location{}, functions: map[[2]string]*profile.Function{}}
	b.TimeNanos = when.UnixNano()
	b.Mapping = []*profile.Mapping{{
		ID: 1, Start: a.summary.CodeStart, Limit: a.summary.CodeEnd, File: a.summary.Executable, BuildID: a.summary.BuildID,
		HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
	}}
	for _, name := range sampleTypes {
		unit := "count"
		if strings.HasSuffix(name, "_space") {
			unit = "bytes"
		}
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	return b
}

func (b *builder) add(stack []uint64, values ...int64) *profile.Sample {
	sample := &profile.Sample{Value: values}
	for _, pc := range stack {
		call, described := b.calls[pc]
		b.incomplete = b.incomplete || !described
		if call.Function != "" && call.Function != "runtime.goexit" {
			sample.Location = append(sample.Location, b.location(pc, call))
		}
	}
	b.Sample = append(b.Sample, sample)
	return sample
}

func (b *builder) location(pc uint64, call evidence.Frame) *profile.Location {
	if known := b.locations[pc]; known != nil {
		return known
	}
	key := [2]string{call.Function, call.File}
	if b.functions[key] == nil {
		b.functions[key] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: call.Function, SystemName: call.Function, Filename: call.File}
		b.Function = append(b.Function, b.functions[key])
	}
	b.locations[pc] = &profile.Location{
		ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Address: pc - 1,
		Line: []profile.Line{{Function: b.functions[key], Line: int64(call.Line)}},
	}
	b.Location = append(b.Location, b.locations[pc])
	return b.locations[pc]
}

func (b *builder) encode() ([]byte, error) {
	if b.incomplete {
		return nil, errRecords
	}
	var out bytes.Buffer
	err := b.Write(&out)
	return out.Bytes(), err
}
