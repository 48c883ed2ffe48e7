// Package evidence is the data model of everything that caulk knows about a program: its
// snapshots, in order, split where the process restarted. It knows no file format and draws no
// conclusion.
package evidence

import (
	"fmt"
	"time"
)

// Evidence is what was read about one program.
type Evidence struct {
	// Lifetimes are the runs of the program, oldest first. None is empty, but there may be none.
	Lifetimes []*Lifetime
	// Containers are those of every manifest. One of them may be the program's.
	Containers []Container
	// Kills are the kernel's reports of OOM kills.
	Kills []Kill
	// Crashes are the runtime's reports of running out of memory.
	Crashes []Crash
	// Defunct are the commands of the zombies that a list of processes shows. The figure Zombies counts them.
	Defunct []Sighting
	// Tables are pprof's reports, which have functions but no whole stacks. Two of them may be one
	// profile seen twice, two pods or two moments.
	Tables []*Table
	// Pods are the rows of kubectl top.
	Pods []PodUsage
	// Logs are the log lines, and Mentions the words in prose, that the reader was told to look for.
	Logs, Mentions []Sighting
	// ProseFigures are sizes that prose seems to state, as they were written. They are not interpreted.
	ProseFigures []Sighting
	// Observed is the container's memory as the user read it off a dashboard, or nil.
	Observed *Observed
	// Limit is the container's memory limit as the user gave it, or 0. It overrides any other.
	Limit float64
	// History is what a monitoring system remembers of the program, or nil.
	History *History
	// Sibling is the evidence of a replica that is fine, or nil.
	Sibling *Evidence
	// Recognised lists the pieces that were found inside longer texts.
	Recognised []Piece
	// Warnings tell of input that was skipped or is doubtful.
	Warnings []Warning
}

// Observed is a size in bytes, or two of them some time apart. From and To are equal for a single size.
type Observed struct {
	From, To float64
	// Over is the time between them, or 0 if that is not given.
	Over time.Duration
}

// A History is what a monitoring system remembers of one container of a workload. Its lifetimes have
// times, are in the order in which they ended, and overlap where there are replicas.
type History struct {
	*Evidence
	// End is the time up to which it was asked for, and Step the time between its points.
	End  time.Time
	Step time.Duration
}

// Parts returns the evidence, with that of its history and its sibling.
func (e *Evidence) Parts() []*Evidence {
	parts := []*Evidence{e}
	if e.History != nil {
		parts = append(parts, e.History.Evidence)
	}
	if e.Sibling != nil {
		parts = append(parts, e.Sibling)
	}
	return parts
}

// A Lifetime is one run of one build of the program, from a start to a restart.
type Lifetime struct {
	// Started is when the process started, or zero if that is unknown.
	Started time.Time
	Build   Build
	// Pod is the pod that it ran in, and Killed says that it ended in an OOM kill, where a source says so.
	Pod    string
	Killed bool
	// Target is what the recording that holds it is of, where the evidence is of several targets.
	Target string
	// Snapshots are in order, oldest first.
	Snapshots []*Snapshot
	// Stacks are all the stacks that the lifetime's profiles hold, those with nothing in use too.
	Stacks []*Stack
	// Holdings are nil unless its heap was copied.
	Holdings *Holdings
}

// Build says which binary ran. Any field may be empty.
type Build struct {
	// ID is the build ID of the profiles' main mapping.
	ID string
	// Binary is the base name of the executable.
	Binary string
	// Image is the container's image.
	Image string
	// GoVersion is written as the runtime writes it, such as "go1.26.8".
	GoVersion string
}

// A Snapshot is what was seen at one moment. Any part may be missing.
type Snapshot struct {
	// Name tells the user which snapshot this is: a file or folder name.
	Name string
	// Time is zero if nothing in the snapshot gives one.
	Time       time.Time
	Heap       *Profile
	Goroutines *Profile
	// Leaked is the goroutineleak profile: goroutines that the runtime has proved can never run again.
	Leaked  *Profile
	Figures Figures
	// Families summarise the program's metrics, sorted by name.
	Families []Family
}

// A Family summarises the series of one Prometheus metric.
type Family struct {
	Name string
	// Series counts label sets. A histogram's buckets are one series.
	Series int
	// Sum adds up the values of a counter or gauge.
	Sum float64
	// Cumulative marks a counter, a histogram or a summary. The Sum of the last two counts observations.
	Cumulative bool
	// Gauges are the series of a gauge that has labels, where it has few enough. Those up to 1 are left out.
	Gauges []Gauge
	// Labels are sorted by name.
	Labels []Label
}

// A Gauge is one series of a family.
type Gauge struct {
	// Labels are encoded as the query of a URL, sorted by name.
	Labels string
	Value  float64
}

// A Label is a label of a metric, with the number of distinct values that it takes.
type Label struct {
	Name   string
	Values int
}

// Origin says where a piece of evidence came from.
type Origin struct {
	// Source is a file name or a URL.
	Source string
	// Line is where the evidence starts in a longer text, or 0 for the whole source.
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.Source
	}
	return fmt.Sprintf("%s:%d", o.Source, o.Line)
}

// A Warning tells of input that was skipped or is doubtful, and what to do about it.
type Warning struct {
	// Origin is empty for a warning about the evidence as a whole.
	Origin  Origin
	Message string
}

func (w Warning) String() string {
	if w.Origin.Source == "" {
		return w.Message
	}
	return w.Origin.String() + ": " + w.Message
}
