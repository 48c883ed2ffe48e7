package holders

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// An answer is the JSON of "caulk holders", as a script would read it.
type answer struct {
	Allocated int64    `json:"allocated_bytes"`
	Reached   int64    `json:"reached_bytes"`
	GoVersion string   `json:"go_version"`
	Stripped  bool     `json:"stripped"`
	Holders   []holder `json:"holders"`
	Caches    []struct {
		Type    string
		Entries int
	} `json:"informer_caches"`
	text string
}

type holder struct {
	Retained int64    `json:"retained_bytes"`
	Growth   *int64   `json:"growth_bytes"`
	Path     []string `json:"path"`
	Pile     struct {
		Shape     string
		Entries   int
		ValueType string `json:"value_type"`
	} `json:"pile"`
	Shared      bool                        `json:"shared"`
	AllocatedAt []struct{ Function string } `json:"allocated_at"`
	Kind        string                      `json:"kind"`
}

func (h holder) route() string { return strings.Join(h.Path, " → ") }

func (h holder) site() string {
	if len(h.AllocatedAt) == 0 {
		return ""
	}
	return h.AllocatedAt[0].Function
}

func holdersOf(t *testing.T, args ...string) answer {
	t.Helper()
	a := answer{text: harness.Caulk(t, append([]string{"holders", "--format", "json"}, args...)...)}
	if err := json.Unmarshal([]byte(a.text), &a); err != nil || len(a.Holders) == 0 {
		t.Fatalf("no holders (%v) in:\n%s", err, a.text)
	}
	return a
}

func (a answer) String() string {
	var lines []string
	for _, h := range a.Holders {
		growth := ""
		if h.Growth != nil {
			growth = fmt.Sprintf(" (%+d)", *h.Growth)
		}
		lines = append(lines, fmt.Sprintf("%9d%s %v shared=%t %s; at %s; %s", h.Retained, growth, h.Pile, h.Shared, h.route(), h.site(), h.Kind))
	}
	return strings.Join(lines, "\n")
}

// attachTo names a process. The pause is generous, because dozens of programs may share two cores.
func attachTo(p *harness.Process, more ...string) []string {
	return append([]string{"--pid", fmt.Sprint(p.PID()), "--max-pause", "1m"}, more...)
}

func isWithin(got, want int64, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

const stripFlags = "-ldflags=-s -w"

// compile builds the main package in dir, with more variables in the environment.
func compile(t *testing.T, dir string, env []string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(dir))
	cmd := exec.Command("go", append([]string{"build", "-o", binary}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s with %v: %v\n%s", dir, env, err, out)
	}
	return binary
}
