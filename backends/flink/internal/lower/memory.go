package lower

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

const (
	// mostRows bounds the rows that are written into a program, and mostNestedRows
	// those with arrays, maps or structs, which Flink plans one by one.
	mostRows, mostNestedRows = 100_000, 1_000
	// mostGenerated bounds a sequence, all of which Flink holds in memory.
	mostGenerated = 5_000_000
	rowsPerChunk  = 500
)

func inMemory(step plan.Node) bool {
	if source, ok := step.(*plan.Source); ok {
		switch source.Connector.(type) {
		case connectors.Rows, arrowio.Records:
			return true
		}
	}
	return false
}

// sequence makes the table count from 0, and returns the column of the count.
func (r *reading) sequence(typeName string, count int64) string {
	name, rows := plan.FreshName(r.taken, "n"), max(count, 1)
	r.set("connector", "datagen")
	r.set("number-of-rows", strconv.FormatInt(rows, 10))
	r.set("rows-per-second", strconv.Itoa(mostGenerated))
	r.set("fields."+name+".kind", "sequence")
	r.set("fields."+name+".start", "0")
	r.set("fields."+name+".end", strconv.FormatInt(rows-1, 10))
	return r.column(name, typeName)
}

// rows looks each field up by the row's number. VALUES would not do: it cannot
// have a watermark, and Flink plans each of its rows as a step of its own.
func (r *reading) rows(rows []types.Row) {
	n := r.source
	number := r.sequence("INT", int64(len(rows)))
	if len(rows) == 0 {
		r.record = number + " < 0"
		rows = []types.Row{make(types.Row, len(n.Declared))}
		for i, field := range n.Declared {
			rows[0][i] = types.Null(field.Type)
		}
	}
	for _, field := range n.Fields {
		column, values := n.Declared.Index(field.Name), make([]types.Value, len(rows))
		for i, row := range rows {
			values[i] = row[column]
		}
		most, lookup := mostRows, flatLookup
		if field.Type.IsNested() {
			most, lookup = mostNestedRows, r.nestedLookup
		}
		if len(rows) > most {
			r.refuse(n.Site, "takes at most %d rows like those of %s from memory, not %d", most, n.Name, len(rows)).Instead("write them to files or a topic")
			return
		}
		r.values[field.Name] = lookup(values, field.Type, number)
		if slices.ContainsFunc(values, types.Value.IsNull) {
			r.require(field, r.values[field.Name])
		}
	}
}

func (r *reading) nestedLookup(values []types.Value, _ types.Type, number string) string {
	scope := r.Scope(nil, r.source.Site, &r.Errors)
	choice := "CASE " + number
	for i, value := range values {
		choice += " WHEN " + strconv.Itoa(i) + " THEN " + scope.One(plan.Literal(value))
	}
	return choice + " END"
}

// flatLookup writes values as one text, or as several if there are many.
func flatLookup(values []types.Value, t types.Type, number string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		switch {
		case value.IsNull():
		case t.IsFloat():
			texts[i] = dialect.FloatText(value.Float())
		case t == types.Time:
			texts[i] = strings.TrimSuffix(value.Time().Format(dialect.TimestampLayout), ".000000")
		default:
			texts[i] = value.Text()
		}
	}
	all := strings.Join(texts, "")
	separator, null := unused(all, '|'), ""
	for i, value := range values {
		if value.IsNull() {
			if null == "" {
				null = unused(all+separator, '?')
			}
			texts[i] = null
		}
	}

	var chunks []string
	for chunk := range slices.Chunk(texts, rowsPerChunk) {
		chunks = append(chunks, dialect.String(strings.Join(chunk, separator)+separator))
	}
	text := fmt.Sprintf("SPLIT_INDEX(%s, %s, %s)", chunks[0], dialect.String(separator), number)
	if len(chunks) > 1 {
		text = fmt.Sprintf("SPLIT_INDEX(ARRAY[%s][%[3]s / %[4]d + 1], %[2]s, MOD(%[3]s, %[4]d))",
			strings.Join(chunks, ", "), dialect.String(separator), number, rowsPerChunk)
	}
	if null != "" {
		text = "NULLIF(" + text + ", " + dialect.String(null) + ")"
	}
	switch t {
	case types.String:
		return text
	case types.Bytes:
		text = "FROM_BASE64(" + text + ")"
	}
	return dialect.Cast(text, dialect.TypeName(t))
}

// unused returns a character that text does not have, if possible the preferred one.
func unused(text string, preferred rune) string {
	for next := '\uE000'; strings.ContainsRune(text, preferred); next++ {
		preferred = next
	}
	return string(preferred)
}

func (r *reading) generated(c connectors.Generated) {
	n := r.source
	if c.Count == 0 || c.Count > mostGenerated {
		r.refuse(n.Site, "generates at most %d rows in sequence, and %s has more", mostGenerated, n.Name).Instead("set a count")
	}
	number := r.sequence("BIGINT", c.Count)
	for _, field := range n.Fields {
		switch t := field.Type; {
		case t == types.Bool:
			r.values[field.Name] = "MOD(" + number + ", 2) = 0"
		case t == types.Time:
			r.values[field.Name] = fmt.Sprintf("%s + %s * %d * INTERVAL '0.001' SECOND", r.Literal(types.TimeValue(c.Start)), number, c.Step.Milliseconds())
		case t.IsNumeric() || t == types.String:
			r.values[field.Name] = dialect.Cast(number, dialect.TypeName(t))
		default:
			r.refuse(n.Site, "cannot generate %s, of type %s", field.Name, t)
		}
	}
}
