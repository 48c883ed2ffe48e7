package words

import (
	"fmt"

	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/result"
)

// deepen says how to see the callers that a profile has cut off.
func (t teller) deepen(depth int) []result.Step {
	how := "Start it with GODEBUG=profstackdepth=1024"
	if depth == attribute.OldDepth {
		how = "Go 1.22 and older keep no more. Build it with a later Go"
	}
	return []result.Step{t.record(fmt.Sprintf("The growing stacks end after %d frames, before your code. %s, and record again", depth, how), shortestWatch)}
}
