package pproftext

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	mb = 1 << 20

	bytesRows = "60MB 60.00% 60.00% 60MB 60.00% main.a\n30MB 30.00% 90.00% 90MB 90.00% main.b\n"
	countRows = "600 60.00% 60.00% 600 60.00% main.a\n"
	otherRows = "100MB 50.00% 50.00% 100MB 50.00% main.c\n"
	header    = "File: manager\nBuild ID: 0a1b\nType: alloc_space\nTime: 2025-03-04 05:06:07 UTC\n"

	peekText = `Showing nodes accounting for 100MB, 100% of 100MB total
----------------------------------------------------------+-------------
      flat  flat%   sum%        cum   cum%   calls calls% + context
----------------------------------------------------------+-------------
                                              30MB 75.00% |   main.x /src/x.go:3 (inline)
                                              10MB 25.00% |   main.y /src/y.go:4
      20MB 20.00% 20.00%       40MB 40.00%                | main.a /src/a.go:5
                                              20MB 50.00% |   main.callee /src/c.go:6
----------------------------------------------------------+-------------
                                               5MB   100% |   main.z /src/z.go:7
       5MB  5.00% 25.00%        5MB  5.00%                | example.com/m.B example.com/m@v1.2.3/int`

	tracesText = `-----------+-------------------------------------------------------
     bytes:  1.12kB
       9MB   main.a (inline)
             main.b
             main.b
-----------+-------------------------------------------------------
     bytes:  16B
         0   main.freed
-----------+-------------------------------------------------------
       1MB   main.b
-----------+-------------------------------------------------------
`
)

func find(text string) []Piece { return Find(strings.Split(text, "\n")) }

func only(t *testing.T, text string) Piece {
	t.Helper()
	pieces := find(text)
	if len(pieces) != 1 {
		t.Fatalf("got %d pieces, want 1: %+v", len(pieces), pieces)
	}
	return pieces[0]
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// summary writes what is known about each table of a text, beside its rows.
func summary(text string) string {
	measures := []string{"bytes", "count", "inuse_space", "inuse_objects", "alloc_space", "alloc_objects", "goroutines", "summed", "duration"}
	var tables []string
	for _, p := range find(text) {
		s := fmt.Sprintf("%d rows of %g %s", len(p.Table.Rows), float32(p.Table.Total), measures[p.Table.Measure])
		if p.Table.Total >= mb {
			s = fmt.Sprintf("%d rows of %gMB %s", len(p.Table.Rows), float32(p.Table.Total/mb), measures[p.Table.Measure])
		}
		for _, mark := range []struct {
			name string
			set  bool
		}{{"diff", p.Table.Diff}, {"filtered", p.Table.Filtered}, {p.Table.Binary, p.Table.Binary != ""}, {"timed", !p.Table.Time.IsZero()}} {
			if mark.set {
				s += " " + mark.name
			}
		}
		tables = append(tables, s)
	}
	return strings.Join(tables, "; ")
}

func TestWhatStandsAboveATableSaysWhatItIs(t *testing.T) {
	const first = "2 rows of 100MB alloc_space manager timed; "
	for name, c := range map[string]struct{ text, want string }{
		"no header":            {bytesRows, "2 rows of 100MB bytes"},
		"no unit":              {countRows, "1 rows of 1000 count"},
		"CPU":                  {"1.50s 50.00% 50.00% 1500ms 50.00% main.a", "1 rows of 3 duration"},
		"CPU header":           {"Type: cpu\nDuration: 30s, Total samples = 3s (10%)\n1.50s 50% 50% 1.50s 50% main.a", "1 rows of 3 duration"},
		"goroutines":           {"Type: goroutine\n" + countRows, "1 rows of 1000 goroutines"},
		"unit overrules type":  {"Type: inuse_space\n" + countRows, "1 rows of 1000 count"},
		"old total":            {"90MB of 100.01MB total (90.00%)\n" + bytesRows, "2 rows of 100.01MB bytes"},
		"oldest total":         {"Total: 82.4 MB\n56.3 68.3% 68.3% 56.3 68.3% main.a", "1 rows of 82.4MB bytes"},
		"oldest CPU":           {"Total: 1000 samples\n" + countRows, "1 rows of 1000 duration"},
		"another's total":      {"Total: 5 MB\n" + countRows + "\nShowing nodes accounting for 1GB, 50% of 2GB total\n" + bytesRows, "1 rows of 1000 count; 2 rows of 100MB bytes"},
		"total further down":   {"33MB 33.33% 33.33% 33MB 33.33% main.a\ntop -cum\nShowing nodes accounting for 0, 0% of 99MB total\n0 0% 0% 99MB 100% main.main", "1 rows of 99MB bytes; 1 rows of 99MB bytes"},
		"negative row":         {bytesRows + "-5MB 5.00% 85.00% -5MB 5.00% main.c", "3 rows of 100MB bytes diff"},
		"more than the base":   {"300MB 300.00% 300.00% 300MB 300.00% main.a", "1 rows of 100MB bytes diff"},
		"delta profile":        {"Type: inuse_space\nDuration: 30s, Total samples = 100MB\n" + bytesRows, "2 rows of 100MB inuse_space diff"},
		"base flag":            {"$ go tool pprof -top -base a.pb.gz b.pb.gz\nType: inuse_space\n" + bytesRows, "2 rows of 100MB inuse_space diff"},
		"type flag":            {"go tool pprof --alloc_space heap.out\n" + bytesRows, "2 rows of 100MB alloc_space"},
		"index flag":           {"% pprof -sample_index inuse_objects -focus=main x\n" + countRows, "1 rows of 1000 inuse_objects filtered"},
		"allocs URL":           {"go tool pprof http://localhost:6060/debug/pprof/allocs\n" + bytesRows, "2 rows of 100MB alloc_space"},
		"advice far above":     {"Try `go tool pprof -base a b`.\nOK.\nI could not.\nSorry.\nHere is one:\n" + bytesRows, "2 rows of 100MB bytes"},
		"filter for one table": {"Active filters:\n   focus=main\n" + bytesRows + "(pprof) top\n" + bytesRows, "2 rows of 100MB bytes filtered; 2 rows of 100MB bytes"},
		"filter set and unset": {"(pprof) ignore=x\n(pprof) top\n" + bytesRows + "(pprof) ignore=\n(pprof) top 20 -cum\n" + bytesRows, "2 rows of 100MB bytes filtered; 2 rows of 100MB bytes"},
		"one session":          {header + bytesRows + "And by cum:\n(pprof) top -cum\n" + bytesRows, first + "2 rows of 100MB alloc_space manager timed"},
		"type switched":        {header + bytesRows + "(pprof) sample_index = inuse_space\n(pprof) top\n" + otherRows, first + "1 rows of 200MB inuse_space manager timed"},
		"type as a command":    {header + bytesRows + "(pprof) inuse_objects\n(pprof) top\n" + countRows, first + "1 rows of 1000 inuse_objects manager timed"},
		"new command":          {header + bytesRows + "$ go tool pprof b.out\n" + bytesRows, first + "2 rows of 100MB bytes"},
		"new header":           {header + bytesRows + "Type: inuse_space\n" + bytesRows, first + "2 rows of 100MB inuse_space"},
		"another total":        {header + bytesRows + "The other pod:\n(pprof) top\n" + otherRows, first + "1 rows of 200MB bytes"},
		"back to back":         {bytesRows + otherRows, "2 rows of 100MB bytes; 1 rows of 200MB bytes"},
		"rows left out":        {bytesRows + "\n...\n1MB 1.00% 99.00% 1MB 1.00% main.z", "3 rows of 100MB bytes"},
		"cut in a name":        {bytesRows + "1MB 1.00% 91.00% 1MB 1.00% example.com/v1.(*Confi", "2 rows of 100MB bytes"},
		"cut in a path":        {bytesRows + "1MB 1.00% 91.00% 1MB 1.00% github.com/promet", "2 rows of 100MB bytes"},
		"cut in the figures":   {bytesRows + "1MB 1.00% 91.0", "2 rows of 100MB bytes"},
		"Markdown":             {"| flat | flat% | sum% | cum | cum% | |\n|---|---|---|---|---|---|\n| 60MB | 60% | 60% | 60MB | 60% | `main.a` |", "1 rows of 100MB bytes"},
		"other tables":         {"NAME CPU% MEM\nnode-1 250m 12% 1500Mi 40%\n5 10% of 20 total\n3 @ home\nAlloc = 5\nType: bug", ""},
	} {
		t.Run(name, func(t *testing.T) { equal(t, summary(c.text), c.want) })
	}
}

func TestNamesSurvivePasting(t *testing.T) {
	const generic = "a/b.(*C[go.shape.struct { a/t.Name; F func(int) }]).Run"
	for column, want := range map[string]evidence.Frame{
		"bufio.NewReaderSize (inline)":          {Function: "bufio.NewReaderSize"},
		"main.f (partial-inline) <-- this":      {Function: "main.f"},
		"type:.eq.[2]interface {} (inline)":     {Function: "type:.eq.[2]interface {}"},
		"go:(*struct { net.Conn }).Read":        {Function: "go:(*struct { net.Conn }).Read"},
		generic + " (inline)":                   {Function: generic},
		generic + " /src/c.go:12:3":             {Function: generic, File: "/src/c.go", Line: 12},
		"000000000046d2ae main.f C:/a.go:7":     {Function: "main.f", File: "C:/a.go", Line: 7},
		"x/vendor/a.b/c.F":                      {Function: "x/vendor/a.b/c.F"},
		"net/http.(Transport).dialConn":         {Function: "net/http.(*Transport).dialConn"},
		`net/http.(\*Transport).dialConn` + "`": {Function: "net/http.(*Transport).dialConn"},
	} {
		equal(t, only(t, "1.50kB 1.5e-05% 50% 2GB 50% "+column).Table.Rows, []evidence.Row{{Frame: want, Flat: 1536, Cum: 2 << 30}})
	}
}

func TestTimesAreReadInTheirZone(t *testing.T) {
	want := time.Date(2025, 1, 27, 8, 19, 0, 0, time.UTC)
	for _, when := range []string{"Jan 27, 2025 at 3:19am (EST)", "2025-01-27 09:19:00 CET", "2025-01-27 13:49:00 +0530", "Jan 27, 2025 at 4:19pm (+08)"} {
		equal(t, only(t, "Time: "+when+"\n"+bytesRows).Table.Time, want)
	}
}

func TestAPieceRunsFromItsHeaderToItsLastRow(t *testing.T) {
	p := only(t, "It leaks:\n```\n"+header+"(pprof) top\n"+bytesRows+"\n```\nThanks")
	equal(t, fmt.Sprint(p.From, p.To, p.What), "6 8pprof top table (2 rows)")
	p = only(t, "It leaks:\n"+header+bytesRows)
	equal(t, [2]int{p.From, p.To}, [2]int{1, 6})
}

func TestPeekKeepsCallersAndNotCallees(t *testing.T) {
	call := func(name string, line int, value float64) evidence.Call {
		return evidence.Call{Frame: evidence.Frame{Function: "main." + name, File: "/src/" + name + ".go", Line: line}, Value: value}
	}
	equal(t, only(t, peekText).Table.Rows, []evidence.Row{
		{Frame: call("a", 5, 0).Frame, Flat: 20 * mb, Cum: 40 * mb, Callers: []evidence.Call{call("x", 3, 30*mb), call("y", 4, 10*mb)}},
		{Frame: evidence.Frame{Function: "example.com/m.B", File: "example.com/m@v1.2.3/"}, Flat: 5 * mb, Cum: 5 * mb, Callers: []evidence.Call{call("z", 7, 5*mb)}},
	})
}

func TestOnlyTracesOfWhatIsInUseAreAProfile(t *testing.T) {
	a, b := evidence.Frame{Function: "main.a"}, evidence.Frame{Function: "main.b"}
	equal(t, only(t, "Type: inuse_space\n"+tracesText+"5 pods").Profile.Samples, []evidence.Sample{
		{Stack: &evidence.Stack{Frames: []evidence.Frame{a, b, b}}, Count: 8192, Bytes: 9 * mb, Size: 1152},
		{Stack: &evidence.Stack{Frames: []evidence.Frame{b}}, Count: 1, Bytes: mb},
	})
	equal(t, only(t, "Type: alloc_space\n"+tracesText).Table, &evidence.Table{Measure: evidence.AllocatedBytes, Total: 10 * mb, Rows: []evidence.Row{
		{Frame: a, Flat: 9 * mb, Cum: 9 * mb, Callers: []evidence.Call{{Frame: b, Value: 9 * mb}}},
		{Frame: b, Flat: mb, Cum: 10 * mb},
	}})
	equal(t, summary(tracesText), "2 rows of 0 bytes")
	equal(t, summary("go tool pprof -traces -diff_base=a b\nType: inuse_space\n"+tracesText), "2 rows of 0 inuse_space diff")
	equal(t, only(t, "Type: inuse_space\n"+tracesText[:150]).Profile.Excerpt, true)
}
