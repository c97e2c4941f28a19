package conformance

import (
	"fmt"
	"testing"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// An aggregateGroup is aggregates over the same columns. Each is computed for
// each sample of rows, as the groups of one query.
type aggregateGroup struct {
	name    string
	columns []expr.Column
	// samples are rows as [lines] reads them.
	samples []string
	// cases have one example: the results for the first samples, in order.
	cases []scalar
}

func (g aggregateGroup) query(cases []scalar) expr.Table {
	var rows []types.Row
	for i, sample := range g.samples {
		for _, row := range rowsOf(schemaOf(g.columns), lines(sample)) {
			rows = append(rows, append(types.Row{types.Int64Value(int64(i))}, row...))
		}
	}
	outputs := make([]expr.Output, len(cases))
	for i, c := range cases {
		outputs[i] = c.output(slot(i), nil)
	}
	columns := append([]expr.Column{rowID}, g.columns...)
	return expr.CreateSource("input", connectors.Rows{Rows: rows}, columns...).GroupBy(rowID).Agg(outputs...)
}

// want returns the reference's result of a case for each sample.
func (g aggregateGroup) want(c scalar) ([]types.Value, error) {
	rows, err := reference.Rows(g.query([]scalar{c}).OrderBy(rowID.Asc()))
	values := make([]types.Value, len(rows))
	for i, row := range rows {
		values[i] = row[1]
	}
	return values, err
}

func (s *suite) aggregates(t *testing.T) {
	for _, g := range aggregateGroups() {
		t.Run(g.name, func(t *testing.T) {
			runPacked(t, s, "aggregate/"+g.name, packing[scalar]{
				most:  40,
				name:  func(c scalar) string { return c.name },
				query: g.query,
				check: func(cases []scalar, i int, got []types.Row) string {
					want, err := g.want(cases[i])
					if err != nil {
						return err.Error()
					}
					return checkColumn(got, i+1, want, func(sample int) string {
						return fmt.Sprintf("%v of (%s)", schemaOf(g.columns).Names(), g.samples[sample])
					})
				},
			}, g.cases)
		})
	}
}
