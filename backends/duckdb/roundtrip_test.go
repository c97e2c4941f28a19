//go:build cgo

package duckdb_test

import (
	"fmt"
	"math"
	"math/big"
	"path"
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

// everyType returns rows of awkward values, of plain ones, and of NULLs.
func everyType() (types.Schema, []types.Row) {
	wide, narrow := types.Decimal(38, 18), types.Decimal(2, 2)
	digits, _ := new(big.Int).SetString("-12345678901234567890123456789012345678", 10)
	list := types.Array(types.Time)
	inner := types.Struct(types.Field{Name: `it's "a/b~"`, Type: wide}, types.Field{Name: "times", Type: list})
	byID := types.Map(types.Int64, inner)
	instant := types.TimeValue(time.Date(1969, 12, 31, 23, 59, 59, 999999000, time.UTC))
	columns := [][2]types.Value{
		{types.BoolValue(true), types.BoolValue(false)},
		{types.Int32Value(math.MinInt32), types.Int32Value(0)},
		{types.Int64Value(math.MaxInt64), types.Int64Value(-1)},
		{types.Float32Value(0.1), types.Float32Value(float32(math.Inf(-1)))},
		{types.Float64Value(math.MaxFloat64), types.Float64Value(math.NaN())},
		{types.DecimalValue(wide, digits), types.DecimalValue(wide, big.NewInt(1))},
		{types.DecimalValue(narrow, big.NewInt(-50)), types.DecimalValue(narrow, big.NewInt(0))},
		{types.StringValue(" a,\"b\"\r\n\\😀 ${x}"), types.StringValue("")},
		{types.BytesValue([]byte{0, 0xFF}), types.BytesValue(nil)},
		{types.DateValue(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)), types.DateValue(midnight)},
		{instant, types.TimeValue(midnight)},
		{types.IntervalMillis(-1), types.IntervalValue(time.Hour)},
		{types.NestedValue(types.Array(types.String), types.StringValue("null"), types.Null(types.String)), types.NestedValue(types.Array(types.String))},
		{types.NestedValue(byID,
			types.Int64Value(2), types.NestedValue(inner, types.DecimalValue(wide, digits), types.NestedValue(list, instant, types.Null(types.Time))),
			types.Int64Value(-1), types.Null(inner)), types.NestedValue(byID)},
	}
	var schema types.Schema
	rows := make([]types.Row, 3)
	for i, values := range columns {
		schema = append(schema, types.Field{Name: fmt.Sprintf(`c%d, "x".y`, i), Type: values[0].Type()})
		rows[0], rows[1], rows[2] = append(rows[0], values[0]), append(rows[1], values[1]), append(rows[2], types.Null(values[0].Type()))
	}
	return schema, rows
}

type twoWay interface {
	connectors.Source
	connectors.Sink
}

func TestEveryTypeSurvivesEveryConnector(t *testing.T) {
	schema, rows := everyType()
	csv := connectors.CSV{}
	files := func(format connectors.Format) func(*place) twoWay {
		return func(p *place) twoWay { return connectors.Files{Path: p.path("o[u]t's"), Format: format} }
	}
	kafka := func(format connectors.Format) func(*place) twoWay {
		return func(p *place) twoWay {
			topic := enginetest.NewTopic(p, 2).Connector()
			topic.Format = format
			return topic
		}
	}
	for title, connector := range map[string]func(*place) twoWay{
		"json": files(connectors.JSON{}), "csv": files(csv), "parquet": files(connectors.Parquet{}),
		"csv with dots": files(connectors.CSV{Null: "0", Separator: ".", NoHeader: true}),
		"kafka json":    kafka(connectors.JSON{}), "kafka csv": kafka(csv),
		"table": func(p *place) twoWay {
			p.profile.Address = p.path("it's ?.duckdb")
			return connectors.Table{Name: `a "table"`}
		},
	} {
		t.Run(title, func(t *testing.T) {
			p := newPlace(t)
			between := connector(p)
			p.must(p.run(jobOf(expr.CreateSource("in", connectors.Rows{Rows: rows}, expr.Columns(schema)...), between), backends.Batch))
			for _, mode := range []backends.Mode{backends.Batch, backends.Once} {
				p.gives(expr.CreateSource("in", between, expr.Columns(schema)...), mode, text(rows[0]), text(rows[1]), text(rows[2]))
			}
		})
	}
}

func TestWrittenText(t *testing.T) {
	p := newPlace(t)
	price, _ := types.ParseDecimal("0.50")
	rows := connectors.Rows{Rows: []types.Row{{types.TimeValue(midnight), price, types.StringValue(`a,"b"`), types.Null(types.Int64)}}}
	table := expr.CreateSource("in", rows, at, col.Decimal("price", 2, 2), name, n)
	p.must(p.run(expr.NewJob("job",
		expr.CreateSink("json", table, connectors.Files{Path: p.path("json")}),
		expr.CreateSink("csv", table, connectors.Files{Path: p.path("csv"), Format: connectors.CSV{}}),
		expr.CreateSink("lone", table.Select(n), connectors.Files{Path: p.path("lone"), Format: connectors.CSV{}}),
		expr.CreateSink("text", table.Select(name), connectors.Files{Path: p.path("text"), Format: connectors.Text{}}),
	), backends.Batch))
	p.same(p.written("json"), `{"at":"2024-03-01T00:00:00.000000Z","price":0.50,"name":"a,\"b\"","n":null}`)
	p.same(p.written("csv"), "at,price,name,n", `2024-03-01T00:00:00.000000Z,0.50,"a,""b""",`)
	p.same(p.written("lone"), "n", `""`)
	p.same(p.written("text"), `a,"b"`)
	lone := table.Select(lit.Null(name).As("name"))
	p.says(p.run(jobOf(lone, connectors.Files{Path: p.path("null"), Format: connectors.CSV{}}), backends.Batch), "set its null text")
	p.says(p.run(jobOf(lone, connectors.Files{Path: p.path("null"), Format: connectors.Text{}}), backends.Batch), "cannot hold NULL")
}

func TestPartitionedOutputStaysInItsFolderAndReadsBack(t *testing.T) {
	var rows []types.Row
	var want []string
	for i, value := range []types.Value{
		types.StringValue("../../x"), types.StringValue("a=b%2F é"), types.StringValue("x.tmp"), types.StringValue(""), types.Null(types.String),
	} {
		rows = append(rows, types.Row{types.Int64Value(int64(i)), value, types.Int64Value(7)})
		want = append(want, text(rows[i]))
	}
	for _, format := range []connectors.Format{connectors.JSON{}, connectors.CSV{}, connectors.Parquet{}} {
		t.Run(format.Name(), func(t *testing.T) {
			p := newPlace(t)
			out := connectors.Files{Path: p.path("out"), Format: format, PartitionBy: []string{"name", "n"}}
			p.must(p.run(jobOf(expr.CreateSource("in", connectors.Rows{Rows: rows}, id, name, n), out), backends.Batch))
			var folders []string
			for _, file := range p.files("out") {
				folders = append(folders, path.Dir(file))
			}
			p.same(folders, "name=%2E.%2F..%2Fx/n=7", "name=a%3Db%252F é/n=7", "name=x%2Etmp/n=7", "name=/n=7", "name=__HIVE_DEFAULT_PARTITION__/n=7")
			out.PartitionBy = nil
			p.gives(expr.CreateSource("in", out, id, name, n), backends.Once, want...)
		})
	}
}

func TestWaitingParquetFilesLoseNoRow(t *testing.T) {
	p := newPlace(t)
	// Each file has other column=value folders, and so takes a batch of its own.
	for i, folder := range []string{"id=1", "n=1", "id=2"} {
		minute := connectors.Generated{Count: 60, Start: midnight.Add(time.Duration(2-i) * time.Minute)}
		p.must(p.run(jobOf(expr.CreateSource("in", minute, at, id), connectors.Files{Path: p.path("in", folder), Format: connectors.Parquet{}}), backends.Batch))
	}
	p.gives(perMinute(expr.CreateSource("in", p.in(connectors.Parquet{}), at, id, n).Watermark(at, 0)), backends.Once, "0 120", "1 1770")
}

func TestParquetIsConvertedOnlyWithoutLoss(t *testing.T) {
	p := newPlace(t)
	rows := connectors.Rows{Rows: []types.Row{{types.Int64Value(1), types.Float64Value(2)}, {types.Int64Value(2), types.Float64Value(1.7)}}}
	files := p.in(connectors.Parquet{})
	p.must(p.run(jobOf(expr.CreateSource("in", rows, id, col.Float64("n")), files), backends.Batch))
	p.gives(expr.CreateSource("in", files, col.Int32("ID")), backends.Batch, "1", "2")
	for want, column := range map[string]expr.Column{
		`row 2: field "n" value "1.7" is not a valid int64`: n,
		`stored as int64, which cannot be read as time`:     col.Time("id"),
		`there is no column "name" among id, n`:             name,
	} {
		_, err := p.collect(expr.CreateSource("in", files, column), backends.Batch)
		p.says(err, want)
	}
}
