package connectors

import (
	"errors"
	"regexp"
	"strings"
)

// Files is a file, a folder or a glob as a source, or a folder as a sink.
// Files whose names start with "." or "_" are unfinished and are not read;
// those that end in ".gz" are decompressed.
type Files struct {
	// Path is as the engine sees it, and may be an object-store URL.
	Path string `config:"path,path"`
	// Format is JSON (the default), CSV, Text, Parquet, ORC or Debezium.
	Format Format `config:"format"`
	// Bounded reads the files that exist at the start and then ends.
	Bounded bool `config:"bounded"`
	// PartitionBy lists the columns that name a sink's column=value folders.
	PartitionBy []string `config:"partition_by"`
	// BadRecords says what to do with a record that cannot be read.
	BadRecords BadRecords `config:"bad_records"`

	Options Options `config:"options"`
}

// Kind returns "files".
func (Files) Kind() string { return "files" }

// Reads implements [Source].
func (f Files) Reads() Reads {
	debezium, updating := f.Format.(Debezium)
	return Reads{Bounded: f.Bounded, Updating: updating, Key: debezium.Key}
}

// Writes implements [Sink]. Files are append-only.
func (f Files) Writes() Writes { return Writes{Columns: f.PartitionBy} }

// BadRecordPolicy returns BadRecords, for code that takes any source.
func (f Files) BadRecordPolicy() BadRecords { return f.BadRecords }

// Encoding returns the format, with its default applied.
func (f Files) Encoding() Format { return orJSON(f.Format) }

// IsURL reports whether Path has a scheme, such as s3://.
func (f Files) IsURL() bool { return strings.Contains(f.Path, "://") }

var urlPassword = regexp.MustCompile(`://[^:/@]*:[^/@]*@`)

// Validate reports settings that no engine could honour.
func (f Files) Validate() error {
	if f.Path == "" {
		return errors.New("a files connector needs a path")
	}
	if urlPassword.MatchString(f.Path) {
		return errors.New("the path holds a password, which would show in the program; give it to the engine in a setting")
	}
	switch format := f.Encoding().(type) {
	case JSON, Text, Parquet, ORC, Debezium:
		return nil
	case CSV:
		return format.validate()
	default:
		return misplaced(format, "files", "json, csv, text, parquet, orc or debezium")
	}
}
