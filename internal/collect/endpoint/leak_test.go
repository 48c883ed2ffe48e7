package endpoint

import (
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"testing"
)

func TestTheLeakProfileIsFetchedWhereItIsServedAndAskedForOnceElsewhere(t *testing.T) {
	for _, served := range []bool{true, false} {
		var asked atomic.Int32
		address, err := ParseAddress(serve(t, except("/debug/pprof/goroutineleak", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1); served {
				pprof.Handler("goroutine").ServeHTTP(w, r)
			} else {
				http.Error(w, "Unknown profile", http.StatusNotFound)
			}
		}))))
		if err != nil {
			t.Fatal(err)
		}
		e, _ := New(address, Options{})
		for range 3 {
			sample := e.Collect(t.Context())
			if last := sample.Files[len(sample.Files)-1].Name; (last == LeakFile) != served || len(sample.Failures) > 0 {
				t.Errorf("served is %v, the last file is %s, and the failures are %v", served, last, sample.Failures)
			}
		}
		if n := asked.Load(); served != (n == 3) || served == (n == 1) {
			t.Errorf("served is %v, and it was asked for %d times", served, n)
		}
		e.Close()
	}
}
