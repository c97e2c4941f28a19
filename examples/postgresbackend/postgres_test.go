package postgresbackend

import (
	"os"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/expr/op"
)

func TestConformance(t *testing.T) {
	address := os.Getenv("EGRET_POSTGRES")
	if address == "" {
		leave := t.Skip
		if os.Getenv("CI") != "" {
			leave = t.Fatal
		}
		leave("EGRET_POSTGRES does not name a PostgreSQL server")
	}
	differs := map[string]string{}
	for _, name := range []string{"floats/exp", "floats/degrees", "floats/radians", "float_pairs/add", "float_pairs/mul", "float_pairs/div"} {
		differs["scalar/"+name] = "PostgreSQL fails where a float overflows or underflows"
	}
	conformance.Run(t, conformance.Backend{
		Profile: backends.Profile{Backend: Name, Address: address},
		Partial: true, Differs: differs, Unreliable: []*op.Op{op.Exp},
	})
}
