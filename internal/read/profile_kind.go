package read

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/pprofproto"
	"github.com/caulk-dev/caulk/internal/read/pproftext"
)

// A sampleType is a column of a profile that tells of memory.
type sampleType struct {
	name    string
	measure evidence.Measure
	// format is FormatUnknown for one that shows no moment of the program.
	format Format
}

// sampleTypes are in the order of how much they tell. Continuous profilers export one at a time.
var sampleTypes = []sampleType{
	{"inuse_space", evidence.InUseBytes, FormatHeap},
	{"goroutine", evidence.GoroutineCount, FormatGoroutine},
	{"goroutines", evidence.GoroutineCount, FormatGoroutine},
	{"goroutineleak", evidence.GoroutineCount, FormatLeaked},
	{"inuse_objects", evidence.InUseObjects, FormatUnknown},
	{"alloc_space", evidence.AllocatedBytes, FormatUnknown},
	{"alloc_objects", evidence.AllocatedObjects, FormatUnknown},
}

// bestType returns the column to read, or names a profile that is of no use.
func bestType(prof *pprofproto.Profile) (sampleType, error) {
	has := func(name string) bool { return column(prof, name) >= 0 }
	best := slices.IndexFunc(sampleTypes, func(t sampleType) bool { return has(t.name) })
	other := fmt.Sprintf("a %q profile", prof.SampleTypes[0])
	switch language := languageOf(prof); {
	case language != "" && (best >= 0 || has("space")):
		return sampleType{}, errors.New(notGo(language))
	case best == 0 && len(prof.SampleTypes) == 1 && prof.DurationNanos > 0:
		// A profiler's export of a period adds up its moments and pods, unless it was told to average them.
		return sampleType{name: sampleTypes[0].name, measure: evidence.SummedBytes}, nil
	case best >= 0:
		return sampleTypes[best], nil
	case has("cpu"):
		other = "a CPU profile"
	case has("contentions"):
		other = "a mutex or block profile"
	case has("threadcreate"):
		other = "a threadcreate profile"
	}
	return sampleType{}, fmt.Errorf("this is %s, which does not show memory in use; %s", other, saveHeap)
}

var languages = map[string]string{
	".js": "a Node.js", ".mjs": "a Node.js", ".cjs": "a Node.js", ".ts": "a Node.js", ".java": "a Java", ".kt": "a Java", ".scala": "a Java",
	".py": "a Python", ".rb": "a Ruby", ".cs": "a .NET", ".rs": "a Rust", ".c": nativeHeap, ".cc": nativeHeap, ".cpp": nativeHeap,
}

const nativeHeap = "a tcmalloc or jemalloc"

// languageOf goes by the source files. It returns "" if any is Go's, or none tells.
func languageOf(prof *pprofproto.Profile) (language string) {
	for _, location := range prof.Locations {
		for _, frame := range location.Frames {
			// An export may have the file only in the function's name, as in "index.js:handle:86".
			file, _, _ := strings.Cut(cmp.Or(frame.File, frame.Function), ":")
			if strings.HasSuffix(frame.File, ".go") || strings.HasPrefix(frame.Function, "runtime.") {
				return ""
			}
			if frame.File != "" || file != frame.Function {
				language = cmp.Or(language, languages[path.Ext(file)])
			}
			if strings.HasPrefix(frame.Function, "java.lang.") || strings.HasPrefix(frame.Function, "java/lang/") {
				language = languages[".java"]
			}
		}
	}
	return language
}

// keepsOlderObjects reports whether more is in use at some stack than the profile says was allocated
// there. It then counts allocations only since the last profile, as godeltaprof does, or not at all.
func keepsOlderObjects(prof *pprofproto.Profile) bool {
	inUse, allocated := column(prof, "inuse_space"), column(prof, "alloc_space")
	return inUse >= 0 && (allocated < 0 || slices.ContainsFunc(prof.Samples, func(s pprofproto.Sample) bool { return s.Values[inUse] > 2*s.Values[allocated] }))
}

// isChange reports whether a profile is the difference between two: Go's with ?seconds=, or pprof's.
func isChange(prof *pprofproto.Profile, t sampleType) bool {
	return slices.ContainsFunc(prof.Samples, func(s pprofproto.Sample) bool {
		return s.DiffBase || slices.ContainsFunc(s.Values, func(v int64) bool { return v < 0 })
	}) || prof.DurationNanos > 0 && t.format != FormatUnknown && t.name != "goroutines" && !keepsOlderObjects(prof)
}

// asTable reads a profile that shows no moment of the program, as pprof's tree would show it.
func asTable(prof *pprofproto.Profile, t sampleType, p *part) (*part, error) {
	table := &evidence.Table{Origin: p.origin, Time: p.time, Binary: p.binary, Measure: t.measure, Diff: isChange(prof, t)}
	values := column(prof, t.name)
	table.Rows = pproftext.Tabulate(func(yield func([]evidence.Frame, float64) bool) {
		for _, s := range prof.Samples {
			var frames []evidence.Frame
			for _, location := range s.Stack {
				for _, frame := range prof.Locations[location].Frames {
					frames = append(frames, evidence.Frame{Function: frame.Function, File: frame.File})
				}
			}
			if !table.Diff {
				table.Total += float64(s.Values[values])
			}
			yield(frames, float64(s.Values[values]))
		}
	})
	if len(table.Rows) == 0 {
		return nil, errors.New("this profile shows a change or a period, in which nothing was sampled; " + saveHeap)
	}
	return &part{Summary: Summary{Format: FormatPasted}, pasted: &pasted{tables: []*evidence.Table{table}, measured: true}}, nil
}
