package e2e

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

const (
	// leakedEnough is the number of reconciles after which one profile shows the leak.
	leakedEnough = 1500
	// printedShare is how far pprof's two decimals can move a figure.
	printedShare = 0.01
)

// A site is the largest cause that one file shows.
type site struct {
	Kind       string        `json:"kind"`
	Role       string        `json:"role"`
	Culprit    harness.Frame `json:"culprit"`
	Bytes      float64       `json:"bytes"`
	Goroutines float64       `json:"goroutines"`
}

func TestTextGivesTheSitesOfTheBinaryForm(t *testing.T) {
	harness.CaulkBinary(t)
	for scenario, profiles := range map[string][]string{"tracer-provider": {"heap", "goroutine"}, "blocked-send": {"goroutine"}} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			lab := harness.StartLab(t, scenario, "-rate", "200")
			defer lab.Stop()
			for deadline := time.Now().Add(window); lab.Reconciles(t, "success") < leakedEnough; time.Sleep(time.Second) {
				if time.Now().After(deadline) {
					t.Fatalf("fewer than %d reconciles in %s", leakedEnough, window)
				}
			}
			// The tracer's goroutines come and go as they reconnect, and the other leak has little heap.
			if slices.Contains(profiles, "heap") {
				checkHeapPage(t, lab.PprofURL+"/debug/pprof/heap")
			} else {
				checkGoroutinePages(t, lab.PprofURL+"/debug/pprof/goroutine")
			}
			for _, name := range profiles {
				checkReports(t, lab.PprofURL+"/debug/pprof/"+name)
			}
		})
	}
}

// checkHeapPage compares the text page with binary profiles of the same collection. A heap profile
// changes only when one ends, so equal profiles before and after show that none came between.
func checkHeapPage(t *testing.T, url string) {
	t.Helper()
	for deadline := time.Now().Add(window); time.Now().Before(deadline); {
		files := []string{savePage(t, url+"?gc=1"), savePage(t, url+"?debug=1"), savePage(t, url)}
		want := largestSite(t, files[0])
		if want != largestSite(t, files[2]) {
			continue
		}
		if got := largestSite(t, files[1]); got.Kind != want.Kind || got.Culprit != want.Culprit || !between(got.Bytes, want.Bytes, want.Bytes) {
			t.Errorf("%s?debug=1 gives %+v, want %+v", url, got, want)
		}
		return
	}
	t.Errorf("a collection came between the pages of %s every time", url)
}

// checkGoroutinePages holds each text page between two binary profiles, since the lab leaks all the while.
func checkGoroutinePages(t *testing.T, url string) {
	t.Helper()
	for _, query := range []string{"?debug=1", "?debug=2"} {
		files := []string{savePage(t, url), savePage(t, url+query), savePage(t, url)}
		before, got, after := largestSite(t, files[0]), largestSite(t, files[1]), largestSite(t, files[2])
		if got.Kind != before.Kind || got.Culprit != before.Culprit || !between(got.Goroutines, before.Goroutines, after.Goroutines) {
			t.Errorf("%s gives %+v, want between %+v and %+v", url+query, got, before, after)
		}
	}
}

// checkReports takes one profile through the reports of "go tool pprof".
func checkReports(t *testing.T, url string) {
	t.Helper()
	binary := savePage(t, url+"?gc=1")
	want := largestSite(t, binary)
	for _, report := range []string{"-top", "-top -cum", "-peek=.", "-tree", "-traces"} {
		args := slices.Concat([]string{"tool", "pprof", "-symbolize=none", "-nodecount=0"}, strings.Fields(report), []string{binary})
		text, err := exec.Command("go", args...).Output()
		if err != nil {
			t.Fatalf("go %s: %v", strings.Join(args, " "), err)
		}
		got := largestSite(t, saveText(t, text))
		same := got.Kind == want.Kind
		// A table has no whole stacks, so it cannot tell all that one site holds.
		if report == "-traces" {
			// Traces have no files, so a goroutine that is running in a little-known library passes for the user's.
			same = same && got.Culprit.Function == want.Culprit.Function &&
				between(got.Bytes, want.Bytes, want.Bytes) && between(got.Goroutines, want.Goroutines, want.Goroutines)
		}
		if !same {
			t.Errorf("pprof %s of %s gives %+v, want %+v", report, url, got, want)
		}
	}
}

func between(value, a, b float64) bool {
	return value >= math.Min(a, b)*(1-printedShare) && value <= math.Max(a, b)*(1+printedShare)
}

func largestSite(t *testing.T, file string) site {
	t.Helper()
	var diagnosis struct {
		Findings []site `json:"findings"`
	}
	output := harness.Diagnose(t, file).JSON
	if err := json.Unmarshal([]byte(output), &diagnosis); err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(diagnosis.Findings, func(s site) bool { return s.Role == "cause" })
	if i < 0 {
		t.Fatalf("no cause in:\n%s", output)
	}
	return diagnosis.Findings[i]
}

func savePage(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, resp.Status, err)
	}
	return saveText(t, body)
}

// saveText names the file so that only its content says what it is.
func saveText(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "evidence.txt")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
