// Package rel builds Spark Connect relations, measures them and prints them.
package rel

import "github.com/egret/egret/backends/spark/internal/pb"

// Column is an expression in Spark SQL with the name and metadata of its result.
type Column struct {
	SQL string
	// Name is not quoted. When it is empty the expression names itself.
	Name string
	// Metadata is a JSON object, or empty.
	Metadata string
}

// As names an expression.
func As(sql, name string) Column { return Column{SQL: sql, Name: name} }

// Expression wraps Spark SQL text.
func Expression(sql string) *pb.Expression {
	return &pb.Expression{Kind: &pb.Expression_ExpressionString{ExpressionString: &pb.ExpressionString{Expression: sql}}}
}

func expressions(columns []Column) []*pb.Expression {
	out := make([]*pb.Expression, len(columns))
	for i, c := range columns {
		out[i] = Expression(c.SQL)
		if c.Name == "" {
			continue
		}
		alias := &pb.Alias{Expr: out[i], Name: []string{c.Name}, Metadata: c.Metadata}
		out[i] = &pb.Expression{Kind: &pb.Expression_Alias{Alias: alias}}
	}
	return out
}

// Read reads a data source.
func Read(source *pb.DataSource, stream bool) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Read{Read: &pb.Read{Kind: &pb.Read_DataSource{DataSource: source}, IsStreaming: stream}}}
}

// Table reads a table or a view by its quoted name.
func Table(name string, options map[string]string, stream bool) *pb.Relation {
	table := &pb.Read_NamedTable{NamedTable: &pb.NamedTable{UnparsedIdentifier: name, Options: options}}
	return &pb.Relation{Kind: &pb.Relation_Read{Read: &pb.Read{Kind: table, IsStreaming: stream}}}
}

// Local holds the rows of an Arrow stream.
func Local(arrowStream []byte) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_LocalRelation{LocalRelation: &pb.LocalRelation{Data: arrowStream}}}
}

// Range has the column id, from 0 up to end.
func Range(end int64) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Range{Range: &pb.Range{End: end, Step: 1}}}
}

// SQL is the result of a query.
func SQL(query string) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Sql{Sql: &pb.SQL{Query: query}}}
}

// Select computes columns.
func Select(input *pb.Relation, columns ...Column) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Project{Project: &pb.Project{Input: input, Expressions: expressions(columns)}}}
}

// With adds columns to those of input.
func With(input *pb.Relation, columns ...Column) *pb.Relation {
	return Select(input, append([]Column{{SQL: "*"}}, columns...)...)
}

// Where keeps the rows for which condition is true.
func Where(input *pb.Relation, condition string) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Filter{Filter: &pb.Filter{Input: input, Condition: Expression(condition)}}}
}

// Join joins two relations.
func Join(kind pb.JoinType, left, right *pb.Relation, condition string) *pb.Relation {
	join := &pb.Join{JoinType: kind, Left: left, Right: right, JoinCondition: Expression(condition)}
	return &pb.Relation{Kind: &pb.Relation_Join{Join: join}}
}

// Union keeps duplicates. It nests evenly, so that depth grows with the
// logarithm of the number of branches.
func Union(branches ...*pb.Relation) *pb.Relation {
	if len(branches) == 1 {
		return branches[0]
	}
	half := (len(branches) + 1) / 2
	return &pb.Relation{Kind: &pb.Relation_SetOp{SetOp: &pb.SetOperation{
		SetOpType: pb.SetOpType_SET_OP_TYPE_UNION, IsAll: true,
		LeftInput: Union(branches[:half]...), RightInput: Union(branches[half:]...),
	}}}
}

// Aggregate gives the keys, then the calls.
func Aggregate(input *pb.Relation, keys, calls []Column) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Aggregate{Aggregate: &pb.Aggregate{
		Input: input, GroupType: pb.GroupType_GROUP_TYPE_GROUPBY,
		GroupingExpressions: expressions(keys), AggregateExpressions: expressions(calls),
	}}}
}

// Order sorts by an expression, with NULL last.
func Order(sql string, descending bool) *pb.SortOrder {
	direction := pb.SortDirection_SORT_DIRECTION_ASCENDING
	if descending {
		direction = pb.SortDirection_SORT_DIRECTION_DESCENDING
	}
	return &pb.SortOrder{Child: Expression(sql), Direction: direction, NullOrdering: pb.NullOrdering_SORT_NULLS_LAST}
}

// Sort orders all the rows.
func Sort(input *pb.Relation, order ...*pb.SortOrder) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Sort{Sort: &pb.Sort{Input: input, Order: order, IsGlobal: true}}}
}

// Limit keeps the first rows.
func Limit(input *pb.Relation, limit int32) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Limit{Limit: &pb.Limit{Input: input, Limit: limit}}}
}

// Deduplicate keeps the first row to arrive for each value of the named columns.
func Deduplicate(input *pb.Relation, names ...string) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Deduplicate{Deduplicate: &pb.Deduplicate{Input: input, ColumnNames: names}}}
}

// Coalesce puts all the rows in one partition, and so in one file.
func Coalesce(input *pb.Relation) *pb.Relation {
	return &pb.Relation{Kind: &pb.Relation_Repartition{Repartition: &pb.Repartition{Input: input, NumPartitions: 1}}}
}

// Observe reports aggregates of each micro-batch in the query's progress.
func Observe(input *pb.Relation, name string, metrics ...Column) *pb.Relation {
	observe := &pb.CollectMetrics{Input: input, Name: name, Metrics: expressions(metrics)}
	return &pb.Relation{Kind: &pb.Relation_CollectMetrics{CollectMetrics: observe}}
}

// Watermark makes the query's watermark trail a quoted column.
func Watermark(input *pb.Relation, column, delay string) *pb.Relation {
	watermark := &pb.WithWatermark{Input: input, EventTime: column, DelayThreshold: delay}
	return &pb.Relation{Kind: &pb.Relation_WithWatermark{WithWatermark: watermark}}
}

// Inputs returns the relations that r reads. Those inside an extension are not seen.
func Inputs(r *pb.Relation) []*pb.Relation {
	switch kind := r.Kind.(type) {
	case *pb.Relation_Join:
		return []*pb.Relation{kind.Join.Left, kind.Join.Right}
	case *pb.Relation_SetOp:
		return []*pb.Relation{kind.SetOp.LeftInput, kind.SetOp.RightInput}
	}
	message := r.ProtoReflect()
	step := message.Get(message.WhichOneof(message.Descriptor().Oneofs().ByName("kind"))).Message().Interface()
	if unary, ok := step.(interface{ GetInput() *pb.Relation }); ok {
		return []*pb.Relation{unary.GetInput()}
	}
	return nil
}
