package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/record"
)

// gathered is what the sources hold.
type gathered struct {
	evidence *evidence.Evidence
	// healthy is nil without a sibling.
	healthy *evidence.Evidence
	// target is the words for the program that was sampled or recorded, if that is known.
	target string
	// keyID names the key of the aliases, if the evidence is a bundle.
	keyID string
	// failures tell of what sampling could not get, and of any trouble with the sibling's files.
	failures []string
}

// gather reads all the files, then samples the programs: a bad path should not cost the wait.
func (c *diagnoseCommand) gather(ctx context.Context, sick, healthy sources) (gathered, error) {
	loader := c.newLoader()
	if err := sick.readFiles(loader, c.streams.In); err != nil {
		return gathered{}, err
	}
	g := gathered{evidence: &evidence.Evidence{}, target: wordsFor(loader.Recorded()), keyID: loader.KeyID()}
	program := &target{}
	if sick.isLive() {
		var err error
		if program, err = c.live.open(ctx, sick); err != nil {
			return g, err
		}
		defer program.close()
	}
	other, err := c.openSibling(ctx, healthy, program.podUID)
	if err != nil {
		return g, err
	}
	if other.target != nil {
		defer other.target.close()
	}
	if other.loader != nil && other.loader.KeyID() != g.keyID {
		return g, ofSibling(errOtherAliases)
	}
	if sick.isLive() {
		err = c.sample(ctx, program, loader, other, &g)
	} else if !sick.isEmpty() {
		g.evidence, err = loader.Evidence()
	}
	if err == nil && !sick.isLive() && other.target != nil {
		err = other.sampleAlone(ctx, c.streams.Err)
	}
	if err != nil {
		return g, err
	}
	for _, warning := range g.evidence.Warnings {
		warn(c.streams.Err, warning)
	}

	g.failures = append(g.failures, other.failures...)
	if g.healthy, err = other.evidence(); g.healthy != nil {
		for _, warning := range g.healthy.Warnings {
			g.failures = append(g.failures, "--healthy: "+warning.String())
			say(c.streams.Err, "warning: --healthy: "+warning.String())
		}
	}
	return g, err
}

func (c *diagnoseCommand) newLoader() *read.Loader {
	loader := read.NewLoader()
	loader.Select(read.Selector{Container: c.live.kube.container})
	loader.Owns(c.own)
	if c.observed.value != nil {
		loader.FiguresGiven()
	}
	var logPhrases, words []string
	for _, entry := range c.known.Entries() {
		logPhrases, words = append(logPhrases, entry.Signs.Log...), append(words, entry.Signs.Words...)
	}
	loader.LookFor(logPhrases, words)
	return loader
}

// errOtherAliases refuses a comparison in which one function would have two names, and so look as if
// only one side had it.
var errOtherAliases = errors.New("the two have different names for the same functions. " +
	"Give two bundles that were made with one key (caulk redact --key), or the original files of both")

// openSibling never takes the sick pod, so that one workload can be named for both.
func (c *diagnoseCommand) openSibling(ctx context.Context, healthy sources, sickPod string) (other *sibling, err error) {
	other = &sibling{}
	if healthy.isEmpty() {
		return other, nil
	}
	other.loader = c.newLoader()
	if err := healthy.readFiles(other.loader, c.streams.In); err != nil {
		return nil, ofSibling(err)
	}
	if !healthy.isLive() {
		_, err = other.evidence()
		return other, err
	}
	// The sibling is reached in the same way, but has its own metrics and no PID.
	flags := c.live
	flags.metrics, flags.metricsFlag, flags.pid = c.healthy.metrics, "--healthy-metrics", 0
	flags.place = c.healthy.place
	flags.place.avoid = sickPod
	other.target, err = flags.open(ctx, healthy)
	return other, ofSibling(err)
}

// sample samples the sick program, and any sibling with it, and fills in g.
func (c *diagnoseCommand) sample(ctx context.Context, target *target, loader *read.Loader, other *sibling, g *gathered) (err error) {
	g.target = target.words
	if target.schedule.For > 0 {
		g.failures = c.heldBy.addHeap(ctx, c.streams.Err, target.heap, loader, "before the first sample")
	}
	sampleSick := func(ctx context.Context) (gone bool, err error) {
		tally, err := target.sample(ctx, c.streams.Err, record.Sampler{
			Sink: record.Load(loader),
			Warn: func(failure collect.Failure) { g.failures = append(g.failures, failure.String()) },
		})
		return tally.Gone, err
	}
	if other.target == nil {
		_, err = sampleSick(ctx)
	} else {
		say(c.streams.Err, strings.TrimSpace("Comparing with "+other.target.name+". "+other.target.choice))
		err = other.sampleBeside(ctx, sampleSick)
		warnAll(c.streams.Err, other.failures)
	}
	if err != nil {
		return err
	}
	g.failures = append(g.failures, c.heldBy.addHeap(ctx, c.streams.Err, target.heap, loader, "after the last sample")...)
	g.evidence, err = loader.Evidence()
	return err
}

func warnAll(stderr io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(stderr, "warning: "+warning)
	}
}
