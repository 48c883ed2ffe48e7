package memory

import (
	"path/filepath"
	"testing"

	"github.com/caulk-dev/caulk/e2e/vm"
)

func TestProfilesFromMemoryAreTheProgramsOwnOnARM64(t *testing.T) {
	t.Parallel()
	p, dir := vm.OnARM64(t, vm.Static(t, "testdata/profiled", "GOARCH=arm64"), "/out")
	checkReading(t, p, dir, filepath.Join(dir, "read"))
}
