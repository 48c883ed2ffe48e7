package gctrace_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/read/gctrace"
)

func TestTheRuntimesOwnLinesAreRead(t *testing.T) {
	const held = 32 << 20
	if os.Getenv("GODEBUG") == "gctrace=1" {
		data := make([]byte, held)
		runtime.GC()
		runtime.KeepAlive(data)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "GODEBUG=gctrace=1")
	out, err := cmd.CombinedOutput()
	cycles, _ := gctrace.Find(strings.Split(string(out), "\n"))
	if err != nil || len(cycles) == 0 || len(cycles) != strings.Count(string(out), "MB goal") {
		t.Fatalf("%v: %v in\n%s", err, cycles, out)
	}
	if last := cycles[len(cycles)-1]; last.Number != len(cycles) || last.Live < held || last.Live > 2*held {
		t.Errorf("the last cycle is %+v", last)
	}
}

func TestRunsAreToldApartInTurnAndSideBySide(t *testing.T) {
	for want, numbers := range map[string][]int{
		"[[5 6 40] [1 2]] false":  {5, 6, 40, 1, 2},
		"[[1 2] [1 2 3]] false":   {1, 2, 1, 2, 3},
		"[[90 91 92] [7 8]] true": {90, 7, 91, 8, 92},
	} {
		var cycles []*gctrace.Cycle
		for _, n := range numbers {
			cycles = append(cycles, &gctrace.Cycle{Number: n, Uptime: float64(n)})
		}
		runs, sideBySide := gctrace.Split(cycles)
		got := make([][]int, len(runs))
		for i, run := range runs {
			for _, c := range run {
				got[i] = append(got[i], c.Number)
			}
		}
		if got := fmt.Sprint(got, sideBySide); got != want {
			t.Errorf("%v gives %s, want %s", numbers, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("x gc 2 @0.3s 1%: 0.1+1+2 ms clock, 0.2+0/1/1+4 ms cpu, 4->4->1 MB, 5 MB goal, 2 P\n" +
		"gc 3 @1s 0% (checking for goroutine leaks): 0 ms cpu, 4->4->2 MB, 5 MB goal")
	f.Fuzz(func(t *testing.T, text string) {
		cycles, _ := gctrace.Find(strings.Split(text, "\n"))
		runs, _ := gctrace.Split(cycles)
		for _, run := range runs {
			thin := gctrace.Thin(run, 3)
			if len(thin) > 3 || thin[0] != run[0] || thin[len(thin)-1] != run[len(run)-1] {
				t.Errorf("%v is thinned to %v", run, thin)
			}
			for i := 1; i < len(run); i++ {
				if run[i].Number <= run[i-1].Number || run[i].Uptime < run[i-1].Uptime {
					t.Errorf("a run goes back: %v", run)
				}
			}
		}
	})
}
