package flink_test

import (
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/enginetest"
)

var ids = col.Array("ids", id)

func jsonFile(t *testing.T, content string) connectors.Files {
	return connectors.Files{Path: folder(t, map[string]string{"a.json": content}), Bounded: true}
}

func TestARecordIsOneWholeObject(t *testing.T) {
	t.Parallel()
	const (
		good = "\uFEFF{\"id\":1,\"price\":12345678901234567890.125}\r\n \t\n\n{}\n { }\n" +
			` { "other":{"id":9}, "it's \"é\"":"a\u0041", "id":12345678.0, "price":null } ` + "\n"
		bad = `{"id":3}{"id":4}` + "\n" + `{"id":5},{"id":6}` + "\n" + `{"id":7}]` + "\n" + `[{"id":8}]` + "\n" + `{"id":[9]}` + "\n" +
			`{"id":10,}` + "\nnull\n{\"id\":11,\"other\":\"caf\xe9\"}\n"
	)
	source := jsonFile(t, good+bad)
	source.BadRecords = connectors.Skip
	expectRows(t, cluster(t), expr.CreateSource("in", source, id, col.Decimal("price", 23, 3), col.String(`it's "é"`)),
		"1 12345678901234567890.125 NULL", "NULL NULL NULL", "NULL NULL NULL", `12345678 NULL "aA"`)

	_, err := cluster(t).Rows(enginetest.Context(t), expr.CreateSource("in", jsonFile(t, good+bad), id))
	expectError(t, err, "a.json", "not one JSON object", `{\"id\":3}{`)
}

func TestNestedJSONIsNeitherRoundedNorCutShort(t *testing.T) {
	t.Parallel()
	backend := cluster(t)
	read := func(content string) expr.Table {
		return expr.CreateSource("in", jsonFile(t, content), ids).Filter(ids.NotNull())
	}
	expectRows(t, backend, read("\uFEFF{\"ids\":[1]}\r\n\n {\"other\":{},\"ids\":[\"2\"]} "), "[1]", "[2]")
	for content, want := range map[string]string{`{"ids":[1,1.7]}`: `field "ids"`, `{"ids":[1]}{"ids":[2]}`: "not one JSON object"} {
		_, err := backend.Rows(enginetest.Context(t), read(content))
		expectError(t, err, "a.json", want)
	}
}

func TestASecondObjectInAValueStopsEveryKindOfJob(t *testing.T) {
	const object = `{"key":1,"ids":[1],"since":"2024-03-01T00:00:00Z"}`
	const event = `{"op":"c","after":` + object + `}`
	topicOf := func(value string) connectors.Kafka {
		in := enginetest.NewTopic(t, 1)
		in.Produce(t, 0, value, value+"\n"+value)
		return in.Connector()
	}
	values, changes := topicOf(object), topicOf(event)
	changes.Format = connectors.Debezium{Key: []string{"key"}}
	ended := func(c connectors.Kafka) connectors.Kafka {
		c.Bounded = true
		return c
	}
	stream := expr.CreateSource("stream", enginetest.NewTopic(t, 1).Connector(), at, id).Watermark(at, 0)
	windows := func(column expr.Column, value expr.Num) expr.Table {
		return expr.CreateSource("in", values, since, column).Watermark(since, 0).Tumble(since, time.Minute).Agg(n.Set(value.Sum()))
	}
	backend := cluster(t)
	for name, table := range map[string]expr.Table{
		"printed":        windows(key, key.Num),
		"printed nested": windows(ids, ids.Length()),
		"lookup": stream.Join(expr.CreateSource("in", ended(values), key, ids).PrimaryKey(key), id.Eq(key)).
			Tumble(at, time.Minute).Agg(n.Set(ids.Length().Sum())),
		"batch changelog": expr.CreateSource("in", ended(changes), key),
		"as of":           stream.AsOfJoin(expr.CreateSource("in", changes, key, since).Watermark(since, 0), at, since, id.Eq(key)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := backend.Run(enginetest.Context(t), jobOf(enginetest.Name(t), table, connectors.Console{}), backends.RunOptions{})
			expectError(t, err, "offset 1", "not one JSON object")
		})
	}
}

// The table that checks a nested source's text must not hold its windows back.
func TestWindowsOverNestedJSONClose(t *testing.T) {
	t.Parallel()
	in, out := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	in.Produce(t, 0, `{"it's \\ \"é\", ]":"2024-03-01T00:00:01Z","ids":[1,2]}`, `{"it's \\ \"é\", ]":"2024-03-01 01:01:00+01:00","ids":[]}`)
	odd := col.Time(`it's \ "é", ]`)
	sums := expr.CreateSource("in", in.Connector(), odd, ids).Watermark(odd, 0).Tumble(odd, time.Minute).Agg(n.Set(ids.Length().Sum()))
	await(t, start(t, cluster(t), jobOf(enginetest.Name(t), sums.Select(n), out.Connector())), valuesOf(t, out), `{"n":2}`)
}
