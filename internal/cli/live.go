package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/collect/memory"
	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/record"
)

const (
	tokenVariable = "CAULK_TARGET_TOKEN"
	// defaultEvery is rare enough that the forced GCs cost the target little.
	defaultEvery = 10 * time.Second
)

// liveFlags say how to reach and sample a running program.
type liveFlags struct {
	set                    *pflag.FlagSet
	length, every, timeout duration
	metrics, tokenFile     string
	pid                    processID
	// metricsFlag is the flag that metrics came from.
	metricsFlag string
	tls         endpoint.TLS
	kube        kubeFlags
	place       podPlace
}

func (f *liveFlags) register(cmd *cobra.Command, length time.Duration, lengthUsage string) {
	f.length, f.every, f.timeout = duration(length), duration(defaultEvery), duration(endpoint.DefaultTimeout)
	f.metricsFlag = "--target-metrics"
	f.set = pflag.NewFlagSet("live", pflag.ContinueOnError)
	f.set.SortFlags = false
	f.set.Var(&f.pid, "pid", "read the /proc and cgroup files of this local process and, with no URL, the profiles in its memory")
	f.set.Var(&f.length, "for", lengthUsage)
	f.set.Var(&f.every, "every", "time between samples; each from an endpoint forces one GC in the target")
	f.set.StringVar(&f.metrics, "target-metrics", "", "`URL` of the metrics, if they are not beside the profiles")
	f.set.StringVar(&f.tokenFile, "target-token-file", "", "`file` with a bearer token, read for every sample (or set "+tokenVariable+")")
	f.set.StringVar(&f.tls.CAFile, "target-ca", "", "PEM `file` of the authority that signed the target's certificate")
	f.set.StringVar(&f.tls.CertFile, "target-cert", "", "PEM `file` of a client certificate")
	f.set.StringVar(&f.tls.KeyFile, "target-key", "", "PEM `file` of the client certificate's key")
	f.set.BoolVar(&f.tls.Insecure, "target-insecure", false, "do not verify the target's certificate")
	f.set.Var(&f.timeout, "target-timeout", "how long to wait for each response")
	cmd.Flags().AddFlagSet(f.set)
	f.kube.register(cmd)
	for _, name := range []string{"pid", "for", "every", "target-metrics", "target-timeout"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
}

// checkUsed refuses a flag that would have no effect, given what there is to sample.
func (f *liveFlags) checkUsed(sick, sibling sources) error {
	switch given := f.kube.changed("container"); {
	case sick.pod != nil && f.pid != 0:
		return errors.New("--pid is for a process on this machine, and a pod's files are read from the pod. Leave out --pid")
	case sick.pod != nil && f.metrics != "":
		return errors.New("--target-metrics is for a URL. For a pod, give --target-metrics-port")
	case sick.pod == nil && sibling.pod == nil && len(given) > 0:
		return fmt.Errorf("there is no pod for --%s to apply to. Give one, such as pod/NAME or deploy/NAME, or leave the flag out", given[0].Name)
	}
	hasURL, hasSiblingURL := sick.url != "" || sick.pod != nil, sibling.url != "" || sibling.pod != nil
	var unused []string
	f.set.VisitAll(func(flag *pflag.Flag) {
		used := hasURL || hasSiblingURL && flag.Name != "target-metrics" || f.pid != 0 && !isURLFlag(flag)
		if flag.Changed && !used {
			unused = append(unused, "--"+flag.Name)
		}
	})
	switch names := strings.Join(unused, " and "); {
	case names == "":
		return nil
	case f.pid != 0 || hasSiblingURL:
		return fmt.Errorf("there is no URL for %s to apply to. Give the program's URL too", names)
	default:
		return fmt.Errorf("only a running program can be sampled. Give its URL, or leave out %s", names)
	}
}

func isURLFlag(flag *pflag.Flag) bool { return strings.HasPrefix(flag.Name, "target-") }

func isURL(arg string) bool { return strings.Contains(arg, "://") }

// open checks the flags and the files that they name. It makes no connection, but to find a pod.
func (f *liveFlags) open(ctx context.Context, s sources) (*target, error) {
	switch {
	case f.every == 0:
		return nil, usageError(errors.New("--every must be more than 0"))
	case f.timeout == 0:
		return nil, usageError(errors.New("--target-timeout must be more than 0"))
	case f.tls.Insecure && f.tls.CAFile != "":
		return nil, usageError(errors.New("--target-insecure would ignore --target-ca. Give one of them"))
	}
	t := &target{schedule: record.Schedule{For: time.Duration(f.length), Every: time.Duration(f.every)}, close: func() {}}
	if s.pod != nil {
		if err := f.openPod(ctx, t, *s.pod); err != nil {
			return nil, err
		}
		return t, nil
	}
	if s.url != "" {
		if err := f.openURL(t, s.url); err != nil {
			return nil, err
		}
	}
	if f.pid == 0 {
		return t, nil
	}
	local, err := process.New(int(f.pid))
	if err != nil {
		t.close()
		return nil, err
	}
	t.heap = localHeap(f.pid)
	t.words = strings.TrimSpace("--pid " + f.pid.String() + " " + t.words)
	if s.url == "" {
		source := memory.New(int(f.pid), local)
		t.name, t.source = processPrefix+f.pid.String(), source
		t.prepare, t.remarks, t.close = source.Prepare, source.Remarks, source.Close
	} else {
		t.source = record.Pair(t.source, local)
	}
	return t, nil
}

func (f *liveFlags) openURL(t *target, url string) error {
	address, err := endpoint.ParseAddress(url)
	if err != nil {
		return usageError(err)
	}
	opts := f.endpointOptions()
	if f.metrics != "" {
		metrics, err := endpoint.ParseAddress(f.metrics)
		if err != nil {
			return usageError(fmt.Errorf("%s: %w", f.metricsFlag, err))
		}
		opts.Metrics, t.metrics = &metrics, metrics.Page()
	}
	source, err := endpoint.New(address, opts)
	if err != nil {
		return err
	}
	t.name, t.source, t.close = address.String(), source, source.Close
	t.words = strings.Join(append([]string{shellWord(t.name)}, f.targetWords(opts.Metrics)...), " ")
	return nil
}

func (f *liveFlags) endpointOptions() endpoint.Options {
	return endpoint.Options{Token: os.Getenv(tokenVariable), TokenFile: f.tokenFile, TLS: f.tls, Timeout: time.Duration(f.timeout)}
}

// targetWords repeats the --target flags that the user gave, without secrets.
func (f *liveFlags) targetWords(metrics *endpoint.Address) (words []string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		switch name, value := "--"+flag.Name, flag.Value.String(); {
		case !isURLFlag(flag) || value == flag.DefValue:
		case flag.Name == "target-metrics":
			if metrics != nil {
				words = append(words, name, shellWord(metrics.Page()))
			}
		case flag.NoOptDefVal != "":
			words = append(words, name)
		default:
			words = append(words, name, shellWord(value))
		}
	})
	return words
}
