// Package backend is everything that the operator talks to: a fake Kubernetes
// API server, an HTTP service, and a gRPC service that also collects traces.
//
// They run in a child process, so that their half of each leaked connection
// stays out of the operator's profiles. The child is the same binary. It reads
// a [Load] from its standard input, answers with [Servers], and exits when its
// input closes, which happens however the parent ends.
package backend

// The one Secret that the API server holds. It never changes.
const (
	Namespace  = "default"
	SecretName = "credentials"
)

// Load is how the API server changes the ConfigMaps that stand for clusters.
type Load struct {
	// Rate is the number of changes, and so of reconciles, in a second.
	Rate int
	// Churn deletes old clusters and creates new ones in turn. Otherwise the
	// same few are edited. Either way their number stays the same.
	Churn bool
	// Idle stops all change, so that nothing is reconciled after the first list.
	Idle bool
}

// Servers says where the servers listen. All are on loopback.
type Servers struct {
	APIServer string // URL; TLS and HTTP/2
	CA        []byte // PEM, for APIServer
	HTTP      string // URL; HTTP/1.1, always answers 503
	GRPC      string // host:port; the health service and an OTLP trace collector
}
