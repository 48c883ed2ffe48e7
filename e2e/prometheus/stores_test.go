package prometheus

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A store imitates what a hosted one does to a query and its answer. A real Prometheus evaluates it.
type store struct {
	// query may change the request, or return the status with which to refuse it.
	query  func(form url.Values) (refusal int)
	answer func(body string) string
}

func refusePatterns(status int) func(url.Values) int {
	return func(form url.Values) int {
		if strings.Contains(form.Get("query"), "__name__=~") {
			return status
		}
		return 0
	}
}

var kindsAndReasons = regexp.MustCompile(`"(owner_kind|reason)":"\w+"`)

var stores = map[string]store{
	"Google's allows only exact names": {query: refusePatterns(http.StatusBadRequest)},
	"Azure's allows only exact names, and does not keep case": {
		query:  refusePatterns(http.StatusNotImplemented),
		answer: func(body string) string { return kindsAndReasons.ReplaceAllStringFunc(body, strings.ToLower) },
	},
	"Thanos's frontend floors a range to its step": {query: func(form url.Values) int {
		step, _ := strconv.Atoi(form.Get("step"))
		for _, edge := range []string{"start", "end"} {
			seconds, _ := strconv.Atoi(form.Get(edge))
			form.Set(edge, strconv.Itoa(seconds/step*step))
		}
		return 0
	}},
}

func (s store) start(t *testing.T, prometheus string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // Prometheus refuses a request with no query.
		if status := s.query(r.Form); status != 0 {
			http.Error(w, `{"status":"error","error":"=~ is an unsupported matchtype for the __name__ label"}`, status)
			return
		}
		response, err := http.PostForm(prometheus+r.URL.Path, r.Form)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // caulk refuses one that is cut short.
		if s.answer != nil {
			body = []byte(s.answer(string(body)))
		}
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func checkStores(t *testing.T, prometheus string) {
	scanAll := func(url string) []row {
		rows, queries := scan(t, url, "--prometheus-match", `namespace=~"ops|edges"`)
		t.Logf("%d containers with %d queries", len(rows), queries)
		return rows
	}
	want := scanAll(prometheus)
	for name, s := range stores {
		if got := scanAll(s.start(t, prometheus)); !slices.EqualFunc(got, want, sameRow) {
			t.Errorf("%s: got %+v; want %+v", name, got, want)
		}
	}
}

// sameRow allows for the seconds between two scans, in which a minute or an hour may have begun.
func sameRow(a, b row) bool {
	first, second := a.OOMInSeconds, b.OOMInSeconds
	a.OOMInSeconds, b.OOMInSeconds = nil, nil
	return a == b && (first == nil) == (second == nil) && (first == nil || math.Abs(*first-*second) < 0.2**second)
}
