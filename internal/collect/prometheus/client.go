// Package prometheus asks a server that speaks Prometheus's API for series, and returns its answers
// as they came. It retries what may pass, and divides a query that is too large for the server.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// DefaultTimeout is a little more than Prometheus gives a query, so that its own message arrives.
	DefaultTimeout = 130 * time.Second
	// retries, with a doubling back-off, outlast a server's restart of some seconds.
	retries        = 4
	defaultBackoff = 500 * time.Millisecond
	// A Retry-After above longestWait ends the query, and a wait of noticedWait or more is told of.
	longestWait, noticedWait = time.Minute, 3 * time.Second
	// maxAnswer is several times a usual page. A larger answer is asked for again in halves.
	maxAnswer = 32 << 20
	// maxTimeouts is how often a query is halved for being slow, since each try takes minutes.
	maxTimeouts = 3
	// minSecret is the shortest text that is removed from messages. Less would match by chance.
	minSecret = 4
)

// A Client queries one server. It may be used from many goroutines.
type Client struct {
	http     *http.Client
	name     string
	endpoint url.URL
	header   http.Header
	secrets  []string
	match    []Matcher
	backoff  time.Duration
	waiting  func(cause string, wait time.Duration)

	requests atomic.Int64
	// onlyGet is set once the server has refused a POST.
	onlyGet atomic.Bool
	// turnedAway is set once the server has asked for more than longestWait. Nothing is sent after that.
	turnedAway atomic.Pointer[failure]
}

// New checks the options and reads the files that they name. It makes no connection.
func New(opts Options) (*Client, error) {
	u, err := parseURL(opts.URL)
	if err != nil {
		return nil, err
	}
	if opts.TLS.Insecure && opts.TLS.CAFile != "" {
		return nil, errors.New("--prometheus-insecure would ignore --prometheus-ca. Give one of them")
	}
	c := &Client{name: u.Scheme + "://" + u.Host + u.Path, match: opts.Match, backoff: cmp.Or(opts.Backoff, defaultBackoff), waiting: opts.Waiting}
	if c.header, c.secrets, err = opts.header(u); err != nil {
		return nil, err
	}
	config, err := opts.TLS.Config(flagPrefix)
	if err != nil {
		return nil, err
	}
	c.endpoint = url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path + "/api/v1/query_range", RawQuery: u.RawQuery}
	c.http = &http.Client{
		Transport: &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16},
		Timeout:   cmp.Or(opts.Timeout, DefaultTimeout),
		// No redirect is followed, so credentials reach only the server that the user named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// String returns the server's URL without its credentials.
func (c *Client) String() string { return c.name }

// Close closes the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Requests counts the requests that were sent, retries included.
func (c *Client) Requests() int { return int(c.requests.Load()) }

// Redact removes the client's secrets from a message of the server's.
func (c *Client) Redact(message string) string {
	for _, secret := range c.secrets {
		if len(secret) >= minSecret {
			message = strings.ReplaceAll(message, secret, "REDACTED")
		}
	}
	return message
}

// ErrNamePattern is wrapped in the error for a query of several metrics that the server would not
// evaluate. Google's and Azure's stores allow only = on a metric's name, so one at a time may work.
var ErrNamePattern = errors.New("a query of several metrics was refused")

// Range evaluates a query, and hands take the answer, or several if the query had to be divided.
func (c *Client) Range(ctx context.Context, q Query, take func(answer []byte) error) error {
	return c.divide(ctx, q, take, maxTimeouts)
}

func (c *Client) divide(ctx context.Context, q Query, take func([]byte) error, timeoutsLeft int) error {
	answer, failed := c.retry(ctx, q)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failed == nil:
		return take(answer)
	case failed.remedy == askMoreSimply && len(q.Metrics) > 1:
		return fmt.Errorf("%s: %w", c.name, ErrNamePattern)
	}
	var halves []Query
	switch failed.remedy {
	case askForLess:
		halves = q.halves()
	case askForShorterRange:
		halves = q.halvesInTime()
	case askForLessTime:
		if timeoutsLeft--; timeoutsLeft >= 0 {
			halves = q.halves()
		}
	default:
	}
	if halves == nil {
		return fmt.Errorf("%s: %s. %s", c.name, c.cause(failed), failed.next)
	}
	for _, half := range halves {
		if err := c.divide(ctx, half, take, timeoutsLeft); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) cause(f *failure) string { return shorten(c.Redact(f.cause)) }

func (c *Client) retry(ctx context.Context, q Query) ([]byte, *failure) {
	form := q.form(c.match).Encode()
	for try := 0; ; try++ {
		if failed := c.turnedAway.Load(); failed != nil {
			return nil, failed
		}
		get := c.onlyGet.Load()
		answer, failed := c.send(ctx, form, get)
		switch {
		case failed == nil:
			return answer, nil
		case failed.status == http.StatusMethodNotAllowed && !get:
			c.onlyGet.Store(true)
			continue
		case failed.remedy == askAgain && failed.wait > longestWait:
			failed.next = "It asks for a pause of " + units.Duration(failed.wait) + ": try again then"
			c.turnedAway.Store(failed)
			return nil, failed
		case failed.remedy != askAgain || try >= retries:
			return nil, failed
		}
		pause := c.backoff << try
		pause = max(pause+rand.N(pause)/2, failed.wait)
		if pause >= noticedWait && c.waiting != nil {
			c.waiting(c.cause(failed), pause)
		}
		select {
		case <-ctx.Done():
			return nil, failed
		case <-time.After(pause):
		}
	}
}

func (c *Client) send(ctx context.Context, form string, get bool) ([]byte, *failure) {
	method, address, body := http.MethodPost, c.endpoint, form
	if get {
		method, body = http.MethodGet, ""
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+form, "&")
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	request.Header, request.Host = c.header.Clone(), cmp.Or(c.header.Get("Host"), request.Host)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	c.requests.Add(1)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, unreachable(errors.Join(errCutShort, err))
	case len(answer) > maxAnswer:
		return nil, &failure{cause: "the answer is too large", next: narrow, remedy: askForLess}
	case response.StatusCode != http.StatusOK:
		return nil, refused(response, answer)
	}
	return answer, nil
}
