package clientpool

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"
)

// These are client-go's values, so that a pooled client behaves like any other.
const (
	dialTimeout      = 30 * time.Second
	keepAlive        = 30 * time.Second
	handshakeTimeout = 10 * time.Second
	idleConnsPerHost = 25
)

// A transport sends an entry's requests. It is put together from the same parts
// as client-go's, but for the global cache and the certificate goroutines:
//
//	token file → client-go's wrappers → link → WrapTransport → http.Transport
type transport struct {
	hooks      atomic.Pointer[hooks]
	tokenFile  *file
	wrappers   http.RoundTripper
	tls        *tls.Config
	dial       dialFunc
	proxy      proxyFunc
	noCompress bool

	mu      sync.Mutex
	link    *link // nil until the first request, and after retirement
	retired bool
}

func newTransport(cfg rest.Config, h hooks) (*transport, error) {
	t := &transport{noCompress: cfg.DisableCompression}
	t.hooks.Store(&h)
	if h.proxy != nil {
		t.proxy = func(req *http.Request) (*url.URL, error) { return t.hooks.Load().proxy(req) }
	}
	if cfg.BearerTokenFile != "" {
		t.tokenFile = &file{path: cfg.BearerTokenFile}
	}
	if cfg.UserAgent == "" {
		cfg.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	cfg.Dial, cfg.Proxy = t.dialNewest, t.proxy
	cfg.AuthProvider = cfg.AuthProvider.DeepCopy() // a provider may write to it

	parts, err := cfg.TransportConfig()
	if err != nil {
		return nil, err
	}
	if h.base != nil && (parts.HasCA() || parts.HasCertAuth() || parts.HasCertCallback() || parts.TLS.Insecure) {
		return nil, errors.New("a custom Transport cannot be combined with TLS options or an exec plugin; use WrapTransport")
	}
	// An exec plugin wraps the dialer, to close connections when its certificate changes.
	t.dial = parts.DialHolder.Dial
	if t.tls, err = clienttransport.TLSConfigFor(parts); err != nil {
		return nil, err
	}
	if parts.TLS.ReloadTLSFiles {
		// client-go would not notice a bad pair until the handshake.
		if _, err := tls.X509KeyPair(parts.TLS.CertData, parts.TLS.KeyData); err != nil {
			return nil, fmt.Errorf("loading %s and %s: %w", cfg.CertFile, cfg.KeyFile, err)
		}
	}
	if t.wrappers, err = clienttransport.HTTPWrappersForConfig(parts, roundTripFunc(t.send)); err != nil {
		return nil, err
	}
	return t, nil
}

// adopt makes cfg's hooks the newest. The same ones must be set as before.
func (t *transport) adopt(cfg *rest.Config) {
	if h := hooksOf(cfg); !t.hooks.Load().same(h) {
		newest := h
		t.hooks.Store(&newest)
	}
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	// The exec wrapper writes its token into the request, which the caller
	// might next send through another key.
	req = utilnet.CloneRequest(req)
	if t.tokenFile != nil && req.Header.Get("Authorization") == "" {
		// client-go reads the file once a minute. Its copy serves while the
		// file is missing or empty.
		if content, err := t.tokenFile.read(); err == nil {
			if token := bytes.TrimSpace(content); len(token) > 0 {
				req.Header.Set("Authorization", "Bearer "+string(token))
			}
		}
	}
	return t.wrappers.RoundTrip(req)
}

// send puts a request on the shared link or, after retirement, on a link of its
// own that closes behind it.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	t.mu.Lock()
	l := t.link
	if l == nil {
		l = t.newLink()
	}
	l.begin()
	if t.retired {
		l.drain()
	} else {
		t.link = l
	}
	t.mu.Unlock()
	return l.roundTrip(req, t.hooks.Load())
}

func (t *transport) newLink() *link {
	tlsConfig := t.tls.Clone()
	if tlsConfig != nil {
		tlsConfig.NextProtos = slices.Clone(tlsConfig.NextProtos) // the HTTP/2 set-up appends to it
	}
	l := &link{conns: map[*conn]struct{}{}}
	l.owner.Store(t)
	var proxy proxyFunc
	if t.proxy != nil {
		proxy = func(req *http.Request) (*url.URL, error) { return l.owner.Load().proxy(req) }
	}
	l.http = utilnet.SetTransportDefaults(&http.Transport{
		Proxy:               proxy,
		DialContext:         l.dialTracked,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: handshakeTimeout,
		MaxIdleConnsPerHost: idleConnsPerHost,
		DisableCompression:  t.noCompress,
	})
	return l
}

func (t *transport) dialNewest(ctx context.Context, network, address string) (net.Conn, error) {
	if dial := t.hooks.Load().dial; dial != nil {
		return dial(ctx, network, address)
	}
	return (&net.Dialer{Timeout: dialTimeout, KeepAlive: keepAlive}).DialContext(ctx, network, address)
}

func (t *transport) closeIdle() {
	t.mu.Lock()
	l := t.link
	t.mu.Unlock()
	if l != nil {
		l.http.CloseIdleConnections()
	}
}

// inherit retires old, and takes over its connections unless t has made its own.
func (t *transport) inherit(old *transport) {
	old.mu.Lock()
	defer old.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.link == nil && old.link != nil {
		t.link, old.link, old.retired = old.link, nil, true
		t.link.owner.Store(t)
	}
}

// retire closes the transport's connections as their requests finish.
func (t *transport) retire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retired = true
	if t.link != nil {
		t.link.drain()
		t.link = nil
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
