package rel

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/compile/sqlgen"
)

const (
	indentation = "  "
	lineWidth   = 100
)

// Text prints the messages themselves, so what is read is what is sent. A
// relation is a list of steps, each of which reads the one above it.
type Text struct {
	out   *bytes.Buffer
	depth int
}

// Print returns what body prints.
func Print(body func(*Text)) string {
	return sqlgen.Build(func(out *bytes.Buffer) { body(&Text{out: out}) })
}

// Line prints one line.
func (t *Text) Line(format string, args ...any) {
	if format != "" {
		t.indent()
	}
	fmt.Fprintf(t.out, format, args...)
	t.out.WriteByte('\n')
}

func (t *Text) indent() {
	for range t.depth {
		t.out.WriteString(indentation)
	}
}

// Block prints a heading, and what body prints beneath it.
func (t *Text) Block(heading string, body func()) {
	t.Line("%s", heading)
	t.depth++
	body()
	t.depth--
}

// Options prints options, sorted by key.
func (t *Text) Options(options map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		t.Line("%s = %s", key, strconv.Quote(options[key]))
	}
}

// Relation prints a relation.
func (t *Text) Relation(r *pb.Relation) {
	if r.GetSetOp() != nil {
		t.Block("union all", func() { t.branches(r) })
		return
	}
	if inputs := Inputs(r); len(inputs) > 0 {
		t.Relation(inputs[0])
	}
	switch kind := r.Kind.(type) {
	case *pb.Relation_Read:
		t.read(kind.Read)
	case *pb.Relation_LocalRelation:
		t.local(kind.LocalRelation.Data)
	case *pb.Relation_Range:
		t.Line("range %d", kind.Range.End)
	case *pb.Relation_Sql:
		t.Line("sql %s", kind.Sql.Query)
	case *pb.Relation_Extension:
		t.Line("extension %s, %s", kind.Extension.TypeUrl, digest(kind.Extension.Value))
	case *pb.Relation_Project:
		t.list("select", spell(kind.Project.Expressions...))
	case *pb.Relation_Filter:
		t.list("where", spell(kind.Filter.Condition))
	case *pb.Relation_Aggregate:
		t.list("group by", spell(kind.Aggregate.GroupingExpressions...))
		t.list("aggregate", spell(kind.Aggregate.AggregateExpressions...))
	case *pb.Relation_Join:
		name := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(kind.Join.JoinType.String(), "JOIN_TYPE_"), "_", " "))
		t.Block(name+" join", func() { t.Relation(kind.Join.Right) })
		t.list("on", spell(kind.Join.JoinCondition))
	case *pb.Relation_Sort:
		t.sort(kind.Sort)
	case *pb.Relation_Limit:
		t.Line("limit %d", kind.Limit.Limit)
	case *pb.Relation_Deduplicate:
		t.list("drop duplicates of", kind.Deduplicate.ColumnNames)
	case *pb.Relation_Repartition:
		t.Line("coalesce %d", kind.Repartition.NumPartitions)
	case *pb.Relation_CollectMetrics:
		t.list("observe "+kind.CollectMetrics.Name+":", spell(kind.CollectMetrics.Metrics...))
	case *pb.Relation_WithWatermark:
		t.Line("watermark %s delay %s", kind.WithWatermark.EventTime, kind.WithWatermark.DelayThreshold)
	}
}

func (t *Text) branches(r *pb.Relation) {
	if union := r.GetSetOp(); union != nil {
		t.branches(union.LeftInput)
		t.branches(union.RightInput)
		return
	}
	t.Block("branch", func() { t.Relation(r) })
}

func (t *Text) read(read *pb.Read) {
	verb := "read"
	if read.IsStreaming {
		verb = "read stream"
	}
	if table := read.GetNamedTable(); table != nil {
		t.Block(verb+" table "+table.UnparsedIdentifier, func() { t.Options(table.Options) })
		return
	}
	source := read.GetDataSource()
	t.Block(verb+" "+source.Format, func() {
		for _, path := range source.Paths {
			t.Line("path %q", path)
		}
		if source.Schema != "" {
			t.Line("schema %s", source.Schema)
		}
		t.Options(source.Options)
	})
}

func (t *Text) local(data []byte) {
	var rows int64
	var names []string
	if reader, err := ipc.NewReader(bytes.NewReader(data)); err == nil {
		defer reader.Release()
		for _, field := range reader.Schema().Fields() {
			names = append(names, field.Name)
		}
		for reader.Next() {
			rows += reader.Record().NumRows()
		}
	}
	t.list(fmt.Sprintf("%d local rows, %s, of", rows, digest(data)), names)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("sha256 %x", sum[:6])
}

func (t *Text) sort(sort *pb.Sort) {
	var keys []string
	for _, order := range sort.Order {
		key := spell(order.Child)[0]
		if order.Direction == pb.SortDirection_SORT_DIRECTION_DESCENDING {
			key += " DESC"
		}
		keys = append(keys, key+" NULLS LAST")
	}
	t.list("order by", keys)
}

// list prints items after a heading, on its line if they fit.
func (t *Text) list(heading string, items []string) {
	width := len(heading) - len(",")
	for _, item := range items {
		width += len(", ") + len(item)
	}
	switch {
	case len(items) == 0:
	case width <= lineWidth && !slices.ContainsFunc(items, func(item string) bool { return strings.Contains(item, "\n") }):
		t.Line("%s %s", heading, strings.Join(items, ", "))
	default:
		t.Block(heading, func() {
			for i, item := range items {
				t.item(item, i == len(items)-1)
			}
		})
	}
}

func (t *Text) item(text string, last bool) {
	for line := range strings.SplitAfterSeq(text, "\n") {
		t.indent()
		t.out.WriteString(line)
	}
	if !last {
		t.out.WriteByte(',')
	}
	t.out.WriteByte('\n')
}

func spell(expressions ...*pb.Expression) []string {
	texts := make([]string, len(expressions))
	for i, e := range expressions {
		switch kind := e.Kind.(type) {
		case *pb.Expression_ExpressionString:
			texts[i] = kind.ExpressionString.Expression
		case *pb.Expression_Extension:
			texts[i] = fmt.Sprintf("extension(%s, %s)", kind.Extension.TypeUrl, digest(kind.Extension.Value))
		case *pb.Expression_Alias:
			texts[i] = spell(kind.Alias.Expr)[0] + " AS " + Ident(kind.Alias.Name[0])
			if kind.Alias.Metadata != "" {
				texts[i] += " METADATA " + kind.Alias.Metadata
			}
		}
	}
	return texts
}
