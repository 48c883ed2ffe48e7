package holders

import (
	"testing"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

func TestDecodedObjectsAreKnownByWhatKeepsThem(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	o := origins{known: known, code: codebase.New(nil, "", known, nil)}
	decoded, _ := known.Lookup(catalog.InformerCache)
	for want, h := range map[string]evidence.Holder{
		"informer-cache":  {Path: []string{"global main.x"}},
		"":                {Path: []string{"global main.seen"}, StoredAt: []evidence.Caller{{Own: true}}},
		"handler-backlog": {Path: []string{"*cache.processorListener", ".pendingNotifications.data []interface {}"}},
	} {
		h.RetainedBytes = units.GiB
		if o.recognise(&h, decoded); h.Kind != want {
			t.Errorf("%v is %q, want %q", h.Path, h.Kind, want)
		}
	}
}
