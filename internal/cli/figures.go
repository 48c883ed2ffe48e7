package cli

import (
	"fmt"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// leastMemory is less than any Go program needs. A smaller figure has lost its unit.
const leastMemory = units.MiB

func checkPlausible(bytes float64) error {
	if bytes < leastMemory {
		return fmt.Errorf("%s is too little for a Go program. Give the size with its unit, such as 512Mi or 1.3GiB", units.Bytes(bytes))
	}
	return nil
}

// A memoryLimit is a flag that takes a size. It is 0 until it is set.
type memoryLimit float64

func (l *memoryLimit) Set(text string) error {
	bytes, err := units.ParseBytes(text)
	if err != nil {
		return err
	}
	*l = memoryLimit(bytes)
	return checkPlausible(bytes)
}

func (l *memoryLimit) String() string {
	if *l == 0 {
		return ""
	}
	return units.Bytes(float64(*l))
}

func (*memoryLimit) Type() string { return "size" }

// observed is a flag that takes what a dashboard shows.
type observed struct {
	text string
	// value is nil until the flag is set.
	value *evidence.Observed
}

func (o *observed) Set(text string) error {
	if o.value != nil {
		return fmt.Errorf("it is already %s. Give two sizes as one range, such as 250MiB..1.3GiB/4w", o.text)
	}
	value, err := units.ParseObservation(text)
	if err != nil {
		return err
	}
	o.text, o.value = text, new(evidence.Observed(value))
	return checkPlausible(value.To)
}

func (o *observed) String() string { return o.text }
func (*observed) Type() string     { return "size" }
