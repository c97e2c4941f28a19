package egrettest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// A Change is a row that a sink gained or lost. A sink that upserts gets an
// insert for a key that is new or revised, and a delete for one that is gone.
// Any other gets a revision as a delete and an insert.
type Change[T any] struct {
	Kind connectors.Change
	Row  T
}

// Insert is the change that adds row.
func Insert[T any](row T) Change[T] { return Change[T]{connectors.Insert, row} }

// Delete is the change that removes row.
func Delete[T any](row T) Change[T] { return Change[T]{connectors.Delete, row} }

func rowsOf[T any](changes []Change[T]) (rows []T) {
	for _, change := range changes {
		rows = append(rows, change.Row)
	}
	return rows
}

// Changes returns what a sink has got since the test last asked for its changes or emitted rows.
func Changes[T any](r *Run, sink string) []Change[T] {
	r.t.Helper()
	s := r.sink(sink)
	fresh := s.changes[s.seen:]
	s.seen = len(s.changes)
	rows, err := decode[T](s.Schema, rowsOf(fresh))
	r.check(err)
	changes := make([]Change[T], len(rows))
	for i, row := range rows {
		changes[i] = Change[T]{fresh[i].Kind, row}
	}
	return changes
}

// Emitted is [Changes] for a sink that has lost no row since then.
func Emitted[T any](r *Run, sink string) []T {
	r.t.Helper()
	changes := Changes[T](r, sink)
	if slices.ContainsFunc(changes, func(c Change[T]) bool { return c.Kind == connectors.Delete }) {
		r.check(fmt.Errorf("sink %q has lost rows; look at its changes or its table", sink))
	}
	return rowsOf(changes)
}

// Rows returns the table that all of a sink's changes so far leave.
func Rows[T any](r *Run, sink string) []T {
	r.t.Helper()
	s := r.sink(sink)
	var table []types.Row
	places := map[string][]int{}
	for _, change := range s.changes {
		key := s.identify(change.Row)
		held := places[key]
		switch {
		case len(held) > 0 && (change.Kind == connectors.Delete || s.Key != nil):
			table[held[0]], places[key] = nil, held[1:]
		case change.Kind == connectors.Delete:
			r.check(fmt.Errorf("sink %q lost the row %s, which it did not have", sink, text(change.Row)))
		}
		if change.Kind == connectors.Insert {
			table, places[key] = append(table, change.Row), append(places[key], len(table))
		}
	}
	rows, err := decode[T](s.Schema, slices.DeleteFunc(table, func(row types.Row) bool { return row == nil }))
	r.check(err)
	return rows
}

// identify returns what tells a row from the others in the sink.
func (s *received) identify(row types.Row) string {
	var key types.Row
	for i, value := range row {
		if s.Key != nil && !slices.Contains(s.Key, s.Schema[i].Name) {
			continue
		}
		if value.Type().IsFloat() && !value.IsNull() && value.Float() == 0 {
			value = types.Int32Value(0) // -0 equals 0
		}
		key = append(key, value)
	}
	return text(key)
}

// WantEmitted fails the test unless [Emitted] gives these rows, in any order.
// A struct may leave columns out. Floats may differ by one part in a billion.
func WantEmitted[T any](r *Run, sink string, want ...T) {
	r.t.Helper()
	r.compare(sink, "emitted other rows", asRows(r, want), asRows(r, Emitted[T](r, sink)))
}

// WantNothing fails the test if a sink has got anything since the test last asked.
func WantNothing(r *Run, sink string) {
	r.t.Helper()
	WantChanges[types.Row](r, sink)
}

// WantChanges fails the test unless [Changes] gives these, in any order.
func WantChanges[T any](r *Run, sink string, want ...Change[T]) {
	r.t.Helper()
	marked := func(changes []Change[T]) []types.Row {
		r.t.Helper()
		rows := asRows(r, rowsOf(changes))
		for i, change := range changes {
			rows[i] = append(types.Row{types.StringValue(change.Kind.String())}, rows[i]...)
		}
		return rows
	}
	r.compare(sink, "got other changes", marked(want), marked(Changes[T](r, sink)))
}

// WantRows fails the test unless [Rows] gives these, in any order.
func WantRows[T any](r *Run, sink string, want ...T) {
	r.t.Helper()
	r.compare(sink, "holds other rows", asRows(r, want), asRows(r, Rows[T](r, sink)))
}

func asRows[T any](r *Run, items []T) []types.Row {
	r.t.Helper()
	rows, err := values(items)
	r.check(err)
	return rows
}

func (r *Run) compare(sink, complaint string, want, got []types.Row) {
	r.t.Helper()
	var lines []string
	for _, row := range unmatched(want, got) {
		lines = append(lines, "  missing    "+text(row))
	}
	for _, row := range unmatched(got, want) {
		lines = append(lines, "  unexpected "+text(row))
	}
	if lines != nil {
		r.t.Errorf("sink %q %s:\n%s", sink, complaint, strings.Join(lines, "\n"))
	}
}
