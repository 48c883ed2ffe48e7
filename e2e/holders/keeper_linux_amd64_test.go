package holders

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// causesHeldBy returns the holder of each cause in a diagnosis.
func causesHeldBy(t *testing.T, d harness.Diagnosis) (holders []holder) {
	t.Helper()
	var whole struct {
		Findings []struct {
			Role   string
			HeldBy holder `json:"held_by"`
		}
	}
	if err := json.Unmarshal([]byte(d.JSON), &whole); err != nil {
		t.Fatal(err)
	}
	for _, f := range whole.Findings {
		if f.Role == "cause" {
			holders = append(holders, f.HeldBy)
		}
	}
	return holders
}

func wantTheKeepersLeak(t *testing.T, d harness.Diagnosis) {
	t.Helper()
	held := causesHeldBy(t, d)
	if d.Verdict != "leak" || len(held) != 1 || d.Causes()[0].Culprit.Function != "main.(*controller).noteDeleted" || strings.Contains(d.JSON, "hunter2") ||
		!strings.HasSuffix(held[0].route(), "*main.controller in main.(*controller).run → .deletedPods sync.Map") || held[0].Pile.ValueType != "*main.pod" {
		t.Errorf("want only the leak, with its field, type and storing method, in:\n%s", d.JSON)
	}
}

func TestALookOfAHundredthOfAProgramsAgeProvesItsLeak(t *testing.T) {
	t.Parallel()
	const age, look, looks = 80 * time.Second, 800 * time.Millisecond, 20
	binary, dir := compile(t, "testdata/keeper", nil, stripFlags), t.TempDir()
	leaky, healthy := harness.Start(t, binary), harness.Start(t, binary, "healthy")
	leaky.AwaitLine(t, "ready ")
	time.Sleep(age)

	file := func(name string, i int) string { return filepath.Join(dir, fmt.Sprint(name, i)) }
	ticker := time.NewTicker(look)
	defer ticker.Stop()
	for i := range looks + 1 {
		<-ticker.C
		harness.Caulk(t, append([]string{"holders"}, attachTo(leaky, "--save", file("leaky", i))...)...)
		harness.Caulk(t, append([]string{"holders"}, attachTo(healthy, "--save", file("healthy", i))...)...)
		ticker.Reset(look) // so that no look is much shorter
	}
	for i := range looks {
		wantTheKeepersLeak(t, harness.Diagnose(t, file("leaky", i), file("leaky", i+1)))
		if d := harness.Diagnose(t, file("healthy", i), file("healthy", i+1)); len(d.Causes()) > 0 || d.Verdict == "leak" || d.Verdict == "suspect" {
			t.Errorf("the cache or the index is accused:\n%s", d.JSON)
		}
	}

	t.Run("live", func(t *testing.T) {
		wantTheKeepersLeak(t, harness.Diagnose(t, attachTo(leaky, "--holders", "--for", "1s")...))
	})
	t.Run("in a recording and its bundle", func(t *testing.T) {
		recording, bundle := filepath.Join(dir, "recording"), filepath.Join(dir, "bundle.zip")
		if said := harness.Run(t, append([]string{"record", "-o", recording}, attachTo(leaky, "--holders", "--for", "1s")...)...); said.ExitCode != 0 || !strings.Contains(said.Stderr, "secrets") {
			t.Fatalf("want a recording and a warning, got %+v", said)
		}
		wantTheKeepersLeak(t, harness.Diagnose(t, recording))

		harness.Caulk(t, "redact", recording, "-o", bundle)
		redacted, answer := harness.Diagnose(t, bundle), filepath.Join(dir, "answer.json")
		if strings.Contains(redacted.JSON, "deletedPods") || strings.Contains(redacted.JSON, "controller") {
			t.Errorf("the bundle has the program's names:\n%s", redacted.JSON)
		}
		if err := os.WriteFile(answer, []byte(redacted.JSON), 0o600); err != nil {
			t.Fatal(err)
		}
		restored := harness.Diagnosis{JSON: harness.Caulk(t, "redact", "--restore", filepath.Join(dir, "bundle.key"), answer)}
		if err := json.Unmarshal([]byte(restored.JSON), &restored); err != nil {
			t.Fatal(err)
		}
		wantTheKeepersLeak(t, restored)
	})
}
