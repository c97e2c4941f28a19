package lower

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) connectKafka(t *table, c connectors.Kafka, site plan.Site) {
	t.set("connector", "kafka")
	t.set("topic", c.Topic)
	t.set("properties.bootstrap.servers", strings.Join(c.Servers(), ","))
	if protocol := c.SecurityProtocol(); protocol != "PLAINTEXT" {
		t.set("properties.security.protocol", protocol)
	}
	if c.Username != "" {
		module := "scram.ScramLoginModule"
		if c.Mechanism == connectors.Plain {
			module = "plain.PlainLoginModule"
		}
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
		t.set("properties.sasl.mechanism", c.Mechanism.String())
		t.set("properties.sasl.jaas.config", "org.apache.flink.kafka.shaded.org.apache.kafka.common.security."+module+
			` required username="`+quote(c.Username)+`" password="`+quote(l.options.Reveal(c.Password))+`";`)
	}
	tls := c.Encryption()
	if tls == nil {
		return
	}
	if tls.SkipVerify {
		l.refuse(site, "cannot skip the check of a broker's certificate").Instead("name its authority in ca_file")
	}
	if tls.CertFile != tls.KeyFile {
		l.refuse(site, "needs a Kafka client's certificate and key in one PEM file").Instead("name that file in both cert_file and key_file")
	}
	for _, store := range [][2]string{{"truststore", tls.CAFile}, {"keystore", tls.CertFile}} {
		if store[1] != "" {
			t.set("properties.ssl."+store[0]+".type", "PEM")
			t.set("properties.ssl."+store[0]+".location", store[1])
		}
	}
}

// useTopic lists a topic for the driver. Group is that of its readers, or "".
func (l *lowering) useTopic(c connectors.Kafka, stalls bool, group string) {
	l.program.Topics = append(l.program.Topics, Topic{Kafka: c, Revealed: l.options.Reveal(c.Password), Stalls: stalls, Group: group})
}

func (r *reading) group() string { return "egret-" + r.plan.Name + "-" + r.source.Name }

func (r *reading) consume(c connectors.Kafka) {
	t := &r.table
	r.connectKafka(t, c, r.source.Site)
	t.set("properties.isolation.level", "read_committed")
	t.set("properties.group.id", r.group())
	switch {
	case r.facts.Positioned[r.group()] && !r.source.Complete && r.forms[r.source] != asVersions:
		// In any other mode the connector jumps over offsets that Kafka has deleted.
		t.set("scan.startup.mode", "group-offsets")
		t.set("properties.auto.offset.reset", "none")
	case !c.Start.At.IsZero():
		t.set("scan.startup.mode", "timestamp")
		t.set("scan.startup.timestamp-millis", strconv.FormatInt(c.Start.At.UnixMilli(), 10))
	case c.Start.Latest:
		t.set("scan.startup.mode", "latest-offset")
	default:
		t.set("scan.startup.mode", "earliest-offset")
	}
	if r.source.Complete {
		t.set("scan.bounded.mode", "latest-offset")
	} else {
		t.set("scan.topic-partition-discovery.interval", "10 s")
	}
}

// kafka returns the readings of a topic: its values and, since a format gives no
// row for those, any tombstones.
func (r *reading) kafka(c connectors.Kafka) []*reading {
	n := r.source
	r.useTopic(c, n.Watermark != nil && n.Watermark.Idle == 0, r.group())
	outside := c.Reads().Metadata
	_, whole := c.Encoding().(connectors.Raw)
	keyed := whole && len(without(n.Declared, outside)) > 1
	if keyed {
		outside = append(outside, c.Key...)
	}
	if c.Upsert {
		r.deleted = "FALSE"
	}
	r.openTopic(c, keyed)
	format, fields, readings := c.Encoding(), without(n.Fields, outside), []*reading{r}
	_, isJSON := format.(connectors.JSON)
	_, isDebezium := format.(connectors.Debezium)
	switch {
	case !isJSON && !isDebezium:
		r.decode(format, "value.", without(n.Declared, outside), fields)
		// The raw format gives a row for a record with no value.
		r.record = dialect.Quote(r.taken[len(r.taken)-1].Name) + " IS NOT NULL"
	case r.skip && r.parsesInSQL(format, fields):
		r.objects("value.", fields, connectors.EpochOf(format))
	default:
		r.decode(format, "value.", without(n.Declared, outside), fields)
		if n.Complete || !r.inserting() {
			readings = append(readings, r.checkValues(n, c, fields))
		} else {
			r.checkApart(c)
		}
	}
	if !c.Upsert {
		return readings
	}

	tombstones := r.newReading(n, n.Fields)
	tombstones.suffix, tombstones.second, tombstones.deleted = "_tombstones", true, "TRUE"
	tombstones.openTopic(c, true)
	tombstones.set("value.format", "raw")
	tombstones.record = tombstones.extra("value", "BYTES") + " IS NULL"
	return append(readings, tombstones)
}

// checkValues reads a topic again, to stop at a value that is not one object.
func (l *lowering) checkValues(n *plan.Source, c connectors.Kafka, fields types.Schema) *reading {
	lines := l.newReading(n, n.Fields)
	lines.deleted = "FALSE"
	c.Metadata.Key = ""
	c.Options = slices.DeleteFunc(slices.Clone(c.Options), func(o connectors.Option) bool {
		return strings.HasPrefix(o.Key, "value.") || strings.HasPrefix(o.Key, "key.")
	})
	lines.openTopic(c, false)
	lines.checkObjects("value.", c.Encoding(), fields)
	return lines
}

// checkApart gives the check of a topic's values a sink of its own, so that it needs no watermark.
func (r *reading) checkApart(c connectors.Kafka) {
	bare := *r.source
	bare.Fields, bare.Watermark, bare.ProcessingTime = nil, nil, ""
	check := r.checkValues(&bare, c, nil).finish()
	r.checked = append(r.checked, check.From+"\nWHERE "+check.Where[0])
}

// openTopic reads a record's properties and, if keyed, the key's columns from its key.
func (r *reading) openTopic(c connectors.Kafka, keyed bool) {
	r.raw = c.Options
	r.consume(c)
	partition, offset := r.extra("partition", "INT METADATA FROM 'partition' VIRTUAL"), r.extra("offset", "BIGINT METADATA FROM 'offset' VIRTUAL")
	r.position = "CONCAT('partition ', CAST(" + partition + " AS STRING), ', offset ', CAST(" + offset + " AS STRING))"
	if c.Reads().Updating {
		r.offset = offset
	}
	var wholeKey types.Schema
	for _, field := range r.source.Fields {
		switch field.Name {
		case c.Metadata.Partition:
			r.values[field.Name] = partition
		case c.Metadata.Offset:
			r.values[field.Name] = offset
		case c.Metadata.Timestamp:
			r.values[field.Name] = dialect.Cast(r.extra("timestamp", "TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL"), "TIMESTAMP(6)")
		case c.Metadata.Key:
			wholeKey = types.Schema{field}
		}
	}

	format, key, before := connectors.Format(connectors.Raw{}), wholeKey, len(r.taken)
	if keyed && !slices.Equal(c.Key, wholeKey.Names()) {
		if format, key = c.KeyEncoding(), plan.Pick(r.source.Declared, c.Key); wholeKey != nil {
			r.refuse(r.source.Site, "cannot read the key of %s both whole and as columns", r.source.Name).Instead("remove metadata.key")
		}
	}
	if len(key) > 0 {
		r.decode(format, "key.", key, key)
		r.keyFields(r.taken[before:].Names(), r.lowering, r.source.Site)
	}
}

// keyFields says which of a table's columns are in a record's key, and not in its value.
func (t *table) keyFields(columns []string, l *lowering, site plan.Site) {
	if slices.ContainsFunc(columns, func(name string) bool { return strings.ContainsAny(name, `;'"[`) || name != strings.TrimSpace(name) }) {
		l.refuse(site, "cannot have quotes, brackets, semicolons or outer spaces in the name of a Kafka key's column").Instead("rename it")
	}
	t.set("key.fields", strings.Join(columns, ";"))
	t.set("value.fields-include", "EXCEPT_KEY")
}

func (w *writing) kafka(c connectors.Kafka) backends.Guarantee {
	w.useTopic(c, false, "")
	w.connectKafka(&w.table, c, w.sink.Site)
	w.raw = c.Options
	key, value := c.Key, w.sink.Schema
	if c.Upsert {
		key = w.sink.Key
	}
	if _, whole := c.Encoding().(connectors.Raw); whole && len(value) > 1 {
		value = without(value, key)
	}
	w.encode(c.Encoding(), "value.", "", value)
	columns := w.recordKey(c, plan.Pick(w.sink.Schema, key))
	if c.Upsert {
		w.set("connector", "upsert-kafka")
		w.primaryKey(columns)
		// Where Flink revises a row by deleting it first, this keeps the tombstone back.
		w.set("sink.buffer-flush.max-rows", "1000")
		w.set("sink.buffer-flush.interval", "100 ms")
		return backends.Idempotent
	}
	if len(key) > 0 {
		w.keyFields(columns, w.lowering, w.sink.Site)
	}
	w.set("sink.delivery-guarantee", "exactly-once")
	w.set("sink.transactional-id-prefix", "egret-"+w.plan.Name+"-"+w.sink.Name)
	w.set("properties.transaction.timeout.ms", "900000") // the most that a broker allows by default
	return backends.ExactlyOnce
}

// recordKey writes a record's key, and returns the table's columns that hold it.
func (w *writing) recordKey(c connectors.Kafka, key types.Schema) []string {
	if len(key) == 0 && !c.Upsert {
		return nil
	}
	before, prefix := len(w.taken), "key_"
	for slices.ContainsFunc(w.taken, func(f types.Field) bool { return strings.HasPrefix(strings.ToLower(f.Name), prefix) }) {
		prefix = "_" + prefix
	}
	_, isJSON := c.KeyEncoding().(connectors.JSON)
	switch {
	case c.Upsert && isJSON && (len(key) == 0 || slices.ContainsFunc(key, func(f types.Field) bool { return !f.NotNull })):
		// The columns of Flink's key must be some, and never NULL; the JSON text is both.
		w.set("key.format", "raw")
		w.put(prefix+"json", "STRING", w.jsonObject(key))
	case len(key) == 0:
		w.refuse(w.sink.Site, "writes a result with no key to the upsert topic of %s only with a JSON key", w.sink.Name)
	default:
		w.encode(c.KeyEncoding(), "key.", prefix, key)
	}
	w.set("key.fields-prefix", prefix)
	w.set("value.fields-include", "EXCEPT_KEY")
	return w.taken[before:].Names()
}

func (w *writing) jsonObject(fields types.Schema) string {
	sql := "'{'"
	for i, field := range fields {
		value := w.text(field)
		if field.Type.IsFloat() || field.Type.IsNested() {
			value = "JSON_STRING(" + w.value(field) + ")"
		} else if !field.Type.IsNumeric() && field.Type != types.Bool && field.Type != types.Interval {
			value = "JSON_STRING(" + value + ")"
		}
		name, _ := json.Marshal(field.Name) // A string always has a JSON form.
		sql += " || " + dialect.String(strings.Repeat(",", min(i, 1))+string(name)+":") + " || COALESCE(" + value + ", 'null')"
	}
	return sql + " || '}'"
}
