package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Outbox returns the table in which a sink's rows wait for delivery.
func Outbox(sink string) string { return "egret_outbox_" + Tag(sink) }

// output is the relation that the queries of this file read. See [Over].
const output = "egret_output"

// Over returns a query of this package applied to a batch's rows for the sink.
func Over(rows, query string) string {
	if query == "" {
		return rows
	}
	return "WITH " + output + " AS (\n" + rows + "\n)\n" + query
}

// ConsoleRows returns the query that sorts what people will read, or "" where
// the rows have an order already: the user's, or that of their arrival.
func ConsoleRows(sink *plan.Sink) string {
	if len(sink.Order) > 0 || !slices.ContainsFunc(plan.Walk(sink.Input), func(step plan.Node) bool { return step.Props().Emit != plan.OnArrival }) {
		return ""
	}
	order := Names(sink.Schema.Names())
	if sink.Input.Props().Updating {
		order = steps.Weight + ", " + order
	}
	return "SELECT * FROM " + output + " ORDER BY " + order
}

// Changes returns the query of a sink's rows with steps.Weight.
func Changes(sink *plan.Sink) string { return "SELECT * FROM " + changes(sink) }

// changes returns a sink's rows with steps.Weight. For an upsert sink there is
// one row a key, as an updating result already has. A source may repeat a key
// that it declares, and then the last row wins.
func changes(sink *plan.Sink) string {
	if sink.Input.Props().Updating {
		return output
	}
	rows := "(SELECT *, 1 AS " + steps.Weight + " FROM " + output + ")"
	if len(sink.Key) == 0 {
		return rows
	}
	return fmt.Sprintf("(SELECT * FROM (SELECT *, row_number() OVER () AS %[1]s FROM %[2]s) QUALIFY %[1]s = max(%[1]s) OVER (PARTITION BY %[3]s))",
		steps.Sequence, rows, Names(sink.Key))
}

// KafkaMessages returns the query of a sink's keys and values, as bytes.
func KafkaMessages(sink *plan.Sink, kafka connectors.Kafka) (string, error) {
	keyNames := kafka.Key
	if kafka.Upsert {
		keyNames = sink.Key
	}
	columns := sink.Schema
	if _, raw := kafka.Encoding().(connectors.Raw); raw && len(columns) > 1 {
		columns = without(columns, keyNames)
	}
	value, err := messageBytes(columns, kafka.Encoding())
	if err != nil {
		return "", err
	}
	key := cast("NULL", types.Bytes)
	if len(keyNames) > 0 {
		if key, err = messageBytes(pick(sink.Schema, keyNames), kafka.KeyEncoding()); err != nil {
			return "", err
		}
	}
	if !kafka.Upsert {
		return selectFrom("", []string{key + " AS key", value + " AS value"}, output), nil
	}
	if len(keyNames) == 0 {
		key = "encode('{}')" // the one row of a result with no key
	}
	return selectFrom("", []string{key + " AS key", "CASE WHEN " + steps.Weight + " > 0 THEN " + value + " END AS value"}, changes(sink)), nil
}

func messageBytes(schema types.Schema, format connectors.Format) (string, error) {
	if _, raw := format.(connectors.Raw); raw && len(schema) == 1 && schema[0].Type == types.Bytes {
		return Name(schema[0].Name), nil
	}
	text, err := asRecord(schema, format)
	return "encode(" + text + ")", err
}

func pick(schema types.Schema, names []string) types.Schema {
	picked := make(types.Schema, len(names))
	for i, name := range names {
		picked[i], _ = schema.Field(name)
	}
	return picked
}

// Partition is the column by which a partitioned [FileCopy] is split.
const Partition = "__egret_partition"

// FileCopy is how a sink's rows are written as files.
type FileCopy struct {
	// Query gives what is written. If the sink is partitioned it also has
	// [Partition], and the list of the folders' values, Partition + "_values".
	Query string
	// Options are those of the COPY statement.
	Options   string
	Extension string
}

// Files returns how to write a sink's rows as files.
func Files(sink *plan.Sink, files connectors.Files) (FileCopy, error) {
	schema := without(sink.Schema, files.PartitionBy)
	if len(schema) == 0 {
		return FileCopy{}, fmt.Errorf("all of its %d columns name folders, which leaves none for the files", len(sink.Schema))
	}
	format := files.Encoding()
	out := FileCopy{Options: "FORMAT parquet", Extension: format.Name()}
	var items []string
	if _, parquet := format.(connectors.Parquet); parquet {
		items = each(schema, func(f types.Field) string { return zoned(Name(f.Name), f.Type) + " AS " + Name(f.Name) })
	} else {
		line, err := asRecord(schema, format)
		if err != nil {
			return FileCopy{}, err
		}
		header := ""
		switch format := format.(type) {
		case connectors.CSV:
			if !format.NoHeader {
				header = csvHeader(schema, format.Comma())
			}
		case connectors.Text:
			out.Extension = "txt"
			line = fmt.Sprintf(`CASE WHEN NOT regexp_matches(%[1]s, '\n|\r$') THEN %[1]s ELSE error('a text file cannot hold NULL or a line break; write json or csv') END`, line)
		}
		// Each line is finished text, so COPY is told to add nothing to it.
		out.Options = fmt.Sprintf("FORMAT csv, QUOTE '', ESCAPE '', COMPRESSION none, HEADER %t", header != "")
		if items = []string{line}; header != "" {
			items[0] += " AS " + Name(header)
		}
	}
	if len(files.PartitionBy) > 0 {
		columns := pick(sink.Schema, files.PartitionBy)
		if i := slices.IndexFunc(columns, func(f types.Field) bool { return f.Type.IsNested() }); i >= 0 {
			return FileCopy{}, fmt.Errorf("the %s column %q cannot name a folder", columns[i].Type, columns[i].Name)
		}
		values := "[" + list(columns, func(f types.Field) string { return asText(Name(f.Name), f.Type) }) + "]"
		items = append(items, values+" AS "+Partition+"_values", "md5(to_json("+values+")) AS "+Partition)
	}
	out.Query = selectFrom("", items, output)
	return out, nil
}

// zoned makes times instants, so that Parquet marks them as adjusted to UTC.
func zoned(value string, t types.Type) string {
	if !t.Has(types.KindTime) {
		return value
	}
	return "CAST(" + value + " AS " + zonedType(t) + ")"
}

func zonedType(t types.Type) string {
	switch t.Kind() {
	case types.KindTime:
		return "TIMESTAMPTZ"
	case types.KindArray:
		return zonedType(t.Elem()) + "[]"
	case types.KindMap:
		return "MAP(" + zonedType(t.Key()) + ", " + zonedType(t.Elem()) + ")"
	case types.KindStruct:
		return "STRUCT(" + strings.Join(each(t.Fields(), func(f types.Field) string { return Name(f.Name) + " " + zonedType(f.Type) }), ", ") + ")"
	default:
		return steps.TypeName(t)
	}
}
