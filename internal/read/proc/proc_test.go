package proc_test

import (
	"math"
	"os"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/proc"
)

const (
	status = "Name:\tweb\nState:\tS (sleeping)\nTgid:\t7\nVmHWM:\t 99 kB\nVmRSS:\t 60 kB\nRssAnon:\t 30 kB\nRssFile:\t 20 kB\nRssShmem:\t 10 kB\n"
	rollup = "00400000-7ffd0000 ---p 00000000 00:00 0  [rollup]\nRss: 60 kB\nPss_Shmem: 0 kB\nAnonymous: 40 kB\nLazyFree: 4 kB\nAnonHugePages: 8 kB\n"
	binary = "00400000-00452000 r-xp 00000000 08:02 17 /bin/web\nRss: 20 kB\nAnonymous: 1 kB\nVmFlags: rd ex\n"
	stack  = "7ffc0000-7ffd0000 rw-p 00000000 00:00 0 [stack]\nRss: 8 kB\nAnonymous: 8 kB\nVmFlags: rd wr\n"
)

type inKiB map[evidence.Figure]float64

func (v inKiB) figures() evidence.Figures {
	var figures evidence.Figures
	for figure, value := range v {
		figures.Set(figure, value*1024)
	}
	return figures
}

func TestStatusGivesWhatItHolds(t *testing.T) {
	whole := inKiB{evidence.Resident: 60, evidence.ProcessAnon: 30, evidence.ProcessFile: 20, evidence.ProcessShmem: 10}.figures()
	for text, want := range map[string]proc.Status{
		status: {Name: "web", PID: 7, Figures: whole},
		"Name:\tweb\nState:\tZ (zombie)\nTgid:\t7\n":   {Name: "web", PID: 7, Exited: true},
		"/proc/1/status:VmRSS:\t 5 kB\r\nRssAnon:\t 3": {Figures: inKiB{evidence.Resident: 5}.figures()},
	} {
		if got, ok := proc.ParseStatus(text); !ok || got != want {
			t.Errorf("%q: got %+v, %v", text, got, ok)
		}
	}
}

func TestSmapsAreSummedOnlyWhenWhole(t *testing.T) {
	rolled := inKiB{
		evidence.Resident: 60, evidence.ProcessAnon: 40, evidence.LazyFree: 4, evidence.ProcessHuge: 8,
		evidence.ProcessFile: 20, evidence.ProcessShmem: 0,
	}.figures()
	summed := inKiB{evidence.Resident: 28, evidence.ProcessAnon: 9}.figures()
	for text, want := range map[string]proc.Smaps{
		rollup:                             {Rollup: true, Figures: rolled},
		rollup + rollup:                    {Rollup: true, Repeated: true, Figures: rolled},
		binary + stack:                     {Figures: summed},
		binary + stack + binary + stack:    {Repeated: true, Figures: summed},
		binary:                             {Partial: true},
		"LazyFree: 1 kB\nLazyFree: 2 kB\n": {Figures: inKiB{evidence.LazyFree: 3}.figures()},
	} {
		if got, ok := proc.ParseSmaps(text); !ok || got != want {
			t.Errorf("%q: got %+v, %v", text, got, ok)
		}
	}
}

func TestLookalikesAreNotRead(t *testing.T) {
	for _, text := range []string{
		"MemTotal: 100 kB\nAnonPages: 50 kB\nAnonHugePages: 8 kB\n",
		"Name: web\nState: Running\n",
		"00400000-00452000 r-xp 00000000 08:02 17 /bin/web\n",
	} {
		_, isStatus := proc.ParseStatus(text)
		if _, isSmaps := proc.ParseSmaps(text); isStatus || isSmaps {
			t.Errorf("%q was read as status (%v) or smaps (%v)", text, isStatus, isSmaps)
		}
	}
}

func TestTheKernelsOwnFilesAreRead(t *testing.T) {
	file := func(name string) string {
		data, err := os.ReadFile("/proc/self/" + name)
		if err != nil {
			t.Skip(err)
		}
		return string(data)
	}
	if own, ok := proc.ParseStatus(file("status")); !ok || own.PID != os.Getpid() || !own.Figures.Has(evidence.Resident) {
		t.Errorf("status is %+v", own)
	}
	for _, name := range []string{"smaps", "smaps_rollup"} {
		smaps, _ := proc.ParseSmaps(file(name))
		resident, _ := smaps.Figures.Get(evidence.Resident)
		if anon, _ := smaps.Figures.Get(evidence.ProcessAnon); anon <= 0 || anon > resident || smaps.Repeated {
			t.Errorf("%s is %+v", name, smaps)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{status, rollup, binary + stack} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, _ := proc.ParseStatus(text)
		m, _ := proc.ParseSmaps(text)
		for _, figures := range []evidence.Figures{s.Figures, m.Figures} {
			for figure := range evidence.Processes + 1 {
				if v, _ := figures.Get(figure); !(v >= 0) || math.IsInf(v, 1) {
					t.Errorf("figure %d is %v", figure, v)
				}
			}
		}
	})
}
