package prometheus

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func someQuery() Query {
	return Query{Metrics: []string{"up"}, By: []string{"pod"}, PodLabel: "pod", Pods: []string{"a", "b.c"}, Window: Window{time.Unix(6000, 0), time.Minute, 10}}
}

// ask runs a query against a handler, and returns the answers.
func ask(t *testing.T, opts Options, handler http.HandlerFunc) (answers []string, requests int, err error) {
	t.Helper()
	if handler != nil {
		server := httptest.NewServer(handler)
		defer server.Close()
		opts.URL = server.URL + opts.URL
	}
	opts.Backoff = time.Millisecond
	c, err := New(opts)
	if err != nil {
		return nil, 0, err
	}
	defer c.Close()
	err = c.Range(t.Context(), someQuery(), func(answer []byte) error {
		answers = append(answers, string(answer))
		return nil
	})
	return answers, c.Requests(), err
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAQueryCarriesThePrefixTheHeadersAndTheMatchers(t *testing.T) {
	opts := Options{
		URL: "/prometheus/api/v1/", TokenFile: file(t, "Bearer s3cret\n"), Match: []Matcher{{"cluster", "=", `e"u`}},
		Headers: []string{"X-Scope-OrgID: team-a", "@" + file(t, "X-Key: k3y\r\n")},
	}
	answers, _, err := ask(t, opts, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Scope-OrgID"), r.Header.Get("X-Key"), r.FormValue("start"), r.FormValue("query"))
	})
	want := `/prometheus/api/v1/query_range Bearer s3cret team-a k3y 5400 max by (pod) (last_over_time(up{cluster="e\"u",pod=~"a|b\\.c"}[120s]))` + "\n"
	if err != nil || answers[0] != want {
		t.Errorf("got %q, %v; want %q", answers, err, want)
	}
}

func TestBasicAuthAndACAReachAServerWithTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		fmt.Fprint(w, user+" "+password)
	}))
	defer server.Close()
	opts := Options{URL: server.URL, User: "me", PasswordFile: file(t, "pass word\n")}
	if _, requests, err := ask(t, opts, nil); err == nil || requests != 1 || !strings.Contains(err.Error(), "--prometheus-ca") {
		t.Errorf("without the CA: %d requests, %v", requests, err)
	}
	opts.TLS.CAFile = file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if answers, _, err := ask(t, opts, nil); err != nil || answers[0] != "me pass word" {
		t.Errorf("got %q, %v", answers, err)
	}
}

func TestOnlyWhatMayPassIsRetried(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		requests int
		fails    bool
	}{
		{[]int{429, 502, 503, 200}, 4, false},
		{[]int{405, 200}, 2, false},
		{[]int{500, 500, 500, 500, 500}, 5, true},
		{[]int{401}, 1, true},
		{[]int{400}, 1, true},
		{[]int{504, 504, 504, 504}, 4, true},
	} {
		statuses := make(chan int, len(c.statuses))
		for _, status := range c.statuses {
			statuses <- status
		}
		close(statuses)
		_, requests, err := ask(t, Options{}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(max(<-statuses, 200)) })
		if requests != c.requests || (err != nil) != c.fails {
			t.Errorf("%v: %d requests, %v", c.statuses, requests, err)
		}
	}
}

func TestARefusedQueryIsDividedByPodsAndThenByTime(t *testing.T) {
	answers, _, err := ask(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.FormValue("query"), "|") || r.FormValue("start") == "5400" && r.FormValue("end") == "6000" {
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprint(w, `{"error":"query processing would load too many samples into memory in query execution"}`)
			return
		}
		fmt.Fprint(w, r.FormValue("start")+"-"+r.FormValue("end"))
	})
	if want := []string{"5400-5640", "5700-6000", "5400-5640", "5700-6000"}; err != nil || !slices.Equal(answers, want) {
		t.Errorf("got %q, %v; want %q", answers, err, want)
	}
}

func TestSecretsReachNeitherAMessageNorAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer other.Close()
	for _, status := range []int{http.StatusTemporaryRedirect, http.StatusForbidden} {
		_, _, err := ask(t, Options{URL: "?key=s3cret-c", Token: "s3cret-a", Headers: []string{"X-Key: s3cret-b"}}, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", other.URL)
			w.WriteHeader(status)
			fmt.Fprint(w, r.Header, r.URL)
		})
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v", err)
		}
	}
	for _, opts := range []Options{{URL: "me:s3cret@localhost"}, {URL: other.URL, TokenFile: "s3cret"}, {URL: other.URL, Headers: []string{"s3cret"}}} {
		if _, err := New(opts); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnyNameIsMatchedLiterally(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "name")
		parsed, err := ParseMatchers(OneOf("pod", name).String() + ",a=b")
		if err != nil || len(parsed) != 2 {
			t.Fatalf("got %v, %v", parsed, err)
		}
		if literal, whole := regexp.MustCompile(parsed[0].Value).LiteralPrefix(); !strings.ContainsRune(name, '\uFFFD') && (literal != name || !whole) {
			t.Fatalf("%s matches more than %q", parsed[0], name)
		}
	})
}

func TestWhatIsNoMatcherIsRefused(t *testing.T) {
	for _, text := range []string{"", "cluster", `a="b`, `a=~(`, `a=="b"`, `a="b"} or up{`} {
		if matchers, err := ParseMatchers(text); err == nil {
			t.Errorf("%q gave %v", text, matchers)
		}
	}
}

func TestSeveralNamesThatAreRefusedMayBeAskedForOneAtATime(t *testing.T) {
	for status, body := range map[int]string{
		http.StatusBadRequest:     `{"status":"error","error":"convert vector selector failed: =~ is an unsupported matchtype for the __name__ label"}`,
		http.StatusNotImplemented: "",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }))
		c, _ := New(Options{URL: server.URL})
		q := someQuery()
		if err := c.Range(t.Context(), q, nil); err == nil || errors.Is(err, ErrNamePattern) {
			t.Errorf("%d to one name: %v", status, err)
		}
		q.Metrics = append(q.Metrics, "down")
		if err := c.Range(t.Context(), q, nil); !errors.Is(err, ErrNamePattern) || c.Requests() != 2 {
			t.Errorf("%d to two names: %v, after %d requests", status, err, c.Requests())
		}
		server.Close()
	}
}

func TestARangeThatIsTooLongIsDividedOnlyByTime(t *testing.T) {
	answers, _, err := ask(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("start") == "5400" && r.FormValue("end") == "6000" {
			http.Error(w, "the query time range exceeds the limit", http.StatusBadRequest)
		}
	})
	if err != nil || len(answers) != 2 {
		t.Errorf("got %q, %v", answers, err)
	}
}

func TestAStoreThatAlignsRangesMovesNoAlignedWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := Window{
			End:  time.Unix(rapid.Int64Range(1e9, 2e9).Draw(t, "end"), 0).Truncate(Resolution),
			Step: time.Duration(rapid.IntRange(1, 5000).Draw(t, "minutes")) * time.Minute, Steps: rapid.IntRange(0, 400).Draw(t, "steps"),
		}
		parts, points := w.Aligned(), 0
		for _, part := range parts {
			form := Query{Metrics: []string{"up"}, Window: part}.form(nil)
			step, _ := time.ParseDuration(form.Get("step") + "s")
			if points += part.Steps + 1; part.Start().Unix()%int64(step.Seconds()) != 0 || part.Start().Before(w.Start()) {
				t.Fatalf("%v is asked for with a step of %v", part, step)
			}
		}
		if points != w.Steps+1 || !parts[len(parts)-1].End.Equal(w.End) {
			t.Fatalf("got %v", parts)
		}
	})
}

func TestAPauseThatTheServerAsksForIsToldOfOrRefused(t *testing.T) {
	for header, told := range map[string]bool{"20": true, "3600": false, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		ctx, cancel := context.WithCancel(t.Context())
		var notice string
		c, _ := New(Options{URL: server.URL, Waiting: func(cause string, wait time.Duration) {
			notice = fmt.Sprint(cause, " ", wait)
			cancel()
		}})
		_ = c.Range(ctx, someQuery(), nil)
		err := c.Range(ctx, someQuery(), nil)
		if told && notice != "429 Too Many Requests 20s" || !told && (!strings.Contains(err.Error(), "asks for a pause of") || c.Requests() != 1) {
			t.Errorf("%s: told %q, and %v after %d requests", header, notice, err, c.Requests())
		}
		cancel()
		server.Close()
	}
}

func TestAmazonsRefusalPointsToASigningProxy(t *testing.T) {
	_, _, err := ask(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("x-amzn-ErrorType", "MissingAuthenticationTokenException")
		http.Error(w, `{"message":"Missing Authentication Token"}`, http.StatusForbidden)
	})
	if err == nil || !strings.Contains(err.Error(), "aws-sigv4-proxy") {
		t.Errorf("got %v", err)
	}
}
