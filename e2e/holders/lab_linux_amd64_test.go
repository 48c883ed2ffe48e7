package holders

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

func TestTheTopHolderOfTheStrippedLabIsItsLeak(t *testing.T) {
	t.Parallel()
	binary := compile(t, "../../lab", nil, stripFlags)
	for _, leak := range []struct {
		scenario, kind, route, function string
		// reconciles leave enough goroutines, an exact count, for one snapshot to be suspect.
		reconciles int
	}{
		{"client-dial", "transport-cache", "transport.tlsCacheKey", "clientdial.(*Leaky).", 1300},
		{"tracer-provider", "tracer-provider", "(*batchSpanProcessor).processQueue", "tracerprovider.(*Leaky).newTracer", 300},
	} {
		t.Run(leak.scenario, func(t *testing.T) {
			// At the default rate, the few MiB that the lab's own function allocates might have no sample.
			p := harness.Start(t, "env", "GODEBUG=memprofilerate=65536", binary,
				"-scenario", leak.scenario, "-rate", "100", "-pprof-addr", "127.0.0.1:0", "-metrics-addr", "127.0.0.1:0")
			lab := harness.Lab{Process: p, PprofURL: p.AwaitLine(t, "pprof "), MetricsURL: p.AwaitLine(t, "metrics ")}
			p.Await(t, func() error {
				if done := lab.Reconciles(t, "success"); done < leak.reconciles {
					return fmt.Errorf("only %d reconciles", done)
				}
				return nil
			})
			got := holdersOf(t, attachTo(p)...)
			if top := got.Holders[0]; top.Kind != leak.kind || !strings.Contains(top.route(), leak.route) || !strings.Contains(top.site(), leak.function) {
				t.Errorf("want %+v first in:\n%s", leak, got)
			}

			d := harness.Diagnose(t, attachTo(p, lab.PprofURL, "--holders", "--for", "0")...)
			if !slices.ContainsFunc(causesHeldBy(t, d), func(h holder) bool { return strings.Contains(h.route(), leak.route) }) {
				t.Errorf("no cause is held by %s in:\n%s", leak.route, d.JSON)
			}
		})
	}
}
