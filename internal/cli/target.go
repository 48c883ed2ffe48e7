package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/record"
	"github.com/caulk-dev/caulk/internal/units"
)

// processPrefix starts the name of a target that has a PID and no URL.
const processPrefix = "process "

// A target is a running program, ready to be sampled.
type target struct {
	// name holds no secret. It has no PID if there is a URL, so that a recording can be resumed
	// after a restart.
	name string
	// recorded is the name under which a recording is kept and resumed. It outlives a pod.
	recorded string
	// choice says which pod was taken, if the user did not name it. podUID is that pod's.
	choice, podUID string
	// words name the target again on a command line. They are quoted, and hold no secret.
	words  string
	source collect.Source
	// metrics is the URL of the metrics, if it is not beside the profiles.
	metrics  string
	schedule record.Schedule
	// heap is nil if the program's memory is out of reach.
	heap liveHeap
	// prepare, if set, does before the first sample what would delay it.
	prepare func(context.Context)
	// remarks, if set, says after the last sample what the look as a whole lacks.
	remarks func() []collect.Failure
	close   func()
}

// wordsFor returns the words for the target of a recording.
func wordsFor(recorded read.IndexHeader) string {
	name := recorded.Target
	if pid, ok := strings.CutPrefix(name, processPrefix); ok {
		return "--pid " + shellWord(pid)
	}
	if podNameForm.MatchString(name) {
		return name + keptWords(recorded.Flags)
	}
	if !isURL(name) {
		return ""
	}
	words := shellWord(name)
	if isURL(recorded.Metrics) {
		words += " --target-metrics " + shellWord(recorded.Metrics)
	}
	if recorded.PID > 0 {
		words = "--pid " + strconv.Itoa(recorded.PID) + " " + words
	}
	return words + keptWords(recorded.Flags)
}

// keptFlags are the flags that a recording keeps, so that a suggested command can reach its target again.
var keptFlags = []string{
	"kubeconfig", "certificate-authority", "client-certificate", "client-key", "tls-server-name", "attach",
	"target-pprof-port", "target-metrics-port", "target-token-file", "target-ca", "target-cert", "target-key", "target-insecure",
}

func flagsToKeep(given *pflag.FlagSet) map[string]string {
	kept := map[string]string{}
	for _, name := range keptFlags {
		if flag := given.Lookup(name); flag.Value.String() != flag.DefValue {
			kept[name] = flag.Value.String()
		}
	}
	return kept
}

// keptWords leaves the kubeconfig for the user to fill in: a recording may be anyone's, and a
// kubeconfig can run a program.
func keptWords(kept map[string]string) (words string) {
	for _, name := range keptFlags {
		switch value := kept[name]; {
		case value == "":
		case name == "kubeconfig":
			words += " --kubeconfig FILE"
		case name == "attach" || name == "target-insecure":
			words += " --" + name
		default:
			words += " --" + name + " " + shellWord(value)
		}
	}
	return words
}

var plainWord = regexp.MustCompile(`^[\w./:+-]+$`)

// shellWord quotes a word that a shell would split or expand.
func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case runtime.GOOS == "windows":
		return strings.ReplaceAll(strconv.Quote(word), `\\`, `\`)
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// untilInterrupt ends at the first Ctrl-C. From then on the signal has its usual effect, so a second
// ends the process.
func untilInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// sample runs the schedule, with progress and warnings on stderr. The sampler needs only its Sink
// and After; its Warn, if set, is told too. Ctrl-C ends the sampling.
func (t *target) sample(ctx context.Context, stderr io.Writer, sampler record.Sampler) (record.Tally, error) {
	ctx, stop := untilInterrupt(ctx)
	defer stop()

	if t.choice != "" {
		say(stderr, t.choice)
	}
	if t.prepare != nil {
		t.prepare(ctx)
	}
	progress := startProgress(stderr, t.name, t.schedule)
	alsoWarn := sampler.Warn
	sampler.Source, sampler.Schedule, sampler.Progress = t.source, t.schedule, progress.update
	sampler.Warn = func(failure collect.Failure) {
		warn(progress.messages, failure)
		if alsoWarn != nil {
			alsoWarn(failure)
		}
	}
	carryPhrases(&sampler)
	tally, err := sampler.Run(ctx)
	if err == nil && t.remarks != nil {
		for _, remark := range t.remarks() {
			sampler.Warn(remark)
		}
	}
	progress.stop()
	if err != nil {
		return tally, err
	}
	if tally.Missed > 0 {
		say(stderr, fmt.Sprintf("warning: the target gave nothing in %d of %d samples.", tally.Missed, tally.Missed+tally.Taken+tally.Unsaved))
	}
	if ctx.Err() != nil || tally.Gone {
		say(stderr, "Stopped after "+units.Count(float64(tally.Taken), "snapshot")+".")
	}
	return tally, nil
}
