// Lab is a small Kubernetes operator that leaks memory on request. One flag
// picks a leak, its fixed twin, or a healthy program that looks like a leak.
// It needs no cluster: it talks only to loopback servers in a child process.
//
//	lab -list
//	lab -scenario tracer-provider
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/caulk-dev/caulk/lab/internal/backend"
	"github.com/caulk-dev/caulk/lab/internal/operator"
)

// maxRate keeps the fake API server's tick at a millisecond or more.
const maxRate = 1000

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run() error {
	if backend.IsChild() {
		return backend.Serve(os.Stdin, os.Stdout)
	}

	name := flag.String("scenario", "", "the scenario to run; see -list")
	list := flag.Bool("list", false, "list the scenarios and exit")
	rate := flag.Int("rate", 0, "reconciles a second (default: the scenario's own)")
	idle := flag.Bool("idle", false, "reconcile nothing after the start")
	pprofAddr := flag.String("pprof-addr", "127.0.0.1:6060", "where to serve /debug/pprof/; port 0 picks a free one")
	metricsAddr := flag.String("metrics-addr", "127.0.0.1:8080", "where to serve /metrics; port 0 picks a free one")
	flag.Parse()

	if *list {
		return listScenarios(os.Stdout)
	}
	if *name == "" {
		return errors.New("pick a scenario with -scenario NAME; -list shows them")
	}
	s, ok := findScenario(*name)
	if !ok {
		return fmt.Errorf("no scenario is called %q; -list shows them", *name)
	}
	if *rate < 0 || *rate > maxRate {
		return fmt.Errorf("-rate must be between 1 and %d", maxRate)
	}
	if s.load.Idle = *idle; *rate > 0 {
		s.load.Rate = *rate
	}

	if err := dropOTelVariables(); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return backend.With(ctx, s.load, func(ctx context.Context, servers backend.Servers) error {
		return operator.Run(ctx, operator.Options{
			Servers:     servers,
			Setup:       s.setup,
			PprofAddr:   *pprofAddr,
			MetricsAddr: *metricsAddr,
			Ready:       os.Stdout,
		})
	})
}

// dropOTelVariables keeps the lab's spans from going to a collector that the
// environment names, since OTEL_* variables win over the options of kit/tracing.
func dropOTelVariables() error {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}
