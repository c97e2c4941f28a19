package delta

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/delta/internal/deltapb"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// Restored says what [Table.Restore] did.
type Restored struct {
	FilesRemoved  int64 `egret:"num_removed_files"`
	FilesRestored int64 `egret:"num_restored_files"`
}

// Restore commits a new version that has the rows of an earlier one.
func (t Table) Restore(ctx context.Context, backend *backends.Backend, to Snapshot) (Restored, error) {
	if to.time != nil {
		// Delta would write the time in its JVM's zone and read it back in the
		// session's, and so restore another version.
		var err error
		if to, err = t.versionAt(ctx, backend, *to.time); err != nil {
			return Restored{}, fmt.Errorf("%s: %w", t.label("restore"), err)
		}
	}
	message := t.about(relationURL, func(table *deltapb.Table) (proto.Message, error) {
		if to.version == nil {
			return nil, errors.New("it needs a version or a time to go back to")
		}
		return &deltapb.Relation{Restore: &deltapb.Restore{Table: table, Version: to.version}}, nil
	})
	return change[Restored](ctx, backend, spark.Operation{Name: t.label("restore"), Message: message})
}

func (t Table) versionAt(ctx context.Context, backend *backends.Backend, at time.Time) (Snapshot, error) {
	rows, err := backend.Rows(ctx, t.History().Filter(col.Time("timestamp").Le(lit.Time(at))).Agg(col.Int64("version").Max().As("last")))
	if err != nil {
		return Snapshot{}, err
	}
	if rows[0][0].IsNull() {
		return Snapshot{}, backends.Refusef("the table's history begins after %s", AsOf(at).timestamp())
	}
	return Version(rows[0][0].Int()), nil
}

// change runs an operation that reports in one row.
func change[Report any](ctx context.Context, backend *backends.Backend, o spark.Operation) (report Report, err error) {
	rows, err := spark.Change[Report](ctx, backend, o)
	if err != nil {
		return report, err
	}
	if len(rows) != 1 {
		return report, fmt.Errorf("%s has run, and gave %d rows in place of its report", o.Name, len(rows))
	}
	return rows[0], nil
}

// CloneOptions says how to clone a table.
type CloneOptions struct {
	// At is what to clone. The default is the latest version.
	At Snapshot
	// Replace allows the target to exist.
	Replace bool
	// Properties are set on the clone, over those of the original.
	Properties map[string]string
}

// Clone makes a shallow clone, the only kind that Delta Lake has: a table with
// its own log that shares t's data files. Vacuuming t can remove those.
func (t Table) Clone(ctx context.Context, backend *backends.Backend, target Table, options CloneOptions) error {
	message := t.about(commandURL, func(table *deltapb.Table) (proto.Message, error) {
		clone := &deltapb.Clone{
			Table: table, Target: target.Path, Timestamp: options.At.timestamp(),
			IsShallow: true, Replace: options.Replace, Properties: options.Properties,
		}
		if target.Name != "" {
			clone.Target = spark.Quote(target.inCatalog().Path()...)
		}
		if strings.Contains(target.Path, "`") { // Delta puts it in SQL as it is
			return nil, errors.New("the path of a clone cannot hold a backquote")
		}
		if version := options.At.version; version != nil {
			if *version < 0 || *version > math.MaxInt32 {
				return nil, fmt.Errorf("version %d cannot be cloned", *version)
			}
			clone.Version = new(int32(*version))
		}
		return &deltapb.Command{Clone: clone}, target.Validate()
	})
	return spark.Command(ctx, backend, spark.Operation{Name: t.label("clone"), Message: message})
}

// Vacuum removes the data files that no version within the table's retention
// period needs. That is a week unless the table sets another.
func (t Table) Vacuum(ctx context.Context, backend *backends.Backend) error {
	return t.vacuum(ctx, backend, nil)
}

// VacuumKeeping is [Table.Vacuum] with another retention period. Delta refuses
// one that is shorter than the table's, unless the profile's settings turn off
// spark.databricks.delta.retentionDurationCheck.enabled.
func (t Table) VacuumKeeping(ctx context.Context, backend *backends.Backend, retention time.Duration) error {
	// Delta rounds to whole hours, and must not round down to less than was asked.
	hours := retention.Hours()
	if hours > 0 {
		hours = math.Ceil(hours)
	}
	return t.vacuum(ctx, backend, &hours)
}

func (t Table) vacuum(ctx context.Context, backend *backends.Backend, hours *float64) error {
	message := t.about(commandURL, func(table *deltapb.Table) (proto.Message, error) {
		if hours != nil && *hours < 0 {
			return nil, errors.New("the retention period is negative")
		}
		return &deltapb.Command{Vacuum: &deltapb.Vacuum{Table: table, RetentionHours: hours}}, nil
	})
	return spark.Command(ctx, backend, spark.Operation{Name: t.label("vacuum"), Message: message})
}

// Optimize rewrites small files into larger ones. Given columns, it also sorts
// the rows in Z-order by them.
func (t Table) Optimize(ctx context.Context, backend *backends.Backend, zOrderBy ...expr.Column) error {
	return t.optimize(ctx, backend, zOrderBy, func(*spark.Builder) []string { return nil })
}

// OptimizeWhere is [Table.Optimize] for some partitions. The predicate may read
// only partition columns.
func (t Target) OptimizeWhere(ctx context.Context, backend *backends.Backend, partitions expr.Operand[expr.Bool], zOrderBy ...expr.Column) error {
	return t.table.optimize(ctx, backend, zOrderBy, func(b *spark.Builder) []string {
		return []string{b.Condition(t.row(), partitions)}
	})
}

func (t Table) optimize(ctx context.Context, backend *backends.Backend, zOrderBy []expr.Column, filters func(*spark.Builder) []string) error {
	message := func(b *spark.Builder) (proto.Message, error) {
		table, err := t.reference(b)
		if err != nil {
			return nil, err
		}
		optimize := &deltapb.Optimize{Table: table, PartitionFilters: filters(b)}
		for _, column := range zOrderBy {
			optimize.ZorderColumns = append(optimize.ZorderColumns, spark.Quote(column.Field().Name))
		}
		return pack(relationURL, &deltapb.Relation{Optimize: optimize})
	}
	type report struct {
		Path *string `egret:"path"`
	}
	_, err := change[report](ctx, backend, spark.Operation{Name: t.label("optimize"), Message: message})
	return err
}
