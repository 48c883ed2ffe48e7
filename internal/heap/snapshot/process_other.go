//go:build !(linux && (amd64 || arm64))

package snapshot

import (
	"context"
	"errors"
	"time"
)

var errPlatform = errors.New("a process can be captured only on linux/amd64 and linux/arm64; run caulk holders --pid N --save FILE there, and read the file here")

// OpenProcess fails on this system.
func OpenProcess(int) (*Process, error) { return nil, errPlatform }

// ReadRanges fails on this system.
func (p *Process) ReadRanges([]byte, []Range) error { return errPlatform }

// BeFrugal does nothing on this system.
func (p *Process) BeFrugal() {}

// WhileStopped fails on this system.
func (p *Process) WhileStopped(context.Context, time.Duration, func([]Thread) error) (time.Duration, error) {
	return 0, errPlatform
}
