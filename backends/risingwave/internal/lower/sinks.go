package lower

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

// retention is how long the changes of a console or callback sink wait for their client.
const retention = "7 days"

func (l *lowering) sink(sink *plan.Sink) {
	l.program.guarantees[sink.Name] = backends.AtLeastOnce
	if sink.Connector.Writes().Upsert {
		l.program.guarantees[sink.Name] = backends.Idempotent
	}
	if l.plan.Bounded() {
		l.batchSink(sink)
		return
	}
	if sink.Input.Props().Bounded {
		l.store(sink.Input)
	}
	switch c := sink.Connector.(type) {
	case connectors.Console, arrowio.Callback:
		l.subscribe(sink)
		return
	case connectors.Discard:
		l.program.guarantees[sink.Name] = backends.BestEffort
		l.createSink(sink, "", l.Sink(sink), options{{Key: "connector", Value: "blackhole"}}, "")
	case connectors.Table:
		l.program.guarantees[sink.Name] = backends.ExactlyOnce // both ends commit in one checkpoint
		into := " INTO " + l.tableName(sink.Site, c) + " (" + strings.Join(quoteAll(sink.Schema.Names()), ", ") + ")"
		var o options
		if !c.Upsert {
			o = l.typeOptions(sink, nil)
		}
		l.createSink(sink, into, l.Sink(sink), l.withRaw(sink.Site, o, c.Options), "")
	case connectors.Kafka:
		l.kafkaSink(sink, c)
	case connectors.Files:
		l.fileSink(sink, c)
	case connectors.Postgres:
		l.postgresSink(sink, c.WithDefaults())
	case connectors.Native:
		o, encoding := l.nativeOptions(sink.Site, c)
		if encoding == "" {
			o = l.withRaw(sink.Site, l.typeOptions(sink, o), c.Options)
		} else if c.Upsert {
			o.set("primary_key", l.primaryKey(sink, sink.Key))
		}
		l.createSink(sink, "", l.Sink(sink), o, encoding)
	default:
		l.refuse(sink.Site, "cannot write a stream to a %s sink", c.Kind())
	}
	if l.follows {
		l.program.Unstoppable = true
		l.note("RisingWave cannot pause a job that follows a table into a sink: it runs until it is dropped.")
	}
}

func (l *lowering) batchSink(sink *plan.Sink) {
	s := l.Sink(sink)
	switch c := sink.Connector.(type) {
	case connectors.Results, connectors.Console, connectors.Discard, arrowio.Callback:
		l.program.Outputs = append(l.program.Outputs, Output{Sink: sink, Query: l.query(sink.Input, l.forClient(sink, s))})
	case connectors.Table:
		l.program.Outputs = append(l.program.Outputs, Output{Sink: sink, Query: insert(l.tableName(sink.Site, c), sink.Schema.Names(), l.query(sink.Input, s))})
	default:
		l.refuse(sink.Site, "cannot tell when a %s sink has written a batch", c.Kind()).
			Instead("run the job as a stream, or write to a table, the console or a callback")
	}
}

// forClient turns nested columns into JSON, since their own text is ambiguous.
func (l *lowering) forClient(sink *plan.Sink, s *sqlgen.Select) *sqlgen.Select {
	return encoded(s, sink.Schema, func(sql string, field types.Field) string {
		if !field.Type.IsNested() {
			return sql
		}
		if field.Type.Has(types.KindDecimal) {
			sql = "CAST(" + sql + " AS " + dialect.TypeName(decimalsAsText(field.Type)) + ")" // JSON would hold a float
		}
		return "TO_JSONB(" + sql + ")"
	})
}

func decimalsAsText(t types.Type) types.Type {
	switch t.Kind() {
	case types.KindDecimal:
		return types.String
	case types.KindArray:
		return types.Array(decimalsAsText(t.Elem()))
	case types.KindMap:
		return types.Map(t.Key(), decimalsAsText(t.Elem()))
	case types.KindStruct:
		fields := slices.Clone(t.Fields())
		for i := range fields {
			fields[i].Type = decimalsAsText(fields[i].Type)
		}
		return types.Struct(fields...)
	default:
		return t
	}
}

// encoded rewrites each column of s.
func encoded(s *sqlgen.Select, schema types.Schema, encode func(sql string, field types.Field) string) *sqlgen.Select {
	items := slices.Clone(s.Items)
	for i, field := range schema {
		if sql := encode(items[i].SQL, field); sql != items[i].SQL {
			items[i] = computed(field.Name, sql)
		}
	}
	s.Set(items)
	return s
}

// subscribe keeps a sink's rows in a view, whose changes the client reads.
func (l *lowering) subscribe(sink *plan.Sink) {
	if l.options.Detach {
		l.refuse(sink.Site, "delivers a %s sink through this process, so the job cannot be detached", sink.Connector.Kind())
	}
	s := l.Sink(sink)
	s.OrderBy = nil
	view := l.create(MaterializedView, sink.Name, " AS\n"+l.query(sink.Input, l.forClient(sink, s))+l.emitClause(sink.Input))
	changes := l.create(Subscription, sink.Name+"_changes", " FROM "+dialect.Quote(view)+" WITH (retention = "+dialect.Text(retention)+")")
	l.program.Outputs = append(l.program.Outputs, Output{Sink: sink, Subscription: changes})
	l.note("RisingWave keeps every row of sink %q in a materialized view, and its undelivered changes for %s.", sink.Name, retention)
}

func (l *lowering) createSink(sink *plan.Sink, into string, s *sqlgen.Select, o options, encoding string) {
	definition := into + " AS\n" + l.query(sink.Input, s) + l.emitClause(sink.Input)
	if len(o) > 0 {
		l.storeSecrets(sink.Name, o)
		definition += "\n" + o.clause()
	}
	l.renewPassword(Sink, l.create(Sink, sink.Name, definition+encoding), o)
}

// forced reports whether an appending sink must be told to ignore deletes that will never come.
func (l *lowering) forced(sink *plan.Sink) bool {
	f := l.flows[sink.Input]
	return f != nil && f.retracts && !sink.Connector.Writes().Upsert
}

// typeOptions adds the options of a sink that has no FORMAT clause.
func (l *lowering) typeOptions(sink *plan.Sink, o options) options {
	if sink.Connector.Writes().Upsert {
		o.set("type", "upsert")
		o.set("primary_key", l.primaryKey(sink, sink.Key))
		return o
	}
	o.set("type", "append-only")
	if l.forced(sink) {
		o.set("force_append_only", "true")
	}
	return o
}

func (l *lowering) primaryKey(sink *plan.Sink, key []string) string {
	if len(key) == 0 && sink.Connector.Writes().Upsert {
		l.refuse(sink.Site, "needs a key to upsert by").Instead("add a constant column, and name it as the key")
	}
	for _, name := range key {
		if strings.Contains(name, ",") || name != strings.TrimSpace(name) {
			l.refuse(sink.Site, "cannot name the key column %q, which has a comma or outer spaces", name).Instead("rename it")
		}
	}
	return strings.Join(key, ",")
}

// formatClause writes FORMAT and ENCODE. Dynamic says that some columns are JSON values.
func (l *lowering) formatClause(sink *plan.Sink, encode string, dynamic bool) string {
	clause := " FORMAT PLAIN ENCODE " + encode
	if sink.Connector.Writes().Upsert {
		clause = " FORMAT UPSERT ENCODE " + encode
	}
	var settings []string
	if dynamic {
		settings = append(settings, "jsonb.handling.mode = 'dynamic'")
	}
	if l.forced(sink) {
		settings = append(settings, "force_append_only = 'true'")
	}
	if settings != nil {
		clause += " (" + strings.Join(settings, ", ") + ")"
	}
	return clause
}

func (l *lowering) kafkaSink(sink *plan.Sink, k connectors.Kafka) {
	key, o := k.Key, l.kafkaOptions(k)
	if k.Upsert {
		key = sink.Key
	}
	o.set("primary_key", l.primaryKey(sink, key))
	s, encoding := l.plain(sink), ""
	switch format := k.Encoding().(type) {
	case connectors.JSON:
		encoding = l.formatClause(sink, "JSON", l.asJSON(sink, s, key)) + l.keyEncoding(sink, k, key)
	case connectors.Raw, connectors.CSV:
		if len(key) > 0 || k.Upsert {
			l.refuse(sink.Site, "writes keys only beside JSON values, not %s", format.Name())
		}
		s, encoding = l.asBytes(sink, s, format), l.formatClause(sink, "BYTES", false)
	default:
		l.refuse(sink.Site, "cannot write %s to Kafka", format.Name())
	}
	l.createSink(sink, "", s, l.withRaw(sink.Site, o, k.Options), encoding)
}

func (l *lowering) keyEncoding(sink *plan.Sink, k connectors.Kafka, key []string) string {
	if _, isJSON := k.KeyEncoding().(connectors.JSON); isJSON || len(key) == 0 {
		return ""
	}
	// The engine would write a NULL key as the text NULL, or as no bytes.
	field, _ := sink.Schema.Field(key[0])
	if _, raw := k.KeyEncoding().(connectors.Raw); !raw || len(key) > 1 || !field.NotNull {
		l.refuse(sink.Site, "writes a key as JSON, or raw from one column that cannot be NULL")
	}
	if field.Type == types.Bytes {
		return " KEY ENCODE BYTES"
	}
	return " KEY ENCODE TEXT"
}

func (l *lowering) fileSink(sink *plan.Sink, files connectors.Files) {
	if len(files.PartitionBy) > 0 {
		l.refuse(sink.Site, "cannot partition files by a column").Instead("remove PartitionBy")
	}
	o := options{{Key: "connector", Value: "fs"}, {Key: "fs.path", Value: files.Path}}
	if files.IsURL() {
		var path string
		o, path = l.bucketOptions(sink.Site, files)
		o.override("s3.path", strings.TrimSuffix(path, "/"))
	}
	o.set("type", "append-only")
	s, encoding := l.plain(sink), ""
	switch format := files.Encoding().(type) {
	case connectors.JSON:
		encoding = l.formatClause(sink, "JSON", l.asJSON(sink, s, nil))
	case connectors.Parquet:
		if slices.ContainsFunc(sink.Schema, func(f types.Field) bool { return f.Type.Has(types.KindDecimal) }) {
			l.refuse(sink.Site, "writes every decimal to Parquet with one fixed scale").Instead("cast it to a string, or write JSON")
		}
		encoding = l.formatClause(sink, "PARQUET", false)
	default:
		l.refuse(sink.Site, "cannot write %s files", format.Name()).Instead("write JSON or Parquet")
	}
	if !files.IsURL() {
		l.note("RisingWave writes a local file under its final name, so a reader may find it unfinished.")
	}
	l.createSink(sink, "", s, l.withRaw(sink.Site, o, files.Options), encoding)
}

func (l *lowering) postgresSink(sink *plan.Sink, pg connectors.Postgres) {
	var o options
	o.set("connector", "postgres")
	o.set("host", pg.Host)
	o.set("port", strconv.Itoa(pg.Port))
	o.set("user", cmp.Or(pg.Username, "postgres"))
	o.put(l.password("password", pg.Password))
	o.set("database", cmp.Or(pg.Database, pg.Username, "postgres"))
	o.set("schema", pg.Schema)
	o.set("table", pg.Table)
	o.set("ssl_mode", pg.SSLMode())
	if tls := pg.Encryption(); tls != nil {
		if o.set("ssl.root.cert", tls.CAFile); tls.CertFile != "" {
			l.refuse(sink.Site, "cannot present a client certificate to PostgreSQL")
		}
	}
	for _, field := range sink.Schema {
		if field.Type.Has(types.KindMap, types.KindStruct) {
			l.refuse(sink.Site, "cannot write column %q, which is %s, to PostgreSQL", field.Name, field.Type)
		}
	}
	l.createSink(sink, "", l.Sink(sink), l.withRaw(sink.Site, l.typeOptions(sink, o), pg.Options), "")
}
