package clientpool

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// A link is an http.Transport that knows its connections and the requests on
// them. CloseIdleConnections alone would not do: it misses a connection that is
// still being made, or whose last HTTP/2 stream is still being torn down.
type link struct {
	http *http.Transport
	// owner makes the connections. It changes when an entry hands the link to its successor.
	owner atomic.Pointer[transport]

	wrapMu     sync.Mutex
	wrapped    http.RoundTripper
	wrappedFor *hooks

	mu       sync.Mutex
	conns    map[*conn]struct{} // nil once closed
	active   int                // requests that have not finished
	waiting  int                // those of them with no response yet
	draining bool               // no request will begin
}

// begin counts a request, which the caller must then pass to roundTrip.
func (l *link) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active++
	l.waiting++
}

func (l *link) roundTrip(req *http.Request, h *hooks) (*http.Response, error) {
	streaming := false
	defer func() {
		l.update(func() {
			l.waiting--
			if !streaming {
				l.active--
			}
		})
	}()
	resp, err := l.wrap(h).RoundTrip(req)
	if err == nil && resp != nil && resp.Body != nil && resp.Body != http.NoBody {
		streaming = true
		resp.Body = trackBody(req.Context(), resp, func() { l.update(func() { l.active-- }) })
	}
	return resp, err
}

// wrap returns the link's http.Transport, or the caller's own, inside the
// caller's WrapTransport.
func (l *link) wrap(h *hooks) http.RoundTripper {
	l.wrapMu.Lock()
	defer l.wrapMu.Unlock()
	if l.wrappedFor != h && (l.wrappedFor == nil || !l.wrappedFor.sameWrapping(*h)) {
		rt := h.base
		if rt == nil {
			rt = l.http
		}
		if h.wrap != nil {
			rt = h.wrap(rt)
		}
		l.wrapped = rt
	}
	l.wrappedFor = h
	return l.wrapped
}

func (l *link) drain() { l.update(func() { l.draining = true }) }

// update changes the link's state, and then closes what a draining link no
// longer needs. Closing can block on a dead peer, so it gets a goroutine.
func (l *link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	switch {
	case !l.draining:
	case l.active == 0:
		go l.close(l.conns)
		l.conns = nil
	case l.waiting == 0:
		// Not sooner: HTTP/1 counts a connection as idle just before it hands
		// over a response that has no body.
		go l.http.CloseIdleConnections()
	}
}

func (l *link) close(conns map[*conn]struct{}) {
	l.http.CloseIdleConnections() // says goodbye properly, and cancels dials
	for c := range conns {
		_ = c.Close() // nobody is left to tell
	}
}

func (l *link) dialTracked(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := l.owner.Load().dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw, link: l}
	l.mu.Lock()
	open := l.conns != nil
	if open {
		l.conns[c] = struct{}{}
	}
	l.mu.Unlock()
	if !open {
		_ = raw.Close() // the request that wanted it has gone
		return nil, net.ErrClosed
	}
	return c, nil
}

// A conn is a connection that its link knows of until it closes.
type conn struct {
	net.Conn
	link *link
	once sync.Once
}

// Close closes the dialer's connection once, however many ask.
func (c *conn) Close() error {
	err := net.ErrClosed
	c.once.Do(func() {
		c.link.mu.Lock()
		delete(c.link.conns, c)
		c.link.mu.Unlock()
		err = c.Conn.Close()
	})
	return err
}

// CloseWrite keeps half-closing possible on an upgraded connection without TLS.
func (c *conn) CloseWrite() error { return closeWrite(c.Conn) }
