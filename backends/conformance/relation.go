package conformance

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// A relation is a table and its rows.
type relation struct {
	name  string
	table expr.Table
	// written is the rows, or nil to take the reference's word.
	written []line
}

// gives is the case whose rows are as [lines] reads them.
func gives(name string, table expr.Table, rows string) relation {
	return relation{name, table, append([]line{}, lines(rows)...)}
}

// asBatch is the case whose rows are those that the reference computes.
func asBatch(name string, table expr.Table) relation { return relation{name: name, table: table} }

func (c relation) want() ([]types.Row, error) {
	if c.written == nil {
		return reference.Rows(c.table)
	}
	return rowsOf(resultSchema(c.table), c.written), nil
}

type relationGroup struct {
	name  string
	cases []relation
	// alone gives each case a query of its own, as one that is sorted or has nested columns needs.
	alone bool
}

func relationGroups() []relationGroup {
	return []relationGroup{
		steps(), required(), joins(), joinKeys(), sets(), subqueries(), ranks(), frames(), windows(), fieldReports(), sorts(), names(),
	}
}

func (s *suite) relations(t *testing.T) {
	for _, g := range append(relationGroups(), native(s.engine.Name())) {
		t.Run(g.name, func(t *testing.T) { s.relationGroup(t, "relation/"+g.name, g) })
	}
}

func (s *suite) relationGroup(t *testing.T, prefix string, g relationGroup) {
	p := packing[relation]{most: 12, name: func(c relation) string { return c.name }, query: stacked, check: checkStacked}
	if g.alone {
		p.most = 1
	}
	runPacked(t, s, prefix, p, g.cases)
}

var caseID = col.Int32("case_id")

// layout gives the cases' columns places in one schema. Columns of one type share places.
func layout(cases []relation) (schema types.Schema, places [][]int) {
	for _, c := range cases {
		var taken []int
		for _, f := range resultSchema(c.table) {
			place := 0
			for place < len(schema) && (!schema[place].Type.Equal(f.Type) || slices.Contains(taken, place)) {
				place++
			}
			if place == len(schema) {
				schema = append(schema, types.Field{Name: "place_" + strconv.Itoa(place), Type: f.Type})
			}
			taken = append(taken, place)
		}
		places = append(places, taken)
	}
	return schema, places
}

// stacked returns the union of the cases' rows, in their [layout], each followed by its case's number.
func stacked(cases []relation) expr.Table {
	if len(cases) == 1 {
		return cases[0].table
	}
	schema, places := layout(cases)
	branches := make([]expr.Table, len(cases))
	for i, c := range cases {
		var outputs []expr.Output
		for _, f := range schema {
			outputs = append(outputs, nullAs(f))
		}
		branch := c.table
		for j, column := range expr.Columns(resultSchema(c.table)) {
			place := places[i][j]
			branch, outputs[place] = branch.Rename(column, schema[place].Name), expr.Columns(schema)[place]
		}
		branches[i] = branch.Select(append(outputs, caseID.Set(lit.Int(int64(i))))...)
	}
	return branches[0].Union(branches[1:]...)
}

func nullAs(f types.Field) expr.Output {
	switch v := types.Null(f.Type); f.Type.Kind() {
	case types.KindBool:
		return expr.Constant[expr.Bool](v).As(f.Name)
	case types.KindString:
		return expr.Constant[expr.Str](v).As(f.Name)
	case types.KindBytes:
		return expr.Constant[expr.Bytes](v).As(f.Name)
	case types.KindDate:
		return expr.Constant[expr.Date](v).As(f.Name)
	case types.KindTime:
		return expr.Constant[expr.Time](v).As(f.Name)
	default:
		return expr.Constant[expr.Num](v).As(f.Name)
	}
}

func checkStacked(cases []relation, i int, got []types.Row) string {
	want, err := cases[i].want()
	if err != nil {
		return err.Error()
	}
	if len(cases) > 1 {
		_, places := layout(cases)
		return Diff(want, unstacked(got, i, places[i]))
	}
	if diff := Diff(want, got); diff != "" {
		return diff
	}
	p, err := reference.Compile(cases[i].table)
	if err == nil && cases[i].written != nil && p.Sinks[0].Order != nil && !slices.EqualFunc(want, got, reference.AgreeRows) {
		return fmt.Sprintf("got the order %v, want %v", got, want)
	}
	return ""
}

func unstacked(stack []types.Row, id int, places []int) []types.Row {
	var rows []types.Row
	for _, wide := range stack {
		if wide[len(wide)-1].Int() == int64(id) {
			row := make(types.Row, len(places))
			for i, place := range places {
				row[i] = wide[place]
			}
			rows = append(rows, row)
		}
	}
	return rows
}
