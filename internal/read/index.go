package read

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	// IndexName is the name of the index in a recording's folder.
	IndexName = "index.jsonl"
	// IndexFormat marks an index as that of a recording.
	IndexFormat = "caulk-recording"
	// IndexVersion is the newest version of the recording format that this package reads.
	IndexVersion = 1
)

// ErrNewerIndex is the cause of the error for a recording that a later caulk made.
var ErrNewerIndex = errors.New("the recording was made by a newer caulk")

// An Index lists the snapshots of a recording. On disk it is JSON: a line for the header, then a
// line for each entry. An entry's folder may be missing: not yet in place, or thinned out.
type Index struct {
	Header  IndexHeader
	Entries []IndexEntry
}

// IndexHeader is the first line of an index.
type IndexHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Target  string `json:"target"`
	// Metrics and PID are what was recorded beside a URL when the recording began, if anything.
	Metrics string `json:"metrics,omitempty"`
	PID     int    `json:"pid,omitempty"`
	// Flags are those by which the target was reached, by name. They name files, and hold no secret.
	Flags map[string]string `json:"flags,omitempty"`
}

// An IndexEntry describes one snapshot of a recording.
type IndexEntry struct {
	// Name is the sub-folder that holds the snapshot's files.
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Lifetime numbers the run of the process, from 1.
	Lifetime int `json:"lifetime"`
	// Run is the source's own name for the lifetime, if it has one.
	Run string `json:"run,omitempty"`
}

// ParseIndex reads an index. It ignores unknown fields and the lines that a killed recorder tore.
// An index that ends before its header is complete is the zero Index.
func ParseIndex(data []byte) (Index, error) {
	var index Index
	header, entries, complete := bytes.Cut(data, []byte("\n"))
	err := json.Unmarshal(header, &index.Header)
	switch {
	case err != nil && !complete:
		return Index{}, nil
	case index.Header.Format == IndexFormat && index.Header.Version > IndexVersion:
		return Index{}, fmt.Errorf("%w (format version %d; this one reads up to %d); upgrade caulk",
			ErrNewerIndex, index.Header.Version, IndexVersion)
	case err != nil || index.Header.Format != IndexFormat || index.Header.Version < 1:
		return Index{}, errors.New("the first line is not the header of a caulk recording")
	}
	for line := range bytes.Lines(entries) {
		var entry IndexEntry
		if json.Unmarshal(line, &entry) == nil && entry.Name != "" {
			index.Entries = append(index.Entries, entry)
		}
	}
	return index, nil
}
