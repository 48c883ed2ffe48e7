package leaktest_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/kit/leaktest"
)

func wantInOrder(t *testing.T, err error, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(fmt.Sprint(err)), " ")
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q at its place in:\n%v", part, err)
		}
	}
}

func TestManySmallSitesOfOneFunctionAreSummedAboveALargerSite(t *testing.T) {
	err := &leaktest.Error{Leaks: []leaktest.Leak{
		{Kind: leaktest.Heap, PerCall: 1, Site: "app.tiny\n\t/app/a.go:1"},
		{Kind: leaktest.Heap, PerCall: 500, Site: "app.(*R).single\n\t/app/a.go:2"},
		{Kind: leaktest.Heap, PerCall: 70, Site: "lib.read\n\t/app/vendor/lib/a.go:1\nexample.com/lib.(*Conn).loop\n\t/app/vendor/lib/a.go:2"},
		{Kind: leaktest.Goroutines, PerCall: 2, Site: "lib.run(0x1, {0x2})\n\t/mod/lib@v1.0.0/a.go:1 +0x1\ncreated by app.(*R).start\n\t/app/a.go:3"},
	}}
	for i := range 40 {
		site := fmt.Sprintf("lib.New\n\t/mod/lib@v1.0.0/a.go:%d\napp.newClient\n\t/app/a.go:4\napp.Reconcile\n\t/app/a.go:5", i)
		err.Leaks = append(err.Leaks, leaktest.Leak{Kind: leaktest.Heap, PerCall: 25, Site: site})
	}
	wantInOrder(t, err, "leaves 1571 heap bytes, 2.00 goroutines",
		"1000 heap bytes app.newClient 500 heap bytes app.(*R).single 70 heap bytes (none in the stack, which starts in example.com/lib)",
		"1 heap bytes app.tiny 2.00 goroutines app.(*R).start",
		"500 heap bytes a call:", "70 heap bytes a call:", "25 heap bytes a call:", "and 976 heap bytes a call at the smaller 40 of 43 sites")
	if strings.Contains(err.Error(), "fake") {
		t.Errorf("there is no fake, but got:\n%v", err)
	}
}

type copies struct{ all [][]byte }

func (c *copies) keep() { c.all = append(c.all, bytes.Repeat([]byte{1}, 1024)) }

func TestWhatGoAllocatesIsSummedUnderItsCaller(t *testing.T) {
	parker := newParker(t)
	kept := &copies{all: make([][]byte, 0, 1000)}
	err := leaktest.Find(func() {
		kept.keep()
		parker.park()
	}, leaktest.Calls(10), leaktest.Settle(0))
	const pkg = "github.com/caulk-dev/caulk/kit/leaktest_test."
	wantInOrder(t, err, "function of yours: 1024 heap bytes "+pkg+"(*copies).keep", "1.00 goroutines "+pkg+"(*parker).wait ")
}
