package delta

import (
	"slices"

	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/delta/internal/deltapb"
	"github.com/egret/egret/expr"
)

type match int

const (
	matched match = iota + 1
	notMatched
	notMatchedBySource
)

type verb int

const (
	remove verb = iota
	update
	updateAll
	insert
	insertAll
)

// A Clause says what a merge does with some of its rows.
type Clause struct {
	when       match
	conditions []expr.Operand[expr.Bool]
	verb       verb
	set        []expr.Output
}

func when(m match, conditions []expr.Operand[expr.Bool]) Clause {
	return Clause{when: m, conditions: slices.Clone(conditions)}
}

func (c Clause) then(v verb, set ...expr.Output) Clause {
	c.verb, c.set = v, slices.Clone(set)
	return c
}

func (c Clause) action(b *spark.Builder, rows []spark.Row) *deltapb.Action {
	action := &deltapb.Action{}
	if len(c.conditions) > 0 {
		all := expr.ValueOf(c.conditions[0])
		for _, condition := range c.conditions[1:] {
			all = all.And(condition)
		}
		action.Condition = b.Expression(b.Condition(rows, all))
	}
	switch c.verb {
	case remove:
		action.Delete = &deltapb.Assignments{}
	case update:
		action.Update = &deltapb.Assignments{Assignments: assignments(b, rows, c.set)}
	case updateAll:
		action.UpdateAll = &deltapb.Assignments{}
	case insert:
		action.Insert = &deltapb.Assignments{Assignments: assignments(b, rows, c.set)}
	case insertAll:
		action.InsertAll = &deltapb.Assignments{}
	}
	return action
}

// Matched is the pairs of a target row and a source row. Expressions see both.
type Matched struct{ clause Clause }

// WhenMatched begins a clause for the pairs that meet every condition.
func WhenMatched(conditions ...expr.Operand[expr.Bool]) Matched {
	return Matched{when(matched, conditions)}
}

// Update sets columns of the target row.
func (m Matched) Update(set ...expr.Output) Clause { return m.clause.then(update, set...) }

// UpdateAll sets every column of the table to the source's of that name.
func (m Matched) UpdateAll() Clause { return m.clause.then(updateAll) }

// Delete removes the target row.
func (m Matched) Delete() Clause { return m.clause.then(remove) }

// NotMatched is the source rows with no target row. Expressions see only the source.
type NotMatched struct{ clause Clause }

// WhenNotMatched begins a clause for those source rows that meet every condition.
func WhenNotMatched(conditions ...expr.Operand[expr.Bool]) NotMatched {
	return NotMatched{when(notMatched, conditions)}
}

// Insert adds a row with these columns. The others are NULL, or their default.
func (m NotMatched) Insert(values ...expr.Output) Clause { return m.clause.then(insert, values...) }

// InsertAll adds a row that takes every column of the table from the source.
func (m NotMatched) InsertAll() Clause { return m.clause.then(insertAll) }

// NotMatchedBySource is the target rows with no source row. Expressions see only the target.
type NotMatchedBySource struct{ clause Clause }

// WhenNotMatchedBySource begins a clause for those target rows that meet every condition.
func WhenNotMatchedBySource(conditions ...expr.Operand[expr.Bool]) NotMatchedBySource {
	return NotMatchedBySource{when(notMatchedBySource, conditions)}
}

// Update sets columns of the row.
func (m NotMatchedBySource) Update(set ...expr.Output) Clause { return m.clause.then(update, set...) }

// Delete removes the row.
func (m NotMatchedBySource) Delete() Clause { return m.clause.then(remove) }
