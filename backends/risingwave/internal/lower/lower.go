// Package lower turns a plan into RisingWave's statements.
package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

type lowering struct {
	*sqlgen.Writer
	plan    *plan.Plan
	options backends.Options
	program *Program

	taken     map[string]bool
	functions map[string]string
	// readers gives the rows of each source.
	readers map[*plan.Source]func() *sqlgen.Select
	flows   map[plan.Node]*flow
	// stored names the table or materialized view that holds a step's rows.
	stored map[plan.Node]string
	// replays is set if a source is an in-memory stream, and follows if one is a table.
	replays, follows bool
}

// Lower returns the program of a plan, or all the reasons to refuse it.
func Lower(p *plan.Plan, options backends.Options) (*Program, error) {
	if err := checkOptions(p, options); err != nil {
		return nil, err
	}
	l := &lowering{
		Writer: sqlgen.NewWriter(dialect.Dialect, p), plan: p, options: options,
		program: &Program{SearchPath: `"$user", public`, guarantees: map[string]backends.Guarantee{}},
		taken:   map[string]bool{}, functions: map[string]string{},
		readers: map[*plan.Source]func() *sqlgen.Select{}, flows: map[plan.Node]*flow{}, stored: map[plan.Node]string{},
	}
	l.Override = l.write
	if !p.Bounded() {
		l.program.Schema = SchemaOf(p.Name)
	}
	l.reserveTableNames()
	for _, step := range p.Steps {
		l.inspect(step)
	}
	for _, source := range p.Sources {
		l.readers[source] = l.source(source)
	}
	for _, step := range p.Steps {
		if !step.Props().Bounded {
			l.flows[step] = l.analyse(step)
		}
	}
	for _, sink := range p.Sinks {
		l.sink(sink)
	}
	if err := l.settings(); err != nil {
		return nil, err
	}
	if err := l.Errors.Err(); err != nil {
		return nil, err
	}
	return l.program, nil
}

func checkOptions(p *plan.Plan, options backends.Options) error {
	switch {
	case p.Bounded() && options.Detach:
		return backends.Refusef("risingwave runs a batch within the client's session, so it cannot be detached")
	case p.Bounded():
		return nil
	case options.Mode == backends.Once:
		return backends.Refusef("risingwave cannot tell when it has read what has arrived, so it has no --once; use run or run --batch")
	case options.Trigger != 0 || options.Checkpoint != 0:
		return backends.Refusef("risingwave checkpoints the whole cluster at one pace; remove trigger and checkpoint from the profile")
	case p.ExpireState != 0:
		return backends.Refusef("risingwave cannot expire idle state; remove the expiry, or bound the state with a window")
	}
	return nil
}

var settingName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (l *lowering) settings() error {
	// A batch then gives NULL where a stream does, and a write is visible once it returns.
	session := []string{"SET batch_expr_strict_mode TO false", "SET implicit_flush TO true"}
	if len(l.program.Pausable) > 0 {
		// A view on a shared source reads the topic's past at once, even while the source is paused.
		session = append(session, "SET streaming_use_shared_source TO false")
	}
	if l.replays {
		// Parallel writers would each see part of the rows, and each hold the watermark back.
		session = append(session, "SET streaming_parallelism TO 1", "SET streaming_parallelism_for_table TO 1")
	}
	for _, setting := range l.options.Settings {
		switch key := strings.ToLower(setting.Key); {
		case !settingName.MatchString(key):
			return backends.Refusef("%q is not the name of a risingwave session setting", setting.Key)
		case slices.Contains([]string{"timezone", "batch_expr_strict_mode", "implicit_flush", "streaming_use_shared_source", "background_ddl"}, key):
			return backends.Refusef("the job's rows depend on the setting %s; remove it from the profile", key)
		case key == PlainPasswords: // which is Egret's own
		case key == "search_path":
			schemas := strings.Split(setting.Value, ",")
			for i, schema := range schemas {
				schemas[i] = dialect.Quote(strings.Trim(schema, ` "`))
			}
			l.program.SearchPath = strings.Join(schemas, ", ")
		default:
			session = append(session, "SET "+key+" TO "+dialect.Text(setting.Value))
		}
	}
	l.program.Session = session
	return nil
}

func (l *lowering) refuse(site plan.Site, format string, args ...any) plan.Recorded {
	return l.Errors.Refuse(site, "risingwave "+format, args...)
}

func (l *lowering) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.program.notes, note) {
		l.program.notes = append(l.program.notes, note)
	}
}

// reserveTableNames keeps the job's objects from hiding the user's tables on the search path.
func (l *lowering) reserveTableNames() {
	for _, source := range l.plan.Sources {
		if table, ok := source.Connector.(connectors.Table); ok {
			l.taken[table.Name] = true
		}
	}
	for _, sink := range l.plan.Sinks {
		if table, ok := sink.Connector.(connectors.Table); ok {
			l.taken[table.Name] = true
		}
	}
}

var unholdable = strings.NewReplacer(`"`, "_", "\x00", "_")

// create adds an object, under base or a name like it, and returns that name.
// The definition follows the name.
func (l *lowering) create(kind Kind, base, definition string) string {
	base = strings.TrimLeft(unholdable.Replace(base), "_")
	name := base
	for n := 2; l.taken[name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	l.taken[name] = true
	object := Object{kind, name}
	l.program.Objects = append(l.program.Objects, object)
	l.program.Setup = append(l.program.Setup, Statement{"CREATE " + string(kind) + " " + dialect.Quote(name) + definition, object})
	return name
}

// inspect refuses the names and constants that the engine cannot hold, and creates the functions that a step calls.
func (l *lowering) inspect(step plan.Node) {
	site := step.Props().Site
	l.checkNames(site, step.Props().Schema)
	plan.VisitAll(plan.Expressions(step), func(e *plan.Expr) {
		switch {
		case e.Op == op.Native:
			l.function(site, e.Function)
		case e.Op == op.Fail || e.MayOverflow:
			l.note("RisingWave cannot stop a job, so an overflow or a failed strict cast yields NULL.")
		case e.Op == op.MakeStruct:
			l.checkNames(site, e.Type.Fields())
		case e.IsLiteral() && e.NotNull && e.Type.Precision() > dialect.MaxDigits:
			if digits := strings.TrimLeft(e.Value.Unscaled().String(), "-"); len(digits) > dialect.MaxDigits || e.Type.Scale() > dialect.MaxDigits {
				l.refuse(site, "holds decimals of %d digits, so not %s", dialect.MaxDigits, e.Value)
			}
		}
		if e.MayOverflow && e.Type.Kind() == types.KindDecimal {
			l.note("On RisingWave a sum of decimals, and what is computed from one, overflows at %d digits.", dialect.MaxDigits)
		}
	})
}

func (l *lowering) checkNames(site plan.Site, schema types.Schema) {
	for _, field := range schema {
		if err := dialect.CheckName(field.Name); err != nil {
			l.Errors.Add(plan.Refuse(site, "%v", err).Instead("rename the column"))
		}
		if field.Type.IsNested() {
			l.checkNames(site, field.Type.Fields())
		}
	}
}

// write returns the SELECT of a step, or nil where standard SQL serves.
func (l *lowering) write(step plan.Node) *sqlgen.Select {
	streams := !step.Props().Bounded
	switch n := step.(type) {
	case *plan.Source:
		return l.readers[n]()
	case *plan.Unnest:
		return l.unnest(n)
	case *plan.Over:
		return l.over(n)
	case *plan.Aggregate:
		return l.aggregate(n)
	case *plan.Window:
		if streams {
			return l.window(n)
		}
	case *plan.TopN:
		if streams {
			return l.top(n)
		}
	case *plan.Dedup:
		if streams {
			return l.dedup(n)
		}
	case *plan.Join:
		if streams {
			return l.join(n)
		}
	}
	return nil
}

// unwritten stands in for a step that has been refused.
func (l *lowering) unwritten(step plan.Node) *sqlgen.Select {
	return &sqlgen.Select{Items: l.Items(step.Props().Schema, "")}
}

func computed(name, sql string) sqlgen.Item { return sqlgen.Item{Name: name, SQL: sql, Computed: true} }

// list lays parts out in brackets, one a line.
func list(parts []string) string { return "(\n  " + strings.Join(parts, ",\n  ") + "\n)" }

func quoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = dialect.Quote(name)
	}
	return quoted
}
