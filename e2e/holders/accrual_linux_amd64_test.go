package holders

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

const storingMethod = "main.(*controller).noteDeleted"

func wantTheKeepersLeak(t *testing.T, d harness.Diagnosis) {
	t.Helper()
	held := causesHeldBy(t, d)
	if d.Verdict != "leak" || len(held) != 1 || d.Causes()[0].Culprit.Function != storingMethod || strings.Contains(d.JSON, "hunter2") ||
		!strings.HasSuffix(held[0].route(), "*main.controller in main.(*controller).run → .deletedPods sync.Map") || held[0].Pile.ValueType != "*main.pod" {
		t.Errorf("want only the leak, with its field, type and storing method, in:\n%s", d.JSON)
	}
}

// copies are a heap snapshot of each keeper, and when the leaky one's began and ended.
type copies struct {
	leaky, healthy string
	from, to       time.Time
}

func save(t *testing.T, p *harness.Process) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "heap.snapshot")
	harness.Caulk(t, append([]string{"holders"}, attachTo(p, "--save", path)...)...)
	return path
}

// takeLooks returns the copies at the ends of consecutive looks, of just under a hundredth of the age.
// A machine that is slow to copy also holds the keepers back, so there a look is made longer.
func takeLooks(t *testing.T, leaky, healthy *harness.Process, started time.Time, looks int) (all []copies) {
	t.Helper()
	const share, leastCopies = 0.009, 3
	var longest float64
	for len(all) <= looks {
		c := copies{from: time.Now(), leaky: save(t, leaky), to: time.Now(), healthy: save(t, healthy)}
		if len(all) > 0 {
			last := all[len(all)-1]
			if c.from.Sub(last.to) < leastCopies*max(last.to.Sub(last.from), c.to.Sub(c.from)) {
				continue
			}
			longest = max(longest, c.to.Sub(last.from).Seconds()/last.from.Sub(started).Seconds())
		}
		all = append(all, c)
		time.Sleep(time.Until(c.from.Add(time.Duration(share * float64(c.from.Sub(started))))))
	}
	t.Logf("the longest look was at most %.2f%% of the age", 100*longest)
	return all
}

// verify returns the result for two runs, and the function that each finding blames.
func verify(t *testing.T, before, after string) (result string, culprits []string) {
	t.Helper()
	said := harness.Run(t, "verify", "--format", "json", before, after)
	var proof struct {
		Result   string
		Findings []harness.Finding
	}
	if err := json.Unmarshal([]byte(said.Stdout), &proof); err != nil {
		t.Fatalf("%v in %+v", err, said)
	}
	for _, f := range proof.Findings {
		culprits = append(culprits, f.Culprit.Function)
	}
	return proof.Result, culprits
}

func folderOf(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i, file := range files {
		if err := os.Link(file, filepath.Join(dir, fmt.Sprint(i, ".snapshot"))); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var privateName = regexp.MustCompile(`hunter2|deletedPods|noteDeleted|getPod|main\.pod|controller|\bkeeper\b`)

func unzipped(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var text strings.Builder
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(data)
	}
	return text.String()
}

// This is the package's first test, so that its programs age while those that are not parallel run.
func TestALookOfAHundredthOfAProgramsAgeProvesItsLeak(t *testing.T) {
	const age, looks = 80 * time.Second, 20
	binary, dir := compile(t, "testdata/keeper", nil, stripFlags), t.TempDir()
	leaky, healthy := harness.Start(t, binary), harness.Start(t, binary, "healthy")
	leaky.AwaitLine(t, "ready ")
	started := time.Now()
	t.Parallel()
	time.Sleep(time.Until(started.Add(age)))

	all := takeLooks(t, leaky, healthy, started, looks)
	for i := range looks {
		wantTheKeepersLeak(t, harness.Diagnose(t, all[i].leaky, all[i+1].leaky))
		if d := harness.Diagnose(t, all[i].healthy, all[i+1].healthy); len(d.Causes()) > 0 || d.Verdict == "leak" || d.Verdict == "suspect" {
			t.Errorf("the cache or the index is accused:\n%s", d.JSON)
		}
	}

	t.Run("verify", func(t *testing.T) {
		// Each side is the same look, so that chance cannot make one of them faster.
		before := folderOf(t, all[0].leaky, all[4].leaky)
		for after, want := range map[string]string{
			folderOf(t, all[0].leaky, all[4].leaky): "not-fixed",
			// Snapshots do not tell that the program did any work.
			folderOf(t, all[0].healthy, all[4].healthy): "unproven",
		} {
			if got, culprits := verify(t, before, after); got != want || !slices.Equal(culprits, []string{storingMethod}) {
				t.Errorf("got %s for %v, want %s", got, culprits, want)
			}
		}
	})
	t.Run("live", func(t *testing.T) {
		wantTheKeepersLeak(t, harness.Diagnose(t, attachTo(leaky, "--holders", "--for", "3s")...))
	})
	t.Run("in a recording and its bundle", func(t *testing.T) {
		recording, bundle := filepath.Join(dir, "recording"), filepath.Join(dir, "bundle.zip")
		if said := harness.Run(t, append([]string{"record", "-o", recording}, attachTo(leaky, "--holders", "--for", "3s")...)...); said.ExitCode != 0 || !strings.Contains(said.Stderr, "secrets") {
			t.Fatalf("want a recording and a warning, got %+v", said)
		}
		wantTheKeepersLeak(t, harness.Diagnose(t, recording))

		harness.Caulk(t, "redact", recording, "-o", bundle)
		redacted, answer := harness.Diagnose(t, bundle), filepath.Join(dir, "answer.json")
		if text := unzipped(t, bundle); !strings.Contains(text, "sync.Map") || privateName.MatchString(text) {
			t.Errorf("want holders, and none of the program's names, in the bundle:\n%s", text)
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
