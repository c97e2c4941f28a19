// Package tlsconfig reads the files that a TLS description names.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/egret/egret/connectors"
)

// Load returns a client's configuration, or nil for a nil description.
func Load(description *connectors.TLS) (*tls.Config, error) {
	if description == nil {
		return nil, nil
	}
	if err := description.Validate(); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: description.SkipVerify}
	if description.CAFile != "" {
		pem, err := os.ReadFile(description.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the TLS authorities: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", description.CAFile)
		}
	}
	if description.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(description.CertFile, description.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the TLS client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
