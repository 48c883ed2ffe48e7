package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
)

func TestCacheThatMayBeTmpfsIsNotCalledHarmless(t *testing.T) {
	cadvisor := func() *program {
		return newProgram(8).mib(evidence.Anon, level(100)).mib(evidence.File, line(1000, 100)).mib(evidence.Limit, level(2048)).
			mib(evidence.Usage, line(1110, 100)).mib(evidence.WorkingSet, line(1100, 100))
	}
	open := cadvisor().diagnose(t).is(result.OutsideHeap).says("or files on tmpfs", "can cause a kill")
	if strings.Contains(open.Findings[0].Fix, "Nothing needs") {
		t.Error(open.Findings[0].Fix)
	}
	cadvisor().mib(evidence.ActiveFile, line(990, 100)).mib(evidence.InactiveFile, level(10)).diagnose(t).says("Nothing needs to change")
}

func TestHugePagesAreBlamedOnlyIfACounterShowsSome(t *testing.T) {
	with := func(huge float64) outcome {
		return newProgram(1).mib(evidence.Anon, level(200)).mib(evidence.AnonHuge, level(huge)).mib(evidence.Shmem, level(0)).
			mib(evidence.ActiveAnon, level(0)).mib(evidence.InactiveAnon, level(2400)).diagnose(t).is(result.OutsideHeap)
	}
	with(100).in(result.GoIdle).says("disablethp=1")
	guess := with(0).in(result.Unknown).says("only a guess")
	if text := guess.Summary + guess.Findings[0].Fix; strings.Contains(text, "disablethp") || strings.Contains(guess.Summary, "huge") {
		t.Error(text)
	}
}

func TestStacksThatAreCutShortAreNotMendedByRecordingLonger(t *testing.T) {
	for _, c := range []struct {
		goVersion string
		frames    int
		want      string
	}{
		{"go1.22.12", 32, "Build it with a later Go"}, {"", 31, "Build it with a later Go"}, {"go1.26.8", 128, "profstackdepth"},
		{"go1.26.8", 32, "record for longer"}, {"go1.22.12", 12, "record for longer"},
	} {
		t.Run(fmt.Sprint(c.goVersion, " ", c.frames), func(t *testing.T) {
			p := newProgram(8).heap(line(20, 10), slices.Repeat([]string{"encoding/json.(*decodeState).value"}, c.frames)...)
			p.life.Build.GoVersion = c.goVersion
			p.diagnose(t).is(result.Leak).says(c.want)
		})
	}
}
