// Package result is the schema of what diagnose and verify answer. Scripts rely on its JSON form.
package result

import (
	"time"

	"github.com/caulk-dev/caulk/internal/ledger"
)

// Schema is the version of the JSON form. Fields are added under the same version, and never
// renamed or dropped.
const Schema = 1

// A Diagnosis is the answer. Its JSON form is what scripts rely on; unknown values are left out.
type Diagnosis struct {
	Schema  int     `json:"schema"`
	Verdict Verdict `json:"verdict"`
	Where   Where   `json:"where"`
	// DecidedBy names the rule that made the verdict, or that kept it from being a stronger one.
	DecidedBy string `json:"decided_by,omitempty"`
	// Summary is the verdict in a sentence or two.
	Summary string `json:"summary"`
	Window  Window `json:"window,omitzero"`
	// Series is the figure that the verdict rests on.
	Series *Series `json:"series,omitempty"`
	// BytesPerHour is how fast the memory named by Where grows.
	BytesPerHour *Estimate `json:"bytes_per_hour,omitempty"`
	// HiddenBytesPerHour is the fastest leak that the evidence could have missed.
	HiddenBytesPerHour float64 `json:"hidden_bytes_per_hour,omitempty"`
	// OOMInSeconds is the time from the last snapshot until memory that the kernel cannot reclaim
	// reaches the limit, and OOMInSecondsRange the same with its interval.
	OOMInSeconds      *float64  `json:"oom_in_seconds,omitempty"`
	OOMInSecondsRange *Estimate `json:"oom_in_seconds_range,omitempty"`
	// OOMKills counts the kills that the evidence tells of.
	OOMKills int `json:"oom_kills,omitempty"`
	// Tonight says how to live with the growth until it is fixed.
	Tonight *Stopgap `json:"tonight,omitempty"`
	// Drivers are the program's own metrics that the growth follows, the closest first.
	Drivers []Driver `json:"drivers,omitempty"`
	// LimitBytes is the container's memory limit.
	LimitBytes int64 `json:"limit_bytes,omitempty"`
	// WorkingSetBytes is what dashboards and kubectl top show, at the last snapshot.
	WorkingSetBytes int64 `json:"working_set_bytes,omitempty"`
	// Ledger splits the memory at the last snapshot. It has the key "total", and one for each part
	// that is known. LedgerOf says what the total is.
	Ledger   Ledger       `json:"ledger,omitempty"`
	LedgerOf ledger.Scope `json:"ledger_of,omitempty"`
	// LedgerGrowth is what each part gained over the window.
	LedgerGrowth Ledger `json:"ledger_growth,omitempty"`
	// History sums up a monitoring system's history, and BeganWith is the rollout that brought the growth.
	History   *Past    `json:"history,omitempty"`
	BeganWith *Rollout `json:"began_with,omitempty"`
	// Comparison sets the program beside a healthy sibling.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Findings are causes, largest first, then risks, then notes.
	Findings []Finding `json:"findings"`
	// Caveats say what the evidence cannot rule out.
	Caveats []string `json:"caveats,omitempty"`
	Next    []Step   `json:"next"`
	// Recognised lists what was found inside longer texts.
	Recognised []Piece `json:"recognised,omitempty"`
	// Warnings tell of input that was skipped or is doubtful.
	Warnings []string `json:"warnings,omitempty"`
	// Detail is set only if the options ask for it.
	Detail *Detail `json:"-"`
}

// A Stopgap is what keeps a growing program from being killed.
type Stopgap struct {
	RestartEverySeconds float64 `json:"restart_every_seconds,omitempty"`
	// LimitForADayBytes and LimitForAWeekBytes are the limits under which one run lasts that long.
	LimitForADayBytes  int64 `json:"limit_for_a_day_bytes"`
	LimitForAWeekBytes int64 `json:"limit_for_a_week_bytes"`
	// GoMemoryLimitGainsSeconds is how much longer a run lasts with GOMEMLIMIT just below the limit.
	GoMemoryLimitGainsSeconds float64 `json:"gomemlimit_gains_seconds"`
	Advice                    string  `json:"advice"`
}

// A Driver is a metric that moves with the growth. That does not prove that it causes it.
type Driver struct {
	Metric string `json:"metric"`
	// Labels pick one series. Without any, it is the sum of them all.
	Labels       map[string]string `json:"labels"`
	From         float64           `json:"from"`
	To           float64           `json:"to"`
	BytesPerUnit float64           `json:"bytes_per_unit"`
}

// A Past sums up the history behind a diagnosis.
type Past struct {
	Namespace string `json:"namespace,omitempty"`
	Workload  string `json:"workload,omitempty"`
	Container string `json:"container,omitempty"`
	// Pod is the one that the verdict rests on.
	Pod  string    `json:"pod,omitempty"`
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Running counts the replicas that have points at the end.
	Running  int `json:"running"`
	OOMKills int `json:"oom_kills,omitempty"`
	// Series is the memory of the largest replica at each time, across restarts.
	Series *Series `json:"series,omitempty"`
}

// A Rollout is the change of image with which growth began.
type Rollout struct {
	Image         string    `json:"image"`
	PreviousImage string    `json:"previous_image"`
	At            time.Time `json:"at"`
}

// A Ledger gives the bytes of each part of memory.
type Ledger map[ledger.Part]int64

// A Comparison holds the differences from a healthy sibling that are beyond noise, largest first.
type Comparison struct {
	Parts []Difference `json:"parts"`
	Sites []Difference `json:"sites"`
}

// A Difference is one ledger line or site, in the sick program and in the healthy one.
type Difference struct {
	// Name is a part of the ledger, or a function.
	Name    string `json:"name"`
	Unit    Unit   `json:"unit"`
	Sick    int64  `json:"sick"`
	Healthy int64  `json:"healthy"`
}

// A Verdict says whether the program leaks.
type Verdict string

// The verdicts.
const (
	Leak         Verdict = "leak"
	OutsideHeap  Verdict = "outside-heap"
	Suspect      Verdict = "suspect"
	NoLeak       Verdict = "no-leak"
	Inconclusive Verdict = "inconclusive"
)

// Verdicts lists every verdict.
func Verdicts() []Verdict { return []Verdict{Leak, OutsideHeap, Suspect, NoLeak, Inconclusive} }

// Where names the part of memory that a verdict is about.
type Where string

// The parts of memory.
const (
	GoHeap    Where = "go-heap"
	GoStacks  Where = "go-stacks"
	GoIdle    Where = "go-idle"
	Native    Where = "native"
	PageCache Where = "page-cache"
	Tmpfs     Where = "tmpfs"
	Kernel    Where = "kernel"
	Sockets   Where = "sockets"
	Nowhere   Where = "none"
	Unknown   Where = "unknown"
)

// A Window is the stretch of the program's life that the verdict rests on.
type Window struct {
	Snapshots int       `json:"snapshots"`
	From      time.Time `json:"from,omitzero"`
	To        time.Time `json:"to,omitzero"`
	// Seconds is 0 when the snapshots have no times.
	Seconds float64 `json:"seconds,omitempty"`
	// UptimeSeconds is the age of the process at the last snapshot.
	UptimeSeconds float64 `json:"uptime_seconds,omitempty"`
	// Lifetimes counts the runs of the program in the evidence. The window lies in one of them.
	Lifetimes int `json:"lifetimes"`
}

// A Series is one figure over the window.
type Series struct {
	// Name is such as "live heap".
	Name   string    `json:"name"`
	Unit   Unit      `json:"unit"`
	Values []float64 `json:"values"`
	// Seconds gives the time of each value from the start of the window, where there are times.
	Seconds []float64 `json:"seconds,omitempty"`
}

// A Unit says what the values of a Series are.
type Unit string

// The units.
const (
	UnitBytes Unit = "bytes"
	UnitCount Unit = "count"
)

// An Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A Piece is some lines of a longer text that were read as evidence.
type Piece struct {
	Source  string `json:"source"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
	What    string `json:"what"`
}

// A Step is what to do next.
type Step struct {
	Why     string `json:"why"`
	Command string `json:"command,omitempty"`
}
