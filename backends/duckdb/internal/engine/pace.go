//go:build cgo

package engine

import "time"

// How many bytes of a source's decoded records a batch may take. A job that is
// behind gains from large batches, in which more changes cancel.
const (
	// A sink may be slow for each batch and not for each row, so batches stay fairly large.
	leastBatchBytes = 8 << 20
	mostBatchBytes  = 96 << 20

	// deliveryTarget leaves a slow sink time to finish its batch when the job is stopped.
	deliveryTarget = 3 * time.Second
)

// paced returns the size of batch that sinks can take in good time, given how long they took over one.
func paced(size int, delivering time.Duration) int {
	return int(max(leastBatchBytes, min(mostBatchBytes, float64(size)*deliveryTarget.Seconds()/delivering.Seconds())))
}
