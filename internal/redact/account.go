package redact

import (
	"maps"
	"slices"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// An Account says what redacted evidence holds, for whoever must approve it. Its lists are sorted.
type Account struct {
	// Standard and Libraries are the packages whose function and file names stay.
	Standard, Libraries []string
	// Partial are the names that stay only as far as the catalogue spells them, as a fork's do.
	Partial []string
	// Versions are Go's and the public modules'.
	Versions        []string
	Metrics, Labels []string
	// Phrases are the states of goroutines, and the catalogue's log lines and words that were seen.
	Phrases []string
	// Contents counts the pieces of evidence, and Replaced the aliases.
	Contents, Replaced []Count
}

// A Count is a number of things. Noun is in the singular.
type Count struct {
	N    int
	Noun string
}

// A tally gathers an Account.
type tally struct {
	standard, libraries, partial, versions, metrics, labels, phrases set
	aliases                                                          map[string]kind
}

func newTally() tally {
	return tally{standard: set{}, libraries: set{}, partial: set{}, versions: set{}, metrics: set{}, labels: set{}, phrases: set{}, aliases: map[string]kind{}}
}

// note goes by the redacted frame, so that the account is of what is really there.
func (r *redactor) note(original function, out evidence.Frame) {
	if m, ok := cutModule(out.File); ok {
		r.kept.versions.add(m.path + "@" + m.version)
	}
	switch pkg := parseFunction(out.Function).pkg; {
	case pkg == "" || pkg == "main":
	case pkg != original.pkg || !r.origins.publicPackage(pkg):
		if start := anyAlias.Split(out.Function, 2)[0]; start != "" {
			r.kept.partial.add(start)
		}
	case r.standard[pkg]:
		r.kept.standard.add(pkg)
	default:
		r.kept.libraries.add(pkg)
	}
}

func (r *redactor) account(out *evidence.Evidence) Account {
	sorted := func(s set) []string { return slices.Sorted(maps.Keys(s)) }
	byKind := map[kind]int{}
	for _, of := range r.kept.aliases {
		byKind[of]++
	}
	var runs, snapshots, stacks, tables, containers, kills, pods, phrases int
	for _, part := range out.Parts() {
		runs, tables, containers, kills = runs+len(part.Lifetimes), tables+len(part.Tables), containers+len(part.Containers), kills+len(part.Kills)
		pods, phrases = pods+len(part.Pods), phrases+len(part.Logs)+len(part.Mentions)
		for _, life := range part.Lifetimes {
			snapshots, stacks = snapshots+len(life.Snapshots), stacks+len(life.Stacks)
		}
	}
	some := func(counts []Count) []Count { return slices.DeleteFunc(counts, func(c Count) bool { return c.N == 0 }) }
	return Account{
		Standard: sorted(r.kept.standard), Libraries: sorted(r.kept.libraries), Partial: sorted(r.kept.partial), Versions: sorted(r.kept.versions),
		Metrics: sorted(r.kept.metrics), Labels: sorted(r.kept.labels), Phrases: sorted(r.kept.phrases),
		Contents: some([]Count{
			{runs, "run"}, {snapshots, "snapshot"}, {stacks, "stack"}, {tables, "pprof table"},
			{containers, "container"}, {kills, "OOM kill"}, {pods, "kubectl top row"},
			{phrases, "known phrase"},
		}),
		Replaced: some([]Count{
			{byKind[packageAlias], "package path part"}, {byKind[privateAlias] + byKind[exportedAlias], "function or type name"},
			{byKind[typesAlias], "type parameter list"}, {byKind[fileAlias], "source file"}, {byKind[metricAlias], "metric name"},
			{byKind[labelAlias], "label name"}, {byKind[nameAlias], "program or Kubernetes name"}, {byKind[imageAlias], "image part"},
			{byKind[buildAlias], "build ID"}, {byKind[pathAlias], "mount path"}, {byKind[sourceAlias], "input file name"},
			{byKind[stateAlias], "goroutine state"},
		}),
	}
}
