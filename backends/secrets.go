package backends

import (
	"os"
	"sync"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/loopback"
)

// CheckCleartext refuses to send credentials unencrypted to a host beyond
// loopback, unless the profile allows it. A driver calls it before it connects
// without TLS. Credentials in the address itself are for the driver to add.
func (t Target) CheckCleartext(host string) error {
	if t.Insecure || loopback.Is(host) || (t.Token == "" && t.Password == "" && len(t.Headers) == 0) {
		return nil
	}
	return Refusef("credentials would go to %s in clear text; use TLS, or set insecure: true in the profile", host)
}

// A vault resolves the secrets of one start or connection.
type vault struct {
	redactor *redactor
	mu       sync.Mutex
	fault    error
}

func (v *vault) reveal(secret connectors.Secret) string {
	value, err := secret.Reveal(func(variable string) (string, bool) {
		part, ok := os.LookupEnv(variable)
		v.redactor.remember(part)
		return part, ok
	})
	if err != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.fault = Refusef("%w", err)
		return secret.String()
	}
	v.redactor.remember(value)
	return value
}

// err reports a secret that could not be resolved.
func (v *vault) err() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.fault
}
