package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// quietLab is a scenario whose snapshots are small and quick to take.
const quietLab = "unpruned-map-fixed"

func TestTheRecorderSurvivesFaults(t *testing.T) {
	t.Run("kill -9 at random moments, and restarts of the target", killsAndRestarts)
	t.Run("a second recorder", aSecondRecorder)
	t.Run("a full disk", aFullDisk)
	t.Run("writes that fail half way", writesThatFailHalfWay)
}

func killsAndRestarts(t *testing.T) {
	const (
		lifetimes, killsEach = 3, 8
		budget               = 1 << 19 // small, so that kills land in thinning too
	)
	random := rand.New(rand.NewPCG(1, 1))
	ports := []string{
		"-pprof-addr", fmt.Sprint("127.0.0.1:", harness.ReservePort(t)),
		"-metrics-addr", fmt.Sprint("127.0.0.1:", harness.ReservePort(t)),
	}
	dir := filepath.Join(t.TempDir(), "recording")
	lab := harness.StartLab(t, quietLab, ports...)
	args := append(recordArgs(lab, dir), "--disk-budget", fmt.Sprint(budget))

	var first string
	for lifetime := 1; lifetime <= lifetimes; lifetime++ {
		for kill := range killsEach {
			recorder := harness.Start(t, harness.CaulkBinary(t), args...)
			awaitSnapshots(t, recorder, dir, 2)
			if kill == 0 && lifetime == 2 { // This restart is under a running recorder, and the next between two.
				lab.Kill()
				recorder.AwaitLine(t, "warning: ")
				lab = harness.StartLab(t, quietLab, ports...)
				awaitSnapshots(t, recorder, dir, 2)
			}
			time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
			recorder.Kill()
			checkOpens(t, dir)
			if first == "" {
				first = snapshotsIn(dir)[0]
			}
		}
		if lifetime == 2 {
			lab.Kill()
			lab = harness.StartLab(t, quietLab, ports...)
		}
	}

	harness.Caulk(t, append(args, "--for", "0")...)
	names, numbers := harness.ReadIndex(t, dir)
	if !slices.Equal(names, snapshotsIn(dir)) || names[0] != first {
		t.Errorf("the index lists %v and the folder holds %v, want the same, from %s on", names, snapshotsIn(dir), first)
	}
	if got := slices.Compact(numbers); !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("lifetimes %v, want 1, 2 and 3", got)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, ".partial-*")); len(left) > 0 {
		t.Errorf("resuming left %v", left)
	}
	if size := diskUsage(t, dir); size > budget || len(names) >= 2*lifetimes*killsEach {
		t.Errorf("%d snapshots take %d bytes, want them thinned to %d", len(names), size, budget)
	}
}

func aSecondRecorder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "recording")
	args := recordArgs(harness.StartLab(t, quietLab), dir)
	recorder := harness.Start(t, harness.CaulkBinary(t), args...)
	awaitSnapshots(t, recorder, dir, 1)
	if second := harness.Run(t, append(args, "--for", "0")...); second.ExitCode != 1 || !strings.Contains(second.Stderr, "another caulk is recording") {
		t.Errorf("the second recorder ended with %+v", second)
	}
	awaitSnapshots(t, recorder, dir, 2)
	checkOpens(t, dir)
}

// aFullDisk records onto a small tmpfs in the recorder's own mount namespace.
func aFullDisk(t *testing.T) {
	const size = 8 << 20
	disk := t.TempDir()
	unshare := []string{"--map-root-user", "--mount", "sh", "-c", fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$0" && exec "$@"`, size), disk}
	if out, err := exec.Command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		t.Skipf("this system allows no mount namespace: %v: %s", err, out)
	}
	args := recordArgs(harness.StartLab(t, quietLab), filepath.Join(disk, "recording"))
	recorder := harness.Start(t, "unshare", slices.Concat(unshare, []string{harness.CaulkBinary(t)}, args)...)
	recorder.AwaitLine(t, "Sampling ")
	disk = fmt.Sprintf("/proc/%d/root%s", recorder.PID(), disk)
	ballast := filepath.Join(disk, "ballast")

	checkOutage(t, recorder, filepath.Join(disk, "recording"), syscall.ENOSPC, func() error {
		if err := os.WriteFile(ballast, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
			return fmt.Errorf("the disk did not fill: %w", err)
		}
		return nil
	}, func() error { return os.Remove(ballast) })
}

func writesThatFailHalfWay(t *testing.T) {
	const lessThanAPage = 1000 // of metrics, and more than the recorder's messages
	dir := filepath.Join(t.TempDir(), "recording")
	recorder := harness.Start(t, harness.CaulkBinary(t), recordArgs(harness.StartLab(t, quietLab), dir)...)
	var usual unix.Rlimit
	checkOutage(t, recorder, dir, syscall.EFBIG, func() error {
		if err := unix.Prlimit(recorder.PID(), unix.RLIMIT_FSIZE, nil, &usual); err != nil {
			return err
		}
		return unix.Prlimit(recorder.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: lessThanAPage, Max: usual.Max}, nil)
	}, func() error { return unix.Prlimit(recorder.PID(), unix.RLIMIT_FSIZE, &usual, nil) })
}

// checkOutage spoils the disk under a recorder, and mends it.
func checkOutage(t *testing.T, recorder *harness.Process, dir string, cause error, spoil, mend func() error) {
	t.Helper()
	awaitSnapshots(t, recorder, dir, 3)
	before := snapshotsIn(dir)
	if err := spoil(); err != nil {
		t.Fatal(err)
	}
	if said := recorder.AwaitLine(t, "warning: a snapshot was not saved"); !strings.Contains(said, cause.Error()) {
		t.Errorf("the warning says %q, want %q", said, cause)
	}
	checkOpens(t, dir)
	if err := mend(); err != nil {
		t.Fatal(err)
	}
	awaitSnapshots(t, recorder, dir, 2)
	checkOpens(t, dir)
	after := snapshotsIn(dir)
	if listed, _ := harness.ReadIndex(t, dir); !slices.Equal(after[:len(before)], before) || !slices.Equal(listed[:len(after)], after) {
		t.Errorf("the folder went from %v to %v, and the index lists %v", before, after, listed)
	}
}

func recordArgs(lab harness.Lab, dir string) []string {
	return []string{"record", lab.PprofURL, "--target-metrics", lab.MetricsURL, "-o", dir, "--every", "20ms"}
}

// snapshotsIn returns the names of the finished snapshots, in order.
func snapshotsIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "[0-9]*Z") // The pattern is well formed.
	return names
}

// awaitSnapshots waits for n snapshots later than those that there are.
func awaitSnapshots(t *testing.T, recorder *harness.Process, dir string, n int) {
	t.Helper()
	latest := slices.Max(append(snapshotsIn(dir), ""))
	recorder.Await(t, func() error {
		if added := slices.DeleteFunc(snapshotsIn(dir), func(name string) bool { return name <= latest }); len(added) < n {
			return fmt.Errorf("%d new snapshots, want %d", len(added), n)
		}
		return nil
	})
}

// checkOpens checks that every file of every finished snapshot is whole, and that caulk agrees.
func checkOpens(t *testing.T, dir string) {
	t.Helper()
	for _, name := range snapshotsIn(dir) {
		files, err := os.ReadDir(filepath.Join(dir, name))
		if err != nil || len(files) == 0 {
			t.Errorf("%s holds nothing: %v", name, err)
		}
		for _, file := range files {
			if err := whole(filepath.Join(dir, name, file.Name())); err != nil {
				t.Errorf("%s/%s: %v", name, file.Name(), err)
			}
		}
	}
	if got := harness.Run(t, "diagnose", "--format", "json", dir); got.ExitCode != 0 || got.Stderr != "" || !json.Valid([]byte(got.Stdout)) {
		t.Fatalf("diagnose ended with %+v", got)
	}
}

func whole(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if filepath.Ext(path) != ".gz" {
		if !bytes.HasSuffix(data, []byte("\n")) {
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(io.Discard, unzipped)
	}
	return err
}

// diskUsage counts blocks, as du does.
func diskUsage(t *testing.T, dir string) (size int64) {
	t.Helper()
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &stat)
		}
		size += stat.Blocks * 512
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return size
}
