kind: transport-cache
class: leak
title: Many Kubernetes clients were built, each with a transport of its own
explanation: |
  client-go keeps HTTP transports in a global cache, keyed by their TLS settings. A client whose
  rest.Config has a Dial function, or a certificate that was not seen before, misses the cache and
  adds a transport to it. Before client-go v0.36 nothing is ever evicted, so building such a
  client on every reconcile leaks. Before v0.26, a client with Dial stayed out of the cache.

  Each transport also keeps its connection until that has been idle for 90 seconds, in every
  version. Over a shorter time the connections hide the leak, and may level off by themselves. A
  client certificate that is read from a file adds goroutines that reload it.
fix: >-
  Keep one client for each cluster and reuse it (kit/clientpool). client-go frees unused
  transports only from v0.36.
example: |
  import "github.com/caulk-dev/caulk/kit/clientpool"

  // In main, once:
  pool := clientpool.New(clientpool.Options{})
  defer pool.Close()

  // In Reconcile, in place of client.New:
  c, err := pool.Client(ctx, cluster, cfg, client.Options{Scheme: scheme})
# About a thousand transports, or a hundred that reload a certificate. One for each cluster is
# enough.
counts_from:
  mib: 8
  goroutines: 300
signs:
  heap:
    - k8s.io/client-go/transport.(*tlsTransportCache).get
  goroutine:
    - k8s.io/client-go/transport.(*dynamicClientCert).run
    - k8s.io/client-go/transport.(*dynamicClientCert).Run
    - k8s.io/client-go/transport.(*dynamicClientCert).runWorker
  acquire:
    - sigs.k8s.io/controller-runtime/pkg/client.New
    - sigs.k8s.io/controller-runtime/pkg/client.NewWithWatch
    - sigs.k8s.io/controller-runtime/pkg/cluster.New
    - k8s.io/client-go/kubernetes.NewForConfig
    - k8s.io/client-go/kubernetes.NewForConfigOrDie
    - k8s.io/client-go/dynamic.NewForConfig
    - k8s.io/client-go/dynamic.NewForConfigOrDie
    - k8s.io/client-go/metadata.NewForConfig
    - k8s.io/client-go/metadata.NewForConfigOrDie
    - k8s.io/client-go/discovery.NewDiscoveryClientForConfig
    - k8s.io/client-go/discovery.NewDiscoveryClientForConfigOrDie
    - k8s.io/client-go/rest.HTTPClientFor
    - k8s.io/client-go/rest.RESTClientFor
    - k8s.io/client-go/rest.UnversionedRESTClientFor
    - k8s.io/client-go/rest.TransportFor
    - k8s.io/client-go/transport.New
  related:
    - k8s.io/client-go/rest...
    - k8s.io/client-go/transport...
    - k8s.io/client-go/util/connrotation...
    - k8s.io/apimachinery/pkg/util/net...
    - k8s.io/apimachinery/pkg/util/wait...
    - k8s.io/client-go/util/workqueue....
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
  row:
    - k8s.io/client-go/transport.tlsConfigKey
    - k8s.io/client-go/transport.TLSConfigFor
  metric:
    - rest_client_transport_cache_entries
  holder:
    - transport.tlsTransportCache
    - transport.tlsCacheKey
  words:
    - tlsTransportCache
    - tlsConfigCache
    - DialHolder
  source:
    - what: a Kubernetes client
      check: config
      calls:
        - sigs.k8s.io/controller-runtime/pkg/client.New
        - sigs.k8s.io/controller-runtime/pkg/client.NewWithWatch
        - sigs.k8s.io/controller-runtime/pkg/cluster.New
        - k8s.io/client-go/discovery.NewDiscoveryClientForConfig
        - k8s.io/client-go/discovery.NewDiscoveryClientForConfigOrDie
        - k8s.io/client-go/rest.HTTPClientFor
        - k8s.io/client-go/rest.RESTClientFor
        - k8s.io/client-go/rest.UnversionedRESTClientFor
        - k8s.io/client-go/rest.TransportFor
      named: [NewForConfig, NewForConfigOrDie]
      with: k8s.io/client-go/rest.Config
      harmless:
        - k8s.io/client-go/rest.Config.Transport
        - sigs.k8s.io/controller-runtime/pkg/client.Options.HTTPClient
      config:
        unique:
          - k8s.io/client-go/rest.Config.Dial
        module: k8s.io/client-go
        unique_from: v0.26.0
        bypass:
          - k8s.io/client-go/rest.Config.Proxy
        reloaded:
          - k8s.io/client-go/rest.TLSClientConfig.CertFile
        keyed:
          - k8s.io/client-go/rest.TLSClientConfig.CertData
          - k8s.io/client-go/rest.TLSClientConfig.KeyData
        issuers:
          - crypto/x509.CreateCertificate
          - crypto/ecdsa.GenerateKey
          - crypto/ed25519.GenerateKey
          - crypto/rsa.GenerateKey
          - k8s.io/client-go/util/cert.GenerateSelfSignedCertKey...
          - k8s.io/client-go/util/keyutil.MakeEllipticPrivateKeyPEM
        indirect:
          - k8s.io/client-go/rest.Config.ExecProvider
          - k8s.io/client-go/rest.TLSClientConfig.KeyFile
        plain:
          - k8s.io/client-go/rest.InClusterConfig
includes:
  - http-connections
  - workqueue
  - context-not-cancelled
  - timer
idle_timeout: 90s
versions:
  - module: k8s.io/client-go
    before: v0.26.0
    note: >-
      client-go {version} never evicts from its transport cache, which a new certificate adds to and Dial does not
    fix: Keep one client for each cluster (kit/clientpool), or upgrade to client-go v0.36.
  - module: k8s.io/client-go
    before: v0.36.0
    note: client-go {version} never evicts from its transport cache
    fix: Keep one client for each cluster (kit/clientpool), or upgrade to client-go v0.36.
  - module: k8s.io/client-go
    from: v0.36.0
    note: >-
      client-go {version} frees a transport once no client refers to it; connections stay for 90 s
    fix: >-
      Keep one client for each cluster and reuse it (kit/clientpool). If growth goes on, look for
      what still refers to the old clients.
    bounded: true
