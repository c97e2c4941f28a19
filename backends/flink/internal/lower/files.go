package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
)

const (
	filePathMetadata = "STRING METADATA FROM 'file.path' VIRTUAL"
	nullFolder       = "__HIVE_DEFAULT_PARTITION__"
)

// fileOptions reads a path. A glob becomes its fixed folder and a pattern.
func (t *table) fileOptions(path string) {
	t.set("connector", "filesystem")
	wildcard := strings.IndexAny(path, "*?[")
	if wildcard < 0 {
		t.set("path", fileURL(path))
		return
	}
	cut := strings.LastIndex(path[:wildcard], "/") + 1
	folder := path[:cut]
	t.set("path", fileURL(folder))
	if _, rest, isURL := strings.Cut(folder, "://"); isURL { // The pattern is matched without the host.
		folder = rest[strings.Index(rest, "/"):]
	}
	pattern := globPart.ReplaceAllStringFunc(path[cut:], func(part string) string {
		if translated, ok := map[string]string{"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}[part]; ok {
			return translated
		}
		if len(part) > 2 && part[0] == '[' {
			return strings.Replace(part, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(part)
	})
	t.set("source.path.regex-pattern", regexp.QuoteMeta(folder)+pattern+"(?:/.*)?")
}

var globPart = regexp.MustCompile(`(?s)\*\*/?|\[[^\]/]+\]|.`)

func (r *reading) files(c connectors.Files) []*reading {
	n, format := r.source, c.Encoding()
	declared, fields := without(n.Declared, c.PartitionBy), without(n.Fields, c.PartitionBy)
	r.openFiles(c)
	if !n.Bounded {
		r.program.note("Flink reads each file of " + n.Name + " once, as it is when found: write it under a name that starts with . or _, then rename it.")
	}
	if n.Watermark != nil {
		r.refuse(n.Site, "reads the files of %s in no fixed order, so its watermark would drop rows that are not late", n.Name).
			Instead("run the job with --batch, or read a Kafka topic")
	}
	readings := []*reading{r}
	switch format.(type) {
	case connectors.Debezium:
		r.refuse(n.Site, "reads the files of %s in no fixed order, so it cannot apply their changes", n.Name).Instead("read a Kafka topic")
	case connectors.JSON:
		if r.parsesInSQL(format, fields) {
			r.objects("", fields, connectors.EpochOf(format))
			break
		}
		r.decode(format, "", declared, fields)
		lines := r.newReading(n, n.Fields)
		lines.openFiles(c)
		lines.checkObjects("", format, nil)
		readings = append(readings, lines)
	default:
		r.decode(format, "", declared, fields)
	}
	r.folders(c.PartitionBy)
	return readings
}

func (r *reading) openFiles(c connectors.Files) {
	r.fileOptions(c.Path)
	if !r.source.Bounded {
		r.set("source.monitor-interval", "1 s")
	}
	r.raw = c.Options
	r.position = r.extra("file", filePathMetadata)
}

// folders reads the fields that are in the names of column=value folders, and
// rejects a file that has another field there, which would else be NULL.
func (r *reading) folders(columns []string) {
	var others []string
	for _, field := range r.source.Fields {
		name := literalPattern(field.Name)
		if !slices.Contains(columns, field.Name) {
			others = append(others, name)
			continue
		}
		value := "NULLIF(REGEXP_EXTRACT(" + r.position + ", " + dialect.String("/"+name+"=([^/]*)/") + ", 1), '" + nullFolder + "')"
		r.fromText(field, "URL_DECODE(REPLACE("+value+", '+', '%2B'))", connectors.NoEpoch)
	}
	if len(others) > 0 {
		unread := "REGEXP(" + r.position + ", " + dialect.String("/(?:"+strings.Join(others, "|")+")=[^/]*/") + ")"
		r.reject(unread, "", "is in a column=value folder, and Flink needs that column in the source's partition_by", "")
	}
}

func (w *writing) files(c connectors.Files) backends.Guarantee {
	format := c.Encoding()
	w.set("connector", "filesystem")
	w.set("path", fileURL(c.Path))
	if csv, ok := format.(connectors.CSV); ok && !csv.NoHeader {
		w.refuse(w.sink.Site, "cannot write a header line in the CSV files of %s", w.sink.Name).Instead("set no_header, or write JSON")
	}
	w.encode(format, "", "", without(w.sink.Schema, c.PartitionBy))
	for _, field := range plan.Pick(w.sink.Schema, c.PartitionBy) {
		w.put(field.Name, "STRING", w.text(field))
	}
	if w.partition = c.PartitionBy; len(w.partition) > 0 {
		w.set("partition.default-name", nullFolder)
	}
	if w.streaming {
		// A file shows at the first checkpoint after it is closed, by default in half an hour.
		w.set("sink.rolling-policy.rollover-interval", duration(w.checkpointInterval()))
		w.set("sink.rolling-policy.check-interval", duration(w.checkpointInterval()))
	}
	w.raw = c.Options
	return backends.ExactlyOnce
}
