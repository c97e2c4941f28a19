package lower

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
)

func (l *lowering) readKafka(n *plan.Source, c connectors.Kafka) records {
	options := l.kafkaOptions(n.Site, c)
	options["subscribe"], options["kafka.isolation.level"] = c.Topic, "read_committed"
	switch {
	case !c.Start.At.IsZero():
		options["startingTimestamp"] = strconv.FormatInt(c.Start.At.UnixMilli(), 10)
		options["startingOffsetsByTimestampStrategy"] = "latest" // for partitions with nothing so late
	case c.Start.Latest && n.Complete:
		l.refuse(n, "a bounded read from the latest offset is always empty").Instead("start at the earliest record or at a time")
	case c.Start.Latest:
		options["startingOffsets"] = "latest"
	default:
		options["startingOffsets"] = "earliest"
	}
	if n.Complete && l.program.Stream {
		l.program.note("Spark reads the bounded source %q again for each micro-batch, with what has been added to its topic.", n.Name)
	} else if l.clocks[n] == n.EventTime && n.EventTime != "" {
		l.program.note("Spark keeps one watermark for all the partitions of source %q: a silent one never holds it back, and one that is written late by more than the delay loses rows as late.", n.Name)
	}

	key, value, meta := l.helper("key"), l.helper("value"), l.helper("kafka")
	rows := rel.Read(&pb.DataSource{Format: "kafka", Options: merged(options, l.options.Raw(c.Options))}, !n.Complete)
	selected := []rel.Column{key.is("CAST(`key` AS STRING)"), value.is("CAST(`value` AS STRING)"), meta.is("struct(`partition`, `offset`, `timestamp`)")}
	in := records{
		rows:     rel.Select(rows, selected...),
		position: "concat('partition ', " + meta.field("partition") + ", ', offset ', " + meta.field("offset") + ")",
		sequence: meta.field("offset"),
	}
	_, raw := c.Encoding().(connectors.Raw)
	if c.Upsert {
		in.gone = "(" + value.sql + " IS NULL)"
	} else if !raw {
		in.rows = rel.Where(in.rows, notBlank(value))
	}

	outside := c.Reads().Metadata
	keyOutside := raw && len(without(n.Declared, outside)) > 1
	if keyOutside {
		outside = append(outside, c.Key...)
	}
	in.cells = l.decode(n, &in, value, c.Encoding(), without(n.Declared, outside), without(n.Fields, outside))
	if keyOutside || c.Upsert {
		l.readKafkaKey(n, &in, c, keyOutside)
	}
	for name, property := range map[string]string{c.Metadata.Partition: "partition", c.Metadata.Offset: "offset", c.Metadata.Timestamp: "timestamp"} {
		if field, used := n.Fields.Field(name); used {
			in.cells[name] = cell{value: "CAST(" + meta.field(property) + " AS " + dialect.TypeName(field.Type) + ")"}
		}
	}
	if field, used := n.Fields.Field(c.Metadata.Key); used {
		in.cells[field.Name] = l.rawCell(key.sql, field.Type)
	}
	return in
}

// notBlank spares most records the pattern, which takes a copy of the whole text.
func notBlank(text helper) string {
	return text.sql + " >= '!' OR " + text.sql + ` RLIKE '[^ \\t\\r\\n]'`
}

// readKafkaKey takes the key's columns from the key: always, or else for a tombstone.
func (l *lowering) readKafkaKey(n *plan.Source, in *records, c connectors.Kafka, always bool) {
	key, schema := l.helper("key"), plan.Pick(n.Declared, c.Key)
	if !always {
		tombstone := l.helper("deleted_key")
		in.rows, key = rel.With(in.rows, tombstone.is("CASE WHEN "+in.gone+" THEN "+key.sql+" END")), tombstone
	}
	for name, inKey := range l.decode(n, in, key, c.KeyEncoding(), schema, schema) {
		if inValue, ok := in.cells[name]; ok && !always {
			inKey = either(in.gone, inKey, inValue)
		}
		in.cells[name] = inKey
	}
}

func (l *lowering) writeKafka(sink *plan.Sink, t table, c connectors.Kafka) writer {
	options := l.kafkaOptions(sink.Site, c)
	options["topic"] = c.Topic
	key, guarantee, schema := c.Key, backends.AtLeastOnce, sink.Schema
	if c.Upsert {
		key, guarantee = sink.Key, backends.Idempotent
	}
	if _, raw := c.Encoding().(connectors.Raw); raw && len(schema) > 1 {
		schema = without(schema, key)
	}
	value := l.encode(sink, schema, c.Encoding())
	if t.gone {
		value = "CASE WHEN NOT " + l.helper("gone").sql + " THEN " + value + " END"
	}
	outputs := []rel.Column{rel.As(value, "value")}
	if len(key) > 0 || c.Upsert {
		outputs = append(outputs, rel.As(l.encode(sink, plan.Pick(sink.Schema, key), c.KeyEncoding()), "key"))
	}
	return writer{rows: rel.Select(t.Relation, outputs...), format: "kafka", options: merged(options, l.options.Raw(c.Options)), guarantee: guarantee}
}

var jaasEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// kafkaOptions returns how to reach a topic, and has the job check that it can.
func (l *lowering) kafkaOptions(site plan.Site, c connectors.Kafka) map[string]string {
	options := map[string]string{"kafka.bootstrap.servers": strings.Join(c.Servers(), ",")}
	if protocol := c.SecurityProtocol(); protocol != "PLAINTEXT" {
		options["kafka.security.protocol"] = protocol
	}
	if c.Username != "" {
		module := "scram.ScramLoginModule"
		if c.Mechanism == connectors.Plain {
			module = "plain.PlainLoginModule"
		}
		options["kafka.sasl.mechanism"] = c.Mechanism.String()
		options["kafka.sasl.jaas.config"] = fmt.Sprintf(`org.apache.kafka.common.security.%s required username="%s" password="%s";`,
			module, jaasEscaper.Replace(c.Username), jaasEscaper.Replace(l.options.Reveal(c.Password)))
	}
	if tls := c.Encryption(); tls != nil {
		switch {
		case tls.SkipVerify:
			l.errs.Refuse(site, "spark cannot skip the check of a Kafka broker's certificate").Instead("name its authority in ca_file")
		case tls.CertFile != tls.KeyFile:
			l.errs.Refuse(site, "spark needs a Kafka client's key and certificate in one PEM file").
				Instead("join the two, and name that file in both cert_file and key_file")
		case tls.CertFile != "":
			options["kafka.ssl.keystore.type"], options["kafka.ssl.keystore.location"] = "PEM", tls.CertFile
		}
		if tls.CAFile != "" {
			options["kafka.ssl.truststore.type"], options["kafka.ssl.truststore.location"] = "PEM", tls.CAFile
		}
	}
	l.checkTopic(c, options)
	return options
}

// checkTopic reads a topic from after its end. The check runs on Spark, since
// the client may have no way to the brokers.
func (l *lowering) checkTopic(c connectors.Kafka, connection map[string]string) {
	var client []backends.Setting
	for _, setting := range l.options.Raw(c.Options) {
		if strings.HasPrefix(setting.Key, "kafka.") {
			client = append(client, setting)
		}
	}
	options := map[string]string{
		"subscribe": c.Topic, "startingTimestamp": strconv.FormatInt(endOfTime.UnixMilli(), 10), "startingOffsetsByTimestampStrategy": "latest",
		"fetchOffset.numRetries": "1", "fetchOffset.retryIntervalMs": "1",
		"kafka.request.timeout.ms": "8000", "kafka.default.api.timeout.ms": "8000",
	}
	maps.Copy(options, connection)
	read := rel.Read(&pb.DataSource{Format: "kafka", Options: merged(options, client)}, false)
	l.program.Checks = append(l.program.Checks, Check{
		What: "Kafka topic " + c.Topic + " at " + strings.Join(c.Servers(), ","), Relation: rel.Select(read, columns("offset")...),
	})
}
