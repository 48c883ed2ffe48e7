package endpoint

import (
	"net/http"

	"github.com/caulk-dev/caulk/internal/collect/access"
)

// flagPrefix starts the names of the flags that [Options] come from.
const flagPrefix = "--target"

// maxRedirects allows for a server that tidies a path, and stops a loop early.
const maxRedirects = 5

// TLS says how to trust the program, and how to prove who is asking.
type TLS = access.TLS

// newClient returns a client that keeps its connection between samples, so that sampling adds a
// constant to the target's goroutines and open files, and no noise.
func newClient(opts Options) (*http.Client, error) {
	config, err := opts.TLS.Config(flagPrefix)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, DialContext: opts.Dial, MaxIdleConnsPerHost: 1}
	if opts.Dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{Transport: transport, CheckRedirect: stayOnOrigin}, nil
}

// stayOnOrigin follows a redirect only within one scheme, host and port. Any other is handed back
// as the response, so that nothing is sent to a server that the user did not name.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if origin(next.URL) != origin(via[0].URL) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
