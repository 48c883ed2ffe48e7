package vet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/vet"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

func TestADialerAddsNothingToTheCacheOfAnOldClientGo(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "clients")
	goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(strings.ReplaceAll(string(goMod), "v0.34.2", "v0.24.17")), 0o600))
	var messages strings.Builder
	for _, finding := range run(t, vet.Options{Options: load.Options{Dir: dir}}).Findings {
		messages.WriteString(finding.Message + "\n")
	}
	if got := messages.String(); strings.Contains(got, "Dial set, so each adds") || !strings.Contains(got, "with a new certificate") {
		t.Error(got)
	}
}
