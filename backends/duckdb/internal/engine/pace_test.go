//go:build cgo

package engine

import (
	"testing"
	"time"
)

func TestSlowSinksGetSmallerBatches(t *testing.T) {
	for _, c := range []struct {
		size       int
		delivering time.Duration
		want       int
	}{
		{8 << 20, 0, mostBatchBytes},
		{8 << 20, time.Millisecond, mostBatchBytes},
		{8 << 20, deliveryTarget / 2, 16 << 20},
		{80 << 20, deliveryTarget * 4, 20 << 20},
		{8 << 20, time.Hour, leastBatchBytes},
	} {
		if got := paced(c.size, c.delivering); got != c.want {
			t.Errorf("after %d bytes in %v the next batch has %d, want %d", c.size, c.delivering, got, c.want)
		}
	}
}
