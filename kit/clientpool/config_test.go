package clientpool_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/caulk-dev/caulk/kit/clientpool"
)

func TestAChangedCredentialTakesEffectOnTheNextCall(t *testing.T) {
	dir := t.TempDir()
	for name, tc := range map[string]struct {
		seenAs string
		set    func(t *testing.T, cfg *rest.Config, value string)
	}{
		"token": {"token", func(_ *testing.T, cfg *rest.Config, v string) { cfg.BearerToken = v }},
		"token file": {"token", func(t *testing.T, cfg *rest.Config, v string) {
			cfg.BearerTokenFile = writeFile(t, dir, "token", []byte(v+"\n"))
		}},
		"exec plugin":       {"token", func(t *testing.T, cfg *rest.Config, v string) { cfg.ExecProvider = execPlugin(t, v) }},
		"certificate":       {"cert", func(t *testing.T, cfg *rest.Config, v string) { cfg.CertData, cfg.KeyData = newCertificate(t, v) }},
		"certificate files": {"cert", func(t *testing.T, cfg *rest.Config, v string) { setCertFiles(t, cfg, dir, v) }},
		"impersonation":     {"as", func(_ *testing.T, cfg *rest.Config, v string) { cfg.Impersonate.UserName = v }},
		"group, in place": {"as", func(_ *testing.T, cfg *rest.Config, v string) {
			cfg.Impersonate.Groups = append(cfg.Impersonate.Groups[:0], v)
		}},
		"WrapTransport": {"wrapper", func(_ *testing.T, cfg *rest.Config, v string) {
			cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
				return roundTripFunc(func(req *http.Request) (*http.Response, error) {
					req.Header.Set("Wrapper", v)
					return next.RoundTrip(req)
				})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, pool := newServer(t), newPool(t, clientpool.Options{})
			cfg := s.config()
			for _, value := range []string{"one", "two", "six"} {
				tc.set(t, cfg, value)
				equal(t, tc.seenAs, seen(t, clientFor(t, pool, "a", cfg))[tc.seenAs], value)
			}
			equal(t, "discoveries", s.discoveries.Load(), 1)
			s.awaitOpen(t, 1)
		})
	}
}

// This also fails when a new client-go adds a field, until someone decides what it means.
func TestEveryPlainFieldOfTheConfigIsCompared(t *testing.T) {
	notCompared := []string{
		"Dial", "Proxy", "WrapTransport", "Transport", // the newest is used
		"RateLimiter", "WarningHandler", "WarningHandlerWithContext", "AuthConfigPersister", // the first is kept
		"GroupVersion", "NegotiatedSerializer", // each client sets its own
		"ExecProvider", "AuthProvider", // compared deeply
	}
	s := newServer(t)
	for _, field := range leafFields(reflect.TypeFor[rest.Config](), nil) {
		if slices.Contains(notCompared, field.Name) {
			continue
		}
		pool, cfg := newPool(t, clientpool.Options{}), s.config()
		first := clientFor(t, pool, "a", cfg)
		switch v := reflect.ValueOf(cfg).Elem().FieldByIndex(field.Index); v.Kind() {
		case reflect.String:
			v.SetString(v.String() + "/x")
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Int, reflect.Int64, reflect.Float32:
			v.Set(reflect.ValueOf(7).Convert(v.Type()))
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		case reflect.Map:
			v.Set(reflect.ValueOf(map[string][]string{"x": nil}))
		default:
			t.Fatalf("the pool does not know of rest.Config.%s", field.Name)
		}
		if second, _ := pool.Client(ctx, "a", cfg, client.Options{}); second == first {
			t.Errorf("a change of %s went unnoticed", field.Name)
		}
	}
}

func leafFields(of reflect.Type, prefix []int) (leaves []reflect.StructField) {
	for i := range of.NumField() {
		field := of.Field(i)
		field.Index = append(slices.Clone(prefix), i)
		if field.Type.Kind() == reflect.Struct {
			leaves = append(leaves, leafFields(field.Type, field.Index)...)
		} else {
			leaves = append(leaves, field)
		}
	}
	return leaves
}

func TestAChangedHostOrCAFileTakesEffectOnTheNextCall(t *testing.T) {
	first, second, pool, dir := newServer(t), newServer(t), newPool(t, clientpool.Options{}), t.TempDir()
	cfg := &rest.Config{Host: first.URL}
	cfg.CAFile = writeFile(t, dir, "ca", first.ca)
	old := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(cfg.CAFile, old, old))
	seen(t, clientFor(t, pool, "a", cfg))

	writeFile(t, dir, "ca", second.ca)
	if err := clientFor(t, pool, "a", cfg).Get(ctx, settings, &corev1.ConfigMap{}); err == nil {
		t.Error("a server that the CA file no longer trusts was reached")
	}
	cfg.Host = second.URL
	seen(t, clientFor(t, pool, "a", cfg))
	equal(t, "requests to the new host", second.gets.Load(), 1)
	equal(t, "discoveries of the new host", second.discoveries.Load(), 1)
	first.awaitOpen(t, 0)
}

func TestAClientKeepsTheCredentialsThatItWasAskedWith(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	clients := map[string]client.Client{}
	for _, call := range [][2]string{{"a", "old"}, {"b", "other"}, {"a", "new"}} {
		cfg := s.config()
		cfg.BearerToken = call[1]
		cfg.CertData, cfg.KeyData = newCertificate(t, call[1])
		clients[call[1]] = clientFor(t, pool, call[0], cfg)
	}
	for name, c := range clients {
		got := seen(t, c)
		equal(t, "token and certificate", got["token"]+got["cert"], name+name)
	}
	s.awaitOpen(t, 2)
}

func TestARequestSentThroughTwoKeysDoesNotCarryTheFirstOnesToken(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	cfg := s.config()
	cfg.ExecProvider = execPlugin(t, "secret")
	h, err := pool.HTTPClient(ctx, "a", cfg)
	must(t, err)
	req, err := http.NewRequest(http.MethodGet, s.URL+"/readyz", nil)
	must(t, err)
	req.Header.Set("User-Agent", "mine") // so that client-go makes no copy
	resp, err := h.Do(req)
	must(t, err)
	resp.Body.Close()
	equal(t, "the request's Authorization", req.Header.Get("Authorization"), "")
}

func TestNewConnectionsUseTheNewestDial(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	var dials [2]atomic.Int64
	var c client.Client
	for i := range dials {
		cfg := s.config()
		cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			dials[i].Add(1)
			return newDial()(ctx, network, address)
		}
		c = clientFor(t, pool, "a", cfg)
	}
	seen(t, c)
	equal(t, "dials by the old and new function", fmt.Sprint(dials[0].Load(), dials[1].Load()), "0 1")
}

func TestRequestsGoThroughTheProxy(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	var tunnels atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		far, err := net.Dial("tcp", s.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	defer proxy.Close()
	repeat(3, func() {
		cfg := s.config()
		cfg.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
		seen(t, clientFor(t, pool, "a", cfg))
	})
	equal(t, "tunnels", tunnels.Load(), 1)
	pool.Close()
	s.awaitOpen(t, 0)
}

func TestACustomTransportIsUsedAndLeftOpen(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	cfg := &rest.Config{Host: s.URL, Transport: s.Client().Transport, BearerToken: "t"}
	c := clientFor(t, pool, "a", cfg)
	equal(t, "token", seen(t, c)["token"], "t")
	pool.Close()
	seen(t, c)
	equal(t, "connections made", s.accepted.Load(), 1)
}

func TestTheCallersConfigIsNotModified(t *testing.T) {
	s, pool, dir := newServer(t), newPool(t, clientpool.Options{}), t.TempDir()
	extension := &kruntime.Unknown{}
	build := func() *rest.Config {
		cfg := &rest.Config{Host: s.URL, ExecProvider: execPlugin(t, "t")}
		cfg.CAFile, cfg.NextProtos = writeFile(t, dir, "ca", s.ca), []string{"http/1.1"}
		cfg.ExecProvider.Config = extension
		return cfg
	}
	cfg := build()
	seen(t, clientFor(t, pool, "a", cfg))
	clientset, err := pool.Clientset(ctx, "a", cfg)
	must(t, err)
	_, err = clientset.CoreV1().ConfigMaps("default").Get(ctx, "settings", metav1.GetOptions{})
	must(t, err)
	if !reflect.DeepEqual(cfg, build()) || cfg.ExecProvider.Config != extension {
		t.Errorf("the config became %v", cfg)
	}
}

func TestOnlyAConfigThatAsksForItIsThrottled(t *testing.T) {
	s, pool := newServer(t), newPool(t, clientpool.Options{})
	for _, qps := range []float32{0, 20} {
		cfg := s.config()
		cfg.QPS, cfg.Burst = qps, int(qps)
		clientset, err := pool.Clientset(ctx, "a", cfg)
		must(t, err)
		equal(t, "throttled", clientset.CoreV1().RESTClient().GetRateLimiter() != nil, qps > 0)
	}
}

func TestANewTokenKeepsTheConnection(t *testing.T) {
	for _, http2 := range []bool{true, false} {
		s, pool := startServer(t, http2), newPool(t, clientpool.Options{})
		var dialledFor string
		with := func(token string) client.Client {
			cfg, dial := s.config(), newDial()
			cfg.BearerToken = token
			cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				dialledFor = token
				return dial(ctx, network, address)
			}
			c := clientFor(t, pool, "a", cfg)
			equal(t, "token", seen(t, c)["token"], token)
			return c
		}
		first := with("first")
		with("second")
		last := with("third")
		equal(t, "connections", s.accepted.Load(), 1)
		equal(t, "token of a client that was kept", seen(t, first)["token"], "first")

		s.awaitOpen(t, 1)
		s.CloseClientConnections()
		s.awaitOpen(t, 0)
		eventually(t, "a request after the cut", func() bool { return last.List(ctx, &corev1.ConfigMapList{}) == nil })
		equal(t, "the dialer", dialledFor, "third")
		pool.Close()
		s.awaitOpen(t, 0)
	}
}
