package harness

import (
	"os"
	"testing"
)

// Slow skips a test that takes too long for every run, except under "make e2e-slow".
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("CAULK_E2E_SLOW") == "" {
		t.Skip("too slow for every run; see make e2e-slow")
	}
}
