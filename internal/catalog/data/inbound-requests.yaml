kind: inbound-requests
class: large
title: Clients hold many connections, streams or watches open
explanation: |
  A server keeps goroutines and buffers for each connection and each request under way, and a watch
  or a stream is a request that lasts. A client that opens them and closes none makes the server
  grow, with all that the server starts on its behalf, such as a proxy's outbound connections. The
  server is not at fault, and the memory goes when the client does.
  A handler that stays after its client has gone is stuck-goroutine. Stacks show that for HTTP/1,
  but not for a stream of HTTP/2 or gRPC: there, restart the client and see whether the goroutines go.
fix: >-
  Find the client, by the peers that "ss -tn" lists or by the server's request metrics, and have it
  close what it opens. To protect the server, limit connections and streams, and time out idle ones.
example: |
  server := &http.Server{
      IdleTimeout:       2 * time.Minute,
      ReadHeaderTimeout: 10 * time.Second,
  }
  err := server.Serve(netutil.LimitListener(listener, 1000))
# About a thousand connections, at 8 KiB of buffers and one or two goroutines each.
counts_from:
  mib: 16
  goroutines: 1000
signs:
  heap:
    - net/http.newBufioReader
    - net/http.newBufioWriterSize
    - google.golang.org/grpc.(*Server).newHTTP2Transport
  goroutine:
    - net/http.(*conn).serve
    - net/http.(*connReader).backgroundRead
    - net/http.(*http2serverConn)....
    - golang.org/x/net/http2.(*serverConn)....
    - net/http/internal/http2.(*serverConn)....
    - google.golang.org/grpc.(*Server).serveStreams
    - google.golang.org/grpc.(*Server).handleStream
    - google.golang.org/grpc/internal/transport.(*http2Server).keepalive
    - google.golang.org/grpc/internal/transport.NewServerTransport
    - google.golang.org/grpc/internal/transport.newHTTP2Server
    - github.com/valyala/fasthttp.(*Server).serveConn
  stream:
    - net/http.(*http2serverConn).runHandler
    - golang.org/x/net/http2.(*serverConn).runHandler
    - net/http/internal/http2.(*serverConn).runHandler
    - google.golang.org/grpc.(*Server).processStreamingRPC
    - google.golang.org/grpc.(*Server).processRPC
    - net/http.(*connReader).Read
  unary:
    - google.golang.org/grpc.(*Server).wrapUnaryHandler
    - google.golang.org/grpc.(*Server).register.(*Server).wrapUnaryHandler
  acquire:
    - net.(*TCPListener).Accept...
    - net.(*UnixListener).Accept...
    - github.com/gorilla/websocket.(*Upgrader).Upgrade
    - github.com/coder/websocket.Accept
    - nhooyr.io/websocket.Accept
  related:
    - bufio...
    - crypto/...
    - net....
    - net/http...
    - net/textproto...
    - golang.org/x/net/...
    - google.golang.org/grpc/internal/transport...
    - github.com/gorilla/websocket...
    - github.com/coder/websocket...
    - nhooyr.io/websocket...
includes:
  - context-not-cancelled
  - timer
