// Package pprofproto decodes the parts of pprof's protocol buffer that tell of memory. It allocates
// nothing for a sample, where google/pprof's decoder allocates several objects, and an old program's
// profile has tens of thousands. That decoder is the oracle of this one's tests.
package pprofproto

import (
	"errors"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Profile is a decoded profile. Decoding into it again overwrites its slices, but for SampleTypes.
type Profile struct {
	SampleTypes       []string
	DefaultSampleType string
	TimeNanos         int64
	DurationNanos     int64
	Period            int64
	// Executable is the first mapping, or zero if there is none.
	Executable Mapping
	// Named is set if the profile has any function.
	Named     bool
	Locations []Location
	Samples   []Sample

	reused
}

// reused is the memory that one decoding leaves for the next.
type reused struct {
	// The slices of samples and locations are pieces of these three.
	stacks []uint64
	values []int64
	frames []evidence.Frame

	strings   []string
	functions []evidence.Frame
	// known has the strings of earlier profiles, which are nearly all of the next one's.
	known map[string]string
}

func (r reused) emptied() reused {
	if r.known == nil || len(r.known) > 2*len(r.strings) {
		r.known = map[string]string{}
	}
	return reused{r.stacks[:0], r.values[:0], r.frames[:0], r.strings[:0], r.functions[:0], r.known}
}

// A Mapping is a file of code in the process's memory.
type Mapping struct {
	File, BuildID string
	Start, Limit  uint64
}

// A Location is one address in a stack.
type Location struct {
	Address uint64
	// Frames run from the innermost inlined call outwards. Those with no name are left out.
	Frames []evidence.Frame
}

// A Sample is the figures of one stack.
type Sample struct {
	// Stack has indexes of Locations, the innermost first.
	Stack []uint64
	// Values has one for each of SampleTypes.
	Values []int64
	// ObjectSize is the first "bytes" label, or 0.
	ObjectSize int64
	// DiffBase marks a sample that pprof's -diff_base took from the base.
	DiffBase bool
}

// The numbers of the fields of the message Profile, in profile.proto.
const (
	sampleTypeField = iota + 1
	sampleField
	mappingField
	locationField
	functionField
	stringField
	_
	_
	timeField
	durationField
	_
	periodField
	_
	defaultTypeField
)

var (
	errString = errors.New("a string is missing")
	errID     = errors.New("an ID is missing, or is used twice")
	errValues = errors.New("a sample does not have one value for each type")
	errJoined = errors.New("it is several profiles, one after another")
)

// A profileDecoder holds the tables that a profile's messages refer to.
type profileDecoder struct {
	decoder
	*Profile
	functionIDs, locationIDs index
	// defaultType is an index of strings.
	defaultType uint64
	mapped      bool
}

// Decode reads a profile that is already unpacked, and keeps none of data.
func (p *Profile) Decode(data []byte) error {
	*p = Profile{Samples: p.Samples[:0], Locations: p.Locations[:0], reused: p.emptied()}
	d := profileDecoder{Profile: p}
	// Fields come in any order, so each pass reads those that the next refers to.
	for f := range d.fields(data) {
		d.readString(f)
	}
	for f := range d.fields(data) {
		d.readHeader(f)
	}
	for f := range d.fields(data) {
		if f.number == locationField {
			d.readLocation(f)
		}
	}
	for f := range d.fields(data) {
		if f.number == sampleField {
			d.readSample(f)
		}
	}
	if p.DefaultSampleType = d.string(d.defaultType); d.string(0) != "" {
		d.fail(errString)
	}
	return d.err
}

func (d *profileDecoder) readString(f *field) {
	if f.number != stringField {
		return
	}
	text, ok := d.known[string(d.bytes(f))]
	if !ok {
		text = string(f.data)
		d.known[text] = text
	}
	d.strings = append(d.strings, text)
}

func (d *profileDecoder) string(i uint64) string {
	if i >= uint64(len(d.strings)) {
		d.fail(errString)
		return ""
	}
	return d.strings[i]
}

// numbers returns the first fields of a message that has only numbers among them, by their own.
func (d *profileDecoder) numbers(message *field, last uint64) (values [7]uint64) {
	for f := range d.fields(d.bytes(message)) {
		if f.number > 0 && f.number <= last {
			values[f.number] = d.number(f)
		}
	}
	return values
}

func (d *profileDecoder) readHeader(f *field) {
	switch f.number {
	case sampleTypeField:
		const name, unit = 1, 2
		sampleType := d.numbers(f, unit)
		d.SampleTypes, _ = append(d.SampleTypes, d.string(sampleType[name])), d.string(sampleType[unit])
	case mappingField:
		const start, limit, file, buildID = 2, 3, 5, 6
		m := d.numbers(f, buildID)
		if mapping := (Mapping{d.string(m[file]), d.string(m[buildID]), m[start], m[limit]}); !d.mapped {
			d.Executable, d.mapped = mapping, true
		}
	case functionField:
		const id, name, file = 1, 2, 4
		function := d.numbers(f, file)
		d.functions, d.Named = append(d.functions, evidence.Frame{Function: d.string(function[name]), File: d.string(function[file])}), true
		d.add(&d.functionIDs, function[id])
	case timeField:
		if d.TimeNanos != 0 {
			d.fail(errJoined)
		}
		d.TimeNanos = int64(d.number(f))
	case durationField:
		d.DurationNanos = int64(d.number(f))
	case periodField:
		d.Period = int64(d.number(f))
	case defaultTypeField:
		d.defaultType = d.number(f)
	}
}

func (d *profileDecoder) readLocation(message *field) {
	const idField, addressField, lineField = 1, 3, 4
	var id uint64
	var location Location
	frames := len(d.frames)
	for f := range d.fields(d.bytes(message)) {
		switch f.number {
		case idField:
			id = d.number(f)
		case addressField:
			location.Address = d.number(f)
		case lineField:
			const function, number = 1, 2
			line := d.numbers(f, number)
			if i := d.find(&d.functionIDs, line[function]); d.err == nil && d.functions[i].Function != "" {
				frame := d.functions[i]
				frame.Line = int(int64(line[number]))
				d.frames = append(d.frames, frame)
			}
		}
	}
	d.add(&d.locationIDs, id)
	location.Frames = slices.Clip(d.frames[frames:])
	d.Locations = append(d.Locations, location)
}

func (d *profileDecoder) readSample(message *field) {
	const stackField, valueField, labelField = 1, 2, 3
	var s Sample
	sized := false
	stack, values := len(d.stacks), len(d.values)
	for f := range d.fields(d.bytes(message)) {
		switch f.number {
		case stackField:
			d.stacks = appendNumbers(&d.decoder, d.stacks, f)
		case valueField:
			d.values = appendNumbers(&d.decoder, d.values, f)
		case labelField:
			const key, text, number, unit = 1, 2, 3, 4
			switch label := d.numbers(f, unit); d.string(label[key]) {
			case "bytes":
				if !sized && label[text] == 0 && label[number]|label[unit] != 0 {
					s.ObjectSize, sized = int64(label[number]), true
				}
			case "pprof::base":
				s.DiffBase = s.DiffBase || d.string(label[text]) == "true"
			}
		}
	}
	s.Stack, s.Values = d.stacks[stack:], d.values[values:]
	for i, id := range s.Stack {
		s.Stack[i] = d.find(&d.locationIDs, id)
	}
	if len(s.Values) != len(d.SampleTypes) || len(s.Values) == 0 {
		d.fail(errValues)
	}
	d.Samples = append(d.Samples, s)
}

// An index gives the place of each ID in a table.
type index struct {
	// inOrder is how many IDs came as 1, 2, 3 and so on, as Go and pprof write them. others has the rest.
	inOrder uint64
	others  map[uint64]uint64
}

func (d *profileDecoder) add(to *index, id uint64) {
	_, taken := to.others[id]
	switch {
	case taken || id <= to.inOrder:
		d.fail(errID)
	case to.others == nil && id == to.inOrder+1:
		to.inOrder++
	default:
		if to.others == nil {
			to.others = map[uint64]uint64{}
		}
		to.others[id] = to.inOrder + uint64(len(to.others))
	}
}

func (d *profileDecoder) find(in *index, id uint64) uint64 {
	if id-1 < in.inOrder {
		return id - 1
	}
	return d.findOther(in, id)
}

func (d *profileDecoder) findOther(in *index, id uint64) uint64 {
	place, ok := in.others[id]
	if !ok {
		d.fail(errID)
	}
	return place
}
