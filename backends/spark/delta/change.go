package delta

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/delta/internal/deltapb"
	"github.com/egret/egret/expr"
)

// A Target is a table whose rows are to be changed.
type Target struct {
	// Rows is the table's scan. In a merge, Of ties a column to it.
	Rows  expr.Table
	table Table
}

// Target declares the columns that the expressions of a change read.
func (t Table) Target(columns ...expr.Column) Target { return Target{t.Scan(columns...), t} }

func (t Target) row() []spark.Row { return []spark.Row{{Table: t.Rows}} }

// operation returns the change that build makes of the table's own relation.
func (t Target) operation(name string, build func(b *spark.Builder, target []byte) (*deltapb.Relation, error)) spark.Operation {
	scan := t.table.about(relationURL, func(table *deltapb.Table) (proto.Message, error) {
		return &deltapb.Relation{Scan: &deltapb.OfTable{Table: table}}, nil
	})
	return spark.Operation{Name: t.table.label(name), Message: func(b *spark.Builder) (proto.Message, error) {
		target, err := scan(b)
		if err != nil {
			return nil, err
		}
		relation, err := build(b, b.Relation(target))
		if err != nil {
			return nil, err
		}
		return pack(relationURL, relation)
	}}
}

type affected struct {
	Rows int64 `egret:"num_affected_rows"`
}

// Delete removes the rows for which where is true, and returns their number.
// That is -1 where whole files went, and Delta has no statistics of them.
func (t Target) Delete(ctx context.Context, backend *backends.Backend, where expr.Operand[expr.Bool]) (int64, error) {
	report, err := change[affected](ctx, backend, t.operation("delete", func(b *spark.Builder, target []byte) (*deltapb.Relation, error) {
		return &deltapb.Relation{Delete: &deltapb.Delete{Target: target, Condition: b.Expression(b.Condition(t.row(), where))}}, nil
	}))
	return report.Rows, err
}

// Update sets columns in the rows for which where is true, and returns their
// number. Each value sees the row as it was.
func (t Target) Update(ctx context.Context, backend *backends.Backend, where expr.Operand[expr.Bool], set ...expr.Output) (int64, error) {
	report, err := change[affected](ctx, backend, t.operation("update", func(b *spark.Builder, target []byte) (*deltapb.Relation, error) {
		message := &deltapb.Update{Target: target, Condition: b.Expression(b.Condition(t.row(), where)), Assignments: assignments(b, t.row(), set)}
		return &deltapb.Relation{Update: message}, nil
	}))
	return report.Rows, err
}

func assignments(b *spark.Builder, rows []spark.Row, set []expr.Output) []*deltapb.Assignment {
	var out []*deltapb.Assignment
	for _, value := range b.Values(rows, set...) {
		out = append(out, &deltapb.Assignment{Field: b.Expression(spark.Quote(value.Name)), Value: b.Expression(value.SQL)})
	}
	return out
}

// Merged counts the rows that [Target.Merge] changed.
type Merged struct {
	Inserted int64 `egret:"num_inserted_rows"`
	Updated  int64 `egret:"num_updated_rows"`
	Deleted  int64 `egret:"num_deleted_rows"`
}

// Merge pairs the table's rows with those of source for which on is true, and
// applies to each row or pair the first clause that fits it. Source is read as
// a batch. Delta fails the merge if two source rows would update one row.
func (t Target) Merge(ctx context.Context, backend *backends.Backend, source expr.Table, on expr.Operand[expr.Bool], clauses ...Clause) (Merged, error) {
	both := []spark.Row{{Table: t.Rows, Alias: "target"}, {Table: source, Alias: "source"}}
	o := t.operation("merge", func(b *spark.Builder, target []byte) (*deltapb.Relation, error) {
		merge := &deltapb.Merge{
			Target: b.Alias(target, both[0].Alias), Source: b.Alias(b.Inputs()[0], both[1].Alias),
			Condition: b.Expression(b.Condition(both, on)),
		}
		for _, clause := range clauses {
			switch clause.when {
			case matched:
				merge.Matched = append(merge.Matched, clause.action(b, both))
			case notMatchedBySource:
				merge.NotMatchedBySource = append(merge.NotMatchedBySource, clause.action(b, both[:1]))
			case notMatched:
				merge.NotMatched = append(merge.NotMatched, clause.action(b, both[1:]))
			default:
				return nil, errors.New("a clause is a zero value")
			}
		}
		if len(clauses) == 0 {
			return nil, errors.New("a merge needs at least one clause")
		}
		return &deltapb.Relation{Merge: merge}, nil
	})
	o.Inputs = []expr.Table{source}
	return change[Merged](ctx, backend, o)
}
