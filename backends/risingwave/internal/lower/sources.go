package lower

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// source creates what a source needs, and returns the function that selects its rows.
func (l *lowering) source(n *plan.Source) func() *sqlgen.Select {
	for _, field := range n.Fields {
		if tooWide(field.Type) {
			l.refuse(n.Site, "holds decimals of %d digits, and column %q is %s", dialect.MaxDigits, field.Name, field.Type).
				Instead("declare a narrower decimal")
		}
	}
	switch c := n.Connector.(type) {
	case connectors.Rows:
		return l.rows(n, c.Rows, c.BatchSize)
	case arrowio.Records:
		return l.rows(n, l.recordRows(n, c), 0)
	case connectors.Generated:
		return l.generated(n, c.WithDefaults())
	case connectors.Kafka:
		return l.kafka(n, c)
	case connectors.Files:
		return l.files(n, c)
	case connectors.Table:
		return l.table(n, c)
	case connectors.Native:
		return l.native(n, c)
	default:
		l.refuse(n.Site, "cannot read a %s source", c.Kind())
		return func() *sqlgen.Select { return l.unwritten(n) }
	}
}

func tooWide(t types.Type) bool {
	return t.Precision() > dialect.MaxDigits ||
		t.IsNested() && slices.ContainsFunc(t.Fields(), func(f types.Field) bool { return tooWide(f.Type) })
}

// from selects a source's columns from a relation that has them all, but for a batch's processing time.
func (l *lowering) from(n *plan.Source, relation string, where ...string) func() *sqlgen.Select {
	return func() *sqlgen.Select {
		s := &sqlgen.Select{Items: l.Items(n.Schema, ""), From: relation, Where: slices.Clone(where)}
		if n.Bounded && n.ProcessingTime != "" {
			s.Items[len(s.Items)-1] = computed(n.ProcessingTime, "DATE_TRUNC('milliseconds', NOW())")
		}
		return s
	}
}

const processingTime = "PROCTIME()"

// clocks returns the definitions that give a stream its processing time, by
// clock, and its one watermark, which trails latest and is on the column eventTime.
func (l *lowering) clocks(n *plan.Source, clock, eventTime, latest string) []string {
	var definitions []string
	now := dialect.Quote(n.ProcessingTime)
	if !n.Bounded && n.ProcessingTime != "" {
		definitions = append(definitions, now+" TIMESTAMPTZ AS "+clock)
	}
	switch {
	case n.Watermark != nil:
		l.note("RisingWave does not count the late rows that it drops, and only newer rows move its watermark.")
		return append(definitions, "WATERMARK FOR "+eventTime+" AS "+dialect.Shift(latest, -n.Watermark.Delay))
	case definitions != nil:
		// Declared, it keeps a reader with no partition from holding every window open.
		return append(definitions, "WATERMARK FOR "+now+" AS "+now)
	}
	return nil
}

// createSource creates a source, paused if it is a stream. Include and encoding are the clauses around WITH.
func (l *lowering) createSource(n *plan.Source, columns []string, include string, o options, encoding string) string {
	if !n.Bounded {
		o.set(rateLimit, "0")
	}
	l.storeSecrets(n.Name, o)
	name := l.create(Source, n.Name, " "+list(columns)+include+"\n"+o.clause()+encoding)
	if !n.Bounded {
		l.program.Pausable, l.program.Endless = append(l.program.Pausable, name), true
	}
	l.renewPassword(Source, name, o)
	return name
}

func (l *lowering) rows(n *plan.Source, rows []types.Row, batchSize int) func() *sqlgen.Select {
	tuples := l.tuples(n, rows)
	names := strings.Join(quoteAll(n.Fields.Names()), ", ")
	if n.Bounded {
		var where []string
		if len(tuples) == 0 {
			nulls := make([]string, len(n.Fields))
			for i, field := range n.Fields {
				nulls[i] = dialect.Literal(types.Null(field.Type))
			}
			tuples, where = []string{"(" + strings.Join(nulls, ", ") + ")"}, []string{"FALSE"}
		}
		const line = sqlgen.Break + "  "
		return l.from(n, "(VALUES"+line+strings.Join(tuples, ","+line)+sqlgen.Break+") AS "+dialect.Quote(n.Label)+" ("+names+")", where...)
	}
	l.replays = true
	eventTime := dialect.Quote(n.EventTime)
	// A last row at the end of time closes every window, and is itself left out.
	const endOfTime = "'9999-12-31T23:59:59.999Z'::TIMESTAMPTZ"
	last := dialect.Quote(plan.FreshName(n.Schema, "end_of_input"))
	columns, clocks := dialect.Columns(n.Fields), l.clocks(n, "CASE WHEN "+last+" THEN "+endOfTime+" ELSE "+processingTime+" END", eventTime, eventTime)
	if clocks != nil {
		columns = slices.Concat(columns, []string{last + " BOOLEAN"}, clocks)
	}
	table := dialect.Quote(l.create(Table, n.Name, " "+list(columns)+" APPEND ONLY"))
	const rowsPerInsert = 10_000
	if batchSize <= 0 {
		batchSize = rowsPerInsert
	}
	for batch := range slices.Chunk(tuples, batchSize) {
		l.program.Feed = append(l.program.Feed, "INSERT INTO "+table+" ("+names+") VALUES\n  "+strings.Join(batch, ",\n  "))
	}
	switch {
	case n.Watermark != nil:
		l.program.Feed = append(l.program.Feed, "INSERT INTO "+table+" ("+eventTime+", "+last+") VALUES ("+endOfTime+", TRUE)")
	case clocks != nil:
		l.program.Feed = append(l.program.Feed, "INSERT INTO "+table+" ("+last+") VALUES (TRUE)")
	default:
		return l.from(n, table)
	}
	return l.from(n, table, last+" IS NULL")
}

// recordRows returns Arrow records as the compiler hands over in-memory rows: checked, and with the event time cut.
func (l *lowering) recordRows(n *plan.Source, records arrowio.Records) []types.Row {
	rows, err := records.Rows(n.Declared)
	if err != nil {
		l.refuse(n.Site, "cannot read the records of source %q: %v", n.Name, err)
	}
	for _, field := range n.Fields {
		i, timed := n.Declared.Index(field.Name), field.Name == n.EventTime
		for r, row := range rows {
			if row[i].IsNull() && (timed || field.NotNull) {
				l.refuse(n.Site, "cannot read row %d of source %q, whose column %q is NULL", r, n.Name, field.Name)
				return nil
			}
			if timed {
				row[i] = types.TimeValue(row[i].Time().Truncate(time.Millisecond))
			}
		}
	}
	return rows
}

// tuples writes the used fields of rows that have every declared one.
func (l *lowering) tuples(n *plan.Source, rows []types.Row) []string {
	places := make([]int, len(n.Fields))
	for i, field := range n.Fields {
		places[i] = n.Declared.Index(field.Name)
	}
	tuples, cells := make([]string, len(rows)), make([]string, len(n.Fields))
	for r, row := range rows {
		for i, field := range n.Fields {
			if cells[i] = dialect.Literal(row[places[i]]); strings.ContainsRune(cells[i], 0) {
				l.refuse(n.Site, "cannot be sent the NUL character in column %q of row %d", field.Name, r)
			}
		}
		tuples[r] = "(" + strings.Join(cells, ", ") + ")"
	}
	return tuples
}

func (l *lowering) generated(n *plan.Source, g connectors.Generated) func() *sqlgen.Select {
	counter := plan.FreshName(n.Schema, "n")
	number := plan.Column(types.Field{Name: counter, Type: types.Int64, NotNull: true})
	scope := l.Scope(nil, n.Site, &l.Errors)
	items := make([]sqlgen.Item, len(n.Fields))
	for i, field := range n.Fields {
		value, err := generate(number, field.Type, g)
		if err != nil {
			l.refuse(n.Site, "cannot generate column %q: %v", field.Name, err)
			value = plan.Null(field.Type)
		}
		items[i] = computed(field.Name, scope.One(value))
	}
	if n.Bounded {
		series := fmt.Sprintf("GENERATE_SERIES(0::BIGINT, %d::BIGINT) AS series (%s)", g.Count-1, dialect.Quote(counter))
		read := l.from(n, series)
		return func() *sqlgen.Select {
			s := read()
			copy(s.Items, items)
			return s
		}
	}
	columns := []string{dialect.Quote(counter) + " BIGINT"}
	for i, column := range dialect.Columns(n.Fields) {
		columns = append(columns, column+" AS "+items[i].SQL)
	}
	var o options
	o.set("connector", "datagen")
	o.set("datagen.rows.per.second", strconv.FormatInt(g.PerSecond, 10))
	o.set("fields."+counter+".kind", "sequence")
	o.set("fields."+counter+".start", "0")
	o.set("fields."+counter+".end", strconv.FormatInt(math.MaxInt64, 10))
	eventTime := dialect.Quote(n.EventTime)
	return l.from(n, dialect.Quote(l.createSource(n, append(columns, l.clocks(n, processingTime, eventTime, eventTime)...), "", o, "")))
}

func generate(number *plan.Expr, t types.Type, g connectors.Generated) (*plan.Expr, error) {
	integer := func(n int64) *plan.Expr { return plan.Literal(types.Int64Value(n)) }
	switch {
	case t == types.Bool:
		return plan.Call(op.Eq, plan.Call(op.Mod, number, integer(2)), integer(0)), nil
	case t == types.Time:
		elapsed := plan.CallAs(types.Interval, op.Widen, plan.Call(op.Mul, number, integer(g.Step.Milliseconds())))
		return plan.Call(op.AddInterval, plan.Literal(types.TimeValue(g.Start.Truncate(time.Millisecond))), elapsed), nil
	case t == types.String, t.IsNumeric():
		return plan.TryCast(number, t)
	}
	return nil, fmt.Errorf("it is %s", t)
}

func (l *lowering) table(n *plan.Source, table connectors.Table) func() *sqlgen.Select {
	l.program.Tables = append(l.program.Tables, TableSource{n, table})
	if !n.Bounded {
		l.follows, l.program.Endless = true, true
	}
	switch {
	case n.Watermark != nil:
		l.refuse(n.Site, "reads the rows that a table holds in no order, and cannot give source %q a watermark", n.Name).
			Instead("read the topic that fills the table, or run as a batch")
	case !n.Bounded && n.ProcessingTime != "":
		l.refuse(n.Site, "cannot add a processing time to the rows of a table")
	case len(l.options.Raw(table.Options)) > 0:
		l.refuse(n.Site, "takes no options for reading a table")
	}
	return l.typed(n, l.tableName(n.Site, table), false)
}

func (l *lowering) native(n *plan.Source, native connectors.Native) func() *sqlgen.Select {
	if native.Upsert {
		l.refuse(n.Site, "keeps a changelog in a table, which a native source cannot describe").
			Instead("create the table yourself, and read it with connectors.Table")
	}
	o, encoding := l.nativeOptions(n.Site, native)
	eventTime := dialect.Quote(n.EventTime)
	columns := append(dialect.Columns(n.Declared), l.clocks(n, processingTime, eventTime, "DATE_TRUNC('milliseconds', "+eventTime+")")...)
	return l.typed(n, dialect.Quote(l.createSource(n, columns, "", o, encoding)), true)
}

// typed reads a relation whose columns the engine has decoded. Declared says that they have just the declared types.
func (l *lowering) typed(n *plan.Source, relation string, declared bool) func() *sqlgen.Select {
	d := decoding{from: relation, position: "''", record: "''"}
	for _, field := range n.Fields {
		column := "stored." + dialect.Quote(field.Name)
		cell := cell{value: column}
		switch t := field.Type; {
		case field.Name == n.EventTime:
			cell.value = "DATE_TRUNC('milliseconds', " + column + ")"
		case t.Kind() == types.KindDecimal:
			cell.value = l.apply(n.Site, column, types.Decimal(types.MaxPrecision, t.Scale()), func(e *plan.Expr) *plan.Expr {
				return plan.CallAs(t, op.Narrow, e)
			})
			cell.shown, cell.parsed = "CAST("+column+" AS TEXT)", true
		case !declared:
			cell.value = "CAST(" + column + " AS " + dialect.TypeName(t) + ")"
		}
		d.cells = append(d.cells, cell)
	}
	d.from += " AS stored"
	return l.checked(n, d, connectors.Stop)
}

// apply writes an expression of one operand, which is SQL of type t.
func (l *lowering) apply(site plan.Site, operand string, t types.Type, build func(*plan.Expr) *plan.Expr) string {
	scope := l.Scope(nil, site, &l.Errors)
	scope.Column = func(string) string { return operand }
	return scope.One(build(plan.Column(types.Field{Name: "operand", Type: t})))
}
