package random

import (
	"fmt"
	"testing"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

func TestSeedGivesOnePlan(t *testing.T) {
	for seed := range uint64(20) {
		a, b := Stream(seed), Stream(seed)
		if a.Text != b.Text || fmt.Sprint(a.Sources[0].Rows) != fmt.Sprint(b.Sources[0].Rows) {
			t.Errorf("seed %d gave\n%s\nand then\n%s", seed, a.Text, b.Text)
		}
	}
}

func TestStreamsUseEveryStepAndHaveNoLateRow(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(300) {
		p, err := compiled(Stream(seed).Table)
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range p.Steps {
			seen[fmt.Sprintf("%T", step)] = true
			if join, ok := step.(*plan.Join); ok {
				seen[join.Strategy.String()] = true
			}
		}
		for _, source := range p.Sources {
			for _, rows := range NewInput(seed, true).Sources {
				if rows.Name == source.Name && source.Watermark != nil && disorder(rows.Rows) > source.Watermark.Delay.Microseconds() {
					t.Errorf("seed %d: source %s has a late row", seed, source.Name)
				}
			}
		}
	}
	for _, want := range []string{
		"*plan.Window", "*plan.Aggregate", "*plan.TopN", "*plan.Dedup", "*plan.Over", "*plan.Union", "*plan.Unnest",
		"regular", "lookup", "interval", "window", "as-of",
	} {
		if !seen[want] {
			t.Errorf("no plan has a %s", want)
		}
	}
}

// disorder is the furthest that a row lies behind an earlier one.
func disorder(rows []types.Row) (most int64) {
	var latest int64
	for _, row := range rows {
		latest = max(latest, row[0].Int())
		most = max(most, latest-row[0].Int())
	}
	return most
}
