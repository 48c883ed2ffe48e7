package pprofproto

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// oracle decodes with google/pprof.
func oracle(data []byte) (*Profile, error) {
	from, err := profile.ParseUncompressed(data)
	if err == nil {
		err = from.CheckValid()
	}
	if err != nil {
		return nil, err
	}
	p := &Profile{
		DefaultSampleType: from.DefaultSampleType, TimeNanos: from.TimeNanos, DurationNanos: from.DurationNanos,
		Period: from.Period, Named: len(from.Function) > 0,
	}
	for _, t := range from.SampleType {
		p.SampleTypes = append(p.SampleTypes, t.Type)
	}
	if len(from.Mapping) > 0 {
		m := from.Mapping[0]
		p.Executable = Mapping{m.File, m.BuildID, m.Start, m.Limit}
	}
	for _, l := range from.Location {
		location := Location{Address: l.Address}
		for _, line := range l.Line {
			if line.Function.Name != "" {
				location.Frames = append(location.Frames, evidence.Frame{Function: line.Function.Name, File: line.Function.Filename, Line: int(line.Line)})
			}
		}
		p.Locations = append(p.Locations, location)
	}
	for _, s := range from.Sample {
		sample := Sample{Values: s.Value, DiffBase: s.DiffBaseSample(), ObjectSize: append(s.NumLabel["bytes"], 0)[0]}
		for _, l := range s.Location {
			sample.Stack = append(sample.Stack, uint64(slices.Index(from.Location, l)))
		}
		p.Samples = append(p.Samples, sample)
	}
	return p, nil
}

// agree checks that what google/pprof reads is read alike, and returns both errors. Damage to a field
// that is of no use here may go unnoticed.
func agree(t *testing.T, into *Profile, data []byte) (ours, theirs error) {
	t.Helper()
	want, theirs := oracle(data)
	if ours = into.Decode(data); theirs == nil {
		if diff := cmp.Diff(want, into, cmpopts.IgnoreUnexported(Profile{}), cmpopts.EquateEmpty()); ours != nil || diff != "" {
			t.Fatalf("%v\n%s", ours, diff)
		}
	}
	return ours, theirs
}

func gunzip(t testing.TB, data []byte) []byte {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// seeds are a small profile as Go writes it, and one with all that Go leaves out.
func seeds(t testing.TB) [][]byte {
	t.Helper()
	var own, odd bytes.Buffer
	named, unnamed := &profile.Function{ID: 9, Name: "main.f", Filename: "f.go"}, &profile.Function{ID: 1}
	inlined := &profile.Location{ID: 1 << 40, Address: 7, Line: []profile.Line{{Function: named, Line: 3}, {Function: unnamed}, {Function: named, Line: -1}}}
	bare := &profile.Location{ID: 1, Address: 8}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "a", Unit: "count"}, {Type: "b", Unit: "bytes"}}, DefaultSampleType: "b",
		TimeNanos: 1, DurationNanos: 2, Period: 3, Mapping: []*profile.Mapping{{ID: 1, Start: 4, Limit: 5, File: "x", BuildID: "y"}, {ID: 2}},
		Function: []*profile.Function{named, unnamed}, Location: []*profile.Location{bare, inlined},
		Sample: []*profile.Sample{
			{Location: []*profile.Location{inlined, bare, bare}, Value: []int64{-1, 300}, Label: map[string][]string{"pprof::base": {"true"}}},
			{Value: []int64{0, 1 << 50}, NumLabel: map[string][]int64{"bytes": {16, 32}, "other": {1}}},
		},
	}
	if err := pprof.Lookup("goroutine").WriteTo(&own, 0); err != nil || p.WriteUncompressed(&odd) != nil {
		t.Fatal(err)
	}
	return [][]byte{gunzip(t, own.Bytes()), odd.Bytes()}
}

func TestRealProfilesAreReadAsPprofReadsThem(t *testing.T) {
	paths, _ := filepath.Glob("../../../examples/transport-cache/*/*.pb.gz")
	if len(paths) < 4 {
		t.Fatalf("the examples are %q", paths)
	}
	var reused Profile
	for _, path := range paths[len(paths)-4:] {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err, _ := agree(t, &reused, gunzip(t, data)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAProfileThatIsCutOrDoubledIsRefusedWherePprofRefusesIt(t *testing.T) {
	var p Profile
	for _, seed := range seeds(t) {
		for size := range len(seed) + 1 {
			if ours, theirs := agree(t, &p, seed[:size]); ours == nil && theirs != nil {
				t.Errorf("%d of %d bytes were accepted; pprof says %v", size, len(seed), theirs)
			}
		}
		if err := p.Decode(slices.Concat(seed, seed)); err == nil {
			t.Error("two profiles were read as one")
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var p Profile
		if err, _ := agree(t, &p, data); err != nil {
			return
		}
		for _, s := range p.Samples {
			if len(s.Values) != len(p.SampleTypes) || slices.Max(append(slices.Clone(s.Stack), 0)) >= uint64(max(len(p.Locations), 1)) {
				t.Fatalf("%+v does not fit its profile", s)
			}
		}
	})
}
