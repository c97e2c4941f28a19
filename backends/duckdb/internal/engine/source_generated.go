//go:build cgo

package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/connectors"
)

// generatedReader counts rows out at a pace.
type generatedReader struct {
	*input
	connectors.Generated
	began time.Time
	first int64
}

func openGenerated(in *input, generated connectors.Generated) reader {
	return &generatedReader{in, generated.WithDefaults(), time.Now(), in.state.Rows}
}

func (*generatedReader) close() {}

func (r *generatedReader) read(ctx context.Context) (progress, error) {
	from, due := r.state.Rows, r.Count
	if due == 0 {
		due = r.first + 1 + int64(time.Since(r.began).Seconds()*float64(r.PerSecond))
	}
	to := min(due, from+batchRows)
	if to > from {
		load, err := codec.ForGenerated(r.Source, r.Generated, fmt.Sprint(from, ", ", to), r.blocks)
		if err == nil {
			_, err = r.load(ctx, records{Load: load, blocks: 1, position: func(_ int, ordinal int64) string {
				return fmt.Sprint("row ", from+ordinal)
			}})
		}
		if err != nil {
			return progress{}, err
		}
	}
	r.state.Rows = to
	p := progress{moved: to > from, reached: r.state.Latest, behind: to < due, again: time.Now(), done: to == r.Count, complete: to == r.Count}
	if r.Count > 0 {
		p.share = new(float64(to) / float64(r.Count))
	} else if !p.behind {
		p.again = p.again.Add(time.Second / time.Duration(min(r.PerSecond, 10)))
	}
	return p, nil
}
