package compile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

func TestResultTypes(t *testing.T) {
	for want, values := range map[string][]expr.Num{
		"int64":         {small.Add(small), small.Neg(), small.Round(0), small.IntDiv(small), expr.Coalesce(small, id)},
		"int32":         {text.Length(), when.Year(), expr.Greatest(small, lit.Int(1))},
		"float64":       {small.Div(small), price.Div(price), price.Mul(amount), id.Sqrt(), expr.If(amount.IsNaN(), id, amount)},
		"decimal(11,2)": {price.Add(price), lit.Int(1).Sub(price), price.Round(1)},
		"decimal(21,4)": {price.Mul(price)},
		"decimal(22,2)": {price.Add(id)},
		"decimal(9,0)":  {price.Floor()},
	} {
		for i, value := range values {
			if got := compiled(t, bounded("t").Select(value.As("x")), kafka).Sinks[0].Schema[0].Type.String(); got != want {
				t.Errorf("%s value %d is %s", want, i, got)
			}
		}
	}
}

func TestOnlyWhatCanOverflowIsGuarded(t *testing.T) {
	for i, c := range []struct {
		value expr.Num
		fails bool
	}{
		{small.Add(small).Mul(lit.Int(1000)), false},
		{small.Mul(small), false},
		{small.Mul(small).Mul(lit.Int(2)), true}, // (-2^31)² × 2 is 2^63
		{small.Abs(), false},
		{id.Abs(), true},
		{id.Add(lit.Int(1)), true},
		{id.Mod(lit.Int(100)).Mul(small), false},
		{id.Mod(lit.Int(100)).Cast(types.Int32), false},
		{id.IntDiv(lit.Int(2)), false},
		{id.IntDiv(small), true},
		{id.Cast(types.Int32), true},
		{small.Cast(types.Decimal(12, 2)), false},
		{price.Mul(price), false},
		{when.Sub(when).Millis(), false},
		{amount.Mul(amount), false},
		{small.Times(24 * time.Hour).Millis(), false},
		{when.Epoch(time.Millisecond).Times(24 * time.Hour).Millis(), true},
	} {
		p := compiled(t, bounded("t").Select(c.value.As("x")), kafka)
		if got := last[*plan.Project](t, p).Outputs[0].Expr; got.MayFail != c.fails {
			t.Errorf("case %d, %s: MayFail is %t", i, got, got.MayFail)
		}
	}
}

func TestAMovedTimeIsKeptInRange(t *testing.T) {
	for want, moved := range map[string]expr.Time{
		"case(at < 9999-12-31T23:00:00.000000Z,":  when.Add(time.Hour),
		"case(at >= 0001-03-01T00:00:00.000000Z,": when.AddMonths(-2),
		"case(at < 9999-12-29T00:00:00.000000Z,":  when.AddInterval(lit.Int(1).Add(lit.Int(2)).Times(24 * time.Hour)),
		"NULL":                                    when.AddMonths(-12 * 9999),
	} {
		if got := describe(compiled(t, bounded("t").Select(moved.As("x")), kafka)); !strings.Contains(got, "x = "+want) {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	}
}

func TestStreamingProperties(t *testing.T) {
	s, other, table := stream("s"), stream("other"), bounded("table")
	sum := total.Set(amount.Sum())
	totals, otherTotals := s.Tumble(when, time.Minute).GroupBy(id).Agg(sum), other.Tumble(when, time.Minute).GroupBy(id).Agg(sum)
	same := func(a, b expr.Table) expr.Bool { return id.Of(a).Eq(id.Of(b)) }
	near := when.Of(other).Between(when.Of(s), when.Of(s).Add(time.Hour))
	byTime := expr.PartitionBy(id).OrderBy(when.Asc())

	for name, c := range map[string]struct {
		table expr.Table
		emit  plan.Emit
		state plan.State
	}{
		"window":            {totals, plan.OnWindowClose, plan.Limited},
		"by one bound":      {totals.Select(expr.WindowEnd, total).GroupBy(expr.WindowEnd).Agg(total.Max().As("m")), plan.OnWindowClose, plan.Limited},
		"window of windows": {totals.Select(total).Tumble(expr.WindowTime, time.Hour).Agg(total.Sum().As("t")), plan.OnWindowClose, plan.Limited},
		"top in a window":   {totals.GroupBy(expr.WindowStart).Top(3, total.Desc()), plan.OnWindowClose, plan.Limited},
		"distinct windows":  {s.Tumble(when, time.Minute).Table().Select(expr.WindowStart, id).Distinct(), plan.OnWindowClose, plan.Limited},
		"union of windows":  {totals.Union(otherTotals).GroupBy(expr.WindowStart).Agg(total.Sum().As("t")), plan.OnWindowClose, plan.Limited},
		"session":           {s.Session(when, time.Minute).GroupBy(id).Agg(sum), plan.OnWindowClose, plan.Limited},
		"window join": {
			totals.LeftJoin(otherTotals, same(totals, otherTotals), expr.WindowStart.Of(totals).Eq(expr.WindowStart.Of(otherTotals))).Select(total.Of(otherTotals)),
			plan.OnWindowClose, plan.Limited,
		},
		"running":        {s.GroupBy(id).Agg(sum), plan.Revising, plan.Unbounded},
		"across windows": {totals.GroupBy(id).Agg(total.Max().As("m")), plan.Revising, plan.Unbounded},
		"global top":     {s.OrderBy(amount.Desc()).Limit(5), plan.Revising, plan.Limited},
		"distinct":       {s.Select(id).Distinct(), plan.OnArrival, plan.Unbounded},
		"keep first":     {s.GroupBy(id).KeepFirstWithin(when, time.Hour), plan.OnWatermark, plan.Limited},
		"keep last":      {s.GroupBy(id).KeepLast(when), plan.Revising, plan.Unbounded},
		"running sum":    {s.Select(amount.Sum().Over(byTime).As("t")), plan.OnWatermark, plan.Unbounded},
		"trailing sum":   {s.Select(amount.Sum().Over(byTime.Range(time.Hour, 0)).As("t")), plan.OnWatermark, plan.Limited},
		"lead":           {s.Select(amount.Lead(1).Over(byTime).As("t")), plan.Revising, plan.Unbounded},
		"inner join":     {s.Join(other, same(s, other)).Select(id), plan.OnArrival, plan.Unbounded},
		"left join":      {s.LeftJoin(other, same(s, other)).Select(id.Of(other)), plan.Revising, plan.Unbounded},
		"interval join":  {s.LeftJoin(other, same(s, other), near).Select(id.Of(other)), plan.OnWatermark, plan.Limited},
		"lookup":         {table.Join(s, same(s, table)).Select(id), plan.OnArrival, plan.Limited},
		"as of":          {s.AsOfJoin(other, when, when, same(s, other)).Select(amount.Of(other)), plan.OnWatermark, plan.Unbounded},
	} {
		p := compiled(t, c.table, connectors.Console{})
		stateful := slices.DeleteFunc(slices.Clone(p.Steps), func(n plan.Node) bool { return n.Props().State == plan.Stateless })
		got := stateful[len(stateful)-1].Props()
		if got.Emit != c.emit || got.State != c.state || p.Sinks[0].Input.Props().Updating != (c.emit == plan.Revising) {
			t.Errorf("%s: emits %s with state %s:\n%s", name, got.Emit, got.State, describe(p))
		}
	}
}

func TestAnIntervalJoinKnowsItsSpan(t *testing.T) {
	a, b := stream("a"), stream("b")
	left, right := when.Of(a), when.Of(b)
	for want, on := range map[plan.Span]expr.Bool{
		{Lower: 0, Upper: time.Hour}:                                   right.Between(left, left.Add(time.Hour)),
		{Lower: -time.Hour, Upper: 0}:                                  left.Between(right, right.Add(time.Hour)),
		{Lower: time.Millisecond, Upper: time.Hour - time.Millisecond}: right.Gt(left).And(right.Add(-time.Hour).Lt(left)),
		{Lower: time.Minute, Upper: time.Minute}:                       right.Ge(left.Add(time.Minute)).And(left.Add(time.Minute).Ge(right)),
		{}:                                                             left.Eq(right),
		{Lower: time.Hour, Upper: time.Hour}:                           left.Add(time.Hour).Eq(right),
		{Lower: -time.Second, Upper: -time.Second}:                     right.Add(2 * time.Second).Eq(left.Add(time.Second)),
	} {
		if join := last[*plan.Join](t, compiled(t, a.Join(b, on).Select(id.Of(a)), kafka)); join.Strategy != plan.Interval || join.Span != want {
			t.Errorf("%s: got a %s join with %v, want %v", join.Describe(), join.Strategy, join.Span, want)
		}
	}
}

func TestSourcesReadOnlyWhatIsUsed(t *testing.T) {
	s := stream("s").Mutate(text.Upper().As("unused"))
	stateless := compiled(t, s.Filter(id.Gt(small)).Select(amount, when), kafka).Sources[0]
	if got := stateless.Fields.Names(); !slices.Equal(got, []string{"at", "id", "small", "amount"}) || stateless.Watermark != nil {
		t.Errorf("reads %v with the watermark %v", got, stateless.Watermark)
	}
	windowed := compiled(t, s.Tumble(when, time.Minute).Agg(expr.Count().As("n"), price.Sum().As("p")).Drop(col.Decimal("p", 38, 2)), kafka).Sources[0]
	if got := windowed.Fields.Names(); !slices.Equal(got, []string{"at"}) || windowed.Watermark == nil {
		t.Errorf("reads %v with the watermark %v", got, windowed.Watermark)
	}
}

func TestUpsertKeys(t *testing.T) {
	s, rank := stream("s"), col.Int64("rank")
	totals := s.GroupBy(id, text).Agg(total.Set(amount.Sum()))
	for want, table := range map[string]expr.Table{
		"id text":                    totals,
		"key text":                   totals.Rename(id, "key"),
		"id rank":                    s.GroupBy(id).TopRanked(rank, 3, amount.Desc()),
		"window_start window_end id": s.Tumble(when, time.Minute).GroupBy(id).Agg(),
		"id":                         s.PrimaryKey(id).Filter(amount.IsNaN()),
	} {
		if got := strings.Join(compiled(t, table, connectors.Kafka{Topic: "t", Upsert: true}).Sinks[0].Key, " "); got != want {
			t.Errorf("got the key %q, want %q", got, want)
		}
	}
}

func TestAFailingFilterRepeatsTheFiltersBeforeIt(t *testing.T) {
	numbers := bounded("t").Filter(text.Ne(lit.String("n/a"))).Filter(small.Gt(lit.Int(0))).Select(id.Set(text.Cast(types.Int64)))
	got := describe(compiled(t, numbers.Filter(id.Gt(lit.Int(0))), kafka))
	for _, want := range []string{`kept = (text != "n/a") and (small > 0)`, "filter case(kept, id > 0, false)"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	}
}

func TestAUnionBuiltInALoopIsOneStep(t *testing.T) {
	table := bounded("t")
	all := table.Select(id, lit.Int(0).As("tag"))
	for i := range 499 {
		all = all.Union(table.Select(lit.Int(int64(i+1)).As("tag"), id))
	}
	p := compiled(t, all, kafka)
	if got := len(last[*plan.Union](t, p).Branches); got != 500 || len(p.Steps) != 502 {
		t.Errorf("got %d branches in %d steps", got, len(p.Steps))
	}
}

func TestFingerprintsChangeJustWhenStateWouldNotFit(t *testing.T) {
	prints := func(source expr.Table, size time.Duration, after func(expr.Table) expr.Table) []plan.Fingerprint {
		return compiled(t, after(source.Tumble(when, size).GroupBy(id).Agg(total.Set(amount.Sum()))), kafka).Fingerprints()
	}
	unchanged := func(t expr.Table) expr.Table { return t }
	base := prints(stream("s"), time.Minute, unchanged)
	// Saved state holds this value, so it may never change.
	if want := "7200c721bd434298"; len(base) != 1 || base[0].Step != "aggregate_1" || base[0].Hash != want {
		t.Errorf("got %v, want the hash %s", base, want)
	}
	moved := expr.CreateSource("s", connectors.Kafka{Topic: "topic", Brokers: []string{"elsewhere:9092"}}, when, id, amount, col.Bool("new"))
	for _, same := range [][]plan.Fingerprint{
		prints(moved.Watermark(when, time.Hour), time.Minute, unchanged),
		prints(stream("s"), time.Minute, func(t expr.Table) expr.Table { return t.Filter(total.Gt(lit.Int(5))) }),
	} {
		if diff := cmp.Diff(base, same); diff != "" {
			t.Error(diff)
		}
	}
	for i, other := range [][]plan.Fingerprint{
		prints(stream("s"), time.Hour, unchanged),
		prints(stream("s").Filter(amount.Gt(lit.Int(5))), time.Minute, unchanged),
		prints(stream("s").Mutate(amount.Set(amount.Neg())), time.Minute, unchanged),
	} {
		if other[0].Hash == base[0].Hash {
			t.Errorf("change %d went unnoticed", i)
		}
	}
}

func TestAFailingFilterIsPinnedAfterWhatItCannotRepeat(t *testing.T) {
	table, other := bounded("t"), bounded("other")
	known, number := table.Filter(text.Ne(lit.String("n/a"))), text.Cast(types.Int64)
	positive, listed := number.Gt(lit.Int(0)), text.InTable(other, text)
	for name, c := range map[string]struct {
		table  expr.Table
		pinned bool
	}{
		"after a filter":        {known.Filter(positive), false},
		"cannot fail":           {table.Filter(listed).Filter(id.Gt(small)), false},
		"after a subquery":      {table.Filter(listed).Filter(positive), true},
		"beside a subquery":     {table.Filter(listed, positive), true},
		"computed since":        {table.Filter(listed).Mutate(id.Set(number)).Filter(id.Gt(small)), true},
		"after a frame":         {known.Mutate(expr.Count().Over(expr.PartitionBy(text)).As("n")).Filter(positive), true},
		"computed for a group":  {known.GroupBy(id.Set(number)).Agg().Filter(id.Gt(lit.Int(0))), true},
		"after a union":         {known.Union(known).Filter(positive), true},
		"ahead of the subquery": {table.Filter(positive, listed), false},
	} {
		if filter := last[*plan.Filter](t, compiled(t, c.table, kafka)); filter.Pinned != c.pinned {
			t.Errorf("%s: Pinned is %t", name, filter.Pinned)
		}
	}
}
