package connectors

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// A Format says how rows are encoded. It is one of [JSON], [CSV], [Raw],
// [Text], [Debezium], [Parquet] and [ORC], as a value.
type Format interface {
	// Name names the format in config files and messages.
	Name() string
	format()
}

// JSON is one object a record or line. Fields match columns by exact name.
type JSON struct {
	// Epoch is the unit of times that are read as numbers.
	Epoch EpochUnit `config:"epoch"`
}

// CSV is RFC 4180 text. In files, columns match the header by name, in any
// order and letter case. A Kafka record has no header: its fields are in the
// order of the declared columns.
type CSV struct {
	// Separator is the one character between fields; the default is a comma.
	Separator string `config:"separator"`
	// Skip is the number of lines above the header, such as a title.
	Skip int `config:"skip"`
	// NoHeader says that files have no header, so that fields match by order.
	NoHeader bool `config:"no_header"`
	// Null is the unquoted text that stands for NULL; the default is an empty field.
	Null string `config:"null"`
	// Epoch is the unit of times that are read as numbers.
	Epoch EpochUnit `config:"epoch"`
}

// Raw is a Kafka key or value taken whole as one string or bytes column.
type Raw struct{}

// Text is a file whose every line is the value of one string column.
type Text struct{}

// Debezium is a stream of JSON change events, which makes a source updating.
type Debezium struct {
	// Key lists the columns of the captured table's primary key.
	Key []string `config:"key"`
	// Wrapped says that each event lies under "payload", beside its "schema".
	Wrapped bool `config:"wrapped"`
	// Epoch is the unit of times that are read as numbers.
	Epoch EpochUnit `config:"epoch"`
}

// Parquet is the Apache Parquet file format.
type Parquet struct{}

// ORC is the Apache ORC file format.
type ORC struct{}

// Name returns "json".
func (JSON) Name() string { return "json" }

// Name returns "csv".
func (CSV) Name() string { return "csv" }

// Name returns "raw".
func (Raw) Name() string { return "raw" }

// Name returns "text".
func (Text) Name() string { return "text" }

// Name returns "debezium".
func (Debezium) Name() string { return "debezium" }

// Name returns "parquet".
func (Parquet) Name() string { return "parquet" }

// Name returns "orc".
func (ORC) Name() string { return "orc" }

func (JSON) format()     {}
func (CSV) format()      {}
func (Raw) format()      {}
func (Text) format()     {}
func (Debezium) format() {}
func (Parquet) format()  {}
func (ORC) format()      {}

// Comma returns the separator, with its default applied.
func (c CSV) Comma() string {
	if c.Separator == "" {
		return ","
	}
	return c.Separator
}

func (c CSV) validate() error {
	if comma := c.Comma(); utf8.RuneCountInString(comma) != 1 || strings.ContainsAny(comma, "\"\r\n\x00\uFFFD") {
		return fmt.Errorf("the CSV separator %q must be one character, and not a quote or a line break", comma)
	}
	if c.Skip < 0 {
		return errors.New("the number of CSV lines to skip cannot be negative")
	}
	return nil
}

// An EpochUnit is the unit of a time that is written as a number since 1970.
// It is never guessed: with none declared, such a number is a bad record.
type EpochUnit int

// The units of epoch numbers.
const (
	NoEpoch EpochUnit = iota
	Seconds
	Milliseconds
	Microseconds
	Nanoseconds
)

// Duration returns the length of one unit, or 0 for NoEpoch.
func (u EpochUnit) Duration() time.Duration {
	return map[EpochUnit]time.Duration{
		Seconds: time.Second, Milliseconds: time.Millisecond, Microseconds: time.Microsecond, Nanoseconds: time.Nanosecond,
	}[u]
}

// String returns the unit as a config file spells it.
func (u EpochUnit) String() string {
	return map[EpochUnit]string{
		NoEpoch: "none", Seconds: "seconds", Milliseconds: "milliseconds", Microseconds: "microseconds", Nanoseconds: "nanoseconds",
	}[u]
}

// UnmarshalText reads a unit's name, such as "milliseconds".
func (u *EpochUnit) UnmarshalText(text []byte) error {
	return choose(u, text, NoEpoch, Seconds, Milliseconds, Microseconds, Nanoseconds)
}

// EpochOf returns the epoch unit that a format declares.
func EpochOf(format Format) EpochUnit {
	switch f := format.(type) {
	case JSON:
		return f.Epoch
	case CSV:
		return f.Epoch
	case Debezium:
		return f.Epoch
	}
	return NoEpoch
}

// misplaced explains why a format cannot be used where it was.
func misplaced(format Format, where, allowed string) error {
	if t := reflect.TypeOf(format); t.Kind() == reflect.Pointer {
		return fmt.Errorf("a format is a value: write %s{} without &", t.Elem())
	}
	return fmt.Errorf("%s cannot be %s; use %s", where, format.Name(), allowed)
}

func orJSON(format Format) Format {
	if format == nil {
		return JSON{}
	}
	return format
}
