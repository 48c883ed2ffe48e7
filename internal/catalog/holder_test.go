package catalog

import "testing"

func TestATypeNameMatchesWholeTypesOnly(t *testing.T) {
	for step, want := range map[string]bool{
		"*global.meter":                   true,
		".meters map[a.key]*global.meter": true,
		"map[global.meter]struct {}":      true,
		"*global.meterProvider":           false,
		"*myglobal.meter":                 false,
	} {
		if got := (TypeNames{"global.meter"}).Match(step); got != want {
			t.Errorf("%q: got %t", step, got)
		}
	}
}

func TestAFieldMatchesWholeFieldsOnly(t *testing.T) {
	for step, want := range map[string]bool{
		".queue.data []int": true, ".inner.queue *ring.Ring": true, ".queues []int": false, "*work.queue": false,
	} {
		if got := (TypeNames{".queue"}).Match(step); got != want {
			t.Errorf("%q: got %t", step, got)
		}
	}
}

func TestAHolderSignThatCouldNeverMatchIsRefused(t *testing.T) {
	for _, name := range []TypeName{"", "Transport", "*http.Transport", "net/http.Transport", "list.List[int]"} {
		e := Entry{Class: Leak, Title: "t", Explanation: "e", Fix: "f", CountsFrom: Size{MiB: 1}, Signs: Signs{Holder: TypeNames{"http.Transport"}}}
		if err := e.validate(); err != nil {
			t.Fatal(err)
		}
		if e.Signs.Holder[0] = name; e.validate() == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
