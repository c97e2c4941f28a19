package compile

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

type refusal struct {
	job  expr.Job
	want string
	line int
}

func here() int {
	_, _, line, _ := runtime.Caller(2)
	return line
}

// refused expects one error, at the line of this call.
func refused(want string, table expr.Table) refusal {
	return refusal{jobOf(table, connectors.Console{}), want, here()}
}

func refusedSink(want string, sink expr.Sink) refusal {
	return refusal{expr.NewJob("job", sink), want, here()}
}

func TestEachMistakeGivesOneErrorAtItsLine(t *testing.T) {
	s, other, table := stream("s"), stream("other"), bounded("table")
	counts := s.GroupBy(id).Agg(expr.Count().As("n"))
	sameID := id.Of(s).Eq(id.Of(other))
	keyed, upserts := stream("keyed").PrimaryKey(id), connectors.Kafka{Topic: "t", Upsert: true}
	plain := expr.CreateSource("plain", kafka, when, id)
	near := when.Of(plain).Between(when.Of(s), when.Of(s).Add(time.Hour))
	upper := &op.Function{Name: "f", Params: []types.Type{types.String}, Result: types.String, Implementations: []op.Implementation{op.SQL{For: "x"}}}

	for _, c := range []refusal{
		refused(`no column "amont"; did you mean "amount"?`, s.Filter(col.Float64("amont").Gt(lit.Int(0)))),
		refused(`no column "Amount"; did you mean "amount"?`, s.Select(col.Float64("Amount")).Filter(col.Float64("Amount").IsNaN())),
		refused(`"id" is declared int32, but its value here is int64`, s.Select(col.Int32("id"))),
		refused(`"small" is declared int32, but its value here is int64`, s.Mutate(small.Set(small.Add(small)))),
		refused(`"text" is declared time, but its value here is string`, s.Select(col.Time("text"))),
		refused("int_div needs an integer, not float64", s.Select(amount.IntDiv(id).As("x"))),
		refused("past 38 digits", s.Select(price.Mul(price).Mul(price).Mul(price).As("x"))),
		refused("cannot cast float64 to string", s.Select(amount.Text().As("x"))),
		refused("cannot be of type string", s.Select(amount.Cast(types.String).As("x"))),
		refused("overflows int64", s.Select(lit.Int(1<<62).Mul(lit.Int(2)).As("x"))),
		refused("is not RE2", s.Filter(text.Matches(`a(?=b)`))),
		refused("can match the empty string", s.Select(text.ReplaceMatches(`a*`, "").As("x"))),
		refused("not an IANA time zone", s.Select(when.InZone("Mars/Olympus").Hour().As("x"))),
		refused("is not followed by one of", s.Select(when.Format("%Q").As("x"))),
		refused("UTF-8 with no NUL", s.Filter(text.Eq(lit.String("a\x00")))),
		refused("no day 2023-02-29", s.Filter(when.Date().Eq(lit.Date(2023, 2, 29)))),
		refused("a value is missing", s.Filter(amount.Gt(nil))),
		refused("a value is missing", s.Select(nil)),
		refused("a table is missing", s.Union(expr.Table{})),
		refused(`two outputs are named "id"`, s.Select(id, small.As("id"))),
		refused("takes string as operand 1", s.Select(expr.Native[expr.Str](upper, id).As("x"))),

		refused("aggregate sum is not allowed here", s.Filter(amount.Sum().Gt(amount))),
		refused("aggregate max is not allowed here", s.Agg(amount.Max().Sum().As("x"))),
		refused("neither a key of the group nor inside an aggregate", s.GroupBy(id).Agg(text)),
		refused("Where applies to aggregates", s.GroupBy(id).Agg(id.Where(amount.IsNaN()).As("x"))),
		refused("row_number needs a frame", s.Select(expr.RowNumber().As("x"))),
		refused("rank needs an order", s.Select(expr.Rank().Over(expr.PartitionBy(id)).As("x"))),
		refused("a key cannot be of type array<string>", s.GroupBy(text.Split(",").As("parts")).Agg()),

		refused(`"amount" is ambiguous`, s.Join(other, sameID).Select(amount)),
		refused(`"id" is ambiguous`, s.LeftJoin(other, sameID).Select(id)),
		refused(`"id" is ambiguous`, s.Join(s, id.Of(s).Gt(lit.Int(0))).Select(expr.Count().Over(expr.Frame{}).As("n"))),
		refused("does not reach this step", s.Select(id.Of(other))),
		refused("have different columns", s.Select(id).Union(other.Select(text))),
		refused("must be a whole predicate", s.Filter(expr.Exists(other, sameID).Or(amount.IsNaN()))),
		refused(`two sources are named "s"`, s.Union(expr.CreateSource("s", kafka, when, id, small, amount, price, text))),
		refused("differ only in letter case", expr.CreateSource("cases", kafka, id, col.Int64("ID"))),
		refused("row 1 has 0 values for 1 columns", expr.CreateSource("rows", connectors.Rows{Rows: []types.Row{{}}}, id)),
		refused("applies to a source", s.Filter().Watermark(when, time.Second)),

		refused("whole milliseconds", s.Tumble(when, 60).Agg(total.Set(amount.Sum()))),
		refused("not a multiple of its slide", s.Hop(when, 10*time.Second, 3*time.Second).Agg()),
		refused("declare one with Watermark", plain.Tumble(when, time.Minute).Agg()),
		refused("after a window, use expr.WindowTime", s.Tumble(when, time.Minute).Agg().Tumble(expr.WindowEnd, time.Hour).Agg()),
		refused("needs a time with a watermark", s.Tumble(when.Add(time.Hour), time.Minute).Agg()),
		refused("needs an append-only input", s.GroupBy(id).KeepLast(when).Tumble(when, time.Minute).Agg()),
		refused("a join within a time needs a time with a watermark", s.Join(plain, near).Select(text)),
		refused("cannot be sorted", s.OrderBy(amount.Asc())),
		refused("depend on how rows arrive", s.Limit(3)),
		refused("cannot keep 0 rows", table.Limit(0)),

		refusedSink("is append-only, but the step «aggregate n = count_rows() per id»", expr.CreateSink("out", counts, kafka)),
		refusedSink("upserts by (n), but the result's key is (id)", expr.CreateSink("out", counts, connectors.Kafka{Topic: "t", Upsert: true, Key: []string{"n"}})),
		refusedSink("loses the key (id); a row may match several", expr.CreateSink("out", keyed.LeftJoin(table, id.Of(keyed).Eq(id.Of(table))).Select(id.Of(keyed)), upserts)),
		refusedSink("nothing makes the result's rows unique; use GroupBy", expr.CreateSink("out", s, upserts)),
		refusedSink("loses the key (id); keep those columns", expr.CreateSink("out", counts.Drop(id), connectors.Kafka{Topic: "t", Upsert: true})),
		refusedSink(`two columns named "at"`, expr.CreateSink("out", s.Join(other, sameID), kafka)),
		refusedSink("has no connector", expr.CreateSink("out", s, nil)),
	} {
		_, err := Job(c.job, Options{})
		var errs plan.Errors
		if !errors.As(err, &errs) || !errors.Is(err, plan.ErrRefused) || len(errs) != 1 {
			t.Errorf("line %d: want one refusal, got: %v", c.line, err)
			continue
		}
		if file, line := errs[0].Site.Position(); !strings.HasSuffix(file, "errors_test.go") || line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("line %d: want %q, got: %v", c.line, c.want, err)
		}
	}
}

func TestMistakesComeTogether(t *testing.T) {
	counts := stream("s").Filter(col.String("txt").In("a"), col.Int64("idd").In(1)).GroupBy(id).Agg(expr.Count().As("n"))
	_, err := Job(jobOf(counts, kafka), Options{})
	for _, want := range []string{`"txt"`, `"idd"`, "append-only"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s is not in: %v", want, err)
		}
	}
}

func TestZeroValuesAreRefusedWithoutPanic(t *testing.T) {
	var (
		table expr.Table
		num   expr.NumCol
		at    expr.TimeCol
	)
	s := stream("s")
	for i, bad := range []expr.Table{
		table, table.Filter(nil), s.Select(num), s.Select(num.Set(num.Of(table))), s.Drop(nil), s.Rename(nil, ""), s.Tumble(nil, time.Second).Agg(nil),
		expr.Windowed{}.Agg(), expr.Sessions{}.Agg(), expr.Grouped{}.Agg(), s.Watermark(at, 0), s.PrimaryKey(nil), s.Session(at, 0).GroupBy(nil).Agg(),
		s.Select(expr.Cases[expr.Num]{}.ElseNull().As("x")), s.Select(expr.Date{}.Year().As("x")), s.GroupBy(nil).Top(1, expr.SortKey{}),
		s.AsOfJoin(s.View(), nil, nil, nil), expr.Unnest[expr.Num](s, nil, nil), expr.Extension{}.Table(), s.Filter(expr.Exists(table)),
		s.Select(expr.Scalar[expr.Num](s, nil).As("x")), s.Select(lit.Null[expr.Num](nil).As("x")), s.Select(col.Array[expr.Num]("a", nil)),
	} {
		if _, err := Job(jobOf(bad, kafka), Options{}); !errors.Is(err, plan.ErrRefused) {
			t.Errorf("table %d: got %v", i, err)
		}
	}
	for _, job := range []expr.Job{{}, expr.NewJob("job", expr.Sink{})} {
		if _, err := Job(job, Options{}); !errors.Is(err, plan.ErrRefused) || len(job.Sources()) != 0 {
			t.Errorf("got %v", err)
		}
	}
}
