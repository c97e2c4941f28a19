package delta

import (
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/delta/internal/deltapb"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// A Snapshot is a point in a table's history. The zero value is the latest.
type Snapshot struct {
	version *int64
	time    *time.Time
}

// Version is the table after the commit of that number. The first is 0.
func Version(number int64) Snapshot { return Snapshot{version: &number} }

// AsOf is the table after the last commit at or before a time.
func AsOf(t time.Time) Snapshot { return Snapshot{time: &t} }

// timestamp is empty unless the snapshot is by time.
func (s Snapshot) timestamp() string {
	if s.time == nil {
		return ""
	}
	return s.time.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// Scan gives the declared columns of the table's latest version.
func (t Table) Scan(columns ...expr.Column) expr.Table { return t.ScanAt(Snapshot{}, columns...) }

// ScanAt is [Table.Scan] at a point in the table's history.
func (t Table) ScanAt(at Snapshot, columns ...expr.Column) expr.Table {
	source := t.dataSource()
	if at.version != nil {
		source = t.dataSource(connectors.Option{Backend: "spark", Key: "versionAsOf", Value: strconv.FormatInt(*at.version, 10)})
	} else if at.time != nil {
		source = t.dataSource(connectors.Option{Backend: "spark", Key: "timestampAsOf", Value: at.timestamp()})
	}
	read := source.Read()
	if err := t.Validate(); err != nil {
		read = spark.Relation(func(*spark.Builder) (proto.Message, error) { return nil, err })
	}
	return expr.Extension{Name: t.label("scan"), Columns: columns, Implementations: []op.Implementation{read}}.Table()
}

// A Commit is a row of [Table.History].
type Commit struct {
	Version int64     `egret:"version"`
	Time    time.Time `egret:"timestamp"`
	User    *string   `egret:"userName"`
	// Operation is such as WRITE, MERGE or RESTORE.
	Operation  string             `egret:"operation"`
	Parameters map[string]*string `egret:"operationParameters"`
	Metrics    map[string]string  `egret:"operationMetrics"`
}

// History has a [Commit] for each version that the table's log still holds.
func (t Table) History() expr.Table {
	return describe[Commit](t, "history", func(of *deltapb.OfTable) *deltapb.Relation { return &deltapb.Relation{History: of} })
}

// Details is the row of [Table.Detail].
type Details struct {
	ID          string            `egret:"id"`
	Name        *string           `egret:"name"`
	Description *string           `egret:"description"`
	Location    string            `egret:"location"`
	Created     *time.Time        `egret:"createdAt"`
	Modified    time.Time         `egret:"lastModified"`
	PartitionBy []string          `egret:"partitionColumns"`
	Files       int64             `egret:"numFiles"`
	Bytes       int64             `egret:"sizeInBytes"`
	Properties  map[string]string `egret:"properties"`
}

// Detail has one row of [Details].
func (t Table) Detail() expr.Table {
	return describe[Details](t, "detail", func(of *deltapb.OfTable) *deltapb.Relation { return &deltapb.Relation{Detail: of} })
}

func describe[Row Commit | Details](t Table, name string, relation func(*deltapb.OfTable) *deltapb.Relation) expr.Table {
	schema, _ := types.SchemaOf[Row]() // both structs have one
	message := t.about(relationURL, func(table *deltapb.Table) (proto.Message, error) {
		return relation(&deltapb.OfTable{Table: table}), nil
	})
	return expr.Extension{Name: t.label(name), Columns: expr.Columns(schema), Implementations: []op.Implementation{spark.Relation(message)}}.Table()
}
