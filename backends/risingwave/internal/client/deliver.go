package client

import (
	"context"
	"io"
	"sync"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/console"
)

// printer writes to a console from several sinks at once.
type printer struct {
	mu  sync.Mutex
	out io.Writer
}

// hand gives rows to a sink of the client's. Changes is nil if all are inserts.
func (p *printer) hand(ctx context.Context, sink *plan.Sink, id int64, rows []types.Row, changes []connectors.Change) error {
	switch c := sink.Connector.(type) {
	case connectors.Console:
		p.mu.Lock()
		defer p.mu.Unlock()
		return console.Print(p.out, sink.Schema, rows, changes)
	case arrowio.Callback:
		record, err := arrowconv.Record(sink.Schema, rows)
		if err != nil {
			return err
		}
		defer record.Release()
		return c.Handle(ctx, arrowio.Batch{ID: id, Record: record, Changes: changes})
	}
	return nil
}
