package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/engines"
)

func discarded(ctx context.Context, t *transfer) (tally, error) {
	var job *backends.Job
	err := t.timed(func() (err error) {
		if job, err = t.backend.Start(ctx, t.job(connectors.Discard{}), backends.RunOptions{}); err != nil {
			return err
		}
		return job.Wait(ctx)
	})
	if err != nil {
		return tally{}, err
	}
	status, err := job.Status(ctx)
	if err != nil {
		return tally{}, err
	}
	return t.counted(*status.RowsOut), nil
}

func queried(ctx context.Context, t *transfer) (got tally, err error) {
	err = t.timed(func() error {
		reader, err := t.backend.Query(ctx, t.sales())
		if err != nil {
			return err
		}
		defer reader.Release()
		for reader.Next() {
			for _, id := range reader.Record().Column(0).(*array.Int64).Int64Values() {
				got.add(id)
			}
		}
		return reader.Err()
	})
	return got, err
}

func collected(ctx context.Context, t *transfer) (got tally, err error) {
	var sales []sale
	err = t.timed(func() (err error) {
		sales, err = backends.Collect[sale](ctx, t.backend, t.sales())
		return err
	})
	for _, s := range sales {
		got.add(s.ID)
	}
	return got, err
}

func eachBatch(ctx context.Context, t *transfer) (got tally, err error) {
	err = t.write(ctx, arrowio.ForEachBatch(func(_ context.Context, _ int64, sales []arrowio.Changed[sale]) error {
		for _, s := range sales {
			got.add(s.Row.ID)
		}
		return nil
	}))
	return got, err
}

func eachRow(ctx context.Context, t *transfer) (got tally, err error) {
	err = t.write(ctx, arrowio.ForEach(func(_ context.Context, _ connectors.Change, s sale) error {
		got.add(s.ID)
		return nil
	}))
	return got, err
}

func toFiles(format connectors.Format) func(context.Context, *transfer) (tally, error) {
	return func(ctx context.Context, t *transfer) (tally, error) {
		dir, err := os.MkdirTemp(t.dir, "sales-")
		if err != nil {
			return tally{}, err
		}
		defer os.RemoveAll(dir)
		files := connectors.Files{Path: dir, Format: format}
		if err := t.write(ctx, files); err != nil {
			return tally{}, err
		}
		return t.tally(ctx, expr.CreateSource("written", files, saleColumns...))
	}
}

func toKafka(ctx context.Context, t *transfer) (tally, error) {
	topics, err := openPipe(ctx, t.servers[engines.EnvKafka])
	if err != nil {
		return tally{}, err
	}
	defer topics.close()
	if err := t.write(ctx, connectors.Kafka{Brokers: []string{topics.Broker}, Topic: topics.In}); err != nil {
		return tally{}, err
	}
	end, err := topics.in.ReadLastOffset()
	return t.counted(end), err
}

func toPostgres(ctx context.Context, t *transfer) (got tally, err error) {
	conn, err := pgx.Connect(ctx, t.servers[engines.EnvPostgres])
	if err != nil {
		return got, err
	}
	defer conn.Close(ctx)
	table := fmt.Sprintf("egret_bench_%x", rand.Uint64())
	if _, err := conn.Exec(ctx, "CREATE TABLE "+table+" (id bigint, at timestamptz, customer text, price float8, quantity integer)"); err != nil {
		return got, err
	}
	defer func() {
		_, dropErr := conn.Exec(context.WithoutCancel(ctx), "DROP TABLE "+table)
		err = errors.Join(err, dropErr)
	}()
	config := conn.Config()
	err = t.write(ctx, connectors.Postgres{
		Host: config.Host, Port: int(config.Port), Database: config.Database, Table: table,
		Username: config.User, Password: connectors.SecretText(config.Password),
	})
	if err == nil {
		err = conn.QueryRow(ctx, "SELECT count(*), sum(id) FROM "+table).Scan(&got.Rows, &got.IDs)
	}
	return got, err
}

func toConsole(ctx context.Context, t *transfer) (tally, error) {
	err := t.write(ctx, connectors.Console{})
	return t.printed.tally, err
}

// printedSales tallies the lines that start with a number. The console writes whole lines.
type printedSales struct{ tally }

func (p *printedSales) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		first, _, _ := bytes.Cut(bytes.TrimLeft(line, " "), []byte(" "))
		if id, err := strconv.ParseInt(string(first), 10, 64); err == nil {
			p.add(id)
		}
	}
	return len(text), nil
}
