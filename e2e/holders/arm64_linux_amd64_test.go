package holders

import (
	"path/filepath"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
	"github.com/caulk-dev/caulk/e2e/vm"
)

// The snapshots are taken on arm64, and read here.
func TestKnownRetainedSizesOnARM64(t *testing.T) {
	harness.Slow(t)
	t.Parallel()
	for toolchain, state := range map[string]string{"go1.22.12": "idle", "go1.26.8": "churn"} {
		t.Run(toolchain+" "+state, func(t *testing.T) {
			p, dir := vm.OnARM64(t, vm.Static(t, "testdata/shapes", "GOARCH=arm64", "GOTOOLCHAIN="+toolchain), state)
			checkShapes(t, p, holdersOf(t, filepath.Join(dir, "read", "heap.snapshot")))
		})
	}
}
