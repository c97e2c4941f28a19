package conformance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
)

// A scalarGroup is cases over the same columns. Every case is computed for every
// row: those of the group, and the inputs of all its cases' examples.
type scalarGroup struct {
	name    string
	columns []expr.Column
	rows    []line
	cases   []scalar
}

// A scalar is a value computed from one row.
type scalar struct {
	name string
	// output names the value, made NULL in the rows with these numbers.
	output func(name string, except []int64) expr.Output
	// examples are inputs, in the order of the group's columns, and then the
	// result. They pin down the reference, which gives the result for other rows.
	examples []line
	// parts are smaller cases that this one is made of.
	parts []scalar
}

// kind is a type of value, such as [expr.Num].
type kind[T any] interface {
	expr.Operand[T]
	As(name string) expr.Output
}

var rowID = col.Int64("row_id")

func is[T kind[T]](name string, v T, examples ...line) scalar {
	return scalar{name: name, examples: examples, output: func(name string, except []int64) expr.Output {
		if len(except) == 0 {
			return v.As(name)
		}
		return expr.When(rowID.In(except...).Not(), v).ElseNull().As(name)
	}}
}

func scalarGroups() []scalarGroup {
	return slices.Concat(numberGroups(), castGroups(), logicGroups(), stringGroups(), patternGroups(), timeGroups(), nestedGroups())
}

// inputs returns the rows of the group and of its examples, each once.
func (g scalarGroup) inputs() []types.Row {
	texts := append([]line{nil}, g.rows...)
	for _, c := range g.cases {
		for _, example := range c.examples {
			texts = append(texts, example[:len(example)-1])
		}
	}
	var rows []types.Row
	seen := map[string]bool{}
	for _, row := range rowsOf(schemaOf(g.columns), texts) {
		if key := fmt.Sprint(row); !seen[key] {
			rows, seen[key] = append(rows, row), true
		}
	}
	return rows
}

// table numbers rows from 0, as a source.
func (g scalarGroup) table(rows ...types.Row) expr.Table {
	numbered := make([]types.Row, len(rows))
	for i, row := range rows {
		numbered[i] = append(types.Row{types.Int64Value(int64(i))}, row...)
	}
	return expr.CreateSource("input", connectors.Rows{Rows: numbered}, append([]expr.Column{rowID}, g.columns...)...)
}

// result returns the reference's value of a case for one row.
func (g scalarGroup) result(c scalar, row types.Row) (types.Value, error) {
	rows, err := reference.Rows(g.table(row).Select(c.output("v", nil)))
	if len(rows) == 0 {
		return types.Value{}, err
	}
	return rows[0][0], err
}

// A solved case has its result for each row of its group.
type solved struct {
	scalar
	want []types.Value
	// except numbers the rows that have no result, or that would stop the job.
	except []int64
}

func (g scalarGroup) solve(c scalar, rows []types.Row) (solved, error) {
	s := solved{scalar: c, want: make([]types.Value, len(rows))}
	// An example settles a result that the reference finds too close to call.
	written := map[string]bool{}
	for _, example := range c.examples {
		written[fmt.Sprint(g.input(example))] = example[len(example)-1] != stops
	}
	for i, row := range rows {
		v, err := g.result(c, row)
		switch {
		case err == nil, errors.Is(err, reference.ErrUndefined) && written[fmt.Sprint(row)]:
			s.want[i] = v
		case errors.Is(err, reference.ErrStops), errors.Is(err, reference.ErrUndefined):
			s.except = append(s.except, int64(i))
		default:
			return s, fmt.Errorf("case %s: %w", c.name, err)
		}
	}
	return s, nil
}

func (g scalarGroup) input(example line) types.Row {
	return rowsOf(schemaOf(g.columns), []line{example[:len(example)-1]})[0]
}

// describe shows the values of a row that a case reads.
func (g scalarGroup) describe(c scalar, row types.Row) string {
	p, err := reference.Compile(g.table().Select(c.output("v", nil)))
	must(err)
	var parts []string
	for i, v := range row {
		if name := g.columns[i].Field().Name; p.Sources[0].Fields.Index(name) >= 0 {
			parts = append(parts, name+" = "+v.String())
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (s *suite) scalars(t *testing.T) {
	for _, g := range scalarGroups() {
		t.Run(g.name, func(t *testing.T) { s.scalarGroup(t, "scalar/"+g.name, g, g.inputs()) })
	}
}

func (s *suite) scalarGroup(t *testing.T, prefix string, g scalarGroup, rows []types.Row) {
	solve := func(unsolved []scalar) []solved {
		var cases []solved
		for _, c := range unsolved {
			if solution, err := g.solve(c, rows); err != nil {
				t.Error(err)
			} else {
				cases = append(cases, solution)
			}
		}
		return cases
	}
	runPacked(t, s, prefix, packing[solved]{
		most:  60,
		parts: func(c solved) []solved { return solve(c.parts) },
		name:  func(c solved) string { return c.name },
		query: func(cases []solved) expr.Table {
			outputs := []expr.Output{rowID}
			for i, c := range cases {
				outputs = append(outputs, c.output(slot(i), c.except))
			}
			return g.table(rows...).Select(outputs...)
		},
		check: func(cases []solved, i int, got []types.Row) string {
			return checkColumn(got, i+1, cases[i].want, func(row int) string { return g.describe(cases[i].scalar, rows[row]) })
		},
	}, solve(g.cases))
}

// checkColumn compares a column of rows, whose first column numbers them, with want.
func checkColumn(got []types.Row, column int, want []types.Value, describe func(row int) string) string {
	const most = 6
	if len(got) != len(want) {
		return fmt.Sprintf("got %d rows, want %d", len(got), len(want))
	}
	var wrong []string
	for i, row := range slices.SortedFunc(slices.Values(got), func(a, b types.Row) int { return reference.Compare(a[0], b[0]) }) {
		if row[0].IsNull() || row[0].Int() != int64(i) {
			return fmt.Sprintf("row %d has the number %s", i, row[0])
		}
		if !reference.Agree(row[column], want[i]) {
			wrong = append(wrong, fmt.Sprintf("%s: got %s, want %s", describe(i), row[column], want[i]))
		}
	}
	if len(wrong) > most {
		wrong = append(wrong[:most], fmt.Sprintf("and %d more rows", len(wrong)-most))
	}
	return strings.Join(wrong, "\n")
}

// stopCause tells the error that a case is after from any other.
var stopCause = regexp.MustCompile(`(?i)overflow|out.of.range|cannot cast|does not fit`)

// A stopping case is a query whose one row must stop the job.
type stopping struct {
	name  string
	table expr.Table
}

func stoppingCases() []stopping {
	var cases []stopping
	for _, g := range scalarGroups() {
		for _, c := range g.cases {
			for _, example := range c.examples {
				if example[len(example)-1] == stops {
					cases = append(cases, stopping{g.name + "/" + c.name, g.table(g.input(example)).Select(c.output("v", nil))})
				}
			}
		}
	}
	return append(cases, stoppingAggregates()...)
}

func (s *suite) stops(t *testing.T) {
	for _, c := range stoppingCases() {
		t.Run(c.name, func(t *testing.T) {
			_, err := s.compile(c.table)
			if settle := s.excuse("stops/"+c.name, err); settle != nil {
				settle(t)
				return
			}
			rows, err := s.rows(t, c.table)
			switch {
			case s.CannotStop && (err != nil || len(rows) != 1 || !rows[0][0].IsNull()):
				t.Errorf("got %v and the error %v, want NULL\n%s", rows, err, s.program(c.table))
			case s.CannotStop:
			case err == nil:
				t.Errorf("got %v, want the job to stop\n%s", rows, s.program(c.table))
			case errors.Is(err, backends.ErrUnreachable), !stopCause.MatchString(err.Error()):
				t.Errorf("the job stopped, but the error does not speak of an overflow or a cast: %v", shorten(err.Error()))
			}
		})
	}
}
