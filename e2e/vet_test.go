package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// The lab uses the real libraries, so this also checks the catalogue's symbols against them.
func TestVetFindsTheLabsLeaksAndNothingInTheirFixedTwins(t *testing.T) {
	want := map[string]string{
		"blockedsend.(*Leaky).probe":         "stuck-goroutine",
		"childcontext.(*Leaky).drainNode":    "context-not-cancelled",
		"unprunedmap.(*Leaky).render":        "unbounded-growth",
		"clientcert.(*Leaky).clientFor":      "transport-cache",
		"clientdial.(*Leaky).clientFor":      "transport-cache",
		"grpcconn.(*Leaky).checkHealth":      "grpc-connections",
		"informerhandler.(*Leaky).subscribe": "informer-handler",
		"metriclabels.(*Leaky).observe":      "metric-cardinality",
		"secretwatch.(*Leaky).awaitSecret":   "unstopped-watch",
		"tracerprovider.(*Leaky).newTracer":  "tracer-provider",
	}
	result := harness.Run(t, "vet", "-C", "../lab", "--format", "json", "./...")
	if result.ExitCode != 3 {
		t.Fatalf("exit code %d, want 3\n%s", result.ExitCode, result.Stderr)
	}
	var report struct {
		Findings []struct {
			Kind, Severity, Function, File string
			Line                           int
			Chain                          []struct{ Function string }
		}
	}
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatal(err)
	}

	got := map[string]string{}
	for _, f := range report.Findings {
		got[path.Base(f.Function)] = f.Kind
		source, err := os.ReadFile(f.File)
		if err != nil {
			t.Fatal(err)
		}
		if line := strings.Split(string(source), "\n")[f.Line-1]; !strings.Contains(line, "// the leak") {
			t.Errorf("%s:%d is not the line that the lab marks: %s", f.File, f.Line, line)
		}
		severity := "error"
		if slices.Contains([]string{"stuck-goroutine", "context-not-cancelled", "unbounded-growth"}, f.Kind) {
			severity = "warning"
		}
		if entry := f.Chain[0].Function; f.Severity != severity || !strings.HasSuffix(entry, ".(*Leaky).Reconcile") {
			t.Errorf("%s: %s reached from %s, want %s reached from Reconcile", f.Function, f.Severity, entry, severity)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
