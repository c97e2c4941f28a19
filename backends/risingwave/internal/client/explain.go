package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/internal/console"
)

// Explain implements [backends.Engine]. A statement can be explained only once
// what it reads exists, so the job is set up apart, paused and without its sinks.
func (e *Engine) Explain(ctx context.Context, d backends.Deployment) (string, error) {
	p := programOf(d)
	if err := e.checkStreams(p); err != nil {
		return "", err
	}
	var text strings.Builder
	err := e.scratch(ctx, p, func(w *workspace) error {
		explain := func(title, statement string) error {
			rows, err := w.texts(ctx, "EXPLAIN "+statement)
			fmt.Fprintf(&text, "-- %s\n%s\n", console.Printable(title), strings.Join(slices.Concat(rows...), "\n"))
			return err
		}
		for _, statement := range p.Setup {
			kind := statement.Creates.Kind
			if kind == lower.Sink || kind == lower.MaterializedView {
				if err := explain(dialect.Quote(statement.Creates.Name), statement.SQL); err != nil {
					return err
				}
			}
			if kind != lower.Sink && kind != lower.Subscription && kind != "" {
				if err := w.run(ctx, statement); err != nil {
					return err
				}
			}
		}
		for _, output := range p.Outputs {
			if output.Query != "" {
				if err := explain(output.Sink.Name, output.Query); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return text.String(), err
}
