package clientpool_test

import (
	"context"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/caulk-dev/caulk/kit/clientpool"
)

func TestEvictionLetsAWatchFinishAndThenClosesItsConnection(t *testing.T) {
	for name, evict := range map[string]func(*testing.T, *clientpool.Pool, *server){
		"Remove": func(_ *testing.T, pool *clientpool.Pool, _ *server) { pool.Remove("a") },
		"Close":  func(_ *testing.T, pool *clientpool.Pool, _ *server) { pool.Close() },
		"full":   func(t *testing.T, pool *clientpool.Pool, s *server) { clientFor(t, pool, "b", s.config()) },
		"changed": func(t *testing.T, pool *clientpool.Pool, s *server) {
			cfg := s.config()
			cfg.UserAgent = "new"
			clientFor(t, pool, "a", cfg)
		},
	} {
		for _, http2 := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " http2=", http2), func(t *testing.T) {
				s, pool := startServer(t, http2), newPool(t, clientpool.Options{MaxEntries: 1})
				goroutines := runtime.NumGoroutine()
				clientset, err := pool.Clientset(ctx, "a", s.config())
				must(t, err)
				w, err := clientset.CoreV1().ConfigMaps("").Watch(ctx, metav1.ListOptions{})
				must(t, err)
				held := clientFor(t, pool, "a", s.config())
				seen(t, held) // on HTTP/1, this leaves a second connection idle

				evict(t, pool, s)
				seen(t, held)
				s.awaitOpen(t, 1)
				s.added <- "later"
				equal(t, "event", receive(t, w.ResultChan()).Type, watch.Added)
				w.Stop()
				s.awaitOpen(t, 0)
				awaitGoroutines(t, goroutines)
			})
		}
	}
}

func TestEvictionLeavesAnUpgradedConnectionOpen(t *testing.T) {
	s, pool := startServer(t, false), newPool(t, clientpool.Options{})
	h, err := pool.HTTPClient(ctx, "a", s.config())
	must(t, err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/echo", nil)
	must(t, err)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	resp, err := h.Do(req)
	must(t, err)
	seen(t, clientFor(t, pool, "a", s.config()))
	cancel()
	pool.Close()
	s.awaitOpen(t, 1)

	_, err = io.WriteString(resp.Body.(io.Writer), "ping")
	must(t, err)
	echo, err := io.ReadAll(io.LimitReader(resp.Body, 4))
	must(t, err)
	equal(t, "echo", string(echo), "ping")
	resp.Body.Close()
	s.awaitOpen(t, 0)
}

func TestACancelledRequestFreesItsConnectionThoughItsBodyIsNotClosed(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	h, err := pool.HTTPClient(ctx, "a", s.config())
	must(t, err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/api/v1/configmaps?watch=1", nil)
	must(t, err)
	resp, err := h.Do(req)
	must(t, err)
	defer resp.Body.Close()
	pool.Remove("a")
	cancel()
	s.awaitOpen(t, 0)
}

func TestAnIdlePoolEmptiesItselfAndRunsNothing(t *testing.T) {
	s := newServer(t)
	goroutines := runtime.NumGoroutine()
	opts := clientpool.Options{IdleTimeout: 20 * time.Millisecond, Probe: clientpool.ProbeOptions{Interval: time.Millisecond}}
	heard := evictions(&opts)
	pool, cfg := newPool(t, opts), s.config()
	setCertFiles(t, cfg, t.TempDir(), "a")
	c, err := pool.CachedClient(ctx, "a", cfg, client.Options{})
	must(t, err)
	seen(t, c)
	equal(t, "eviction", receive(t, heard), clientpool.Eviction{Key: "a", Reason: clientpool.ReasonIdle})
	s.awaitOpen(t, 0)
	awaitGoroutines(t, goroutines)
}

func TestARequestPutsOffIdleEviction(t *testing.T) {
	const timeout = 200 * time.Millisecond
	evicted := make(chan time.Time, 1)
	s := newServer(t)
	pool := newPool(t, clientpool.Options{IdleTimeout: timeout, OnEvict: func(clientpool.Eviction) { evicted <- time.Now() }})
	start := time.Now()
	c := clientFor(t, pool, "a", s.config())
	time.Sleep(timeout / 4)
	used := time.Now()
	seen(t, c)
	inTime := time.Since(start) < timeout // on a stalled machine the eviction may rightly come first
	if idle := receive(t, evicted).Sub(used); inTime && idle < timeout {
		t.Errorf("evicted %v after a request", idle)
	}
}

func TestOnEvictMayCallThePool(t *testing.T) {
	s := newServer(t)
	var pool *clientpool.Pool
	cfg := s.config()
	calls := 0
	pool = newPool(t, clientpool.Options{OnEvict: func(e clientpool.Eviction) {
		if e.Reason == clientpool.ReasonChanged {
			calls++
			clientFor(t, pool, e.Key, s.config())
		}
	}})
	cfg.BearerToken = "old"
	clientFor(t, pool, "a", cfg)
	clientFor(t, pool, "a", s.config())
	equal(t, "calls of OnEvict", calls, 1)
}

func TestRandomCallsEvictAsAModelOfLeastRecentUseDoes(t *testing.T) {
	const bound = 4
	s, random := newServer(t), rand.New(rand.NewSource(1))
	var got, want []clientpool.Eviction
	pool := newPool(t, clientpool.Options{MaxEntries: bound, OnEvict: func(e clientpool.Eviction) { got = append(got, e) }})
	var order []string // oldest first
	tokens := map[string]string{}
	expect := func(key string, reason clientpool.Reason) {
		want = append(want, clientpool.Eviction{Key: key, Reason: reason})
	}
	for range 2000 {
		key, cfg := strconv.Itoa(random.Intn(2*bound)), s.config()
		cfg.BearerToken = strconv.Itoa(random.Intn(2))
		held := slices.Contains(order, key)
		order = slices.DeleteFunc(order, func(k string) bool { return k == key })
		if random.Intn(5) == 0 {
			pool.Remove(key)
			if held {
				expect(key, clientpool.ReasonRemoved)
			}
			continue
		}
		_, err := pool.HTTPClient(ctx, key, cfg)
		must(t, err)
		if held && tokens[key] != cfg.BearerToken {
			expect(key, clientpool.ReasonChanged)
		} else if len(order) == bound {
			expect(order[0], clientpool.ReasonFull)
			order = order[1:]
		}
		order, tokens[key] = append(order, key), cfg.BearerToken
	}
	equal(t, "the evictions are the model's", slices.Equal(got, want), true)
	equal(t, "keys", pool.Len(), len(order))
}

func TestRotationAndEvictionUnderLoadFailNoRequest(t *testing.T) {
	const workers, callsEach = 8, 30
	for _, http2 := range []bool{true, false} {
		s := startServer(t, http2)
		goroutines := runtime.NumGoroutine()
		pool := newPool(t, clientpool.Options{
			MaxEntries: 3, IdleTimeout: 50 * time.Millisecond, Probe: clientpool.ProbeOptions{Interval: 20 * time.Millisecond},
		})
		var wg sync.WaitGroup
		for seed := range int64(workers) {
			wg.Add(1)
			go func() {
				defer wg.Done()
				random := rand.New(rand.NewSource(seed))
				repeat(callsEach, func() {
					if err := randomReconcile(pool, s, random); err != nil {
						t.Error(err)
					}
				})
			}()
		}
		wg.Wait()
		pool.Close()
		s.awaitOpen(t, 0)
		awaitGoroutines(t, goroutines)
	}
}

func randomReconcile(pool *clientpool.Pool, s *server, random *rand.Rand) error {
	key, cfg, get := strconv.Itoa(random.Intn(4)), s.config(), pool.Client
	cfg.BearerToken, cfg.Dial = fmt.Sprint(key, random.Intn(8) == 0), newDial()
	if random.Intn(10) == 0 {
		get = pool.CachedClient
	}
	c, err := get(ctx, key, cfg, client.Options{})
	if err != nil {
		return err
	}
	if random.Intn(10) == 0 {
		pool.Remove(key)
	}
	if err := c.Get(ctx, settings, &corev1.ConfigMap{}); err != nil {
		return err
	}
	cm := configMap("settings")
	if err := c.Update(ctx, cm); err != nil { // which nothing retries
		return err
	}
	if cm.Data["token"] != cfg.BearerToken {
		return fmt.Errorf("sent token %q for %q", cm.Data["token"], cfg.BearerToken)
	}
	return nil
}
