package connectors

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Kafka is a topic, as a source or a sink. Readers see committed records only.
type Kafka struct {
	// Brokers lists host:port addresses; the default is localhost:9092.
	Brokers []string `config:"brokers,commas"`
	Topic   string   `config:"topic"`
	// Format encodes the value: JSON (the default), CSV, Raw or Debezium.
	Format Format `config:"format"`
	// Key lists the columns that make a record's key. They are in the value too.
	Key []string `config:"key"`
	// KeyFormat encodes the key: JSON (the default), CSV or, for one column, Raw.
	KeyFormat Format `config:"key_format"`
	// Upsert says that a record replaces the row of its key, and that a record
	// with no value deletes it.
	Upsert bool `config:"upsert"`
	// Metadata names the source's columns that take a record's properties.
	Metadata KafkaMetadata `config:"metadata"`
	// Start says where a source with no saved state begins.
	Start Start `config:"start"`
	// Bounded ends the source at the offsets that the topic has at the start.
	Bounded bool `config:"bounded"`
	// BadRecords says what to do with a record that cannot be read.
	BadRecords BadRecords `config:"bad_records"`

	// Username turns SASL on.
	Username  string    `config:"username"`
	Password  Secret    `config:"password"`
	Mechanism Mechanism `config:"mechanism"`
	// TLS turns encryption on. See [Kafka.Encryption].
	TLS *TLS `config:"tls"`
	// Insecure allows a password to go beyond loopback without TLS.
	Insecure bool `config:"insecure"`

	Options Options `config:"options"`
}

// KafkaMetadata names declared columns that are filled from a record's
// properties. An empty name leaves that property out.
type KafkaMetadata struct {
	Key       string `config:"key"`       // a string or bytes column
	Partition string `config:"partition"` // an int32 column
	Offset    string `config:"offset"`    // an int64 column
	Timestamp string `config:"timestamp"` // a time column
}

// Kind returns "kafka".
func (Kafka) Kind() string { return "kafka" }

// Reads implements [Source].
func (k Kafka) Reads() Reads {
	m := k.Metadata
	reads := Reads{
		Bounded:  k.Bounded,
		Metadata: slices.DeleteFunc([]string{m.Key, m.Partition, m.Offset, m.Timestamp}, func(name string) bool { return name == "" }),
	}
	debezium, isDebezium := k.Format.(Debezium)
	if reads.Updating = k.Upsert || isDebezium; reads.Updating {
		reads.Key = k.Key
	}
	if len(debezium.Key) > 0 {
		reads.Key = debezium.Key
	}
	return reads
}

// Writes implements [Sink].
func (k Kafka) Writes() Writes {
	if k.Upsert {
		return Writes{Upsert: true, Key: k.Key}
	}
	return Writes{Columns: k.Key}
}

// BadRecordPolicy returns BadRecords, for code that takes any source.
func (k Kafka) BadRecordPolicy() BadRecords { return k.BadRecords }

// Servers returns the brokers, with their default applied.
func (k Kafka) Servers() []string {
	if len(k.Brokers) == 0 {
		return []string{"localhost:9092"}
	}
	return k.Brokers
}

// Encoding returns the value's format, with its default applied.
func (k Kafka) Encoding() Format { return orJSON(k.Format) }

// KeyEncoding returns the key's format, with its default applied.
func (k Kafka) KeyEncoding() Format { return orJSON(k.KeyFormat) }

// Encryption returns the TLS to connect with, or nil for none. A password for
// a broker beyond loopback turns TLS on, unless Insecure is set.
func (k Kafka) Encryption() *TLS { return encryption(k.TLS, k.Password, k.Insecure, k.Servers()...) }

// SecurityProtocol returns Kafka's name for the mix of TLS and SASL in use:
// PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
func (k Kafka) SecurityProtocol() string {
	protocol := "PLAINTEXT"
	if k.Encryption() != nil {
		protocol = "SSL"
	}
	if k.Username != "" {
		return "SASL_" + protocol
	}
	return protocol
}

// Engines read commas and semicolons in a topic as lists, so Kafka's own rule
// for names is enforced here.
var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// Validate reports settings that no engine could honour.
func (k Kafka) Validate() error {
	switch {
	case k.Topic == "":
		return errors.New("a Kafka connector needs a topic")
	case !topicName.MatchString(k.Topic) || k.Topic == "." || k.Topic == "..":
		return fmt.Errorf("%q is not a Kafka topic name: use up to 249 letters, digits, dots, dashes and underscores", k.Topic)
	case slices.Contains(k.Brokers, ""):
		return errors.New("a Kafka broker address is empty; write host:port")
	case (k.Username == "") != k.Password.IsZero():
		return errors.New("SASL needs both a username and a password")
	}
	return errors.Join(k.validateValue(), k.validateKey(), k.TLS.Validate())
}

func (k Kafka) validateValue() error {
	switch format := k.Encoding().(type) {
	case JSON, Raw:
		return nil
	case CSV:
		return format.validate()
	case Debezium:
		if k.Upsert {
			return errors.New("a topic holds either upserts or Debezium events; remove Upsert")
		}
		return nil
	default:
		return misplaced(format, "a Kafka value", "json, csv, raw or debezium")
	}
}

func (k Kafka) validateKey() error {
	switch format := k.KeyEncoding().(type) {
	case JSON:
		return nil
	case CSV:
		return format.validate()
	case Raw:
		if len(k.Key) > 1 {
			return fmt.Errorf("a raw Kafka key holds one column, not %d; use a json key", len(k.Key))
		}
		return nil
	default:
		return misplaced(format, "a Kafka key", "json, csv or raw")
	}
}

// Start is where a Kafka source with no saved state begins. The zero value is
// the earliest record.
type Start struct {
	// Latest skips what the topic already holds.
	Latest bool
	// At, unless zero, begins at the first record of that timestamp or later.
	// It wins over Latest.
	At time.Time
}

// UnmarshalText reads "earliest", "latest" or an RFC 3339 time.
func (s *Start) UnmarshalText(text []byte) error {
	switch word := strings.ToLower(string(text)); word {
	case "earliest", "latest":
		*s = Start{Latest: word == "latest"}
		return nil
	}
	at, err := time.Parse(time.RFC3339Nano, string(text))
	if err != nil {
		return fmt.Errorf("%q is not earliest, latest or a time such as 2024-03-01T12:00:00Z", text)
	}
	*s = Start{At: at}
	return nil
}

// A Mechanism is a way of SASL authentication.
type Mechanism int

// The SASL mechanisms.
const (
	Plain Mechanism = iota
	ScramSHA256
	ScramSHA512
)

// String returns the mechanism's registered name, such as "SCRAM-SHA-256".
func (m Mechanism) String() string {
	return map[Mechanism]string{Plain: "PLAIN", ScramSHA256: "SCRAM-SHA-256", ScramSHA512: "SCRAM-SHA-512"}[m]
}

// UnmarshalText reads a mechanism's name, in any letter case.
func (m *Mechanism) UnmarshalText(text []byte) error {
	return choose(m, text, Plain, ScramSHA256, ScramSHA512)
}
