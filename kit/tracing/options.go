package tracing

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"
)

// defaultShutdownTimeout is well inside the 10 s of grace that controllers' pods commonly get.
const defaultShutdownTimeout = 5 * time.Second

// Protocol is a way to carry OTLP, spelt as in OTEL_EXPORTER_OTLP_PROTOCOL.
type Protocol string

// The protocols that Go's exporters speak.
const (
	HTTP Protocol = "http/protobuf" // usually on port 4318
	GRPC Protocol = "grpc"          // usually on port 4317
)

// Options configures [Start]. The zero value leaves everything to the OTEL_* variables.
// Where a field and a variable are both set, the variable wins.
type Options struct {
	// Disabled turns tracing off, whatever the environment says.
	Disabled bool

	// ServiceName is the service.name of every span. The default is the SDK's,
	// "unknown_service:" and the name of the executable.
	ServiceName string

	// Endpoint is the collector's URL, such as "http://collector:4318". The scheme decides
	// whether TLS is used. Over HTTP, a URL with no path gets /v1/traces.
	Endpoint string

	// Protocol is what the collector speaks at its endpoint. The default is [HTTP].
	Protocol Protocol

	// ShutdownTimeout is how long [Shutdown] waits for the last spans to be sent.
	// The default is 5 s.
	ShutdownTimeout time.Duration

	// Logger hears of failed exports, and of variables that are ignored. The default is [slog.Default].
	Logger *slog.Logger
}

// destination says where spans go, once the options and the environment are both considered.
type destination struct {
	off      bool
	protocol Protocol
	url      string // empty if the exporter is to read the environment
}

// destination checks the settings that it reads, because the SDK answers a malformed one by
// quietly sending to localhost. A bad option is the program's mistake, and an error. A bad variable
// is a warning, as OpenTelemetry's specification asks, so that it does not keep the program from starting.
func (o Options) destination(logger *slog.Logger) (destination, error) {
	if o.Disabled || strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") {
		return destination{off: true}, nil
	}
	otlp, none := exporters(logger)
	endpoint := append(variables("ENDPOINT"), setting{"Options.Endpoint", o.Endpoint})[0]
	if none || endpoint.value == "" && !otlp {
		return destination{off: true}, nil
	}
	protocol, err := o.protocol(logger)
	to := destination{protocol: protocol}
	if err != nil || endpoint.value == "" {
		return to, err
	}

	address, err := url.Parse(endpoint.value)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		// The value is left out because it may hold a password.
		err = fmt.Errorf("%s is not an http or https URL: write it like http://collector:4318", endpoint.name)
		if !endpoint.isVariable() {
			return destination{}, err
		}
		logger.Warn("tracing: off, since there is no collector to send to", "error", err)
		return destination{off: true}, nil
	}
	if !endpoint.isVariable() {
		if to.protocol == HTTP && strings.Trim(address.Path, "/") == "" {
			address.Path = "/v1/traces"
		}
		to.url = address.String()
	}
	return to, nil
}

// exporters reads the list in OTEL_TRACES_EXPORTER.
func exporters(logger *slog.Logger) (otlp, none bool) {
	for _, name := range strings.Split(env("OTEL_TRACES_EXPORTER"), ",") {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "otlp":
			otlp = true
		case "none":
			none = true
		case "":
		default:
			logger.Warn("tracing: skipping an exporter in OTEL_TRACES_EXPORTER; only otlp and none are known", "exporter", name)
		}
	}
	return otlp, none
}

// protocol returns the first of the settings that is known.
func (o Options) protocol(logger *slog.Logger) (Protocol, error) {
	for _, s := range append(variables("PROTOCOL"), setting{"Options.Protocol", cmp.Or(string(o.Protocol), string(HTTP))}) {
		switch protocol := Protocol(strings.ToLower(s.value)); {
		case protocol == HTTP || protocol == GRPC:
			return protocol, nil
		case protocol == "http/json" && s.isVariable(): // A collector takes both on one port.
			logger.Warn("tracing: http/json is sent as http/protobuf by a version of OpenTelemetry that lacks it", "variable", s.name)
			return HTTP, nil
		case s.isVariable():
			logger.Warn("tracing: ignoring a protocol that is neither grpc nor http/protobuf", "variable", s.name, "protocol", s.value)
		}
	}
	return "", fmt.Errorf("Options.Protocol is %q: use %s or %s", o.Protocol, GRPC, HTTP)
}

// setting is a value with the name of the field or variable that it came from.
type setting struct{ name, value string }

func (s setting) isVariable() bool { return strings.HasPrefix(s.name, "OTEL_") }

// variables returns those of the two exporter variables that end in suffix and are set, the more
// specific first.
func variables(suffix string) (set []setting) {
	for _, name := range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value := env(name); value != "" {
			set = append(set, setting{name, value})
		}
	}
	return set
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }
