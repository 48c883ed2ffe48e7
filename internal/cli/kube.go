package cli

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/collect/pod"
	"github.com/caulk-dev/caulk/internal/collect/workload"
)

// kubeFlags say which pod to sample, and how to reach its cluster.
type kubeFlags struct {
	kubectlFlags
	// set has the flags that help describes, and rare has the rest of kubectl's.
	set, rare              *pflag.FlagSet
	selector, container    string
	pprofPort, metricsPort pod.Port
	attach                 attachFlags
	// noPorts leaves out the flags for the program's pages.
	noPorts bool
}

func (f *kubeFlags) register(cmd *cobra.Command) {
	all := f.flagSet()
	f.set, f.rare = pflag.NewFlagSet("pod", pflag.ContinueOnError), pflag.NewFlagSet("rare", pflag.ContinueOnError)
	f.set.SortFlags = false
	describe := func(name, usage string) {
		all.Lookup(name).Usage = usage
		f.set.AddFlag(all.Lookup(name))
	}
	describe("namespace", "the `name` of the pod's namespace (default: the context's)")
	f.set.StringVarP(&f.selector, "selector", "l", "", "choose among the pods that have these `labels`, such as app=operator")
	f.set.StringVarP(&f.container, "container", "c", "", "the `name` of the program's container, where a pod, manifests or metrics have several")
	describe("context", "the `name` of the kubeconfig's context to use")
	describe("kubeconfig", "the kubeconfig `file` (default: as for kubectl, or else the in-cluster account)")
	if !f.noPorts {
		f.set.Var(&f.pprofPort, "target-pprof-port", "where the profiles are, as in 6060, debug or https:8443 (default: found from the pod)")
		f.set.Var(&f.metricsPort, "target-metrics-port", "the same for the metrics, with any path, as in 8080/stats")
	}
	f.attach.register(cmd, f.set)
	all.VisitAll(func(flag *pflag.Flag) {
		if f.set.Lookup(flag.Name) == nil {
			f.rare.AddFlag(flag)
		}
	})
	cmd.Flags().AddFlagSet(f.set)
	cmd.Flags().AddFlagSet(f.rare)
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "kubeconfig" && flag.NoOptDefVal == "" {
			completeFlag(cmd, flag.Name, cobra.ShellCompDirectiveNoFileComp)
		}
	})
	groupFlags(cmd, f.set, f.rare)
}

// changed returns the flags that the user gave, but for the named ones.
func (f *kubeFlags) changed(except ...string) (given []*pflag.Flag) {
	for _, set := range []*pflag.FlagSet{f.set, f.rare} {
		set.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && !slices.Contains(except, flag.Name) {
				given = append(given, flag)
			}
		})
	}
	return given
}

// addSelector makes -l, if it was given, the running program of s.
func (f *kubeFlags) addSelector(s *sources) error {
	if !f.set.Changed("selector") {
		return nil
	}
	if s.url != "" || s.pod != nil {
		return errors.New("-l names the program to sample, and so does an argument. Give one of them")
	}
	ref, err := workload.ParseSelector(f.selector)
	s.pod = &ref
	return err
}

// A podPlace overrides kubectl's flags for one target. Its zero value changes nothing.
type podPlace struct {
	namespace, context string
	// avoid is the UID of a pod not to take.
	avoid string
}

// openPod finds the container that ref names, and fills in t.
func (f *liveFlags) openPod(ctx context.Context, t *target, ref workload.Ref) error {
	if err := f.kube.attach.check(); err != nil {
		return usageError(err)
	}
	at, err := f.kube.cluster(f.place)
	if err != nil {
		return err
	}
	known, err := catalog.Load()
	if err != nil {
		return err
	}
	ref.Namespace = at.namespace
	opts := pod.Options{
		Config: at.config, Ref: ref, Container: f.kube.container, Avoid: f.place.avoid,
		PprofPort: f.kube.pprofPort, MetricsPort: f.kube.metricsPort, Endpoint: f.endpointOptions(),
		Attach: f.kube.attach.options(),
	}
	for _, entry := range known.Entries() {
		opts.Phrases = append(opts.Phrases, entry.Signs.Log...)
	}
	source, err := pod.Open(ctx, opts)
	if err != nil {
		return err
	}
	t.source, t.close, t.podUID = source, source.Close, source.UID()
	if opts.Attach != nil {
		t.prepare, t.remarks, t.heap = source.Attach, source.Remarks, podHeap{source}
	}
	t.name, t.recorded = podName(ref, source.Container(), at.context), podName(source.Lasting(), source.Container(), at.context)
	if ref.Kind != workload.Pod {
		t.choice = "Chose " + source.Choice() + "."
	}
	t.words = strings.Join(slices.Concat([]string{t.name}, f.kube.words(), f.targetWords(nil)), " ")
	return nil
}

// podName names a container on a command line.
func podName(ref workload.Ref, container, context string) string {
	name := ref.String()
	if ref.Selector != "" {
		name = "-l " + shellWord(ref.Selector)
	}
	name += " -n " + shellWord(ref.Namespace) + " -c " + shellWord(container)
	if context != "" {
		name += " --context " + shellWord(context)
	}
	return name
}

const quotedWord = `([\w./:+-]+|'[^']*')`

// podNameForm matches what podName writes. A recording may be anyone's, so no other name in it is
// put into a command.
var podNameForm = regexp.MustCompile(`^([a-z]+/[a-z0-9.-]+|-l ` + quotedWord + `)( (-n|-c|--context) ` + quotedWord + `)+$`)

// words repeats the flags that the user gave and that podName does not, without secrets.
func (f *kubeFlags) words() (words []string) {
	for _, flag := range f.changed("namespace", "selector", "container", "context", "token", "as-user-extra", "attach-usage") {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.Name == "attach" && value == "true":
				words = append(words, "--attach")
			case flag.NoOptDefVal != "":
				words = append(words, "--"+flag.Name+"="+value)
			default:
				words = append(words, "--"+flag.Name, shellWord(withoutSecrets(value, []string{value})))
			}
		}
	}
	return words
}
