package redact_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/redact"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/words"
)

// checkSameDiagnosis compares whole reports, so the text's shortened names are checked too.
func checkSameDiagnosis(t *testing.T, ev *evidence.Evidence) {
	t.Helper()
	key, known := redact.NewKey(), knownCauses(t)
	redacted := load(t, read.File{Name: "bundle.zip", Data: pack(t, ev, key, redact.Options{})})
	reports := func(ev *evidence.Evidence) []string {
		d := words.Diagnosis(diagnose.Diagnose(ev, known, diagnose.Options{}), "")
		var asJSON, asText strings.Builder
		if report.JSON(&asJSON, d) != nil || report.Text(&asText, d, report.Style{}) != nil {
			t.Fatal("cannot write the report")
		}
		return []string{asJSON.String(), asText.String()}
	}
	want := reports(ev)
	for i, answer := range reports(redacted) {
		got, err := key.Restore(answer)
		if err != nil || got.Unknown > 0 {
			t.Fatalf("%v, with %d unknown aliases", err, got.Unknown)
		}
		// Aliases have other lengths, so lines wrap elsewhere.
		if strings.Join(strings.Fields(got.Text), " ") != strings.Join(strings.Fields(want[i]), " ") {
			t.Errorf("got\n%s\nwant\n%s", got.Text, want[i])
		}
	}
}

func TestEveryExampleGivesTheSameDiagnosisAfterRedaction(t *testing.T) {
	indexes, _ := filepath.Glob("../../examples/*/" + read.IndexName)
	if len(indexes) == 0 {
		t.Fatal("there are no examples")
	}
	for _, index := range indexes {
		t.Run(filepath.Base(filepath.Dir(index)), func(t *testing.T) {
			loader := read.NewLoader()
			if err := loader.AddPath(index); err != nil {
				t.Fatal(err)
			}
			ev, err := loader.Evidence()
			if err != nil {
				t.Fatal(err)
			}
			checkSameDiagnosis(t, ev)
		})
	}
}

func TestTheProgramsContainerAndPodAreStillFoundByItsBinary(t *testing.T) {
	life := &evidence.Lifetime{Build: evidence.Build{Binary: "shop"}, Snapshots: []*evidence.Snapshot{{}}}
	checkSameDiagnosis(t, &evidence.Evidence{
		Lifetimes: []*evidence.Lifetime{life},
		Containers: []evidence.Container{
			{Workload: "deploy/shop", Namespace: "prod", Name: "main", Image: "example.com:5000/team/shop:1", Limit: 512 << 20},
			{Workload: "deploy/shop", Namespace: "prod", Name: "proxy", Image: "proxy:1", Limit: 64 << 20},
		},
		Pods: []evidence.PodUsage{{Pod: "shop-0", WorkingSet: 500 << 20}, {Pod: "db-0", WorkingSet: 4 << 30}},
	})
}

func TestOfEqualMetricsTheSameOneIsNamedFirst(t *testing.T) {
	snapshot := &evidence.Snapshot{}
	for _, name := range strings.Fields("a b c d e f") {
		labels := []evidence.Label{{Name: "pod", Values: 20_000}, {Name: "uid", Values: 20_000}}
		snapshot.Families = append(snapshot.Families, evidence.Family{Name: "shop_" + name, Series: 20_000, Labels: labels})
	}
	checkSameDiagnosis(t, &evidence.Evidence{Lifetimes: []*evidence.Lifetime{{Snapshots: []*evidence.Snapshot{snapshot}}}})
}

func TestRestoredJSONIsStillJSONAndRestoredTextCannotSteerATerminal(t *testing.T) {
	const file = "C:\\\"shop\"\x1b[2J\\main.go"
	key := redact.NewKey()
	alias := redactFrames(knownCauses(t), key, []evidence.Frame{{Function: "main.run", File: file}})[0].File

	var got string
	restored, _ := key.Restore(`"` + alias + `"`)
	if err := json.Unmarshal([]byte(restored.Text), &got); err != nil || got != file {
		t.Errorf("got %q, %v; want %q", got, err, file)
	}
	if restored, _ = key.Restore("at " + alias); restored.Known != 1 || strings.Contains(restored.Text, "\x1b") {
		t.Errorf("got %+v", restored)
	}
}
