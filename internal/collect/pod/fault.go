package pod

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
)

const (
	// firstWait follows the second failure in a row. It doubles from there.
	firstWait = time.Second
	// longestWait bounds what is missed once a passing fault is over.
	longestWait = 30 * time.Second
	// lastingWait keeps refusals rare in the audit log, and still picks up a role that was widened.
	lastingWait = 10 * time.Minute
)

// A fault is why something could not be had. Like a [collect.Failure], it reads the same each time.
type fault struct {
	cause, next string
	// status is that of the API server's answer, if there was one.
	status int
	// lasting means that asking again soon would not help.
	lasting bool
}

func (f *fault) Error() string { return f.cause + ". " + f.next }

func (f *fault) failure(what string) collect.Failure {
	return collect.Failure{What: what, Cause: f.cause, Next: f.next}
}

// fault explains a call that failed with a status, or else with an error.
func (a *api) fault(c call, status int, err error) *fault {
	server := "the API server at " + a.root.Host
	f := &fault{status: status, next: "Check the cluster with kubectl get pods, and that the context is the right one."}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case status == http.StatusUnauthorized:
		f.cause = server + " did not accept the credentials (401 Unauthorized)"
		f.next = "They may have expired: log in to the cluster again, or renew the token in the kubeconfig."
	case status == http.StatusForbidden && errors.Is(err, errMaybeProxy):
		f.cause, f.lasting = "either a proxy before "+server+" passes neither SPDY nor WebSockets, or the role forbids "+c.permission(), true
		f.next = "If kubectl auth can-i says that the role allows it, have the proxy pass WebSocket upgrades."
	case status == http.StatusForbidden:
		f.cause, f.next, f.lasting = "the role forbids "+c.permission(), "Ask for that permission.", true
	case status != 0:
		f.cause = fmt.Sprintf("%s answered %d %s to %s", server, status, http.StatusText(status), c.permission())
		f.lasting = status == http.StatusNotFound && c.subresource == ""
		if c.subresource != "" {
			f.next = "Check that the pod's node is ready, and that the API server can reach its kubelet."
		}
	case errors.Is(err, context.DeadlineExceeded):
		f.cause = fmt.Sprintf("%s did not answer %s in time", server, c.permission())
		f.next = "Check the network, or raise --request-timeout."
	case untrusted:
		f.cause, f.next = server+" has a certificate that is not trusted", "Check the certificate authority in the kubeconfig."
	case strings.Contains(err.Error(), "getting credentials"):
		f.cause, f.next = "the kubeconfig's plugin gave no credentials", "Log in to the cluster again, and check that kubectl get pods works."
	default:
		f.cause = "no answer from " + server + ": " + plainCause(err)
	}
	return f
}

// plainCause is the first line of an error, without the URLs and local ports that differ each time.
func plainCause(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && !dnsErr.IsNotFound {
		return "its name could not be looked up"
	}
	line, _, _ := strings.Cut(endpoint.RedactURLs(err.Error()), "\n")
	return strings.TrimRight(line, ". ")
}

// A backoff spaces out the attempts at something that fails. Its zero value allows one now.
type backoff struct {
	last  *fault
	until time.Time
	wait  time.Duration
}

// try makes the attempt if it is due, and otherwise repeats the last fault.
func (b *backoff) try(now time.Time, attempt func() *fault) *fault {
	if now.Before(b.until) {
		return b.last
	}
	switch b.last = attempt(); {
	case b.last == nil:
		b.wait = 0
	case b.last.lasting:
		b.until = now.Add(lastingWait)
	default:
		b.delay(now, longestWait)
	}
	return b.last
}

// delay puts off the next attempt: not at all the first time, and then for twice as long each time.
func (b *backoff) delay(now time.Time, longest time.Duration) {
	b.until = now.Add(b.wait)
	b.wait = min(max(2*b.wait, firstWait), longest)
}
