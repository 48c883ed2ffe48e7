# Code that is never the function to change. Each path covers the packages below it.

# The top-level folders of the standard library.
standard:
  - archive
  - arena
  - bufio
  - bytes
  - cmp
  - compress
  - container
  - context
  - crypto
  - database
  - debug
  - embed
  - encoding
  - errors
  - expvar
  - flag
  - fmt
  - go
  - hash
  - html
  - image
  - index
  - internal
  - io
  - iter
  - log
  - maps
  - math
  - mime
  - net
  - os
  - path
  - plugin
  - reflect
  - regexp
  - runtime
  - simd
  - slices
  - sort
  - strconv
  - strings
  - structs
  - sync
  - syscall
  - testing
  - text
  - time
  - unicode
  - unique
  - unsafe
  - uuid
  - vendor
  - weak

# Well-known libraries. Leave out applications, and organisations that also publish applications:
# their authors are users too.
public:
  # Kubernetes
  - k8s.io/api
  - k8s.io/apiextensions-apiserver
  - k8s.io/apimachinery
  - k8s.io/apiserver
  - k8s.io/cli-runtime
  - k8s.io/client-go
  - k8s.io/component-base
  - k8s.io/component-helpers
  - k8s.io/controller-manager
  - k8s.io/cri-api
  - k8s.io/cri-client
  - k8s.io/klog
  - k8s.io/kube-openapi
  - k8s.io/metrics
  - k8s.io/streaming
  - k8s.io/utils
  - sigs.k8s.io/apiserver-network-proxy/konnectivity-client
  - sigs.k8s.io/cli-utils
  - sigs.k8s.io/controller-runtime
  - sigs.k8s.io/json
  - sigs.k8s.io/kustomize/api
  - sigs.k8s.io/kustomize/kyaml
  - sigs.k8s.io/randfill
  - sigs.k8s.io/structured-merge-diff
  - sigs.k8s.io/yaml
  - github.com/fluxcd/pkg
  - github.com/crossplane/crossplane-runtime
  - github.com/openshift/api
  - github.com/openshift/client-go
  - github.com/openshift/library-go
  - knative.dev/pkg
  - helm.sh/helm
  # Telemetry and logging
  - go.opentelemetry.io/auto/sdk
  - go.opentelemetry.io/contrib
  - go.opentelemetry.io/otel
  - go.opentelemetry.io/proto
  - go.opencensus.io
  - github.com/prometheus/client_golang
  - github.com/prometheus/client_model
  - github.com/prometheus/common
  - github.com/prometheus/procfs
  - github.com/beorn7/perks
  - go.uber.org/atomic
  - go.uber.org/automaxprocs
  - go.uber.org/multierr
  - go.uber.org/zap
  - github.com/go-logr
  - github.com/go-kit
  - github.com/golang/glog
  - github.com/rs/zerolog
  - github.com/sirupsen/logrus
  - github.com/getsentry/sentry-go
  - github.com/DataDog/dd-trace-go
  - gopkg.in/DataDog/dd-trace-go.v1
  # Google, gRPC and protobuf
  - golang.org/x
  - google.golang.org/api
  - google.golang.org/genproto
  - google.golang.org/grpc
  - google.golang.org/protobuf
  - github.com/golang/groupcache
  - github.com/golang/protobuf
  - github.com/golang/snappy
  - github.com/gogo/protobuf
  - github.com/grpc-ecosystem
  - connectrpc.com/connect
  - github.com/google/btree
  - github.com/google/cel-go
  - github.com/google/gnostic
  - github.com/google/gnostic-models
  - github.com/google/go-cmp
  - github.com/google/go-containerregistry
  - github.com/google/go-github
  - github.com/google/gofuzz
  - github.com/google/uuid
  # Cloud SDKs
  - cloud.google.com/go
  - github.com/googleapis/gax-go
  - github.com/aws/aws-sdk-go
  - github.com/aws/aws-sdk-go-v2
  - github.com/aws/smithy-go
  - github.com/Azure/azure-sdk-for-go
  - github.com/Azure/go-autorest
  - github.com/AzureAD/microsoft-authentication-library-for-go
  - github.com/gophercloud/gophercloud
  - github.com/vmware/govmomi
  - github.com/minio/minio-go
  # Encodings
  - go.yaml.in/yaml
  - gopkg.in/yaml.v2
  - gopkg.in/yaml.v3
  - gopkg.in/inf.v0
  - gopkg.in/evanphx/json-patch.v4
  - github.com/ghodss/yaml
  - github.com/goccy/go-json
  - github.com/goccy/go-yaml
  - github.com/json-iterator/go
  - github.com/modern-go
  - github.com/mailru/easyjson
  - github.com/bytedance/sonic
  - github.com/fxamacker/cbor
  - github.com/evanphx/json-patch
  - gomodules.xyz/jsonpatch
  - github.com/go-openapi
  - github.com/klauspost/compress
  - github.com/BurntSushi/toml
  - github.com/mitchellh/mapstructure
  # HTTP, databases and queues
  - github.com/gorilla
  - github.com/gin-gonic/gin
  - github.com/go-chi/chi
  - github.com/labstack/echo
  - github.com/emicklei/go-restful
  - github.com/felixge/httpsnoop
  - github.com/go-resty/resty
  - github.com/valyala/fasthttp
  - github.com/moby/spdystream
  - github.com/hashicorp/go-cleanhttp
  - github.com/hashicorp/go-retryablehttp
  - github.com/hashicorp/vault/api
  - github.com/go-sql-driver/mysql
  - github.com/jackc/pgx
  - github.com/jackc/puddle
  - github.com/lib/pq
  - github.com/redis/go-redis
  - github.com/go-redis/redis
  - go.mongodb.org/mongo-driver
  - go.etcd.io/bbolt
  - go.etcd.io/etcd/api
  - go.etcd.io/etcd/client
  - gorm.io
  - github.com/IBM/sarama
  - github.com/segmentio/kafka-go
  - github.com/nats-io/nats.go
  # Caches and others
  - github.com/hashicorp/golang-lru
  - github.com/jellydator/ttlcache
  - github.com/patrickmn/go-cache
  - github.com/dgraph-io/ristretto
  - github.com/cenkalti/backoff
  - github.com/fsnotify/fsnotify
  - github.com/go-git/go-billy
  - github.com/go-git/go-git
  - github.com/pkg/errors
  - github.com/robfig/cron
  - github.com/spf13/cobra
  - github.com/spf13/pflag
  - github.com/spf13/viper
  - github.com/urfave/cli
  - oras.land/oras-go
  - github.com/caulk-dev/caulk/kit

# Of those, the ones that count as the program's own where they were built from its own tree, which
# shows in files that have no version while others have.
in_tree:
  - k8s.io/apiextensions-apiserver
  - k8s.io/apiserver
  - k8s.io/controller-manager
  - helm.sh/helm

# Patterns for the functions by which a server calls a handler. Whatever calls one is middleware.
dispatchers:
  - '\.ServeHTTP$'
  - '\._\w+_Handler(\.func\d+)?$' # generated for gRPC
  - '^github.com/gin-gonic/gin\.\(\*Context\)\.Next$'

# Patterns for the metrics that cannot drive memory: they measure it, or the passing of time.
runtime_metrics:
  - '(^|_)(go|process|promhttp)_'
  - '(?i)memstats|(^|_)runtime_(alloc|sys|malloc|free|gc|total_gc)' # as go-metrics and others name them
  - '^container_'
  - '(^|_)(memory|mem|heap|rss|goroutines?|fds?|uptime|timestamp)(_|$)'
  - '_(seconds|seconds_total|time)$'

# The functions that serve a profile or a scrape, which an idle program runs as often as a busy one.
observers:
  - runtime/pprof....
  - net/http/pprof....
  - github.com/prometheus/client_golang/prometheus.(*Registry).Gather
  - github.com/prometheus/client_golang/prometheus/promhttp.HandlerFor...
