package harness

// Diagnosis is the JSON of "caulk diagnose". It is declared here and not
// imported, so that renaming a field breaks the tests as it would a script.
type Diagnosis struct {
	Schema       int              `json:"schema"`
	Verdict      string           `json:"verdict"`
	Where        string           `json:"where"`
	DecidedBy    string           `json:"decided_by"`
	Summary      string           `json:"summary"`
	Series       Series           `json:"series"`
	OOMInSeconds *float64         `json:"oom_in_seconds"`
	Ledger       map[string]int64 `json:"ledger"`
	Findings     []Finding        `json:"findings"`
	Next         []Step           `json:"next"`

	// JSON is the whole output, for failure messages.
	JSON string `json:"-"`
	// Stderr is what caulk said on the way.
	Stderr string `json:"-"`
}

// A Series is the figure that the verdict rests on.
type Series struct {
	Values []float64 `json:"values"`
}

// A Finding is a cause, a risk or a note.
type Finding struct {
	Kind              string   `json:"kind"`
	Role              string   `json:"role"`
	Culprit           Frame    `json:"culprit"`
	BytesPerReconcile *float64 `json:"bytes_per_reconcile"`
	Evidence          []string `json:"evidence"`
	Fix               string   `json:"fix"`
}

// A Frame is a place in the target's source.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// A Step is a command that would settle what the evidence leaves open.
type Step struct {
	Why     string `json:"why"`
	Command string `json:"command"`
}

// FitsNoLeak reports whether this is the right answer for a program that has no leak. In its first
// minutes such a program's heap gains a kilobyte or so in most intervals, and by chance in nearly all.
// caulk must not clear a series like that, and must clear any other.
func (d Diagnosis) FitsNoLeak() bool {
	rises, values := 0, d.Series.Values
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			rises++
		}
	}
	crept := rises > 0 && 5*rises >= 4*(len(values)-1)
	return d.Verdict == "no-leak" || crept && d.Verdict == "inconclusive" && d.DecidedBy == "creeps" && len(d.Causes()) == 0
}

// Causes returns the findings that explain the verdict, largest first.
func (d Diagnosis) Causes() []Finding {
	var causes []Finding
	for _, f := range d.Findings {
		if f.Role == "cause" {
			causes = append(causes, f)
		}
	}
	return causes
}
