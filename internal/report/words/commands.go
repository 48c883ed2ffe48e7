package words

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/collect/workload"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// usualTarget stands in a command when the evidence did not come from a live target.
const usualTarget = "http://localhost:6060"

const (
	// A suggested recording lasts between these two, in seconds, unless the user's tolerance needs more.
	shortestWatch, longestWatch = 1800, 2 * measure.Day
	// It is longerTimes as long as one that settled nothing, or watchMargin times what should just be enough.
	longerTimes, watchMargin = 4, 1.5
	// watchSnapshots is how many snapshots it takes.
	watchSnapshots = 60
)

// record suggests a recording of so many seconds, and its diagnosis.
func (t teller) record(why string, seconds float64) result.Step {
	target := cmp.Or(t.target, t.workload())
	flags := when(t.Options.Per != "", " --per "+quote(t.Options.Per)) + when(t.Options.Tolerate > 0, " --tolerate "+rateFlag(t.Options.Tolerate))
	return result.Step{
		Why:     why + when(target == "", " (put in the program's pprof address)"),
		Command: recordCommand(cmp.Or(target, usualTarget), "recording", seconds) + " && caulk diagnose recording" + flags,
	}
}

// rateFlag writes bytes an hour as a flag takes them, and without the rounding of a sentence.
func rateFlag(perHour float64) string {
	if perHour >= units.MiB {
		return fmt.Sprintf("%.6gMiB/h", perHour/units.MiB)
	}
	return fmt.Sprintf("%.6gKiB/h", perHour/units.KiB)
}

func recordCommand(target, folder string, seconds float64) string {
	hours := math.Ceil(math.Round(seconds) / 3600)
	span := fmt.Sprintf("--for %.0fh --every %.0fm", hours, hours*60/watchSnapshots)
	if seconds <= shortestWatch {
		span = fmt.Sprintf("--for %dm --every %ds", shortestWatch/60, shortestWatch/watchSnapshots)
	}
	return fmt.Sprintf("caulk record %s -o %s %s", target, folder, span)
}

// localPID returns the process's number if it runs on the user's machine, or else "".
func (t teller) localPID() string {
	if words := strings.Fields(t.target); len(words) > 1 && words[0] == "--pid" {
		return words[1]
	}
	return ""
}

// targetsPod reports whether caulk itself reached the program in a pod.
func (t teller) targetsPod() bool {
	first, _, _ := strings.Cut(t.target, " ")
	return first == "-l" || workload.IsRef(first)
}

// clusterFlags are those of a target that kubectl needs to reach the same cluster.
var clusterFlags = regexp.MustCompile(` --(context|kubeconfig|cluster|user|server|as|as-group|certificate-authority|client-certificate|client-key|tls-server-name) (('[^']*'|\\'|[^\s'])+)| --insecure-skip-tls-verify=true`)

// exec words a shell's command that runs where the program does. It is "" where there is no shell: in a
// distroless image, and in a pod from which caulk could not read memory.stat with one.
func (t teller) exec(command string) string {
	_, statWasRead := t.Look.Latest(evidence.ActiveAnon)
	switch c := t.Look.Setup.Container; {
	case t.localPID() != "":
		return command
	case t.targetsPod() && (!statWasRead || strings.Contains(t.target, " --attach")), c != nil && strings.Contains(c.Image, "distroless"):
		return ""
	}
	return "kubectl exec " + cmp.Or(t.workload(), "POD") + strings.Join(clusterFlags.FindAllString(t.target, -1), "") + " -- " + command
}

func (t teller) holdersCanRead() bool {
	return t.Look.Build.GoVersion == "" || goruntime.Decodes(t.Look.Build.GoVersion)
}

// pageFlags are those of a target that are about its pages, which holders does not read.
var pageFlags = regexp.MustCompile(` --target-(insecure|[a-z-]+ ('[^']*'|\\'|[^\s'])+)`)

func (t teller) holders() string {
	if t.targetsPod() {
		return "caulk holders " + pageFlags.ReplaceAllString(t.target, "") + when(!slices.Contains(strings.Fields(t.target), "--attach"), " --attach")
	} else if workload := t.workload(); workload != "" && t.localPID() == "" {
		return "caulk holders " + workload + " --attach"
	}
	return "caulk holders --pid " + cmp.Or(t.localPID(), "PID")
}

// workload words the program's container as kubectl takes it, or is "" if the evidence does not name it.
func (t teller) workload() string {
	c := cmp.Or(t.Look.Setup.Container, t.Run.Setup.Container)
	if pod := t.Look.Setup.Top; pod != nil && c == nil {
		c = &evidence.Container{Workload: "pod/" + pod.Pod, Namespace: pod.Namespace, Name: pod.Container}
	}
	if c == nil || c.Workload == "" {
		return ""
	}
	return quote(c.Workload) + when(c.Namespace != "", " -n "+quote(c.Namespace)) + when(c.Name != "", " -c "+quote(c.Name))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote makes a word safe to paste into a shell.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
