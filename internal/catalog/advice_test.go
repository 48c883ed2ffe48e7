package catalog

import (
	"strings"
	"testing"
)

func TestAdviceFollowsTheVersionSeen(t *testing.T) {
	const clientGo, controllerRuntime = "k8s.io/client-go", "sigs.k8s.io/controller-runtime"
	for _, c := range []struct {
		kind              Kind
		module, seen      string
		wantNote, wantFix string
		wantBounded       bool
	}{
		{"transport-cache", clientGo, "v0.9.0", "v0.9.0 never evicts", "upgrade to client-go v0.36", false},
		{"transport-cache", clientGo, "v0.34.2", "v0.34.2 never evicts", "upgrade to client-go v0.36", false},
		{"transport-cache", clientGo, "v0.36.0", "v0.36.0 frees", "reuse", true},
		{"transport-cache", clientGo, "v0.37.4", "v0.37.4 frees", "reuse", true},
		{"timer", Runtime, "go1.22.12", "go1.22.12 keeps", "Go 1.23", false},
		{"timer", Runtime, "go1.23rc1", "go1.23rc1 collects", "go.mod", false},
		{"timer", Runtime, "go1.26.8 X:nogreenteagc", "go1.26.8 collects", "go.mod", false},
		{"library-global", controllerRuntime, "v0.6.5", "v0.6.5 keeps", "SetLogger", false},
		{"library-global", "go.opentelemetry.io/otel", "v1.29.0", "keeps every instrument", "upgrade", false},
		{"library-global", "go.opentelemetry.io/otel", "v1.30.0", "one of each", "", false},
	} {
		advice, ok := mustLookup(t, c.kind).Advise(map[string]string{c.module: c.seen})
		if !ok || !strings.Contains(advice.Note, c.wantNote) || !strings.Contains(advice.Fix, c.wantFix) ||
			advice.Bounded != c.wantBounded {
			t.Errorf("%s with %s: got %+v, %v", c.kind, c.seen, advice, ok)
		}
	}
}

func TestAVersionThatSaysNothingGetsNoAdvice(t *testing.T) {
	entry := mustLookup(t, "transport-cache")
	for _, seen := range []string{"", "(devel)", "v0.0.0", "v0.0.0-20260101000000-0123456789ab", "v12.0.0+incompatible"} {
		if advice, ok := entry.Advise(map[string]string{"k8s.io/client-go": seen, Runtime: "go1.26.8"}); ok {
			t.Errorf("%q: got %+v", seen, advice)
		}
	}
}

func TestLoggerAdviceIsKeptFromVersionsThatStopWaiting(t *testing.T) {
	versions := map[string]string{"sigs.k8s.io/controller-runtime": "v0.22.4"}
	if advice, ok := mustLookup(t, "library-global").Advise(versions); ok {
		t.Errorf("got %+v", advice)
	}
}

func TestTheLineThatIsLoggedAsLoggersAreLetGoIsNoSign(t *testing.T) {
	const line = "[controller-runtime] log.SetLogger(...) was never called; logs will not be displayed."
	for _, entry := range mustLoad(t).Entries() {
		for _, phrase := range entry.Signs.Log {
			if strings.Contains(line, phrase) {
				t.Errorf("it is a sign of %s", entry.Kind)
			}
		}
	}
}
