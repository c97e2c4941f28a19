package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/enginetest"
)

// A feed writes the change events of one table as Debezium does.
type feed struct {
	t     *testing.T
	topic *enginetest.Topic
	rows  map[int]string
}

func newFeed(t *testing.T) *feed { return &feed{t, enginetest.NewTopic(t, 2), map[int]string{}} }

func (f *feed) source() connectors.Source {
	source := f.topic.Connector()
	source.Format = connectors.Debezium{Key: []string{"id"}}
	return source
}

func (f *feed) send(id int, event []byte) {
	f.topic.Send(f.t, enginetest.Record{Partition: id % 2, Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: event})
}

func (f *feed) put(id int, fields string) {
	before, op := f.rows[id], "u"
	if before == "" {
		before, op = "null", "c"
	}
	f.rows[id] = fmt.Sprintf(`{"id":%d,%s}`, id, fields)
	f.send(id, fmt.Appendf(nil, `{"before":%s,"after":%s,"source":{"db":"shop"},"op":%q,"ts_ms":1709294400000}`, before, f.rows[id], op))
}

func (f *feed) remove(id int) {
	f.send(id, fmt.Appendf(nil, `{"before":%s,"after":null,"op":"d"}`, f.rows[id]))
	f.send(id, nil) // The tombstone that lets Kafka compact the key away.
	delete(f.rows, id)
}

func TestTheTableFollowsTheChanges(t *testing.T) {
	schema, err := os.ReadFile("schema.sql")
	must(t, err)
	columns := string(schema[strings.Index(string(schema), "(")+1 : strings.LastIndex(string(schema), ")")])

	for _, name := range []string{"duckdb", "flink"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			orders, customers, table := newFeed(t), newFeed(t), enginetest.NewTable(t, columns)
			sink := table.Connector()
			sink.Upsert = true
			profile := enginetest.Profile(t, name)
			profile.Sources = map[string]connectors.Source{"orders": orders.source(), "customers": customers.source()}
			profile.Sinks = map[string]connectors.Sink{"revenue": sink}
			backend, err := backends.Open(profile)
			must(t, err)
			ctx := enginetest.Context(t)
			t.Cleanup(func() { must(t, errors.Join(backend.Drop(ctx, job().Name()), backend.Close())) })

			var running *backends.Job
			await := func(want ...string) {
				t.Helper()
				enginetest.Eventually(t, func() error {
					got := table.JSON(t)
					if slices.Equal(got, want) {
						return nil
					}
					if status, err := running.Status(ctx); err != nil || status.Cause != "" {
						t.Fatalf("the job is in trouble: %s %v", status.Cause, err)
					}
					return fmt.Errorf("got %v, want %v", got, want)
				})
			}

			customers.put(1, `"region":"north"`)
			customers.put(2, `"region":"south"`)
			orders.put(10, `"customer_id":1,"amount":"10.50","status":"paid"`)
			orders.put(11, `"customer_id":1,"amount":"4.25","status":"paid"`)
			orders.put(12, `"customer_id":2,"amount":"7.00","status":"paid"`)
			orders.put(13, `"customer_id":2,"amount":"99.00","status":"open"`)
			orders.put(14, `"customer_id":3,"amount":"1.01","status":"paid"`) // Before its customer.
			running, err = backend.Start(ctx, job(), backends.RunOptions{})
			must(t, err)
			await(`{"region":"north","orders":2,"revenue":14.75}`, `{"region":"south","orders":1,"revenue":7.00}`)

			customers.put(3, `"region":"west"`)
			orders.put(13, `"customer_id":2,"amount":"90.00","status":"paid"`)
			orders.remove(10)
			await(`{"region":"north","orders":1,"revenue":4.25}`, `{"region":"south","orders":2,"revenue":97.00}`,
				`{"region":"west","orders":1,"revenue":1.01}`)

			// Regions that lose their last order go, also when that happens while the job is stopped.
			must(t, running.Stop(ctx))
			customers.put(2, `"region":"north"`)
			orders.put(14, `"customer_id":3,"amount":"1.01","status":"refunded"`)
			running, err = backend.Start(ctx, job(), backends.RunOptions{})
			must(t, err)
			await(`{"region":"north","orders":3,"revenue":101.25}`)
		})
	}
}

func TestProfilesCompile(t *testing.T) {
	config, err := backends.LoadConfig("egret.yaml")
	must(t, err)
	for _, name := range []string{"duckdb", "flink"} {
		profile, err := config.Profile(name)
		must(t, err)
		compiled, err := backends.Compile(job(), profile, backends.RunOptions{})
		must(t, err)
		if got := compiled.Program.Guarantee("revenue"); got != backends.ExactlyOnce && got != backends.Idempotent {
			t.Errorf("%s promises %s", name, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
