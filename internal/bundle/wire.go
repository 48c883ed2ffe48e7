// Package bundle is the one form in which redacted evidence is saved: a zip that holds one file of
// JSON lines. The first line gives the version, each further line is one record, and the last counts
// the records. Every version that was released must open in every later release, so the types here
// are kept apart from the model's, and a name in them never changes its meaning.
//
// The package hides nothing by itself. It writes what package redact gives it.
package bundle

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// Version is the version that is written. Raise it for any new record, field or figure: a reader
// refuses what it does not know, since it would otherwise diagnose from a part of the evidence.
const Version = 2

// EntryName is the name of the file in the zip.
const EntryName = "evidence.jsonl"

// A Bundle is evidence with aliases for names.
type Bundle struct {
	// KeyID is equal in two bundles that have the same aliases. It is random, and no part of the key.
	KeyID    string
	Evidence *evidence.Evidence
}

type header struct {
	Version int    `json:"caulk_bundle"`
	KeyID   string `json:"key_id"`
}

// A record has one field set. Stacks and snapshots belong to the lifetime before them. Frames are
// numbered from 0 through the file, and stacks through their lifetime.
type record struct {
	Frame     *frame     `json:"frame,omitempty"`
	Lifetime  *lifetime  `json:"lifetime,omitempty"`
	Stack     *stack     `json:"stack,omitempty"`
	Snapshot  *snapshot  `json:"snapshot,omitempty"`
	Holdings  *holdings  `json:"holdings,omitempty"`
	Container *container `json:"container,omitempty"`
	Kill      *kill      `json:"kill,omitempty"`
	Crash     *crash     `json:"crash,omitempty"`
	Table     *table     `json:"table,omitempty"`
	Pod       *pod       `json:"pod,omitempty"`
	Log       *sighting  `json:"log,omitempty"`
	Mention   *sighting  `json:"mention,omitempty"`
	Warning   *string    `json:"warning,omitempty"`
	Given     *given     `json:"given,omitempty"`
	// History and Sibling each begin that part of the evidence. The records after them are its.
	History *history  `json:"history,omitempty"`
	Sibling *struct{} `json:"sibling,omitempty"`
	// End is the number of records before it.
	End *int `json:"end,omitempty"`
}

// given is what the user said of the container.
type given struct {
	Observed *observed `json:"observed,omitempty"`
	Limit    number    `json:"limit,omitempty"`
}

type observed struct {
	From number        `json:"from"`
	To   number        `json:"to"`
	Over time.Duration `json:"over_ns,omitempty"`
}

type history struct {
	End  time.Time     `json:"end"`
	Step time.Duration `json:"step_ns"`
}

type frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

type origin struct {
	Source string `json:"source,omitempty"`
	Line   int    `json:"line,omitempty"`
}

type lifetime struct {
	Started   time.Time `json:"started,omitzero"`
	BuildID   string    `json:"build_id,omitempty"`
	Binary    string    `json:"binary,omitempty"`
	Image     string    `json:"image,omitempty"`
	GoVersion string    `json:"go_version,omitempty"`
	Pod       string    `json:"pod,omitempty"`
	Killed    bool      `json:"killed,omitempty"`
	Target    string    `json:"target,omitempty"`
}

type stack struct {
	Frames    []int `json:"frames"`
	Allocated int64 `json:"allocated,omitempty"`
	Earlier   int64 `json:"allocated_earlier,omitempty"`
}

type snapshot struct {
	Name       string            `json:"name,omitempty"`
	Time       time.Time         `json:"time,omitzero"`
	Heap       *profile          `json:"heap,omitempty"`
	Goroutines *profile          `json:"goroutines,omitempty"`
	Leaked     *profile          `json:"leaked,omitempty"`
	Figures    map[string]number `json:"figures,omitempty"`
	Families   []family          `json:"families,omitempty"`
}

type profile struct {
	Origin    origin   `json:"origin,omitzero"`
	Period    int64    `json:"period,omitempty"`
	Allocated int64    `json:"allocated,omitempty"`
	Total     int64    `json:"total,omitempty"`
	Samples   []sample `json:"samples"`
	Waits     []wait   `json:"waits,omitempty"`
}

// A sample is a stack's number, the count, the bytes, the size of one object and the bytes freed.
// Samples are most of a bundle, so they go without field names.
type sample [5]int64

type wait struct {
	Sample  int    `json:"sample"`
	Reason  string `json:"reason"`
	Minutes int    `json:"minutes,omitempty"`
}

type family struct {
	Name       string  `json:"name"`
	Series     int     `json:"series"`
	Sum        number  `json:"sum,omitempty"`
	Cumulative bool    `json:"cumulative,omitempty"`
	Labels     []label `json:"labels,omitempty"`
}

type label struct {
	Name   string `json:"name"`
	Values int    `json:"values"`
}

type container struct {
	Origin        origin        `json:"origin,omitzero"`
	Workload      string        `json:"workload,omitempty"`
	Namespace     string        `json:"namespace,omitempty"`
	Name          string        `json:"name,omitempty"`
	Image         string        `json:"image,omitempty"`
	Default       bool          `json:"default,omitempty"`
	Sidecar       bool          `json:"sidecar,omitempty"`
	Limit         number        `json:"limit,omitempty"`
	GoMemoryLimit number        `json:"go_memory_limit,omitempty"`
	HiddenEnv     bool          `json:"hidden_env,omitempty"`
	MemoryVolumes []volume      `json:"memory_volumes,omitempty"`
	Restarts      int           `json:"restarts,omitempty"`
	OOMKilled     bool          `json:"oom_killed,omitempty"`
	KilledAt      time.Time     `json:"killed_at,omitzero"`
	KilledAfter   time.Duration `json:"killed_after_ns,omitempty"`
}

type volume struct {
	Name      string `json:"name"`
	MountPath string `json:"mount_path"`
	SizeLimit number `json:"size_limit,omitempty"`
}

type kill struct {
	Origin   origin            `json:"origin,omitzero"`
	Process  string            `json:"process,omitempty"`
	NodeWide bool              `json:"node_wide,omitempty"`
	Figures  map[string]number `json:"figures,omitempty"`
}

type crash struct {
	Origin  origin `json:"origin,omitzero"`
	Request number `json:"request,omitempty"`
	InUse   number `json:"in_use,omitempty"`
	Frames  []int  `json:"frames,omitempty"`
}

type table struct {
	Origin   origin    `json:"origin,omitzero"`
	Time     time.Time `json:"time,omitzero"`
	Binary   string    `json:"binary,omitempty"`
	Measure  string    `json:"measure"`
	Total    number    `json:"total,omitempty"`
	Diff     bool      `json:"diff,omitempty"`
	Filtered bool      `json:"filtered,omitempty"`
	Rows     []row     `json:"rows"`
}

type row struct {
	Frame   int    `json:"frame"`
	Flat    number `json:"flat"`
	Cum     number `json:"cum"`
	Callers []call `json:"callers,omitempty"`
}

type call struct {
	Frame int    `json:"frame"`
	Value number `json:"value"`
}

type pod struct {
	Origin     origin `json:"origin,omitzero"`
	Namespace  string `json:"namespace,omitempty"`
	Pod        string `json:"pod"`
	Container  string `json:"container,omitempty"`
	WorkingSet number `json:"working_set"`
}

type sighting struct {
	Origin origin `json:"origin,omitzero"`
	Phrase string `json:"phrase"`
	Count  int    `json:"count"`
}

// A number is written as a string where JSON has none for it: a limit that is not set is "+Inf".
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if value := float64(n); math.IsInf(value, 0) || math.IsNaN(value) {
		return json.Marshal(fmt.Sprint(value))
	}
	return json.Marshal(float64(n))
}

func (n *number) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == `"+Inf"` || text == `"-Inf"` || text == `"NaN"` {
		text = text[1 : len(text)-1]
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", text)
	}
	*n = number(value)
	return nil
}
