// Package postgresbackend is a small backend for plain PostgreSQL, written with
// nothing but Egret's public API. It runs bounded queries over in-memory rows
// and returns their results; whatever else it is asked for, it refuses.
//
// A backend is a dialect (dialect.go), a pure lowering and a client (this
// file), and one call of the conformance suite (postgres_test.go).
package postgresbackend

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Name is what profiles call the backend.
const Name = "postgres"

func init() { backends.Register(driver{}) }

type driver struct{}

func (driver) Name() string { return Name }

// program is one SELECT.
type program string

func (p program) String() string                    { return string(p) }
func (program) Guarantee(string) backends.Guarantee { return backends.ExactlyOnce }
func (program) Notes() []string {
	return []string{"PostgreSQL fails a query in which a float overflows or underflows."}
}

func (driver) Lower(p *plan.Plan, _ backends.Options) (backends.Program, error) {
	sink := p.Sinks[0]
	if _, returned := sink.Connector.(connectors.Results); !returned || len(p.Sinks) > 1 || !p.Bounded() {
		return nil, plan.Refuse(sink.Site, "postgres only returns the rows of a bounded query").Instead("use Backend.Query or Backend.Rows")
	}
	w := sqlgen.NewWriter(dialect, p)
	w.Override = func(step plan.Node) *sqlgen.Select {
		for _, field := range step.Props().Schema {
			if reason := unfit(field); reason != "" {
				w.Errors.Add(plan.Refuse(step.Props().Site, "postgres cannot hold column %q: %s", field.Name, reason))
			}
		}
		switch n := step.(type) {
		case *plan.Source:
			return values(w, n)
		case *plan.Join:
			if n.Kind == plan.Full && len(n.Keys) == 0 {
				w.Errors.Add(plan.Refuse(n.Site, "postgres has no full join without an equality"))
			}
		}
		return nil
	}
	query := w.Query(w.Sink(sink))
	return program(query), w.Errors.Err()
}

func values(w *sqlgen.Writer, source *plan.Source) *sqlgen.Select {
	rows, ok := source.Connector.(connectors.Rows)
	if !ok || source.ProcessingTime != "" {
		w.Errors.Add(plan.Refuse(source.Site, "postgres reads only in-memory rows, with no processing time"))
	}
	// A first row of NULLs, which is skipped, gives the columns their types even if there is no other.
	nulls, names := make([]string, len(source.Fields)), make([]string, len(source.Fields))
	for i, field := range source.Fields {
		nulls[i], names[i] = literal(types.Null(field.Type)), w.Quote(field.Name)
	}
	tuples := []string{strings.Join(nulls, ", ")}
	for _, row := range rows.Rows {
		cells := make([]string, len(source.Fields))
		for i, field := range source.Fields {
			cells[i] = literal(row[source.Declared.Index(field.Name)])
		}
		tuples = append(tuples, strings.Join(cells, ", "))
	}
	table := "VALUES (" + strings.Join(tuples, "), (") + ") OFFSET 1"
	if strings.ContainsRune(table, 0) {
		w.Errors.Add(plan.Refuse(source.Site, "postgres cannot hold NUL in a string"))
	}
	return &sqlgen.Select{Items: w.Items(source.Schema, ""), From: "(" + table + ") AS source (" + strings.Join(names, ", ") + ")"}
}

// engine connects anew for each query, so that it is safe for concurrent use.
type engine struct{ config *pgx.ConnConfig }

func (driver) Connect(_ context.Context, target backends.Target) (backends.Engine, error) {
	config, err := pgx.ParseConfig(target.Address)
	if err != nil {
		return nil, backends.Refusef("the address of postgres must be a postgres:// URL")
	}
	config.User, config.Password = cmp.Or(target.Username, config.User), cmp.Or(target.Password, config.Password)
	config.RuntimeParams["timezone"], config.RuntimeParams["jit"] = "UTC", "off"
	if target.TLS != nil {
		config.TLSConfig, config.Fallbacks = target.TLS.Clone(), nil
		config.TLSConfig.ServerName = config.Host
		return engine{config}, nil
	}
	target.Password = config.Password
	return engine{config}, target.CheckCleartext(config.Host)
}

// each calls f with the text of each row of a query.
func (e engine) each(ctx context.Context, query string, f func([][]byte) error) error {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return fmt.Errorf("%w to postgres: %w", backends.ErrUnreachable, err)
	}
	defer conn.Close(ctx)
	result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil).Read()
	for i := 0; i < len(result.Rows) && result.Err == nil; i++ {
		result.Err = f(result.Rows[i])
	}
	return result.Err
}

func (e engine) Query(ctx context.Context, d backends.Deployment) (array.RecordReader, error) {
	schema := d.Plan.Sinks[0].Schema
	var rows []types.Row
	err := e.each(ctx, d.Program.String(), func(cells [][]byte) (err error) {
		row := make(types.Row, len(schema))
		for i := 0; i < len(row) && err == nil; i++ {
			row[i], err = decode(schema[i].Type, cells[i])
		}
		rows = append(rows, row)
		return err
	})
	if err != nil {
		return nil, err
	}
	record, err := arrowconv.Record(schema, rows)
	if err != nil {
		return nil, err
	}
	defer record.Release()
	return array.NewRecordReader(record.Schema(), []arrow.Record{record})
}

func (e engine) Explain(ctx context.Context, d backends.Deployment) (string, error) {
	var text strings.Builder
	err := e.each(ctx, "EXPLAIN "+d.Program.String(), func(cells [][]byte) error {
		_, err := fmt.Fprintf(&text, "%s\n", cells[0])
		return err
	})
	return text.String(), err
}

func (engine) Start(context.Context, backends.Deployment) (backends.Run, error) {
	return nil, backends.Refusef("postgres runs queries, not jobs")
}

func (engine) Find(context.Context, string) (backends.Run, error) { return nil, backends.ErrNotFound }
func (engine) Drop(context.Context, string) error                 { return backends.ErrNotFound }
func (engine) Close() error                                       { return nil }
