package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	prometheusTokenVariable    = "CAULK_PROMETHEUS_TOKEN"
	prometheusPasswordVariable = "CAULK_PROMETHEUS_PASSWORD"
	// defaultSince is within Prometheus's default retention, and holds two weekly cycles.
	defaultSince = 2 * units.Week
	// leastSince gives a trend its fewest points, at a point a minute.
	leastSince = 3 * time.Minute
)

// prometheusFlags say which server holds the history, and how much of it to read.
type prometheusFlags struct {
	set            *pflag.FlagSet
	opts           prometheus.Options
	since, timeout duration
	match          []string
	saying         sync.Mutex
}

func (f *prometheusFlags) register(cmd *cobra.Command) {
	f.since, f.timeout = duration(defaultSince), duration(prometheus.DefaultTimeout)
	f.opts.Waiting = func(cause string, wait time.Duration) {
		f.saying.Lock()
		defer f.saying.Unlock()
		say(cmd.ErrOrStderr(), fmt.Sprintf("Asking again in %s, after: %s.", units.Duration(wait), cause))
	}
	f.set = pflag.NewFlagSet("prometheus", pflag.ContinueOnError)
	f.set.SortFlags = false
	f.set.StringVar(&f.opts.URL, "prometheus", "", "`URL` of Prometheus, or of a store with its API, with any path prefix")
	f.set.Var(&f.since, "since", "how much history to read")
	f.set.Lookup("since").DefValue = "14d"
	f.set.StringArrayVar(&f.match, "prometheus-match", nil, "label `matchers` for every query, such as cluster=eu-1; may be repeated")
	f.set.StringVar(&f.opts.TokenFile, "prometheus-token-file", "", "`file` with a bearer token (or set "+prometheusTokenVariable+")")
	f.set.StringVar(&f.opts.User, "prometheus-user", "", "user `name` for basic auth")
	f.set.StringVar(&f.opts.PasswordFile, "prometheus-password-file", "", "`file` with its password (or set "+prometheusPasswordVariable+")")
	f.set.StringArrayVar(&f.opts.Headers, "prometheus-header", nil, "a `header` such as 'X-Scope-OrgID: team-a', or @FILE for secret ones; may be repeated")
	f.set.StringVar(&f.opts.TLS.CAFile, "prometheus-ca", "", "PEM `file` of the authority that signed the server's certificate")
	f.set.StringVar(&f.opts.TLS.CertFile, "prometheus-cert", "", "PEM `file` of a client certificate")
	f.set.StringVar(&f.opts.TLS.KeyFile, "prometheus-key", "", "PEM `file` of the client certificate's key")
	f.set.BoolVar(&f.opts.TLS.Insecure, "prometheus-insecure", false, "do not verify the server's certificate")
	f.set.Var(&f.timeout, "prometheus-timeout", "how long to wait for each answer")
	cmd.Flags().AddFlagSet(f.set)
	for _, name := range []string{"prometheus", "since", "prometheus-match", "prometheus-user", "prometheus-header", "prometheus-timeout"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
}

func (f *prometheusFlags) given() bool { return f.set.Changed("prometheus") }

// checkUsed refuses the other flags without --prometheus.
func (f *prometheusFlags) checkUsed() (err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !f.given() {
			err = fmt.Errorf("--%s is about the history in Prometheus. Give --prometheus URL too", flag.Name)
		}
	})
	return err
}

// open checks the flags and the files that they name. It makes no connection.
func (f *prometheusFlags) open(known *catalog.Catalog, scope scan.Scope, selector string) (*scan.Scanner, *prometheus.Client, error) {
	if time.Duration(f.since) < leastSince || f.timeout == 0 {
		return nil, nil, usageError(errors.New("--since must be at least 3m, and --prometheus-timeout more than 0"))
	}
	opts := f.opts
	opts.Token, opts.Password, opts.Timeout = os.Getenv(prometheusTokenVariable), os.Getenv(prometheusPasswordVariable), time.Duration(f.timeout)
	for _, text := range f.match {
		matchers, err := prometheus.ParseMatchers(text)
		if err != nil {
			return nil, nil, usageError(fmt.Errorf("--prometheus-match: %w", err))
		}
		opts.Match = append(opts.Match, matchers...)
	}
	var err error
	if scope.Labels, err = scan.ParseSelector(selector); err != nil {
		return nil, nil, usageError(fmt.Errorf("-l: %w", err))
	}
	client, err := prometheus.New(opts)
	if err != nil {
		return nil, nil, usageError(err)
	}
	return &scan.Scanner{Server: client, Known: known, Scope: scope, End: time.Now(), Since: time.Duration(f.since)}, client, nil
}

// words repeats the flags that the user gave, without secrets.
func (f *prometheusFlags) words(server *prometheus.Client) string {
	words := []string{"--prometheus", shellWord(server.String())}
	f.set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || flag.Name == "prometheus" {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if name, _, _ := strings.Cut(value, ":"); flag.Name == "prometheus-header" && !strings.HasPrefix(value, "@") {
				value = name + ": VALUE"
			}
			words = append(words, "--"+flag.Name+"="+shellWord(value))
		}
	})
	return strings.Join(words, " ")
}

// historySources takes the workload out of the sources, unless --for asks for its live pod too. So
// the history alone needs no cluster, and no kubeconfig.
func (c *diagnoseCommand) historySources(args []string) (sick, healthy sources, err error) {
	named, err := splitSources(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !namesPod(arg) }))
	if err == nil {
		err = c.live.kube.addSelector(&named)
	}
	if err == nil {
		sick, err = splitSources(slices.DeleteFunc(slices.Clone(args), namesPod))
	}
	switch {
	case err != nil:
		return sick, healthy, err
	case named.pod == nil:
		return sick, healthy, errors.New("--prometheus needs the workload whose history to read, such as deploy/NAME or -l app=NAME; caulk scan reads them all")
	case named.pod.Selector == "":
		c.scope.Workload = named.pod.String()
	}
	c.scope.Namespace, c.scope.Container = c.live.kube.overrides.Context.Namespace, c.live.kube.container
	if sick.pid = c.live.pid; c.live.set.Changed("for") && !sick.isLive() {
		sick.pod = named.pod
	}
	if healthy, err = c.healthy.parse(sick); err != nil {
		return sick, healthy, err
	}
	var unused []*pflag.Flag
	if sick.pod == nil && healthy.pod == nil {
		unused = c.live.kube.changed("namespace", "selector", "container")
	}
	c.live.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !sick.isLive() && !healthy.isLive() {
			unused = append(unused, flag)
		}
	})
	switch {
	case len(unused) > 0:
		err = fmt.Errorf("with --prometheus the pod is not sampled, so --%s has no effect. Add --for 2m to sample it too, or leave the flag out", unused[0].Name)
	case sick.pod != nil:
		err = c.live.checkUsed(sick, healthy)
	}
	return sick, healthy, err
}

// readHistory returns nil without --prometheus. A live pod is then held to the history's container.
func (c *diagnoseCommand) readHistory(ctx context.Context, sick sources) (*evidence.History, error) {
	if !c.prometheus.given() {
		return nil, nil
	}
	if sick.pod != nil {
		at, err := c.live.kube.cluster(podPlace{})
		if err != nil {
			return nil, err
		}
		c.scope.Namespace = at.namespace
	}
	scanner, client, err := c.prometheus.open(c.known, c.scope, c.live.kube.selector)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	say(c.streams.Err, fmt.Sprintf("Reading %s of history from %s.", units.Duration(scanner.Since), client))
	history, err := scanner.One(ctx)
	if err != nil {
		return nil, err
	}
	if name := history.Containers[0].Name; sick.pod != nil && name != "" {
		c.live.kube.container = name
	}
	for _, warning := range history.Warnings {
		warn(c.streams.Err, warning)
	}
	return history, nil
}
