package lower

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Folder is a file source, with the queries that find its [Layout].
type Folder struct {
	Source string
	// Lines has the column value, and then one for each kind of column=value folder.
	Lines *pb.Relation
	// Header has the cells of the first line of a CSV file, or is nil.
	Header *pb.Relation
}

// Layout is how the files of a source are arranged when the job starts.
type Layout struct {
	// Partitions are the columns of the column=value folders.
	Partitions []string
	// Header is nil when there is no file yet. An empty cell is "".
	Header []string
}

// everyFile stops Spark passing over a file a week older than the newest.
const everyFile = "36500d"

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// Literally returns the glob that matches just one path.
func Literally(path string) string { return globEscaper.Replace(path) }

// ReadOwn reads a folder that Egret has written.
func ReadOwn(format, path, schema string, stream bool) *pb.Relation {
	source := &pb.DataSource{Format: format, Schema: schema, Paths: []string{Literally(path)}}
	if stream {
		source.Options = map[string]string{"maxFileAge": everyFile}
	}
	return rel.Read(source, stream)
}

func (l *lowering) readFiles(n *plan.Source, c connectors.Files) records {
	layout, raw := l.server.Layouts[n.Name], l.options.Raw(c.Options)
	read := func(format, schema string, options map[string]string, stream bool) *pb.Relation {
		return rel.Read(&pb.DataSource{Format: format, Schema: schema, Paths: []string{c.Path}, Options: merged(options, raw)}, stream)
	}
	options := map[string]string{}
	if !n.Complete {
		options["maxFileAge"] = everyFile
	}
	if len(layout.Partitions) == 0 { // Spark looks into other subfolders only when it looks for no partitions
		options["recursiveFileLookup"] = "true"
	}
	folder := Folder{Source: n.Name, Lines: read("text", "", nil, false)}
	defer func() { l.program.Folders = append(l.program.Folders, folder) }()

	file, line, parts := l.helper("file"), l.helper("line"), l.helper("folders")
	in := records{position: file.sql}
	selected := []rel.Column{file.is("_metadata.file_path")}
	partitions := slices.DeleteFunc(n.Declared.Names(), func(name string) bool { return indexFold(layout.Partitions, name) < 0 })
	if len(partitions) > 0 {
		selected = append(selected, parts.is("struct("+strings.Join(idents(partitions), ", ")+")"))
	}
	declared, wanted := without(n.Declared, partitions), without(n.Fields, partitions)

	switch f := c.Encoding().(type) {
	case connectors.Parquet, connectors.ORC:
		in.rows = rel.Select(read(f.Name(), dialect.Schema(n.Fields), options, !n.Complete), append(columns(n.Fields.Names()...), selected[0])...)
		return in
	case connectors.CSV:
		maps.Copy(options, csvReading(f))
		options["multiLine"] = "true"
		names, named := declared.Names(), func(name string) string { return name }
		if !f.NoHeader {
			folder.Header = rel.Limit(read("csv", "", options, false), 1)
			options["header"], options["enforceSchema"] = "true", "false"
			names, named = l.byHeader(n, f, layout.Header, declared, wanted)
		}
		if f.Skip > 0 {
			l.refuse(n, "its CSV reader cannot skip lines above the header").Instead("remove those lines from the files")
		}
		schema := csvSchema(names)
		in.rows = rel.Select(read("csv", dialect.Schema(schema), options, !n.Complete), append(selected, line.is(packed(schema)))...)
		in.cells = l.csvCells(&in, line, f, wanted, named)
	default:
		selected = append(selected, line.is("`value`"))
		if _, changes := f.(connectors.Debezium); changes {
			place := l.helper("place")
			selected, in.sequence = append(selected, place.is("struct(_metadata.file_path, _metadata.file_block_start, monotonically_increasing_id())")), place.sql
			if !n.Complete {
				l.refuse(n, "Spark does not keep the order of a stream's lines, on which changes depend").Instead("read the changes from Kafka, or as a batch")
			}
		}
		in.rows = rel.Select(read("text", "", options, !n.Complete), selected...)
		if _, text := f.(connectors.Text); !text {
			in.rows = rel.Where(in.rows, notBlank(line))
		}
		in.cells = l.decode(n, &in, line, f, declared, wanted)
	}
	for _, field := range plan.Pick(n.Declared, partitions) {
		in.cells[field.Name] = l.textCell(parts.field(field.Name), field.Type, connectors.NoEpoch)
	}
	return in
}

// byHeader returns the columns of a CSV file, and the one that holds each field.
// Spark goes by position, and fails on a file whose header is another.
func (l *lowering) byHeader(n *plan.Source, f connectors.CSV, header []string, declared, wanted types.Schema) (names []string, named func(string) string) {
	l.program.note("Spark takes the order of the CSV columns of %s from a file that is there at the start; a file with another header stops the job.", n.Name)
	if header == nil {
		header = declared.Names()
	}
	trimmed := make([]string, len(header))
	for i, name := range header {
		if trimmed[i] = strings.TrimSpace(strings.TrimPrefix(name, "\uFEFF")); name == "" {
			name = neverNull
		}
		names = append(names, name)
	}
	for _, field := range wanted {
		if indexFold(trimmed, field.Name) < 0 {
			l.refuse(n, "the CSV header has no column %q; split at the separator %q it is %q", field.Name, f.Comma(), trimmed).
				Instead("check the format's separator, and that the header is the first line")
		}
	}
	return names, func(name string) string { return names[max(indexFold(trimmed, name), 0)] }
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (l *lowering) writeFiles(sink *plan.Sink, t table, c connectors.Files) writer {
	w := writer{format: c.Encoding().Name(), path: c.Path, partitions: c.PartitionBy, guarantee: backends.ExactlyOnce}
	stored := without(sink.Schema, c.PartitionBy)
	outputs := columns(stored.Names()...)
	if len(stored) == 0 {
		l.refuseSink(sink, "every column names a folder, which leaves none for the files")
	}
	switch f := c.Encoding().(type) {
	case connectors.Parquet, connectors.ORC:
	case connectors.JSON:
		w.options = jsonWriting
	case connectors.CSV:
		outputs, w.options = l.csvFields(stored, f), csvWriting(f)
		w.options["header"] = strconv.FormatBool(!f.NoHeader)
	default:
		outputs = []rel.Column{l.helper("line").is(l.encode(sink, stored, f))}
	}
	for _, field := range plan.Pick(sink.Schema, c.PartitionBy) {
		outputs = append(outputs, rel.As(l.text(field), field.Name))
	}
	if l.program.Stream {
		l.program.note("After a crash, %s may hold files that Spark never committed. Spark's readers pass over them, going by the folder's _spark_metadata.", c.Path)
	}
	w.rows, w.options = rel.Select(t.Relation, outputs...), merged(w.options, l.options.Raw(c.Options))
	return w
}
