kind: http-connections
class: leak
title: Many HTTP client connections are open
explanation: |
  Each connection has read and write buffers, a file descriptor and one or two goroutines. A
  response body that is not closed holds its connection for good. Look at the error paths, such as
  an early return on a bad status.

  A transport that is built for each request leaves its idle connections behind too. Those of
  http.DefaultTransport's clones and of client-go close after 90 seconds; those of a transport
  with no IdleConnTimeout stay until the server closes them.
fix: >-
  Close the response body on every path, error statuses too. Share one http.Transport between
  requests, and one Kubernetes client for each cluster.
example: |
  resp, err := client.Do(req)
  if err != nil {
      return err
  }
  defer resp.Body.Close() // before the status is checked
  if resp.StatusCode != http.StatusOK {
      return fmt.Errorf("unexpected status %s", resp.Status)
  }
# At least 500 connections. The default transport keeps no more than 100 idle.
counts_from:
  mib: 16
  goroutines: 1000
signs:
  heap:
    - net/http.(*Transport).dialConn
    - net/http.(*persistConn).addTLS
    - net/http.(*http2Transport).newClientConn
    - net/http.(*http2addConnCall).run
    - golang.org/x/net/http2.(*Transport).newClientConn
    - golang.org/x/net/http2.(*addConnCall).run
    # From Go 1.27, both use this package.
    - net/http/internal/http2.(*Transport).newClientConn
    - net/http/internal/http2.(*addConnCall).run
  goroutine:
    - net/http.(*persistConn).readLoop
    - net/http.(*persistConn).writeLoop
    - net/http.(*http2ClientConn).readLoop
    - net/http.(*http2clientStream).doRequest
    - golang.org/x/net/http2.(*ClientConn).readLoop
    - golang.org/x/net/http2.(*clientStream).doRequest
    - net/http/internal/http2.(*ClientConn).readLoop
    - net/http/internal/http2.(*clientStream).doRequest
  acquire:
    - net/http.(*Client).Do
    - net/http.(*Client).Get
    - net/http.(*Client).Head
    - net/http.(*Client).Post
    - net/http.(*Client).PostForm
    - net/http.Get
    - net/http.Head
    - net/http.Post
    - net/http.PostForm
    - net/http.(*Transport).RoundTrip
  related:
    - bufio...
    - compress/...
    - context...
    - crypto/...
    - encoding/asn1...
    - encoding/pem...
    - internal/poll...
    - net....
    - net/http...
    - net/textproto...
    - net/url...
    - golang.org/x/crypto/...
    - golang.org/x/net/...
  # Each connection has a reader and a writer, at a client or at a server.
  together:
    - bufio.NewReaderSize
    - bufio.NewWriterSize
  words:
    - persistConn
    - dialConn
  source:
    - what: an http.Transport
      check: release
      fix: >-
        Share one http.Transport. Otherwise call CloseIdleConnections when done, or set
        DisableKeepAlives.
      literal: net/http.Transport
      calls:
        - net/http.(*Transport).Clone
      # Close is that of a library's client, which was given the transport.
      release: [CloseIdleConnections, CloseIdleConnectionsFor, Close]
      harmless:
        - net/http.Transport.DisableKeepAlives
        - net/http.Request.Close
      bounded:
        - net/http.Transport.IdleConnTimeout
        # What is cloned is nearly always http.DefaultTransport, which has that timeout.
        - net/http.(*Transport).Clone
        - k8s.io/apimachinery/pkg/util/net.SetTransportDefaults
        - k8s.io/apimachinery/pkg/util/net.SetOldTransportDefaults
      lazy: true
includes:
  - context-not-cancelled
  - timer
idle_timeout: 90s
