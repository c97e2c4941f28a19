package codec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// ForRows returns the load of rows that Go holds, and the columns of [Feed]:
// seq, state and the source's fields.
func ForRows(source *plan.Source) (Load, types.Schema) {
	d := newDecoding(source)
	d.malformed = nil
	if source.Connector.Reads().Updating {
		d.deleted = fmt.Sprint("(state = ", Tombstone, ")")
	}
	for _, f := range source.Fields {
		d.add(d.cell(f.Type), unchanged)
	}
	return d.load(), d.Columns
}

// ForGenerated returns the load of the generated rows whose numbers lie in a
// range, which is SQL such as "0, 100".
func ForGenerated(source *plan.Source, generated connectors.Generated, numbers string, block int64) (Load, error) {
	generated = generated.WithDefaults()
	l := loader{source: source, from: fmt.Sprintf("(SELECT n, %d + ordinality AS seq FROM range(%s) WITH ORDINALITY AS numbers(n, ordinality))", block<<BlockShift, numbers)}
	for _, f := range source.Fields {
		switch {
		case f.Type.IsNumeric() || f.Type == types.String:
			l.add("n", func(n string) (string, string) { return tryCast(n, f.Type), "" })
		case f.Type == types.Bool:
			l.add("n % 2 = 0", unchanged)
		case f.Type == types.Time:
			l.add(fmt.Sprintf("make_timestamp(%d + n * %d)", generated.Start.UnixMicro(), generated.Step.Microseconds()), unchanged)
		default:
			return Load{}, fmt.Errorf("generated rows cannot fill the %s column %q", f.Type, f.Name)
		}
	}
	return l.load(), nil
}

// Stored is a table or Parquet files, which have types of their own.
type Stored struct {
	// From is the relation, and Seq the SQL that orders its rows.
	From, Seq string
	// Schema has an invalid type for a column that Egret cannot hold.
	Schema types.Schema
	// Texts has the SQL of the columns that come from column=value folders.
	Texts map[string]string
}

var globEscapes = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// Parquet returns files as a relation, each as a block from the given one on.
func Parquet(paths []string, block int64) Stored {
	files := list(paths, func(path string) string { return Text(globEscapes.Replace(path)) })
	return Stored{
		From: "read_parquet([" + files + "], union_by_name = true, hive_partitioning = false)",
		Seq:  fmt.Sprintf("((%d + CAST(file_index AS BIGINT)) << %d) + file_row_number", block, BlockShift),
	}
}

// PerFile returns the SQL that gives each file of [Parquet] its own text, or NULL for nil.
func PerFile(texts [][]byte) string {
	return "CAST([" + list(texts, func(text []byte) string {
		if text == nil {
			return "NULL"
		}
		return Text(string(text))
	}) + "] AS VARCHAR[])[CAST(file_index AS BIGINT) + 1]"
}

// Load matches the source's fields with the stored columns by name. A value is
// converted only if nothing is lost.
func (s Stored) Load(source *plan.Source) (Load, error) {
	l := loader{source: source}
	items := []string{s.Seq + " AS seq"}
	for i, f := range source.Fields {
		sql, convert := s.Texts[f.Name], parser{}.conversion(f.Type)
		if sql == "" {
			at, err := s.Schema.Match(f.Name)
			if err != nil {
				return Load{}, err
			}
			column := s.Schema[at]
			if sql, convert = Name(column.Name), between(column.Type, f.Type); convert == nil {
				return Load{}, fmt.Errorf("the column %q is stored as %s, which cannot be read as %s; declare it as it is stored, and cast it", f.Name, column.Type, f.Type)
			}
		}
		items = append(items, fmt.Sprint(sql, " AS cell", i))
		l.add(fmt.Sprint("cell", i), convert)
	}
	l.from = "(SELECT " + strings.Join(items, ", ") + " FROM " + s.From + ")"
	return l.load(), nil
}

// between returns the conversion of a stored type to a declared one, or nil.
func between(stored, declared types.Type) conversion {
	switch {
	case Widens(stored, declared):
		return func(given string) (string, string) { return cast(given, declared), "" }
	case stored.IsNumeric() && declared.IsFloat():
		return func(given string) (string, string) { return tryCast(given, declared), "" }
	case stored.IsNumeric() && declared.IsNumeric():
		return func(given string) (string, string) {
			return tryCast(given, declared), tryCast(tryCast(given, declared), stored) + " IS DISTINCT FROM " + given
		}
	case stored == types.String:
		return func(given string) (string, string) { return parser{}.conversion(declared)(cast(given, stored)) }
	}
	return nil
}

// Widens reports whether a plain cast takes every value of one type to the other.
func Widens(stored, declared types.Type) bool {
	switch kind := declared.Kind(); {
	case stored.Kind() == types.KindInvalid:
		return false
	case stored == types.Interval && declared == types.Int64:
		return true
	case kind == types.KindInterval:
		return stored == declared || stored.IsInteger()
	case !declared.IsNested():
		return declared.Holds(stored)
	case kind != stored.Kind():
		return false
	case kind == types.KindStruct:
		return !slices.ContainsFunc(declared.Fields(), func(f types.Field) bool {
			at, err := stored.Fields().Match(f.Name)
			return err != nil || !Widens(stored.Fields()[at].Type, f.Type)
		})
	default:
		return Widens(stored.Elem(), declared.Elem()) && (kind == types.KindArray || Widens(stored.Key(), declared.Key()))
	}
}

// Catalog is the name under which the user's own database is attached.
const Catalog = "egret_catalog"

// TableName writes the name of a table in the user's database.
func TableName(table connectors.Table) string {
	return Catalog + "." + Name(cmp.Or(table.Database, "main")) + "." + Name(table.Name)
}

// Table returns a relation as one block.
func Table(from string, block int64) Stored {
	return Stored{From: from, Seq: fmt.Sprintf("%d + row_number() OVER ()", block<<BlockShift)}
}
