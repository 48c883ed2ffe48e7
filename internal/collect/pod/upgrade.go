package pod

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// maxRefusal is far more than a Status takes.
const maxRefusal = 16 << 10

// An upgrade is one attempt to turn a request into SPDY streams. It keeps the status of a refusal,
// which client-go's errors do not.
type upgrade struct {
	transport http.RoundTripper
	upgrader  spdy.Upgrader
	refusal   atomic.Int32
	// byAPIServer is set if the refusal came with a Status, as the API server's do and a proxy's do not.
	byAPIServer atomic.Bool
}

func (a *api) newUpgrade() (*upgrade, error) {
	transport, upgrader, err := spdy.RoundTripperFor(a.config)
	return &upgrade{transport: transport, upgrader: upgrader}, err
}

func (u *upgrade) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := u.transport.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		u.refusal.Store(int32(response.StatusCode))
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // What is cut short is no Status.
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		var answer metav1.TypeMeta
		u.byAPIServer.Store(json.Unmarshal(body, &answer) == nil && answer.Kind == "Status")
	}
	return response, err
}

func (u *upgrade) status() int { return int(u.refusal.Load()) }

// worthWebSocket is true of a refusal that may come from a proxy that does not pass SPDY. Envoy's
// is a bare 403.
func (u *upgrade) worthWebSocket() bool {
	return u.status() != 0 && u.status() != http.StatusUnauthorized && (u.status() != http.StatusForbidden || !u.byAPIServer.Load())
}

// errMaybeProxy marks a failure in which the API server's own answer was never seen.
var errMaybeProxy = errors.New("the upgrade may have been refused by a proxy")

// afterWebSocket takes in the outcome of the second attempt.
func (u *upgrade) afterWebSocket(err error) error {
	failure, refused := errors.AsType[*httpstream.UpgradeFailureError](err)
	if !refused {
		u.refusal.Store(0)
		return err
	}
	if answer, ok := errors.AsType[*apierrors.StatusError](failure.Cause); ok {
		u.refusal.Store(answer.Status().Code)
	} else if !u.byAPIServer.Load() {
		return errors.Join(err, errMaybeProxy)
	}
	return err
}

// within returns when work does or ctx ends, since client-go waits for the answer to an upgrade
// with no regard to either. What comes too late goes to discard.
func within[T any](ctx context.Context, work func() (T, error), discard func(T)) (result T, err error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome)
	go func() {
		result, err := work()
		select {
		case done <- outcome{result, err}:
		case <-ctx.Done():
			if err == nil {
				discard(result)
			}
		}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// forward connects to a port on the pod's loopback. Each connection has a tunnel of its own, since
// a kubelet may end the whole tunnel when one connection in it fails. Nothing listens locally.
func (a *api) forward(ctx context.Context, pod *corev1.Pod, port string) (net.Conn, *fault) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	c := podCall("create", pod, "portforward")
	u, err := a.newUpgrade()
	if err != nil {
		return nil, a.fault(c, 0, err)
	}
	conn, err := within(ctx, func() (*forwarded, error) {
		tunnel, err := a.tunnel(ctx, u, c)
		if err != nil {
			return nil, err
		}
		return openPort(tunnel, port)
	}, func(late *forwarded) { _ = late.Close() })
	if err != nil {
		return nil, a.fault(c, u.status(), err)
	}
	return conn, nil
}

func (a *api) tunnel(ctx context.Context, u *upgrade, c call) (httpstream.Connection, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url(c).String(), nil)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := spdy.NegotiateStreaming(u.upgrader, &http.Client{Transport: u}, request, portforward.PortForwardProtocolV1Name)
	if err == nil || !u.worthWebSocket() {
		return tunnel, err
	}
	dialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(a.url(c), a.config)
	if err != nil {
		return nil, err
	}
	tunnel, _, err = dialer.Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, u.afterWebSocket(err)
}

// openPort makes the pair of streams that stands for a connection. It closes the tunnel if it fails.
func openPort(tunnel httpstream.Connection, port string) (*forwarded, error) {
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		stream, err := tunnel.CreateStream(headers)
		if err != nil {
			_ = tunnel.Close()
		}
		return stream, err
	}
	complaints, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	_ = complaints.Close() // That ends only the half that is never written.
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	// The kubelet complains when nothing listens, and then ends the data. That says enough.
	go func() { _, _ = io.Copy(io.Discard, complaints) }()
	return &forwarded{ReadWriter: data, tunnel: tunnel}, nil
}

// A forwarded is a connection through a tunnel. It has no deadlines: net/http's client closes a
// connection when its request times out.
type forwarded struct {
	io.ReadWriter
	tunnel httpstream.Connection
}

func (f *forwarded) Close() error                   { return f.tunnel.Close() }
func (*forwarded) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*forwarded) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*forwarded) SetDeadline(time.Time) error      { return nil }
func (*forwarded) SetReadDeadline(time.Time) error  { return nil }
func (*forwarded) SetWriteDeadline(time.Time) error { return nil }

// execute runs a command in a container. The status is that of a refusal to start it, or 0.
func (a *api) execute(ctx context.Context, c call, stdout, stderr io.Writer) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	return a.converse(ctx, c, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
}

// converse is execute with any streams, for as long as ctx lasts.
func (a *api) converse(ctx context.Context, c call, streams remotecommand.StreamOptions) (status int, err error) {
	u, err := a.newUpgrade()
	if err != nil {
		return 0, err
	}
	_, err = within(ctx, func() (none struct{}, err error) {
		executor, err := remotecommand.NewSPDYExecutorForTransports(u, u.upgrader, http.MethodPost, a.url(c))
		if err == nil {
			err = executor.StreamWithContext(ctx, streams)
		}
		if err == nil || !u.worthWebSocket() {
			return none, err
		}
		if executor, err = remotecommand.NewWebSocketExecutor(a.config, http.MethodGet, a.url(c).String()); err != nil {
			return none, err
		}
		return none, u.afterWebSocket(executor.StreamWithContext(ctx, streams))
	}, func(struct{}) {})
	return u.status(), err
}

func podCall(verb string, pod *corev1.Pod, subresource string) call {
	return call{verb: verb, namespace: pod.Namespace, resource: "pods", name: pod.Name, subresource: subresource}
}
