package main

import (
	"fmt"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// plainSource declares a source under its own name, as one would for Flink alone.
//
// A checked one stops where Egret would: at a field that is missing or not of its
// type, and at a record that is not one JSON object. It leaves the parsing to
// Flink's JSON format, and so reads the text again to see what follows an object.
func plainSource(source *plan.Source, checked bool) []string {
	var columns, values, valid []string
	for _, field := range source.Fields {
		name := "`" + field.Name + "`"
		if !checked {
			columns = append(columns, name+" "+flinkType(field.Type, "TIMESTAMP_LTZ(3)"))
			continue
		}
		value, test := checkedField(name, field.Type)
		if columns = append(columns, name+" STRING"); field.Name == source.EventTime && source.Watermark != nil {
			columns, value = append(columns, "event_time AS "+value), "event_time"
		}
		values, valid = append(values, value+" AS "+name), append(valid, test)
	}
	if w := source.Watermark; w != nil {
		clock := map[bool]string{false: "`" + source.EventTime + "`", true: "event_time"}[checked]
		columns = append(columns, fmt.Sprintf("WATERMARK FOR %[1]s AS %[1]s - INTERVAL '%.0[2]f' SECOND", clock, w.Delay.Seconds()))
	}
	table := func(name, columns, format string) string {
		return "CREATE TEMPORARY TABLE " + name + " (" + columns + ") WITH (" + plainConnector(source.Connector) + ", " + format + ")"
	}
	const json = "'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601'"
	if !checked {
		return []string{table(source.Name, strings.Join(columns, ", "), json)}
	}
	stopUnless := func(test, message string) string {
		return " WHERE CASE WHEN " + test + " THEN TRUE ELSE CAST(CONCAT_WS(' ', 'bad record', " + message + ") AS INT) = 0 END"
	}
	return []string{
		table(source.Name+"_fields", strings.Join(columns, ", "), json),
		table(source.Name+"_text", "line STRING", "'format' = 'raw'"),
		"CREATE TEMPORARY VIEW " + source.Name + " AS SELECT " + strings.Join(values, ", ") + " FROM " + source.Name + "_fields" +
			stopUnless(strings.Join(valid, " AND "), "`"+source.Fields[0].Name+"`"),
		"CREATE TEMPORARY VIEW " + source.Name + "_faults AS SELECT 1 AS fault FROM " + source.Name + "_text WHERE CASE WHEN " +
			`STARTSWITH(line, '{') AND ('[{"v":' || line || '}]') IS JSON ARRAY THEN FALSE ELSE CAST('bad record ' || line AS INT) = 0 END`,
	}
}

// flinkType names the types that Nexmark has.
func flinkType(t types.Type, instant string) string {
	if t.Kind() == types.KindDecimal {
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision(), t.Scale())
	}
	return map[types.Type]string{types.Int32: "INT", types.Int64: "BIGINT", types.Float64: "DOUBLE", types.String: "STRING", types.Time: instant}[t]
}

// checkedField converts a field's text, and tests that it can be.
func checkedField(text string, t types.Type) (value, valid string) {
	if t == types.String {
		return text, text + " IS NOT NULL"
	}
	valid = "REGEXP(" + text + ", " + quote(sqlgen.JavaRegexp.Translate(op.Grammar(t.Kind()))) + ")"
	if t == types.Int64 {
		return "CAST(" + text + " AS BIGINT)", valid + " AND TRY_CAST(" + text + " AS BIGINT) IS NOT NULL"
	}
	// This reads only the UTC times that the events have, which favours the plain query.
	return "CAST(REPLACE(REPLACE(" + text + ", 'T', ' '), 'Z', '') AS TIMESTAMP(3))", valid + " AND TRY_CAST(LEFT(" + text + ", 10) AS DATE) IS NOT NULL"
}

func plainConnector(source connectors.Source) string {
	if files, ok := source.(connectors.Files); ok {
		return "'connector' = 'filesystem', 'path' = " + quote("file://"+files.Path)
	}
	topic, _ := source.(connectors.Kafka) // A site has no other kind.
	return "'connector' = 'kafka', 'topic' = " + quote(topic.Topic) + ", 'properties.bootstrap.servers' = " + quote(topic.Brokers[0]) +
		", 'properties.isolation.level' = 'read_committed', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'"
}
