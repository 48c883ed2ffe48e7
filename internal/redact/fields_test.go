package redact_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/bundle"
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/redact"
)

const marker = "xyzzy"

// The fate of each field of the model. A field that is added there must be added to package redact,
// to a new version of the bundle, and here.
const (
	carried = `Evidence.Lifetimes Evidence.Containers Evidence.Kills Evidence.Tables Evidence.Pods Evidence.Logs
		Evidence.Mentions Lifetime.Started Lifetime.Build Lifetime.Killed Lifetime.Snapshots Lifetime.Stacks
		Snapshot.Time Snapshot.Heap Snapshot.Goroutines Snapshot.Leaked Snapshot.Figures Snapshot.Families
		Family.Series Family.Labels Label.Values Origin.Line Profile.Origin Profile.Samples Profile.Period
		Profile.Allocated Profile.Total Sample.Stack Sample.Count Sample.Bytes Sample.Size Sample.Freed Sample.Wait
		Wait.Minutes Stack.Frames Stack.Allocated Frame.Line Container.Origin Container.Default Container.Sidecar
		Container.Limit Container.GoMemoryLimit Container.HiddenEnv Container.MemoryVolumes Container.Restarts
		Container.OOMKilled Container.KilledAt MemoryVolume.SizeLimit Kill.Origin Kill.NodeWide Kill.Figures
		Table.Origin Table.Time Table.Measure Table.Total Table.Diff Table.Filtered Table.Rows Row.Frame Row.Flat
		Row.Cum Row.Callers Call.Frame Call.Value PodUsage.Origin PodUsage.WorkingSet Sighting.Origin Sighting.Phrase
		Sighting.Count Evidence.Crashes Crash.Origin Crash.Request Crash.InUse Crash.Frames Container.KilledAfter
		Evidence.Observed Observed.From Observed.To Observed.Over Evidence.Limit Evidence.History History.Evidence
		Lifetime.Holdings Holdings.Origin Holdings.Taken Holdings.Since Holdings.Bytes Holdings.Holders
		Holder.RetainedBytes Holder.NestedBytes Holder.Objects Holder.GrowthBytes Holder.Pile Holder.Shared Holder.Goroutines
		Holder.AllocatedAt Holder.StoredAt Holder.Through Pile.Entries Pile.EntriesGrowth Pile.EntriesLost Crew.Count
		Crew.StackBytes Crew.CreatedBy Allocator.Caller Allocator.Bytes Allocator.Samples Caller.Frame Caller.Own Portion.Bytes
		History.End History.Step Evidence.Sibling Family.Cumulative Stack.AllocatedEarlier`
	replaced = `Lifetime.Pod Lifetime.Target Build.ID Build.Binary Build.Image Snapshot.Name Family.Name Label.Name Origin.Source
		Wait.Reason Frame.Function Frame.File Container.Workload Container.Namespace Container.Name Container.Image
		MemoryVolume.Name MemoryVolume.MountPath Kill.Process Table.Binary PodUsage.Namespace PodUsage.Pod
		PodUsage.Container Evidence.Warnings Holder.Path Holder.SharedWith Pile.Shape Pile.Type Pile.KeyType Pile.ValueType
		Pile.Field Crew.Frames Caller.Via Portion.Function`
	// The version and the sum are dropped unless they are a release's and a known metric's, and a holder's
	// words unless they are the catalogue's.
	dropped = `Evidence.Defunct Evidence.ProseFigures Evidence.Recognised Build.GoVersion Family.Sum Family.Gauges
		Holder.Kind Holder.Title Holder.Fix`
)

func TestEveryFieldOfTheModelHasAKnownFate(t *testing.T) {
	ev := evidence.Evidence{History: &evidence.History{Evidence: &evidence.Evidence{}, End: time.Unix(1e9, 0).UTC(), Step: time.Hour}, Sibling: &evidence.Evidence{}}
	for _, part := range ev.Parts() {
		fill(t, reflect.ValueOf(part).Elem())
		life := part.Lifetimes[0]
		for _, p := range []*evidence.Profile{life.Snapshots[0].Heap, life.Snapshots[0].Goroutines, life.Snapshots[0].Leaked} {
			p.Samples[0].Stack = life.Stacks[0]
		}
		part.Logs[0].Phrase, part.Mentions[0].Phrase = "traces export:", "GOMEMLIMIT"
	}

	zipped := pack(t, &ev, redact.NewKey(), redact.Options{})
	checkNoMarker(t, zipped)
	checkFates(t, reflect.ValueOf(ev), reflect.ValueOf(*load(t, read.File{Name: "bundle.zip", Data: zipped})))
}

// fill sets every field, and puts the marker in every string.
func fill(t *testing.T, v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case **evidence.History, **evidence.Evidence: // these are filled as parts
		return
	case *time.Time:
		*value = time.Date(2026, time.March, 1, 12, 0, 0, 5, time.UTC)
		return
	case *evidence.Figures:
		for figure := range reflect.TypeFor[evidence.Figures]().Field(0).Type.Len() {
			value.Set(evidence.Figure(figure), float64(figure))
		}
		return
	}
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString(marker)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(3).Convert(v.Type()))
	default:
		t.Fatalf("the model has gained a %s, which redact has not been told about", v.Type())
	}
}

func checkFates(t *testing.T, before, after reflect.Value) {
	switch kind := before.Kind(); {
	case kind == reflect.Pointer && before.IsNil():
	case (kind == reflect.Pointer || kind == reflect.Slice) && after.IsZero():
		t.Errorf("a %s was lost", before.Type())
	case kind == reflect.Pointer:
		checkFates(t, before.Elem(), after.Elem())
	case kind == reflect.Slice:
		checkFates(t, before.Index(0), after.Index(0))
	case kind != reflect.Struct || !before.Type().Field(0).IsExported():
		if !reflect.DeepEqual(before.Interface(), after.Interface()) {
			t.Errorf("%v became %v", before, after)
		}
	default:
		for field, value := range after.Fields() {
			name := before.Type().Name() + "." + field.Name
			switch {
			case slices.Contains(strings.Fields(carried), name):
				checkFates(t, before.FieldByIndex(field.Index), value)
			case slices.Contains(strings.Fields(replaced), name) && !value.IsZero():
			case slices.Contains(strings.Fields(dropped), name) && value.IsZero():
			default:
				t.Errorf("%s came out as %v: redact has not been told about it, or does not do as listed", name, value)
			}
		}
	}
}

func knownCauses(t testing.TB) *catalog.Catalog {
	t.Helper()
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	return known
}

func pack(t *testing.T, ev *evidence.Evidence, key *redact.Key, opts redact.Options) []byte {
	t.Helper()
	redacted, _ := redact.Redact(ev, knownCauses(t), key, opts)
	var zipped bytes.Buffer
	if err := bundle.Write(&zipped, bundle.Bundle{KeyID: key.ID(), Evidence: redacted}); err != nil {
		t.Fatal(err)
	}
	return zipped.Bytes()
}

func load(t *testing.T, files ...read.File) *evidence.Evidence {
	t.Helper()
	loader := read.NewLoader()
	loader.LookFor([]string{"traces export:"}, []string{"GOMEMLIMIT"})
	for _, f := range files {
		loader.AddFile(f)
	}
	ev, err := loader.Evidence()
	if err != nil {
		t.Fatal(err)
	}
	return ev
}
