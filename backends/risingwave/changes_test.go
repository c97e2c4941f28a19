package risingwave_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

type keyTotal struct {
	Key   string `egret:"k"`
	Total int64  `egret:"total"`
}

// reporting sends each batch as text, and then fails if that batch has the id failAt.
func reporting(batches chan<- string, failAt int64) expr.Job {
	sink := arrowio.ForEachBatch(func(_ context.Context, id int64, rows []arrowio.Changed[keyTotal]) error {
		if batches <- fmt.Sprint(id, rows); id == failAt {
			return errFull
		}
		return nil
	})
	return expr.NewJob("j", expr.CreateSink("totals", readings(topic).GroupBy(key).Agg(total.Set(amount.Sum())), sink))
}

var errFull = errors.New("the queue is full")

func (s *server) change(rows ...string) {
	s.with(func() {
		for _, row := range rows {
			s.changes = append(s.changes, strings.Fields(row))
		}
	})
}

func TestAFailedBatchComesAgainUnderItsID(t *testing.T) {
	s, batches := newServer(t), make(chan string, 10)
	s.change("a 1 Insert 100", "a 3 UpdateInsert 200", "a 1 UpdateDelete 200", "b 5 Insert 300")
	first, second := "100 [{insert {a 1}}]", "200 [{delete {a 1}} {insert {a 3}}]"
	for _, run := range []struct {
		failAt int64
		want   []string
	}{{100, []string{first}}, {200, []string{first, second}}, {300, []string{second, "300 [{insert {b 5}}]"}}} {
		job, err := start(t, s, reporting(batches, run.failAt), backends.RunOptions{})
		must(t, err)
		fails(t, job.Wait(t.Context()), errFull, `sink "totals"`)
		for _, want := range run.want {
			same(t, want, <-batches)
		}
		same(t, 0, len(batches))
		same(t, backends.Failed, status(t, job).State)
		if catalog := strings.Join(s.catalog(), " "); strings.Contains(catalog, "(reading)") {
			t.Errorf("the failed job still reads: %s", catalog)
		}
	}
	same(t, 1, len(s.statements("CURSOR .* FULL$")))
}

func TestDeliveryOutlivesACutConnection(t *testing.T) {
	s, batches := newServer(t), make(chan string, 10)
	s.snapshot = [][]string{{"z", "9"}}
	job, err := start(t, s, reporting(batches, -1), backends.RunOptions{})
	must(t, err)
	same(t, "0 [{insert {z 9}}]", <-batches)
	s.change("a 1 Insert 100")
	same(t, "100 [{insert {a 1}}]", <-batches)

	s.with(func() {
		s.script = func(sql string) *answer {
			if !strings.HasPrefix(sql, "FETCH") {
				return nil
			}
			s.script, s.changes = nil, append(s.changes, strings.Fields("b 2 Insert 200"))
			return &answer{hangUp: true}
		}
	})
	same(t, "200 [{insert {b 2}}]", <-batches)

	_, err = start(t, s, reporting(batches, -1), backends.RunOptions{})
	fails(t, err, backends.ErrAlreadyRunning, "j")
	other, err := open(t, s.profile()).Find(t.Context(), "j")
	must(t, err)
	must(t, other.Stop(t.Context()))
	must(t, job.Wait(t.Context()))
	same(t, 0, len(batches))
}

func TestABatchLongerThanAFetchStaysWhole(t *testing.T) {
	s, batches := newServer(t), make(chan string, 10)
	fetches := [][][]string{{{"a", "1", "Insert", "100"}}, {{"b", "2", "Insert", "100"}}} // the first timed out halfway
	s.script = func(sql string) *answer {
		if !strings.HasPrefix(sql, "FETCH") || len(fetches) == 0 {
			return nil
		}
		reply := &answer{rows: fetches[0]}
		fetches = fetches[1:]
		return reply
	}
	_, err := start(t, s, reporting(batches, -1), backends.RunOptions{})
	must(t, err)
	same(t, "100 [{insert {a 1}} {insert {b 2}}]", <-batches)
}

func TestAReplayIsPrintedOnceAndFinishes(t *testing.T) {
	s := newServer(t)
	s.snapshot = [][]string{{"seven"}}
	words := expr.CreateSource("words", connectors.Rows{Stream: true, Rows: []types.Row{{types.StringValue("seven")}}}, key)
	var output strings.Builder
	profile := s.profile()
	profile.Output = &output
	for range 2 {
		job, err := open(t, profile).Start(t.Context(), expr.NewJob("j", expr.CreateSink("shown", words, connectors.Console{})), backends.RunOptions{})
		must(t, err)
		must(t, job.Wait(t.Context()))
		same(t, backends.Finished, status(t, job).State)
	}
	same(t, 1, strings.Count(output.String(), "seven"))
	same(t, 1, len(s.statements("^INSERT INTO words")))
}

func TestNestedValuesAreDecoded(t *testing.T) {
	s := newServer(t)
	point := types.Struct(types.Field{Name: "d", Type: types.Decimal(20, 2)}, types.Field{Name: "t", Type: types.Time}, types.Field{Name: "b", Type: types.Bytes})
	schema := types.Schema{{Name: "points", Type: types.Array(point)}, {Name: "m", Type: types.Map(types.Int32, types.Float64)}}
	s.answers("SELECT\n", answer{rows: [][]string{{
		`[{"b": "\\x00ff", "d": "123456789012345678.5", "t": "2024-03-01T12:00:00.250+00:00"}, null, {"b": null, "d": null, "t": null}]`,
		`{"1": "NaN", "2": 1e21}`,
	}}})
	rows, err := open(t, s.profile()).Rows(t.Context(), expr.CreateSource("nested", connectors.Rows{}, expr.Columns(schema)...))
	must(t, err)
	same(t, `[[[{d: 123456789012345678.50, t: 2024-03-01T12:00:00.250000Z, b: AP8=}, NULL, {d: NULL, t: NULL, b: NULL}] {1: NaN, 2: 1e+21}]]`, fmt.Sprint(rows))
}
