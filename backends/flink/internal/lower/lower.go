// Package lower turns a plan into Flink SQL: a table for each source and sink,
// and one statement set between them.
package lower

import (
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// Facts are what is known only once a job starts. With none, the program is the
// one that is printed.
type Facts struct {
	// Positioned holds the consumer groups that have an offset for every
	// partition, in the job's saved state or on the brokers.
	Positioned map[string]bool
	// Layouts holds the headers found in the files of each CSV source, by its name.
	Layouts map[string][]Layout
}

type lowering struct {
	*sqlgen.Writer
	plan    *plan.Plan
	options backends.Options
	facts   Facts
	program *Program

	streaming bool
	settings  map[string]string
	// tables holds the names in use, in lower case.
	tables map[string]bool
	// reads holds the rows of each source whose table is declared.
	reads map[tableKey]sqlgen.Select
	// forms holds how to read the copies of sources that a join made.
	forms map[*plan.Source]form
	// inserts are the statements of the statement set.
	inserts []string
	// skipped holds a FROM clause, with its WHERE, for each kind of skipped record.
	skipped []string
	// checked holds the same for each table that is read only to stop at a bad record.
	checked []string
	// calcs holds the Calc that each definition ends in, by its quoted name.
	calcs map[string]calc
	// ownColumns counts the columns that were added to cut Calcs.
	ownColumns int
	flows      map[plan.Node]flow
	// tangles remembers what tangled has found.
	tangles map[plan.Node]bool
	// uses counts the steps and sinks that read each step.
	uses map[plan.Node]int
	// timed holds the steps whose rows only reach sinks through one that waits for a watermark.
	timed map[plan.Node]bool
}

// Lower returns the program for a plan, or every reason why Flink cannot run it.
func Lower(p *plan.Plan, options backends.Options, facts Facts) (*Program, error) {
	if options.Mode == backends.Once {
		return nil, backends.Refusef("flink cannot run --once, since it closes every window when its input ends; use run and then stop, or run --batch")
	}
	l := &lowering{
		Writer: sqlgen.NewWriter(dialect.Flink, p), plan: p, options: options, facts: facts,
		program:   &Program{guarantees: map[string]backends.Guarantee{}},
		streaming: !p.Bounded(),
		settings:  map[string]string{}, tables: map[string]bool{}, reads: map[tableKey]sqlgen.Select{},
		forms: map[*plan.Source]form{}, calcs: map[string]calc{}, flows: map[plan.Node]flow{}, timed: timedSteps(p), uses: p.Uses(),
	}
	l.Override, l.tangles = l.step, map[plan.Node]bool{}
	l.checkFlows()
	l.declareFunctions()
	for _, sink := range p.Sinks {
		l.sink(sink)
	}
	l.countSkipped()
	if len(l.checked) > 0 {
		l.discard(checkedTable, l.checked)
	}
	if len(l.inserts) > 0 {
		l.program.Insert = "EXECUTE STATEMENT SET\nBEGIN\n" + strings.Join(l.inserts, ";\n\n") + ";\nEND"
	}
	l.configure()
	if err := l.Errors.Err(); err != nil {
		return nil, err
	}
	return l.program, nil
}

func (l *lowering) refuse(site plan.Site, format string, args ...any) plan.Recorded {
	return l.Errors.Refuse(site, "flink "+format, args...)
}

// fresh returns a name like base for a table or view.
func (l *lowering) fresh(base string) string {
	name := base
	for n := 2; l.tables[strings.ToLower(name)]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	l.tables[strings.ToLower(name)] = true
	return name
}

// query lays out a sink's SELECT. Several sinks share their steps as views,
// which Flink computes once.
func (l *lowering) query(s *sqlgen.Select, site plan.Site) string {
	definitions := l.cutCalcs(s, site)
	if len(l.plan.Sinks) == 1 {
		return l.Statement(definitions, s)
	}
	for _, definition := range definitions {
		l.declareView(dialect.Quote(definition.Name), l.Body(definition, ""))
	}
	return l.Format(s, "")
}

func (l *lowering) declareView(name, query string) {
	l.program.Setup = append(l.program.Setup, "CREATE TEMPORARY VIEW "+name+" AS\n"+query)
}

// declareFunctions declares the plan's Java functions, and notes what the
// plan's operations may do on Flink.
func (l *lowering) declareFunctions() {
	declared := map[string]dialect.JavaFunction{}
	for _, step := range l.plan.Steps {
		plan.VisitAll(plan.Expressions(step), func(e *plan.Expr) {
			if e.Op == op.ArraySort || (e.Op == op.Collect && step.Props().Updating) {
				l.program.note("Sorting an array of 32 or more elements, some of them equal, can stop the job: Flink's ARRAY_SORT has that fault.")
			}
			if e.Op != op.Native {
				return
			}
			java, ok := op.ImplementationFor(dialect.Backend, e.Function.Implementations).(dialect.JavaFunction)
			name := dialect.FunctionName(e.Function)
			if known, seen := declared[strings.ToLower(name)]; !ok || seen {
				if ok && known != java {
					l.refuse(e.Site, "cannot run two Java functions that are both named %s", e.Function.Name).Instead("rename one")
				}
				return
			}
			declared[strings.ToLower(name)] = java
			statement := "CREATE TEMPORARY SYSTEM FUNCTION " + name + " AS " + dialect.String(java.Class) + " LANGUAGE JAVA"
			if java.Jar != "" {
				statement += "\nUSING JAR " + dialect.String(java.Jar)
			}
			l.program.Setup = append(l.program.Setup, statement)
		})
	}
}
