// Package access reads what a user gives to reach a server: certificates, tokens and other secrets.
// Its errors name the flags that these came from, which share a prefix such as "--target".
package access

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS says how to trust a server, and how to prove who is asking.
type TLS struct {
	// CAFile holds the PEM certificates to trust, in place of the system's.
	CAFile string
	// CertFile and KeyFile hold a client certificate. They are read at each handshake, since
	// certificates are renewed. KeyFile may be empty if CertFile holds the key too.
	CertFile, KeyFile string
	// Insecure accepts any server certificate.
	Insecure bool
	// AnyName checks who signed the certificate, but not the name in it. It is for a tunnel that
	// already vouches for its other end, where the URL's host means nothing.
	AnyName bool
}

// Config checks the files, and returns a client's configuration.
func (t TLS) Config(flagPrefix string) (*tls.Config, error) {
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: t.Insecure,
	}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w. Check %s-ca", t.CAFile, withoutPath(err), flagPrefix)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate. Check %s-ca", t.CAFile, flagPrefix)
		}
	}
	if t.AnyName && !t.Insecure {
		config.InsecureSkipVerify, config.VerifyConnection = true, verifySigner(config.RootCAs)
	}
	if t.CertFile == "" {
		if t.KeyFile != "" {
			return nil, fmt.Errorf("%s-key needs its certificate. Add %[1]s-cert", flagPrefix)
		}
		return config, nil
	}
	if _, err := t.certificate(); err != nil {
		return nil, fmt.Errorf("%w. Check %s-cert and %[2]s-key", err, flagPrefix)
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return t.certificate()
	}
	return config, nil
}

// verifySigner does what crypto/tls does, but for the check of the name.
func verifySigner(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			opts.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(opts); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

func (t TLS) certificate() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(t.CertFile, cmp.Or(t.KeyFile, t.CertFile))
	if err != nil {
		return nil, fmt.Errorf("cannot load the client certificate %s: %w", t.CertFile, err)
	}
	return &certificate, nil
}
