package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/egret/egret/backends/conformance/internal/reference"
)

// The reference is trusted for the rows that have no example, so it must give
// the result that is written out for those that have one.
func TestReferenceGivesScalarExamples(t *testing.T) {
	for _, g := range scalarGroups() {
		for _, c := range g.cases {
			if _, err := g.solve(c, g.inputs()); err != nil {
				t.Errorf("%s: %v", g.name, err)
				continue
			}
			for _, example := range c.examples {
				want := example[len(example)-1]
				got, err := g.result(c, g.input(example))
				if want == stops && errors.Is(err, reference.ErrStops) {
					continue
				}
				if want == stops || err != nil && got.IsNull() || !reference.Agree(got, valueOf(got.Type(), want)) {
					t.Errorf("%s/%s%s = %s, %v; want %q", g.name, c.name, g.describe(c, g.input(example)), got, err, want)
				}
			}
		}
	}
}

func TestReferenceGivesAggregateExamples(t *testing.T) {
	for _, g := range aggregateGroups() {
		for _, c := range g.cases {
			got, err := g.want(c)
			if err != nil {
				t.Errorf("%s/%s: %v", g.name, c.name, err)
				continue
			}
			for i, want := range c.examples[0] {
				if !reference.Agree(got[i], valueOf(got[i].Type(), want)) {
					t.Errorf("%s/%s of (%s) = %s, want %s", g.name, c.name, g.samples[i], got[i], want)
				}
			}
		}
	}
	for _, c := range stoppingCases() {
		if _, err := reference.Rows(c.table); !errors.Is(err, reference.ErrStops) {
			t.Errorf("%s: got %v, want the job to stop", c.name, err)
		}
	}
}

func TestReferenceGivesRelations(t *testing.T) {
	check := func(group string, c relation) {
		got, err := reference.Rows(c.table)
		if problem := checkStacked([]relation{c}, 0, got); err != nil || problem != "" {
			t.Errorf("%s/%s: %v\n%s", group, c.name, err, problem)
		}
	}
	for _, g := range relationGroups() {
		for _, c := range g.cases {
			check(g.name, c)
		}
	}
	for _, g := range streamGroups() {
		// These hang on what the reference cannot read: raw records, and the order of arrival.
		if slices.Contains([]string{"changelogs", "field", "late"}, g.name) {
			continue
		}
		for _, c := range g.cases {
			check(g.name, c)
			if want, _ := c.want(); len(want) == 0 {
				t.Errorf("%s/%s has no rows, which a job that does nothing would also give", g.name, c.name)
			}
		}
	}
}
