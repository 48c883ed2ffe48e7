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

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/pprofproto"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// maxProfileSize bounds an unpacked profile, which takes many times its size to decode. That of a
// large server is a few MiB.
const maxProfileSize = 32 << 20

const errProfileTooLarge = saved.Limit("the profile is larger than the limit of 32 MiB unpacked; take it again with the default runtime.MemProfileRate")

// A decoding is the memory that reading a profile takes, which the next file can use.
type decoding struct {
	profile pprofproto.Profile
	rows    []row
}

var decodings = sync.Pool{New: func() any { return &decoding{} }}

// parseProfile reads pprof's protocol buffer, already unpacked.
func parseProfile(d *document) (*part, error) {
	data, table := d.data, d.table
	scratch, _ := decodings.Get().(*decoding)
	defer decodings.Put(scratch)
	prof := &scratch.profile
	err := error(errProfileTooLarge)
	if len(data) <= maxProfileSize {
		if err = prof.Decode(data); err == nil && len(prof.SampleTypes) == 0 {
			err = errors.New("it has no sample types")
		}
		if err != nil {
			err = fmt.Errorf("the profile is cut short or damaged (%w); fetch or copy the file again", err)
		}
	}
	if err != nil && !startsAsProfile(data) {
		return nil, errUnknown
	} else if err != nil {
		return nil, err
	}
	sampled, err := bestType(prof)
	if err != nil {
		return nil, err
	}

	format := sampled.format
	p := &part{Summary: Summary{Format: format}, origin: evidence.Origin{Source: d.file}}
	if prof.TimeNanos > 0 {
		p.time = time.Unix(0, prof.TimeNanos).UTC()
	}
	p.BuildID, p.codeSize = prof.Executable.BuildID, prof.Executable.Limit-prof.Executable.Start
	if file := prof.Executable.File; file != "" {
		p.binary = path.Base(strings.ReplaceAll(file, `\`, "/"))
	}
	if format == FormatUnknown || isChange(prof, sampled) {
		return asTable(prof, sampled, p)
	}
	p.doubtIf(!prof.Named && len(prof.Locations) > 0, "the profile has addresses but no function names; "+
		"add them with: go tool pprof -proto BINARY PROFILE > named.pb.gz")
	scratch.rows = profileRows(scratch.rows, prof, format)
	rows := scratch.rows
	if keepsOlderObjects(prof) {
		for i := range rows {
			rows[i].allocated = 0
		}
	}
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

// startsAsProfile tells a damaged profile from other content, by whether one of the first fields is a
// ValueType message. Go and pprof both write those first, and no text looks like one.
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

// column returns the place of a sample type among a sample's values, or -1.
func column(prof *pprofproto.Profile, sampleType string) int {
	return slices.Index(prof.SampleTypes, sampleType)
}

// profileRows returns a row for each sample, with no stack yet.
func profileRows(spare []row, prof *pprofproto.Profile, format Format) []row {
	count, bytes, allocated := column(prof, "inuse_objects"), column(prof, "inuse_space"), column(prof, "alloc_space")
	if format != FormatHeap {
		count = max(column(prof, "goroutine"), column(prof, "goroutines"), column(prof, "goroutineleak"))
	}
	rows := slices.Grow(spare[:0], len(prof.Samples))[:len(prof.Samples)]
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
