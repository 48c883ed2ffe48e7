package read

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/caulk-dev/caulk/internal/read/pprofproto"
)

// maxProfileSize bounds an unpacked profile, which takes many times its size to decode. That of a
// large server is a few MiB.
const maxProfileSize = 32 << 20

// decoded holds profiles whose memory the next file can use.
var decoded = sync.Pool{New: func() any { return &pprofproto.Profile{} }}

// parseProfile reads pprof's protocol buffer, already unpacked.
func parseProfile(data []byte, table *stackTable) (*part, error) {
	if !startsAsProfile(data) {
		return nil, errUnknown
	}
	if len(data) > maxProfileSize {
		return nil, limitError(fmt.Sprintf("the profile is larger than the limit of %d MiB unpacked; "+
			"take it again with the default runtime.MemProfileRate", maxProfileSize>>20))
	}
	prof, _ := decoded.Get().(*pprofproto.Profile)
	defer decoded.Put(prof)
	if err := prof.Decode(data); err != nil {
		return nil, fmt.Errorf("the profile is cut short or damaged (%w); fetch or copy the file again", err)
	}
	format, err := profileFormat(prof)
	if err != nil {
		return nil, err
	}

	p := &part{Summary: Summary{Format: format}}
	if prof.TimeNanos > 0 {
		p.time = time.Unix(0, prof.TimeNanos).UTC()
	}
	p.BuildID, p.codeSize = prof.Executable.BuildID, prof.Executable.Limit-prof.Executable.Start
	if file := prof.Executable.File; file != "" {
		p.binary = path.Base(strings.ReplaceAll(file, `\`, "/"))
	}
	if !prof.Named && len(prof.Locations) > 0 {
		p.doubts = append(p.doubts, "the profile has addresses but no function names; "+
			"add them with: go tool pprof -proto BINARY PROFILE > named.pb.gz")
	}
	rows := profileRows(prof, format)
	for _, r := range rows {
		p.Allocated += r.allocated
	}
	if table != nil {
		table.identify(prof, rows)
		p.profile = pack(rows)
		if format == FormatHeap {
			p.profile.period = prof.Period
			p.profile.fromAllocs = prof.DefaultSampleType == "alloc_space"
		}
	}
	return p, nil
}

// startsAsProfile reports whether one of the first fields is a ValueType message, as the sample
// type and the period type are. Go and pprof both write those first, and no text looks like one.
func startsAsProfile(data []byte) bool {
	const sampleType, periodType, fieldsToTry = 1, 11, 4
	for range fieldsToTry {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return false
		}
		// After the tag and the length comes the tag of the type's name: field 1, a varint.
		if (field == sampleType || field == periodType) && kind == protowire.BytesType && size > 2 && data[2] == 0x08 {
			return true
		}
		data = data[size:]
	}
	return false
}

// profileFormat tells a heap profile from a goroutine profile, and names any other kind.
func profileFormat(prof *pprofproto.Profile) (Format, error) {
	has := func(sampleType string) bool { return column(prof, sampleType) >= 0 }
	var format Format
	var other string
	switch {
	case has("inuse_space"):
		format = FormatHeap
	case has("goroutine"), has("goroutines"):
		format = FormatGoroutine
	case has("goroutineleak"):
		format = FormatLeaked
	case has("cpu"):
		other = "a CPU profile"
	case has("contentions"):
		other = "a mutex or block profile"
	case has("threadcreate"):
		other = "a threadcreate profile"
	case has("alloc_space"):
		other = "a profile of allocations alone"
	case len(prof.SampleTypes) > 0:
		other = fmt.Sprintf("a %q profile", prof.SampleTypes[0])
	default:
		return 0, errors.New("the profile is cut short before its sample types; fetch or copy the file again")
	}
	switch {
	case other != "":
		return 0, fmt.Errorf("this is %s, which does not show memory in use; %s", other, saveHeap)
	case prof.DurationNanos > 0:
		return 0, fmt.Errorf("this is a delta %s (?seconds=), which shows a change and not what is in use; "+
			"fetch it again without seconds", format)
	case slices.ContainsFunc(prof.Samples, isDifference):
		return 0, fmt.Errorf("this is a diff of two %ss (-base or -diff_base); give the two profiles themselves", format)
	}
	return format, nil
}

func isDifference(s pprofproto.Sample) bool {
	return s.DiffBase || slices.ContainsFunc(s.Values, func(v int64) bool { return v < 0 })
}

// column returns the place of a sample type among a sample's values, or -1.
func column(prof *pprofproto.Profile, sampleType string) int {
	return slices.Index(prof.SampleTypes, sampleType)
}

// profileRows returns a row for each sample, with no stack yet.
func profileRows(prof *pprofproto.Profile, format Format) []row {
	count, bytes, allocated := column(prof, "inuse_objects"), column(prof, "inuse_space"), column(prof, "alloc_space")
	if format != FormatHeap {
		count = max(column(prof, "goroutine"), column(prof, "goroutines"), column(prof, "goroutineleak"))
	}
	rows := make([]row, len(prof.Samples))
	for i, s := range prof.Samples {
		value := func(column int) int64 {
			if column < 0 {
				return 0
			}
			return s.Values[column]
		}
		r := row{count: value(count), bytes: value(bytes), allocated: value(allocated)}
		if format == FormatHeap && s.ObjectSize != 0 {
			r.objectSize = s.ObjectSize
		} else if r.count > 0 {
			r.objectSize = r.bytes / r.count
		}
		rows[i] = r
	}
	return rows
}
