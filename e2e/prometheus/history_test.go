package prometheus

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// fleetSize needs several pages, and takes promtool some seconds.
const fleetSize = 80

type row struct {
	Namespace    string   `json:"namespace"`
	Workload     string   `json:"workload"`
	Container    string   `json:"container"`
	Verdict      string   `json:"verdict"`
	Where        string   `json:"where"`
	OOMInSeconds *float64 `json:"oom_in_seconds"`
}

func scan(t *testing.T, url string, args ...string) (rows []row, queries int) {
	t.Helper()
	result := harness.Run(t, append([]string{"scan", "--prometheus", url, "--format", "json"}, args...)...)
	var document struct {
		Workloads []row `json:"workloads"`
	}
	if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil || result.ExitCode != 0 {
		t.Fatalf("exit code %d, %v:\n%s", result.ExitCode, err, result.Stderr)
	}
	queries, _ = strconv.Atoi(regexp.MustCompile(`with (\d+) queries`).FindStringSubmatch(result.Stderr)[1])
	return document.Workloads, queries
}

// withoutCluster makes any use of a kubeconfig fail.
func withoutCluster(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, []byte("{ not a kubeconfig"), 0o600))
	t.Setenv("KUBECONFIG", path)
}

func checkCases(t *testing.T, url string) {
	for _, c := range []struct {
		workload, since, verdict, where, says string
		// hoursLeft is 0 where there must be no forecast.
		hoursLeft float64
	}{
		{"deploy/sources", "4w", "outside-heap", "kernel", "does not explain", 0},
		{"deploy/cloud", "14d", "leak", "go-heap", "began with image example.com/cloud:v1.18.0", 193},
		{"deploy/saw", "14d", "leak", "go-heap", "OOM kills", 0.8},
		{"deploy/web", "14d", "no-leak", "none", "", 0},
		{"deploy/web-api", "14d", "leak", "unknown", "Anonymous memory grows", 0},
		{"deploy/silent", "14d", "inconclusive", "unknown", "no figures", 0},
		{"deploy/absent", "14d", "inconclusive", "unknown", "no figures", 0},
	} {
		d := harness.Diagnose(t, "--prometheus", url, "-n", "ops", c.workload, "--since", c.since)
		t.Log(c.workload, d.Summary)
		if d.Verdict != c.verdict || d.Where != c.where || !strings.Contains(d.Summary, c.says) {
			t.Errorf("%s is %s in %s: %s; want %s in %s, and %q", c.workload, d.Verdict, d.Where, d.Summary, c.verdict, c.where, c.says)
		}
		var hours float64
		if d.OOMInSeconds != nil {
			hours = *d.OOMInSeconds / 3600
		}
		if hours < 0.75*c.hoursLeft || hours > 1.25*c.hoursLeft {
			t.Errorf("%s has %.1f hours left; want about %.1f", c.workload, hours, c.hoursLeft)
		}
		if total := d.Ledger["total"] / mib; c.workload == "deploy/sources" && (total < 1300 || total > 1380) {
			t.Errorf("the total is %d MiB; want one container's 1,341", total)
		}
	}
	rows, _ := scan(t, url, "-n", "ops")
	if len(rows) != 7 || rows[0].Workload != "deploy/saw" || rows[0].Container != "manager" || rows[1].Workload != "deploy/cloud" {
		t.Errorf("want 7 containers, the soonest kill first; got %+v", rows)
	}
}

func TestPrometheus(t *testing.T) {
	withoutCluster(t)
	s := newSamples()
	s.addCases()
	s.addEdges()
	s.addFleet(fleetSize)
	blocks := backfill(t, s)
	url := startPrometheus(t, blocks, "/prefix")

	t.Run("each shape gets its verdict", func(t *testing.T) { checkCases(t, url) })
	t.Run("the history says whether, and profiles say who", func(t *testing.T) {
		const profiles = "../../examples/transport-cache"
		d := harness.Diagnose(t, "--prometheus", url, "-n", "ops", "deploy/cloud", "--since", "14d", profiles)
		causes := d.Causes()
		if d.Verdict != "leak" || !strings.Contains(d.Summary, "cloud:v1.18.0") || len(causes) != 1 ||
			causes[0].Kind != "transport-cache" || !strings.HasSuffix(causes[0].Culprit.Function, "clientFor") {
			t.Errorf("want the history's image and the profiles' function:\n%s", d.JSON)
		}
		if d = harness.Diagnose(t, "--prometheus", url, "-n", "ops", "deploy/web", "--since", "14d", profiles); d.Verdict != "no-leak" {
			t.Errorf("two minutes of profiles overrule two level weeks:\n%s", d.JSON)
		}
	})
	t.Run("the history says what the memory follows", func(t *testing.T) {
		if out := harness.Caulk(t, "diagnose", "--prometheus", url, "-n", "ops", "deploy/cloud"); !regexp.MustCompile(`Follows +4(\.\d)? KiB for each app_tracked_objects`).MatchString(out) {
			t.Errorf("want 4 KiB for each tracked object:\n%s", out)
		}
	})
	t.Run("a rollout is compared with the image before it", func(t *testing.T) {
		if got := harness.Run(t, "verify", "--prometheus", url, "-n", "ops", "deploy/cloud"); got.ExitCode != 3 || !strings.HasPrefix(got.Stdout, "REGRESSED") {
			t.Errorf("want regressed, got %+v", got)
		}
		if got := harness.Run(t, "verify", "--prometheus", url, "-n", "ops", "deploy/web"); got.ExitCode != 1 || !strings.Contains(got.Stderr, "no change of image") {
			t.Errorf("want an error, got %+v", got)
		}
	})
	t.Run("a scan flags the planted leaks and nothing else", func(t *testing.T) {
		rows, _ := scan(t, url, "-n", "fleet")
		if len(rows) != fleetSize {
			t.Fatalf("%d rows; want %d", len(rows), fleetSize)
		}
		for _, r := range rows {
			if flagged := r.Verdict != "no-leak" && r.Verdict != "inconclusive"; flagged != strings.HasSuffix(r.Workload, "0") {
				t.Errorf("%s is %s", r.Workload, r.Verdict)
			}
		}
	})
	t.Run("a selector and matchers narrow a scan", func(t *testing.T) {
		if rows, _ := scan(t, url, "-l", "app.kubernetes.io/name in (saw,sources)", "--prometheus-match", `namespace=~"o.s"`); len(rows) != 2 {
			t.Errorf("want saw and sources; got %+v", rows)
		}
	})
	t.Run("the README's command runs", func(t *testing.T) {
		if out := harness.Caulk(t, harness.ReadmeArgs(t, "--prometheus", "http://localhost:9090", url)...); !strings.Contains(out, "deploy/saw") {
			t.Errorf("the table is:\n%s", out)
		}
	})
	t.Run("a bundle carries a history", func(t *testing.T) {
		bundle := filepath.Join(t.TempDir(), "bundle.zip")
		harness.Caulk(t, "redact", "deploy/saw", "-n", "ops", "--prometheus", url, "-o", bundle)
		if d := harness.Diagnose(t, bundle); d.Verdict != "leak" {
			t.Errorf("the verdict is %s", d.Verdict)
		}
	})
	t.Run("a name cannot change the query", func(t *testing.T) {
		result := harness.Run(t, "scan", "--prometheus", url, "-n", `x"} or up{a="\`)
		if result.ExitCode != 1 || !strings.Contains(result.Stderr, "no pod has series") {
			t.Errorf("exit code %d: %s", result.ExitCode, result.Stderr)
		}
	})
	t.Run("the table ends in a command, and --fail-on in exit code 3", func(t *testing.T) {
		result := harness.Run(t, "scan", "--prometheus", url, "-n", "ops", "--fail-on", "leak")
		t.Log("\n" + result.Stderr + result.Stdout)
		if result.ExitCode != 3 || !strings.Contains(result.Stdout, "caulk diagnose deploy/saw -n ops -c manager --prometheus "+url) {
			t.Errorf("exit code %d", result.ExitCode)
		}
	})
	t.Run("a native sidecar with OpenTelemetry's metrics has a place and a forecast", func(t *testing.T) {
		rows, _ := scan(t, url, "-n", "edges")
		if r := rows[0]; len(rows) != 2 || r.Container != "sidecar" || r.Verdict != "leak" || r.Where != "go-heap" || r.OOMInSeconds == nil {
			t.Errorf("got %+v", rows)
		}
	})
	t.Run("hosted stores give the same scan", func(t *testing.T) { checkStores(t, url) })
	t.Run("queries that load too many samples are divided", func(t *testing.T) {
		want, few := scan(t, url, "-n", "ops")
		got, many := scan(t, startPrometheus(t, blocks, "", "--query.max-samples=2000"), "-n", "ops")
		if many <= few || len(got) != len(want) {
			t.Fatalf("%d rows from %d queries; without the limit, %d from %d", len(got), many, len(want), few)
		}
		for i := range want {
			if got[i].Workload != want[i].Workload || got[i].Verdict != want[i].Verdict {
				t.Errorf("got %+v; want %+v", got[i], want[i])
			}
		}
	})
}

func TestVictoriaMetrics(t *testing.T) {
	withoutCluster(t)
	s := newSamples()
	s.addCases()
	checkCases(t, startVictoriaMetrics(t, s))
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	run(t, promtool(t), "test", "rules", "../../deploy/alerts/caulk.test.yaml")
}
