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
	Source, Path string
	// Watched lists the files of a stream, with their _metadata. It is nil for a bounded source.
	Watched *pb.Relation
	// Lines has the column value, and then one for each kind of column=value folder.
	Lines *pb.Relation
	// Groups has, for each header among CSV files, the URLs of those files, a
	// line each. It is nil where there is no header.
	Groups *pb.Relation
	// Header returns the query for one file's header: its first cell and, if
	// there are more, its whole text.
	Header    func(file string) *pb.Relation
	Separator rune
}

// Layout is how the files of a source are arranged when the job starts.
type Layout struct {
	// Partitions are the columns of the column=value folders.
	Partitions []string
	// Headers is empty when there is no file yet.
	Headers []Header
}

// Header is the first line of some CSV files.
type Header struct {
	// Cells has "" for an empty one.
	Cells []string
	// Files are globs.
	Files []string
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

// fileReader reads the files of one source.
type fileReader struct {
	path    string
	stream  bool
	options map[string]string
	raw     []backends.Setting
}

func (r fileReader) read(format string, schema types.Schema, paths ...string) *pb.Relation {
	if paths == nil {
		paths = []string{r.path}
	}
	return rel.Read(&pb.DataSource{Format: format, Schema: dialect.Schema(schema), Paths: paths, Options: merged(r.options, r.raw)}, r.stream)
}

func (r fileReader) with(options map[string]string) fileReader {
	r.options = merged(r.options, nil)
	maps.Copy(r.options, options)
	return r
}

func (r fileReader) atStart() fileReader {
	r.stream = false
	return r
}

func (l *lowering) readFiles(n *plan.Source, c connectors.Files) records {
	layout := l.server.Layouts[n.Name]
	reader := fileReader{path: c.Path, stream: !n.Complete, raw: l.options.Raw(c.Options)}
	folder := Folder{Source: n.Name, Path: c.Path, Lines: reader.atStart().read("text", nil)}
	if reader.stream {
		reader = reader.with(map[string]string{"maxFileAge": everyFile})
	}
	if len(layout.Partitions) == 0 { // Spark looks into other subfolders only when it looks for no partitions
		reader = reader.with(map[string]string{"recursiveFileLookup": "true"})
	}
	if reader.stream {
		folder.Watched = reader.atStart().read("binaryFile", nil)
	}
	line, parts := l.helper("line"), l.helper("folders")
	// Unlike a column of _metadata, the function costs a good record nothing.
	in := records{position: "input_file_name()"}
	var selected []rel.Column
	partitions := slices.DeleteFunc(n.Declared.Names(), func(name string) bool { return indexFold(layout.Partitions, name) < 0 })
	if len(partitions) > 0 {
		selected = append(selected, parts.is(packed(plan.Pick(n.Declared, partitions))))
	}
	declared, wanted := without(n.Declared, partitions), without(n.Fields, partitions)

	switch f := c.Encoding().(type) {
	case connectors.Parquet, connectors.ORC:
		in.rows, partitions = rel.Select(reader.read(f.Name(), n.Fields), columns(n.Fields.Names()...)...), nil
	case connectors.CSV:
		if !f.NoHeader {
			folder.findHeaders(reader, f)
		}
		in.rows = l.readCSV(n, reader, f, declared, wanted, selected)
		in.cells = l.csvCells(&in, line, f, wanted)
		in.faults = append(in.faults, fault{
			when: line.field(lineEndField) + " IS NOT NULL", value: line.field(lineEndField),
			reason: "may come from a mix of Windows and Unix line ends, which Spark cannot read",
		})
	default:
		selected = append(selected, line.is("`value`"))
		if _, changes := f.(connectors.Debezium); changes {
			place := l.helper("place")
			selected, in.sequence = append(selected, place.is("struct(_metadata.file_path, _metadata.file_block_start, monotonically_increasing_id())")), place.sql
			if reader.stream {
				l.refuse(n, "Spark does not keep the order of a stream's lines, on which changes depend").Instead("read the changes from Kafka, or as a batch")
			}
		}
		in.rows = rel.Select(reader.read("text", nil), selected...)
		if _, text := f.(connectors.Text); !text {
			in.rows = rel.Where(in.rows, notBlank(line))
		}
		in.cells = l.decode(n, &in, line, f, declared, wanted)
	}
	for _, field := range plan.Pick(n.Declared, partitions) {
		in.cells[field.Name] = l.textCell(parts.field(field.Name), field.Type, connectors.NoEpoch)
	}
	l.program.Folders = append(l.program.Folders, folder)
	return in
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
	case connectors.Parquet:
	case connectors.ORC:
		t.Relation, w.options = withoutORCFault(t.Relation, stored), map[string]string{"compression": "snappy"} // Flink cannot read zstd
	case connectors.JSON:
		if w.options = jsonWriting; slices.ContainsFunc(stored, hasExponents) {
			outputs, w.format, w.options = []rel.Column{l.helper("line").is(l.encode(sink, stored, f))}, "text", nil
		}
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

// withoutORCFault stops the job at a time in the last second before 1970, which
// ORC would store as one a second later.
func withoutORCFault(rows *pb.Relation, schema types.Schema) *pb.Relation {
	var tests []string
	for _, field := range schema {
		if column := rel.Ident(field.Name); field.Type == types.Time {
			tests = append(tests, "unix_millis("+column+") BETWEEN -999 AND -1")
		} else if field.Type.Has(types.KindTime) {
			tests = append(tests, "to_json("+column+`) RLIKE '"1969-12-31T23:59:59[.](?!000)'`)
		}
	}
	if tests == nil {
		return rows
	}
	return rel.Where(rows, "CASE WHEN "+strings.Join(tests, " OR ")+"\nTHEN raise_error('ORC cannot hold a time in the last second before 1970; write Parquet') ELSE true END")
}
