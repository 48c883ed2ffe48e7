package clientpool

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/client-go/rest"
)

// settings are the config that an entry was built from. They share no memory
// that is compared with the caller's, so a change made in place is noticed.
type settings struct {
	config        rest.Config // without its hooks
	hooks         hookSet
	ca, cert, key pinnedFile
}

func newSettings(cfg *rest.Config) (*settings, error) {
	// Not rest.CopyConfig, which is shallow and writes to the ExecProvider.
	s := &settings{config: *cfg, hooks: hooksOf(cfg).set()}
	c := &s.config
	c.Dial, c.Proxy, c.WrapTransport, c.Transport = nil, nil, nil, nil
	cfg.DeepCopyInto(&c.TLSClientConfig) // TLSClientConfig's method
	c.ExecProvider = cfg.ExecProvider.DeepCopy()
	c.AuthProvider = cfg.AuthProvider.DeepCopy()
	c.Impersonate.Groups = slices.Clone(cfg.Impersonate.Groups)
	c.Impersonate.Extra = maps.Clone(cfg.Impersonate.Extra)
	for name, values := range c.Impersonate.Extra {
		c.Impersonate.Extra[name] = slices.Clone(values)
	}

	var err error
	if s.ca, err = pinFile(c.CAFile, c.CAData); err != nil {
		return nil, fmt.Errorf("reading CAFile: %w", err)
	}
	if s.cert, err = pinFile(c.CertFile, c.CertData); err != nil {
		return nil, fmt.Errorf("reading CertFile: %w", err)
	}
	if s.key, err = pinFile(c.KeyFile, c.KeyData); err != nil {
		return nil, fmt.Errorf("reading KeyFile: %w", err)
	}
	return s, nil
}

// match reports whether an entry built from s can serve cfg. It runs on every
// call, so it compares in place rather than hashing.
func (s *settings) match(cfg *rest.Config) bool {
	return s.config.Host == cfg.Host &&
		s.hooks == hooksOf(cfg).set() &&
		sameTLS(&s.config.TLSClientConfig, &cfg.TLSClientConfig) &&
		sameUser(&s.config, cfg) &&
		sameTuning(&s.config, cfg) &&
		s.ca.unchanged() && s.cert.unchanged() && s.key.unchanged()
}

// sameServer reports whether what was discovered under s holds under other.
func (s *settings) sameServer(other *settings) bool {
	a, b := &s.config, &other.config
	return a.Host == b.Host && a.ServerName == b.ServerName && a.Insecure == b.Insecure &&
		bytes.Equal(a.CAData, b.CAData) && bytes.Equal(s.ca.content, other.ca.content) &&
		rest.IsConfigTransportTLS(*a) == rest.IsConfigTransportTLS(*b) &&
		s.hooks == other.hooks && sameTuning(a, b)
}

// sameConnection reports whether a connection that was made under s can serve
// other, as when only a token has changed. An exec plugin may give a certificate,
// which belongs to the connection.
func (s *settings) sameConnection(other *settings) bool {
	a, b := &s.config, &other.config
	return s.sameServer(other) && sameTLS(&a.TLSClientConfig, &b.TLSClientConfig) && a.ExecProvider == nil && b.ExecProvider == nil &&
		bytes.Equal(s.cert.content, other.cert.content) && bytes.Equal(s.key.content, other.key.content)
}

func sameTLS(a, b *rest.TLSClientConfig) bool {
	return a.Insecure == b.Insecure && a.ServerName == b.ServerName &&
		a.CAFile == b.CAFile && a.CertFile == b.CertFile && a.KeyFile == b.KeyFile &&
		bytes.Equal(a.CAData, b.CAData) && bytes.Equal(a.CertData, b.CertData) && bytes.Equal(a.KeyData, b.KeyData) &&
		slices.Equal(a.NextProtos, b.NextProtos)
}

func sameUser(a, b *rest.Config) bool {
	return a.BearerToken == b.BearerToken && a.BearerTokenFile == b.BearerTokenFile &&
		a.Username == b.Username && a.Password == b.Password &&
		a.Impersonate.UserName == b.Impersonate.UserName && a.Impersonate.UID == b.Impersonate.UID &&
		slices.Equal(a.Impersonate.Groups, b.Impersonate.Groups) &&
		maps.EqualFunc(a.Impersonate.Extra, b.Impersonate.Extra, slices.Equal[[]string]) &&
		deepEqual(a.ExecProvider, b.ExecProvider) && deepEqual(a.AuthProvider, b.AuthProvider)
}

func sameTuning(a, b *rest.Config) bool {
	return a.APIPath == b.APIPath && a.ContentType == b.ContentType && a.AcceptContentTypes == b.AcceptContentTypes &&
		a.UserAgent == b.UserAgent && a.DisableCompression == b.DisableCompression && a.Timeout == b.Timeout &&
		a.QPS == b.QPS && a.Burst == b.Burst && (a.RateLimiter == nil) == (b.RateLimiter == nil)
}

// deepEqual spares the usual case, two nils, the cost of reflection.
func deepEqual[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }
