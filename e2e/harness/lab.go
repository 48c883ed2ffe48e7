package harness

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// A Lab is the example operator, running one scenario.
type Lab struct {
	*Process
	PprofURL   string // http://host:port
	MetricsURL string // http://host:port/metrics
}

// StartLab runs a scenario on free loopback ports, and waits until it is ready.
// Any flags are passed on to the lab.
func StartLab(t testing.TB, scenario string, flags ...string) Lab {
	t.Helper()
	args := []string{"-scenario", scenario, "-pprof-addr", "127.0.0.1:0", "-metrics-addr", "127.0.0.1:0"}
	p := Start(t, LabBinary(t), append(args, flags...)...)
	return Lab{Process: p, PprofURL: p.AwaitLine(t, "pprof "), MetricsURL: p.AwaitLine(t, "metrics ")}
}

// LabScenarios returns the name of every scenario that the lab has.
func LabScenarios(t testing.TB) []string {
	t.Helper()
	out, err := command(LabBinary(t), "-list").Output()
	if err != nil {
		t.Fatalf("lab -list: %v", err)
	}
	var names []string
	for line := range strings.Lines(string(out)) {
		name, _, _ := strings.Cut(line, " ")
		names = append(names, name)
	}
	return names
}

// Reconciles returns how many reconciles have ended with a result, such as
// "success" or "error".
func (l Lab) Reconciles(t testing.TB, result string) int {
	t.Helper()
	return int(l.Metric(t, `controller_runtime_reconcile_total{controller="cluster",result="`+result+`"}`))
}

// Metric returns the present value of a series.
func (l Lab) Metric(t testing.TB, series string) float64 {
	t.Helper()
	resp, err := http.Get(l.MetricsURL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}

	_, rest, _ := strings.Cut(string(body), "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	count, err := strconv.ParseFloat(value, 64)
	if err != nil {
		t.Fatalf("%s has no value for %s", l.MetricsURL, series)
	}
	return count
}
