package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// neverNull is given to Spark as CSV's text for NULL, so that Egret's own rule decides.
const neverNull = "\uFDD0"

// lineEndField, beside a line's fields, has its last cell if that may hold a line end.
const lineEndField = "_line_end"

func csvFileReader(reader fileReader, f connectors.CSV) fileReader {
	return reader.with(csvReading(f)).with(map[string]string{"multiLine": "true"})
}

// findHeaders sorts a bounded source's files by their first lines. A stream
// has one schema, so one of its files is enough.
func (folder *Folder) findHeaders(reader fileReader, f connectors.CSV) {
	lines := rel.Where(reader.atStart().read("text", nil), "`value` <> '' AND _metadata.file_block_start = 0")
	file := rel.As("_metadata.file_path", "file")
	folder.Groups = rel.Limit(rel.Select(lines, file), 1)
	if !reader.stream {
		numbered := rel.Select(lines, file, rel.Column{SQL: "`value`"}, rel.As("monotonically_increasing_id()", "place"))
		firsts := rel.Aggregate(numbered, columns("file"), []rel.Column{rel.As("min_by(`value`, `place`)", "header")})
		groups := rel.Aggregate(firsts, columns("header"), []rel.Column{rel.As("array_join(collect_list(`file`), '\\n')", "files")})
		folder.Groups = rel.Select(groups, columns("files")...)
	}
	folder.Header = func(file string) *pb.Relation {
		// A record of several cells is too long for this schema, and so is kept as it was written.
		return rel.Limit(csvFileReader(reader.atStart(), f).read("csv", csvSchema([]string{"first"}), file), 1)
	}
	folder.Separator = []rune(f.Comma())[0]
}

// readCSV returns selected, and the wanted fields in the helper column line.
// Spark goes by position, so the files of each header are read on their own.
func (l *lowering) readCSV(n *plan.Source, reader fileReader, f connectors.CSV, declared, wanted types.Schema, selected []rel.Column) *pb.Relation {
	if f.Skip > 0 {
		l.refuse(n, "its CSV reader cannot skip lines above the header").Instead("remove those lines from the files")
	}
	layout := l.server.Layouts[n.Name]
	reader, headers := csvFileReader(reader, f), slices.Clone(layout.Headers)
	if !f.NoHeader {
		reader = reader.with(map[string]string{"header": "true", "enforceSchema": "false"})
		if reader.stream {
			l.program.note("Spark takes the order of the CSV columns of %s from a file that is there at the start, or else as declared; a file with another header stops the job.", n.Name)
		}
	}
	switch {
	case len(headers) == 0:
		headers = []Header{{Cells: declared.Names()}}
	case len(headers) == 1:
		headers[0].Files = nil // the source's own path
	case len(layout.Partitions) > 0:
		reader = reader.with(map[string]string{"basePath": reader.path})
	}
	branches := make([]*pb.Relation, len(headers))
	for i, header := range headers {
		names, fields := l.byHeader(n, f, header.Cells, wanted)
		line := l.helper("line").is("named_struct(" + strings.Join(fields, ", ") + ")")
		branches[i] = rel.Select(reader.read("csv", csvSchema(names), header.Files...), append(slices.Clip(selected), line)...)
	}
	return rel.Union(branches...)
}

// byHeader returns Spark's names for the columns under a header, and the
// arguments of a named_struct of the wanted ones.
func (l *lowering) byHeader(n *plan.Source, f connectors.CSV, header []string, wanted types.Schema) (names, fields []string) {
	trimmed := make([]string, len(header))
	for i, name := range header {
		if trimmed[i] = strings.TrimSpace(strings.TrimPrefix(name, "\uFEFF")); name == "" {
			name = neverNull
		}
		names = append(names, name)
	}
	for _, field := range wanted {
		i := slices.Index(names, field.Name)
		if i < 0 {
			i = indexFold(trimmed, field.Name)
		}
		if i < 0 {
			l.refuse(n, "a CSV header has no column %q; split at the separator %q it is %q", field.Name, f.Comma(), trimmed).
				Instead("check the format's separator, and remove any title above the header, which Spark cannot skip")
			break
		}
		fields = append(fields, rel.String(field.Name), rel.Ident(names[i]))
	}
	// Spark goes by a file's first line end. Another kind stays in the last cell of its
	// line, or joins two lines, which shows as too many cells unless there is one column.
	last, mixed := rel.Ident(names[len(names)-1]), "CAST(NULL AS STRING)"
	if slices.Contains(fields, last) {
		test := "endswith(" + last + ", " + rel.String("\r") + ")"
		if len(names) == 1 {
			test += " OR contains(" + last + ", " + rel.String("\n") + ")"
		}
		mixed = "CASE WHEN " + test + " THEN " + last + " END"
	}
	if len(wanted) == 0 { // Spark refuses to read only the column of malformed records
		fields = []string{"'unused'", rel.Ident(names[0])}
	}
	return names, append(fields, rel.String(malformedField), rel.Ident(malformedField), rel.String(lineEndField), mixed)
}

func csvSchema(names []string) types.Schema {
	schema := make(types.Schema, len(names), len(names)+1)
	for i, name := range names {
		schema[i] = types.Field{Name: name, Type: types.String}
	}
	return append(schema, types.Field{Name: malformedField, Type: types.String})
}

func csvReading(f connectors.CSV) map[string]string {
	return map[string]string{"sep": csvSeparator(f), "escape": `"`, "nullValue": neverNull}
}

func csvSeparator(f connectors.CSV) string { return strings.ReplaceAll(f.Comma(), `\`, `\\`) }

// csvCells reads wanted fields from a struct.
func (l *lowering) csvCells(in *records, parsed helper, f connectors.CSV, wanted types.Schema) map[string]cell {
	malformed := parsed.field(malformedField)
	in.faults = append(in.faults, fault{
		when: malformed + " IS NOT NULL", value: malformed,
		reason: fmt.Sprintf("does not have the expected number of fields between the separator %q", f.Comma()),
	})
	cells := map[string]cell{}
	for _, field := range wanted {
		text := parsed.field(field.Name)
		// Spark gives NULL for an empty field, and '' for one that is two quotes.
		switch canBeEmpty := field.Type == types.String || field.Type == types.Bytes; {
		case canBeEmpty && f.Null == "":
		case f.Null == "":
			text = "nullif(" + text + ", '')"
		case canBeEmpty:
			text = "nullif(coalesce(" + text + ", ''), " + rel.String(f.Null) + ")"
		default:
			text = "nullif(nullif(" + text + ", ''), " + rel.String(f.Null) + ")"
		}
		cells[field.Name] = l.textCell(text, field.Type, f.Epoch)
	}
	return cells
}
