package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestTheAgentRenewsTheLeaseAndLeavesWhenCaulkDoes(t *testing.T) {
	for name, test := range map[string]struct {
		patience time.Duration
		want     error
	}{"by hanging up": {time.Hour, nil}, "by falling silent": {2 * time.Second, errSilence}} {
		in, caulk := io.Pipe()
		s := &server{pid: os.Getpid(), lease: filepath.Join(t.TempDir(), "lease"), patience: test.patience}
		go func() {
			(&Client{out: caulk}).Stay()
			if test.want == nil {
				_ = caulk.Close()
			}
		}()
		if err := s.serve(in); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := os.Stat(s.lease); err != nil && test.want == nil {
			t.Errorf("%s: %v", name, err)
		}
		_ = caulk.Close()
	}
}

func TestOnlyTheContainersProcessesAreCandidatesAndTheLargestFirst(t *testing.T) {
	proc := t.TempDir()
	for pid, p := range map[int]struct{ cgroup, anon string }{
		1: {"/../pause", "40"}, 7: {"/../cri-containerd-abc.scope", "100"}, 8: {"/../cri-containerd-abc.scope", "9000"},
		9: {"/../cri-containerd-sidecar.scope", "50000"}, 10: {"/../cri-containerd-abc.scope", "0"}, 20: {"/", "4000"},
	} {
		dir := filepath.Join(proc, strconv.Itoa(pid))
		if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "cgroup"), []byte("0::"+p.cgroup+"\n"), 0o600),
			os.WriteFile(filepath.Join(dir, "status"), []byte("RssAnon:\t"+p.anon+" kB\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := processesOf(proc, "abc"); !slices.Equal(got, []int{8, 7}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := processesOf(proc, "gone"); !errors.Is(err, errUnseen) {
		t.Errorf("got %v", err)
	}
}
