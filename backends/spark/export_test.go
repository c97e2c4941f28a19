package spark

import (
	"context"

	"github.com/egret/egret/backends"
)

// HasSession reports whether the server holds a session for a job.
func HasSession(ctx context.Context, address, job string) (bool, error) {
	connected, err := driver{}.Connect(ctx, backends.Target{Address: address})
	if err != nil {
		return false, err
	}
	defer connected.Close()
	_, open, err := connected.(*engine).locate(ctx, job)
	return open, err
}
