package redact_test

import (
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/redact"
)

func TestAHoldersPathKeepsItsShapeAndLosesItsNames(t *testing.T) {
	for step, kept := range map[string]string{
		"global used by xyzzy.example/4711/xyzzy.(*xyzzy).xyzzy.func1": "global used by ",
		".xyzzy.xyzzy[…] map[transport.tlsCacheKey]*xyzzy.Größe?":      "[…] map[transport.tlsCacheKey]*",
		`captures *struct { Xyzzy int "json:\"xyzzy/4711 x\"" }`:       "captures *struct { ",
		"*xyzzy.List[xyzzy.example/xyzzy.xyzzy,string] in xyzzy.xyzzy": ",string] in ",
		"+24 96 B object (1,500 times)":                                "+24 96 B object (1,500 times)",
	} {
		ev := &evidence.Evidence{Lifetimes: []*evidence.Lifetime{{Holdings: &evidence.Holdings{Holders: []evidence.Holder{{Path: []string{step}}}}}}}
		key := redact.NewKey()
		out, _ := redact.Redact(ev, knownCauses(t), key, redact.Options{})
		got := out.Lifetimes[0].Holdings.Holders[0].Path[0]
		if !strings.Contains(got, kept) || strings.Contains(strings.ToLower(got), marker) || strings.Contains(got, "/4711") || strings.Contains(got, "ö") {
			t.Errorf("%s became %s", step, got)
		}
		if restored, err := key.Restore(got); err != nil || restored.Text != step {
			t.Errorf("%s came back as %s (%v)", step, restored.Text, err)
		}
	}
}
