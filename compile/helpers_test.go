package compile

import (
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

var (
	when   = col.Time("at")
	id     = col.Int64("id")
	small  = col.Int32("small")
	amount = col.Float64("amount")
	price  = col.Decimal("price", 10, 2)
	text   = col.String("text")
	total  = col.Float64("total")

	kafka = connectors.Kafka{Topic: "topic"}
)

func stream(name string) expr.Table {
	return expr.CreateSource(name, kafka, when, id, small, amount, price, text).Watermark(when, time.Second)
}

func bounded(name string) expr.Table {
	return expr.CreateSource(name, connectors.Rows{}, when, id, small, amount, price, text)
}

func jobOf(table expr.Table, sink connectors.Sink) expr.Job {
	return expr.NewJob("job", expr.CreateSink("out", table, sink))
}

// compiled compiles a table, and checks the plan's rules after every pass.
func compiled(t *testing.T, table expr.Table, sink connectors.Sink) *plan.Plan {
	t.Helper()
	p, err := run(jobOf(table, sink), Options{}, func(pass string, p *plan.Plan) {
		for _, step := range p.Steps {
			if problem := brokenRule(step); problem != "" {
				t.Errorf("after %q, in %q: %s", pass, step.Describe(), problem)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func brokenRule(step plan.Node) (problem string) {
	if err := step.Props().Schema.Validate(); err != nil {
		return err.Error()
	}
	exprs := plan.Expressions(step)
	if join, ok := step.(*plan.Join); ok {
		exprs = append(exprs, join.Condition())
	}
	plan.VisitAll(exprs, func(e *plan.Expr) {
		found := !e.IsColumn()
		for _, input := range step.Inputs() {
			field, ok := (*input).Props().Schema.Field(e.Column)
			found = found || (ok && field.Type.Equal(e.Type) && (field.NotNull || !e.NotNull))
		}
		if !found {
			problem = "no input has the column " + e.Column + " as it is read"
		}
	})
	return problem
}

// last returns the plan's last step of type N.
func last[N plan.Node](t *testing.T, p *plan.Plan) (found N) {
	t.Helper()
	ok := false
	for _, step := range p.Steps {
		if n, is := step.(N); is {
			found, ok = n, true
		}
	}
	if !ok {
		t.Fatalf("the plan has no %T", found)
	}
	return found
}

func describe(p *plan.Plan) string {
	lines := make([]string, len(p.Steps))
	for i, step := range p.Steps {
		lines[i] = step.Describe()
	}
	return strings.Join(lines, "\n")
}
