package memory

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// cpuOf is the time that a process's threads have run.
func cpuOf(b *testing.B, pid int) (total time.Duration) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // Threads come and go.
		var ran time.Duration
		_, _ = fmt.Sscan(string(text), &ran)
		total += ran
	}
	if total == 0 {
		b.Skip("this kernel keeps no schedstat")
	}
	return total
}

func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// pausesOf counts the times that the lab has stopped all its goroutines.
func pausesOf(b *testing.B, lab harness.Lab) (total float64) {
	for _, cause := range []string{"gc", "other"} {
		total += lab.Metric(b, "go_sched_pauses_total_"+cause+"_seconds_count")
	}
	return total
}

// BenchmarkASample records a nearly idle controller, and reports what each sample costs it and caulk.
// "none" is the controller alone for as long.
func BenchmarkASample(b *testing.B) {
	const samples, every = 21, 500 * time.Millisecond
	lab := harness.StartLab(b, "unpruned-map-fixed", "-rate", "1")
	harness.CaulkBinary(b)
	for _, source := range []struct {
		name string
		args []string
	}{
		{"none", nil},
		{"memory", []string{"--pid", strconv.Itoa(lab.PID())}},
		{"endpoint", []string{lab.PprofURL, "--target-metrics", lab.MetricsURL}},
	} {
		b.Run(source.name, func(b *testing.B) {
			var target, caulk time.Duration
			var pauses, taken float64
			for b.Loop() {
				pauses -= pausesOf(b, lab)
				target, caulk = target-cpuOf(b, lab.PID()), caulk-childrenCPU()
				if dir := b.TempDir(); source.args == nil {
					time.Sleep((samples - 1) * every)
					taken += samples
				} else {
					harness.Caulk(b, append([]string{"record", "-o", dir, "--every", every.String(), "--for", ((samples - 1) * every).String()}, source.args...)...)
					index, _ := os.ReadFile(filepath.Join(dir, "index.jsonl"))
					taken += float64(bytes.Count(index, []byte("\n")) - 1)
				}
				target, caulk = target+cpuOf(b, lab.PID()), caulk+childrenCPU()
				pauses += pausesOf(b, lab)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(target.Seconds()*1000/taken, "target-ms/sample")
			b.ReportMetric(caulk.Seconds()*1000/taken, "caulk-ms/sample")
			b.ReportMetric(pauses/taken, "pauses/sample")
		})
	}
}
