package client

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
)

// Nothing here connects: an address is only parsed.
func TestAPasswordLeavesLoopbackOnlyOverVerifiedTLS(t *testing.T) {
	const remote = "postgres://root@rw.invalid:4566/dev"
	for _, c := range []struct {
		target  backends.Target
		allowed bool
	}{
		{backends.Target{Address: remote}, true},
		{backends.Target{Address: "localhost:4566", Password: "hunter2"}, true},
		{backends.Target{Address: remote, Password: "hunter2"}, false},
		{backends.Target{Address: "postgres://root:hunter2@rw.invalid/dev"}, false},
		{backends.Target{Address: "postgres://root:hunter2@localhost,rw.invalid/dev?sslmode=disable"}, false},
		{backends.Target{Address: remote + "?sslmode=require", Password: "hunter2"}, false},
		{backends.Target{Address: remote + "?sslmode=verify-full", Password: "hunter2"}, true},
		{backends.Target{Address: remote, Password: "hunter2", TLS: &tls.Config{MinVersion: tls.VersionTLS12}}, true},
		{backends.Target{Address: remote, Password: "hunter2", Insecure: true}, true},
		{backends.Target{Address: "postgres://root:hunter2@localhost:port"}, false},
	} {
		_, err := configure(c.target)
		if c.allowed != (err == nil) || err != nil && (!errors.Is(err, backends.ErrRefused) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: allowed is %t, but got %v", c.target, c.allowed, err)
		}
	}
}
