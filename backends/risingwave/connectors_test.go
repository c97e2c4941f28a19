package risingwave_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// These run a source's decoding on PostgreSQL. It fails on text that is not
// JSON or not UTF-8, where RisingWave gives NULL, so such records are not tried.
func TestRecordsAreDecodedOrRejected(t *testing.T) {
	money := col.Decimal("d", 20, 2)
	for name, c := range map[string]struct {
		table                   expr.Table
		records, rows, rejected []string
	}{
		"json": {
			readings(topic).Tumble(at, time.Hour).Table().Select(at, key, amount),
			[]string{
				`{"at":"2024-03-01T11:15:00.2509+02:00","k":"a","v":"12","extra":1}`, "\ufeff" + `{"at":"2024-03-01 09:15","k":7,"V":1}`, "",
				`{"v":1}`, `{"at":"soon"}`, `{"at":"2024-02-30"}`, `{"at":"2024-03-01","v":1.7}`, `{"at":"2024-03-01","v":9223372036854775808}`, `[1]`,
			},
			[]string{`("2024-03-01 09:15:00+00",7,)`, `("2024-03-01 09:15:00.25+00",a,12)`},
			[]string{`(3,at,)`, `(4,at,soon)`, `(5,at,2024-02-30)`, `(6,v,1.7)`, `(7,v,9223372036854775808)`, `(8,"",)`},
		},
		"epoch": {
			expr.CreateSource("readings", connectors.Kafka{Topic: "in", Format: connectors.JSON{Epoch: connectors.Nanoseconds}}, at),
			[]string{`{"at":1709294400123456789}`, `{"at":-1}`, `{"at":"2024-03-01"}`},
			[]string{`("1969-12-31 23:59:59.999999+00")`, `("2024-03-01 12:00:00.123456+00")`},
			[]string{`(2,at,2024-03-01)`},
		},
		"wide_decimal": {
			expr.CreateSource("readings", topic, money, key),
			[]string{`{"k":"1 \"2\" -3","d":123456789012345678.905}`, `{"d":-1e2,"k":"4"}`, `{"d":1e18}`},
			[]string{`(-100.00,4)`, `(123456789012345678.91,"1 ""2"" -3")`},
			[]string{`(2,d,1e18)`},
		},
		"csv": {
			expr.CreateSource("readings", connectors.Kafka{Topic: "in", Format: connectors.CSV{Separator: "|"}}, key, amount),
			[]string{"a|1\r\n", `"b|""c"|"2"`, `""|""`, `|`, `a`, `a|1|2`, `a|x`},
			[]string{`("",)`, `("b|""c",2)`, `(,)`, `(a,1)`},
			[]string{`(4,"",)`, `(5,"",)`, `(6,v,x)`},
		},
		"upsert": {
			expr.CreateSource("readings", connectors.Kafka{Topic: "in", Upsert: true, Key: []string{"k"}}, key, amount.Required()),
			slices.Concat(slices.Repeat([]string{`{"k":"a"}=>{"k":"a","v":1}`}, 10),
				[]string{`{"k":"a"}=>{"k":"a","v":2}`, `{"k":"b"}=>{"k":"b","v":3}`, `{"k": "b"}=>`, `{"k":"a"}=>{"k":"a"}`}),
			[]string{`(a,2)`},
			[]string{`(13,v,)`},
		},
		"debezium": {
			expr.CreateSource("readings", connectors.Kafka{Topic: "in", Format: connectors.Debezium{Key: []string{"k"}, Wrapped: true}}, key, amount),
			[]string{
				`{"payload":{"op":"r","after":{"k":"a","v":1}}}`, `{"payload":{"op":"c","after":{"k":"b","v":2}}}`,
				`{"payload":{"op":"u","before":null,"after":{"k":"a","v":3}}}`, `{"payload":{"op":"d","before":{"k":"b"},"after":null}}`, `b=>`,
				`{"op":"c","after":{"k":"c"}}`,
			},
			[]string{`(a,3)`},
			[]string{`(5,"",)`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, discarding(c.table))
			s.produce(c.records...)
			same(t, c.rows, s.texts("SELECT * FROM result"))
			same(t, c.rejected, s.texts(`SELECT SPLIT_PART("position", 'offset ', 2), field, value FROM readings_rejected`))
		})
	}
}

func TestValuesAreWrittenAsOnOtherEngines(t *testing.T) {
	half, _ := types.ParseDecimal("-0.5")
	noon := time.Date(2024, time.March, 1, 12, 0, 0, 0, time.UTC)
	rows := connectors.Rows{Stream: true, Rows: []types.Row{
		{types.StringValue(`a,"b`), half, types.DateValue(noon), types.TimeValue(noon), types.BytesValue([]byte{255}), types.Null(types.Bool)},
	}}
	table := expr.CreateSource("all", rows, key, col.Decimal("d", 5, 2), col.Date("day"), at, col.Bytes("b"), col.Bool("ok"))
	s := newStandIn(t, expr.NewJob("j", expr.CreateSink("result", table, connectors.Kafka{Topic: "out", Format: connectors.CSV{}})))
	var line string
	must(t, s.conn.QueryRow(t.Context(), "SELECT CONVERT_FROM(payload, 'UTF8') FROM result").Scan(&line))
	same(t, `"a,""b",-0.50,2024-03-01,2024-03-01T12:00:00.000000Z,"/w==",`, line)
}

// The suite's JSON cases all hold a malformed text, which PostgreSQL fails on.
func TestJSONPathsOnPostgres(t *testing.T) {
	docs := expr.CreateSource("docs", connectors.Rows{Rows: []types.Row{{types.StringValue(`{"a":{"b":["x",2.0,true]},"n":null}`)}}}, key)
	rows, err := open(t, onPostgres(t)).Rows(t.Context(), docs.Select(key.JSONString("$.a.b[0]").As("text"), key.JSONString("$.a.b[1]").As("number"),
		key.JSONInt("$.a.b[1]").As("int"), key.JSONBool("$.a.b[2]").As("bool"), key.JSONString("$.a").As("object"), key.JSONInt("$.n").As("null")))
	must(t, err)
	same(t, `[["x" NULL 2 true NULL NULL]]`, fmt.Sprint(rows))
}

func TestTablesOnPostgres(t *testing.T) {
	from, to := enginetest.NewTable(t, "k text, v int, d numeric(6,2)"), enginetest.NewTable(t, "v bigint, k text")
	_, err := from.Conn.Exec(t.Context(), "INSERT INTO "+from.Name+" VALUES ('a', 1, 1.5), (NULL, 2, NULL)")
	must(t, err)
	backend, table := open(t, onPostgres(t)), connectors.Table{Name: from.Name, Bounded: true}

	schema, err := backend.Schema(t.Context(), table)
	must(t, err)
	same(t, "k string, v int32, d decimal(6,2)", schema.String())
	tables, err := backend.Tables(t.Context())
	if must(t, err); !slices.ContainsFunc(tables, func(listed connectors.Table) bool { return listed.Name == from.Name }) {
		t.Errorf("%s is not among %v", from.Name, tables)
	}

	doubled := expr.CreateSource("from", table, key, amount).Select(key, amount.Set(amount.Mul(lit.Int(2))))
	job := expr.NewJob("j", expr.CreateSink("to", doubled, connectors.Table{Name: to.Name}))
	explained, err := backend.Explain(t.Context(), job, backends.RunOptions{})
	if must(t, err); !strings.Contains(explained, "Insert on "+to.Name) {
		t.Errorf("got the plan %q", explained)
	}
	must(t, backend.Run(t.Context(), job, backends.RunOptions{}))
	same(t, []string{"(2,a)", "(4,)"}, standIn{t, to.Conn}.texts("SELECT * FROM "+to.Name))

	_, err = backend.Rows(t.Context(), expr.CreateSource("from", table, key.Required()))
	fails(t, err, nil, `field "k" is missing`)
	_, err = backend.Rows(t.Context(), expr.CreateSource("from", table, col.Int64("d")))
	fails(t, err, backends.ErrRefused, `"d"`)
	_, err = backend.Start(t.Context(), minuteTotal, detached)
	fails(t, err, backends.ErrRefused, "not RisingWave")
}

func TestAQueryCanBeAbandoned(t *testing.T) {
	reader, err := open(t, onPostgres(t)).Query(t.Context(), expr.CreateSource("numbers", connectors.Generated{Count: 200_000}, amount, at))
	must(t, err)
	defer reader.Release()
	if !reader.Next() || reader.Record().NumRows() >= 200_000 {
		t.Fatalf("the rows do not come a record at a time: %v", reader.Err())
	}
	same(t, "3 1970-01-01 00:00:03Z", reader.Record().Column(0).ValueStr(3)+" "+reader.Record().Column(1).ValueStr(3))
}
