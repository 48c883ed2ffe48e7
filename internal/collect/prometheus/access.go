package prometheus

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/caulk-dev/caulk/internal/collect/access"
)

// flagPrefix starts the names of the flags that [Options] come from.
const flagPrefix = "--prometheus"

// Options say how to reach a server. Errors name the flags that they come from.
type Options struct {
	// URL may have a path prefix, and parameters that go with every query.
	URL string
	// Token is a bearer token, and Password goes with User. A file takes the place of either.
	Token, TokenFile             string
	User, Password, PasswordFile string
	// Headers are each "Name: value", or "@FILE" for a file of such lines.
	Headers []string
	TLS     access.TLS
	// Match is added to every query.
	Match []Matcher
	// Timeout is how long one request may take. 0 means DefaultTimeout.
	Timeout time.Duration
	// Backoff is the wait before the first retry, which then doubles. 0 means half a second.
	Backoff time.Duration
	// Waiting, if it is set, is told of each wait that is long enough to notice. Calls may overlap.
	Waiting func(cause string, wait time.Duration)
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The text is left out, since it may hold a password.
		return nil, errors.New("--prometheus takes a URL with its scheme, such as http://localhost:9090")
	}
	u.Fragment, u.RawPath = "", ""
	u.Path = strings.TrimRight(u.Path, "/")
	for _, page := range []string{"/api/v1/query_range", "/api/v1/query", "/api/v1", "/graph"} {
		u.Path = strings.TrimSuffix(u.Path, page)
	}
	return u, nil
}

// header returns what goes with every request, and the texts that must never be shown.
func (o Options) header(u *url.URL) (header http.Header, secrets []string, err error) {
	if header, err = o.extraHeaders(); err != nil {
		return nil, nil, err
	}
	password := strings.TrimSpace(o.Password)
	if o.PasswordFile != "" {
		if password, err = access.Secret(o.PasswordFile, "--prometheus-password-file"); err != nil {
			return nil, nil, err
		}
	}
	var token string
	user := o.User
	if user == "" && u.User != nil {
		user = u.User.Username()
		if inURL, ok := u.User.Password(); ok {
			password = inURL
		}
	}
	switch {
	case user != "" && o.TokenFile != "":
		return nil, nil, errors.New("a server takes a token or a user, not both. Leave out --prometheus-token-file or the user")
	case user == "" && o.PasswordFile != "":
		return nil, nil, errors.New("--prometheus-password-file needs --prometheus-user")
	case user != "":
		token = base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		header.Set("Authorization", "Basic "+token)
	default:
		if token, err = access.Token(o.Token, o.TokenFile, flagPrefix); err != nil {
			return nil, nil, fmt.Errorf("%w. Check the token for Prometheus", err)
		}
		if token != "" && header.Get("Authorization") == "" {
			header.Set("Authorization", "Bearer "+token)
		}
	}
	secrets = []string{token, password}
	for _, values := range []map[string][]string{header, u.Query()} {
		for _, list := range values {
			for _, value := range list {
				secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
			}
		}
	}
	return header, secrets, nil
}

func (o Options) extraHeaders() (http.Header, error) {
	header := http.Header{}
	for _, text := range o.Headers {
		if path, ok := strings.CutPrefix(text, "@"); ok {
			var err error
			if text, err = access.Secret(path, "--prometheus-header"); err != nil {
				return nil, err
			}
		}
		for line := range strings.Lines(text) {
			name, value, ok := strings.Cut(line, ":")
			if value = strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, errors.New("--prometheus-header takes 'Name: value', or @FILE for a file of such lines")
			}
			header.Add(name, value)
		}
	}
	return header, nil
}
