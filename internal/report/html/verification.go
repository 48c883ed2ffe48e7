package html

import (
	"io"

	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/chart"
	"github.com/caulk-dev/caulk/internal/result"
)

// A verificationPage is what verification.html shows.
type verificationPage struct {
	*report.VerificationOutline
	// Badge is the verdict whose colour the result takes.
	Badge  result.Verdict
	Charts charts
}

// Verification writes a verification as a page, with both runs on one chart.
func Verification(w io.Writer, v *result.Verification) error {
	p := &verificationPage{VerificationOutline: report.NewVerificationOutline(v), Badge: result.Leak}
	switch v.Result {
	case result.Fixed:
		p.Badge = result.NoLeak
	case result.Unproven:
		p.Badge = result.Suspect
	default:
	}
	page := document{template: "verification.html", title: p.Label, body: p, scripts: []string{"common.js"}}
	for _, s := range []*result.Series{v.Before.Series, v.After.Series} {
		if s != nil && len(s.Values) > 1 {
			c := chart.NewCurve(s)
			p.Charts.Pair = append(p.Charts.Pair, curve{report.Clean(s.Name), s.Unit, c.Axis, c.X, c.Y})
		}
	}
	if pair := p.Charts.Pair; len(pair) == 2 && pair[0].Axis == pair[1].Axis {
		page.libraries, page.scripts = plotLibraries(), append(page.scripts, "plot.js")
	} else {
		p.Charts.Pair = nil
	}
	return page.write(w)
}
