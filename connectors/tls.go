package connectors

import (
	"errors"

	"github.com/egret/egret/internal/loopback"
)

// TLS describes an encrypted connection. The zero value verifies the server
// against the system's authorities. Files are PEM, at paths as seen by the
// process that connects: for a connector on a remote engine, that engine.
type TLS struct {
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string `config:"ca_file,path"`
	// CertFile and KeyFile hold the client's certificate and its key.
	CertFile string `config:"cert_file,path"`
	KeyFile  string `config:"key_file,path"`
	// SkipVerify accepts any server, and so any eavesdropper.
	SkipVerify bool `config:"skip_verify"`
}

// Validate reports a certificate without its key, or the reverse.
func (t *TLS) Validate() error {
	if t != nil && (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("a TLS client certificate needs both cert_file and key_file")
	}
	return nil
}

// encryption turns TLS on when a password would otherwise leave the machine
// in clear text and the user has not allowed that.
func encryption(declared *TLS, password Secret, insecure bool, hosts ...string) *TLS {
	if declared != nil || password.IsZero() || insecure {
		return declared
	}
	for _, host := range hosts {
		if !loopback.Is(host) {
			return &TLS{}
		}
	}
	return nil
}
