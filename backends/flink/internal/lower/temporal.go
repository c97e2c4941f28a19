package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// chain returns the source that leads to a step through projections and filters alone, or nil.
func chain(step plan.Node) (source *plan.Source, filtered bool) {
	for {
		switch n := step.(type) {
		case *plan.Source:
			return n, filtered
		case *plan.Project:
			step = n.Input
		case *plan.Filter:
			step, filtered = n.Input, true
		default:
			return nil, filtered
		}
	}
}

// reread copies such a chain, with its source read in another form.
func (l *lowering) reread(step plan.Node, as form) plan.Node {
	switch n := step.(type) {
	case *plan.Project:
		copied := *n
		copied.Input = l.reread(n.Input, as)
		return &copied
	case *plan.Filter:
		copied := *n
		copied.Input = l.reread(n.Input, as)
		return &copied
	default:
		source, _ := chain(step)
		copied := *source
		l.forms[&copied] = as
		return &copied
	}
}

// waitsForTable reports whether a lookup can be a temporal join, which holds each
// row of the stream until the table has ended. It needs a key, and it holds rows
// until the watermark passes them, so a later step must be waiting for that anyway.
func (l *lowering) waitsForTable(n *plan.Join) bool {
	if n.Strategy != plan.Lookup || !l.timed[n] {
		return false
	}
	_, keys := n.KeyColumns()
	source, _ := chain(n.Right)
	return source != nil && !source.Connector.Reads().Updating && len(keys) > 0 && n.Right.Props().UniqueOn(keys) &&
		n.Left.Props().Bounds == nil && eventTime(n.Left) != ""
}

// eventTime returns a column of a step that carries a watermark, or "".
func eventTime(step plan.Node) string {
	for _, input := range plan.Walk(step) {
		if source, ok := input.(*plan.Source); ok && source.ProcessingTime != "" {
			return ""
		}
	}
	if times := step.Props().Times; len(times) > 0 {
		return times[0]
	}
	return ""
}

func (l *lowering) lookup(n *plan.Join) *sqlgen.Select {
	copied := *n
	copied.Right = l.reread(n.Right, asLoaded)
	left, right := sides(&copied)
	_, keys := copied.KeyColumns()
	table := l.Close(l.Step(right.finish(&copied.Right)))
	left.finish(&copied.Left)
	s := l.temporal(&copied, table, keys, eventTime(n.Left), loadedColumn)
	if n.Kind == plan.Anti {
		s.Where = append(s.Where, s.Column(keys[0])+" IS NULL")
	}
	return only(s, n.Schema)
}

// temporal joins each left row with the version of its key that held at its time.
func (l *lowering) temporal(n *plan.Join, versions *sqlgen.Select, keys []string, leftTime, rightTime string) *sqlgen.Select {
	for _, key := range versions.Columns(keys) { // This kind of join would match NULL with NULL.
		versions.Where = append(versions.Where, key+" IS NOT NULL")
	}
	latest := l.first(versions, l.OverClause(versions.Columns(keys), []string{versions.Column(rightTime) + " DESC"}, ""), "ranked")
	latest.Label = "versions"
	switch n.Kind {
	case plan.Semi: // At most one version matches.
		n.Kind = plan.Inner
	case plan.Anti:
		n.Kind = plan.Left
	default:
	}
	return l.Join(n, l.Table(n.Left), l.Close(latest).From+" FOR SYSTEM_TIME AS OF l."+dialect.Quote(leftTime))
}

func (l *lowering) asOf(n *plan.Join) *sqlgen.Select {
	copied, changelog := *n, n.Right.Props().Updating
	if n.Right.Props().Bounded || len(n.Keys) == 0 || eventTime(n.Left) == "" || eventTime(n.Right) == "" {
		l.refuse(n.Site, "joins as of a time only on a key, and where both sides are streams with watermarks")
		return &sqlgen.Select{Items: l.Items(n.Schema, "")}
	}
	if changelog {
		source, filtered := chain(n.Right)
		topic, isTopic := connectors.Kafka{}, false
		if source != nil {
			topic, isTopic = source.Connector.(connectors.Kafka)
		}
		switch {
		case !isTopic || filtered || topic.BadRecords == connectors.Skip:
			l.refuse(n.Site, "joins as of a time with a changelog only if that is a topic with no filter and no skipped records")
			return &sqlgen.Select{Items: l.Items(n.Schema, "")}
		case source.EventTime != topic.Metadata.Timestamp:
			return l.asOfTable(n, source)
		}
		copied.Right = l.reread(n.Right, asChanges)
	}
	left, right := sides(&copied)
	_, keys := copied.KeyColumns()

	// Flink ignores a version that is older than one it has seen, so they are put
	// in order first. The count only keeps that step in the plan.
	const seen = "$seen"
	s := l.Close(l.Step(right.finish(&copied.Right)))
	columns := slices.Clone(s.Items)
	count := "COUNT(*) " + l.OverClause(s.Columns(keys), []string{s.Column(n.On.Right)}, "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW")
	s.Items = append(s.Items, sqlgen.Item{Name: seen, SQL: count, Computed: true})
	ordered := l.Define(sqlgen.Definition{Name: "ordered", Branches: []*sqlgen.Select{s}}, columns)
	ordered.Where = []string{dialect.Quote(seen) + " > 0"}

	left.finish(&copied.Left)
	s = only(l.temporal(&copied, ordered, keys, n.On.Left, n.On.Right), n.Schema)
	if live := "NOT r." + dialect.Quote(deletedColumn); changelog && n.Kind == plan.Inner {
		s.Where = append(s.Where, live)
	} else if changelog {
		for i, item := range s.Items {
			if strings.HasPrefix(item.SQL, "r.") {
				s.Items[i].SQL, s.Items[i].Computed = "CASE WHEN "+live+" THEN "+item.SQL+" END", true
			}
		}
	}
	return s
}

// asOfTable joins with a changelog whose deletes have no time of their own. Flink's
// versioned table gives them that of the row they delete. Its key is text, as
// all its fields are, so the join is on text too.
func (l *lowering) asOfTable(n *plan.Join, source *plan.Source) *sqlgen.Select {
	copied := *n
	copied.Right = l.reread(n.Right, asVersions)
	var terms []*plan.Expr
	for i, column := range source.Key {
		pair := slices.IndexFunc(n.Keys, func(key plan.Pair) bool { return key.Right == renamed(n.Right, column) })
		if t := source.Column(column).Type; pair < 0 || (!t.IsInteger() && t != types.String) {
			l.refuse(n.Site, "joins as of a time with a changelog only on all of its key, of integers and strings, and that has %s", column)
			continue
		}
		terms = append(terms, raw("CAST({0} AS STRING) = r."+dialect.Quote(keyColumn(i)), types.Bool, n.Left.Props().Column(n.Keys[pair].Left)))
	}
	copied.Residual = plan.And(terms...)
	return l.Join(&copied, l.Table(n.Left), l.Table(copied.Right)+" FOR SYSTEM_TIME AS OF l."+dialect.Quote(n.On.Left))
}

// renamed returns what a chain calls a column of its source, or "".
func renamed(step plan.Node, column string) string {
	if project, ok := step.(*plan.Project); ok {
		return project.Renamed(renamed(project.Input, column))
	}
	return column
}

func keyColumn(i int) string { return "$key" + strconv.Itoa(i) }

// versions reads a topic as a versioned table.
func (r *reading) versions(c connectors.Kafka) {
	n := r.source
	if c.Start.Latest || !c.Start.At.IsZero() || c.Metadata.Key != "" {
		r.refuse(n.Site, "reads the versions of %s only from the start, and without metadata.key", n.Name)
	}
	r.useTopic(c, n.Watermark.Idle == 0, "")
	r.openTopic(c, false)
	r.offset = ""
	fields := without(n.Fields, c.Reads().Metadata)
	r.decode(connectors.JSON{Epoch: connectors.EpochOf(c.Encoding())}, "value.", fields, fields)
	switch format := c.Encoding().(type) {
	case connectors.Debezium:
		r.set("value.format", "debezium-json")
		r.set("value.debezium-json.schema-include", strconv.FormatBool(format.Wrapped))
		r.extra("exact", "DECIMAL(1, 0)") // Only with such a column does the format keep every digit.
	default:
		if format.Name() != "json" || c.KeyEncoding().Name() != "json" {
			r.refuse(n.Site, "reads the versions of %s only as JSON", n.Name)
		}
		r.with = slices.DeleteFunc(r.with, func(o backends.Setting) bool { return strings.HasPrefix(o.Key, "scan.startup.") })
		r.set("connector", "upsert-kafka")
		r.set("key.format", "json")
	}
	r.primaryKey(n.Key)
	r.checkApart(c) // A versioned table can be no union.
	for _, field := range plan.Pick(n.Fields, n.Key) {
		if text := dialect.Quote(field.Name); field.Type.IsInteger() {
			r.reject(text+" <> "+dialect.Cast(r.values[field.Name], "STRING"), field.Name, "is not in plain digits, as a key must be", text)
		}
	}
}

// versionItems checks each record where a field is read, since a versioned table may have no filter.
func (r *reading) versionItems(s *sqlgen.Select) {
	for i, item := range s.Items {
		if item.Name != r.source.EventTime {
			s.Items[i].SQL = "CASE WHEN " + s.Where[0] + " THEN " + item.SQL + " END"
		}
	}
	s.Where = nil
	for i, column := range r.source.Key {
		s.Items = append(s.Items, sqlgen.Item{Name: keyColumn(i), SQL: dialect.Quote(column), Carried: true})
	}
}
