package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

func TestALongScanListsOnlyWhatIsWrongUnlessAsked(t *testing.T) {
	rows := slices.Repeat([]scan.Row{{Workload: "deploy/fine", Verdict: result.NoLeak}}, 50)
	rows[0] = scan.Row{Workload: "deploy/\x1b[2Jsick", Verdict: result.Leak, OOMInSeconds: new(25200.0)}
	for _, all := range []bool{false, true} {
		var out strings.Builder
		if err := report.ScanText(&out, &scan.Result{Workloads: rows}, report.Style{}, all, func(r scan.Row) string { return r.Workload }); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		if strings.Contains(text, "deploy/fine") != all || strings.Contains(text, "\x1b") ||
			!strings.Contains(text, "7 h") || !strings.Contains(text, "1 leak, 49 no-leak") {
			t.Errorf("with all %t:\n%s", all, text)
		}
	}
}
