package attach

import (
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m)
}
