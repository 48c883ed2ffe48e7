package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// parseSources takes a workload only as the one whose history is read.
func (c *redactCommand) parseSources(args []string) (from, healthy sources, err error) {
	if err := c.with.prometheus.checkUsed(); err != nil {
		return from, healthy, err
	}
	from, err = splitSources(args)
	hasHistory := c.with.prometheus.given()
	if hasHistory && from.pod != nil {
		c.with.scope.Workload, c.with.scope.Container, from.pod = from.pod.String(), c.options.Container, nil
	}
	healthy, healthyErr := c.with.healthy.parse(from)
	switch {
	case err != nil || from.isLive() || healthy.isLive():
		return from, healthy, errors.New("redact reads files, not a running program. Save it with caulk record, and give the recording")
	case hasHistory && c.with.scope.Workload == "":
		return from, healthy, errors.New("--prometheus needs the workload whose history to read, such as deploy/NAME")
	case !hasHistory && c.with.scope.Namespace != "":
		return from, healthy, errors.New("-n is about the history in Prometheus. Give --prometheus URL too")
	case !hasHistory && from.isEmpty():
		return from, healthy, errors.New("nothing to redact. Give files, a folder, a recording, or - for standard input")
	}
	return from, healthy, healthyErr
}

// read returns the evidence, and a line for each input that is not in it or is doubtful.
func (c *redactCommand) read(ctx context.Context, from, healthy sources) (*evidence.Evidence, []evidence.Warning, error) {
	c.with.own, c.with.live.kube.container = c.options.Own, c.options.Container
	var leftOut []evidence.Warning
	readFiles := func(s sources) (*evidence.Evidence, error) {
		if s.isEmpty() {
			return nil, nil
		}
		loader := c.with.newLoader()
		if err := s.readFiles(loader, c.streams.In); err != nil {
			return nil, err
		}
		found, err := loader.Evidence()
		if err == nil {
			leftOut = slices.Concat(leftOut, found.Warnings, loader.Unused())
		}
		return found, err
	}
	found, err := readFiles(from)
	if err != nil {
		return nil, nil, err
	} else if found == nil {
		found = &evidence.Evidence{}
	}
	if name := c.options.Container; name != "" && len(found.Containers) > 0 &&
		!slices.ContainsFunc(found.Containers, func(c evidence.Container) bool { return c.Name == name }) {
		return nil, nil, fmt.Errorf("no manifest has a container %q. Give -c one that it has, such as %s", name, found.Containers[0].Name)
	}
	sibling, err := readFiles(healthy)
	if err != nil {
		return nil, nil, ofSibling(err)
	}
	history, err := c.with.readHistory(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	c.with.complete(found, history, sibling)
	return found, leftOut, nil
}
