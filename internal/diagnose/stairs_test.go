package diagnose_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// buffer adds one object that holds so many MiB, and grows by a factor whenever that is too much for
// it. It sets the exact heap too.
func (p *program) buffer(factor float64, content curve) *program {
	s := stack("bytes.growSlice", app+"logLine", reconcile)
	p.life.Stacks = append(p.life.Stacks, s)
	capacity := func(i int) float64 { return math.Pow(factor, math.Ceil(math.Log(content(i))/math.Log(factor))) }
	for i, snapshot := range p.life.Snapshots {
		bytes := int64(capacity(i) * units.MiB)
		s.Allocated = int64(float64(bytes) * factor / (factor - 1))
		snapshot.Heap = &evidence.Profile{Period: period, Allocated: units.GiB, Samples: []evidence.Sample{{Stack: s, Bytes: bytes, Size: bytes, Count: 1}}}
	}
	return p.mib(evidence.LiveHeap, func(i int) float64 { return 2 + capacity(i) })
}

func TestABufferThatKeepsDoublingIsALeakThoughItEndsLevel(t *testing.T) {
	d := newProgram(16).buffer(2, line(4, 4)).diagnose(t).is(result.Leak).causes("unbounded-growth logLine").says("in steps")
	if rate := d.BytesPerHour; rate.Low > 240*units.MiB || rate.High < 240*units.MiB {
		t.Errorf("the rate is %+v, and truly 240 MiB an hour", rate)
	}
}

func TestOneDoublingIsSuspect(t *testing.T) {
	newProgram(16).aged(15*time.Minute).buffer(2, line(30, 2)).diagnose(t).is(result.Suspect).causes("unbounded-growth logLine").says("caulk record")
}

func TestAStepThatTheExactHeapDoesNotShowIsNotSuspect(t *testing.T) {
	newProgram(16).aged(15*time.Minute).buffer(2, line(30, 2)).mib(evidence.LiveHeap, level(50)).diagnose(t).is(result.Inconclusive)
}

func TestAPauseBetweenDoublingsClearsNothing(t *testing.T) {
	newProgram(12).aged(17*time.Minute).buffer(2, line(34, 2)).diagnose(t).is(result.Inconclusive).says("a pause can last")
}

func TestABufferIsClearedOnceItsNextDoublingIsOverdue(t *testing.T) {
	newProgram(16).buffer(2, func(i int) float64 { return min(12+12*float64(i), 60) }).diagnose(t).is(result.NoLeak)
}

func TestABufferThatIsFilledSteadilyIsNeverClearedOnceItIsLarge(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		minutes, age := rapid.IntRange(4, 40).Draw(rt, "snapshots"), rapid.IntRange(1, 200).Draw(rt, "age")
		pace := rapid.Float64Range(20, 500).Draw(rt, "MiB at the end") / float64(age+minutes-1)
		factor := rapid.SampledFrom([]float64{1.25, 2}).Draw(rt, "factor")
		d := newProgram(minutes).aged(time.Duration(age)*time.Minute).buffer(factor, line(pace*float64(age), pace)).diagnose(t)
		if d.Verdict == result.NoLeak {
			rt.Fatalf("%s\n%v", d.Summary, d.Series.Values)
		}
	})
}
