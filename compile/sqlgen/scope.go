package sqlgen

import (
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

const (
	// longestRepeated is the most bytes of SQL that are written twice rather than named.
	longestRepeated = 80
	// longestNested is the size past which SQL is named even if used once, so
	// that no expression is deeper than an engine's stack.
	longestNested = 2000
	// mostBytes bounds the SQL that a scope writes, counting each part again at each level.
	mostBytes = 64 << 20
	// mostTotal bounds the SQL of a program's expressions.
	mostTotal = 32 << 20
	// longestInline bounds an expression whose parts cannot be named.
	longestInline = 256 << 10
)

// Item is a column of a SELECT.
type Item struct {
	Name, SQL string
	// Computed is clear where SQL just names a column of the FROM clause.
	Computed bool
	// Carried columns are the backend's own, and pass through every projection.
	Carried bool
}

// Scope writes the expressions of one step. Their SQL grows linearly, because a
// part that is needed twice becomes a helper column: see [Scope.Layers].
type Scope struct {
	// Column writes a column of the input. By default it quotes the name.
	Column func(name string) string
	// Over is the OVER clause for aggregate and analytic calls, or "".
	Over string
	// Total, if set, adds up the bytes of SQL over the scopes of a program, which
	// is refused when they are too many.
	Total *int

	dialect *Dialect
	input   plan.Node
	site    plan.Site
	errs    *plan.Errors
	calls   map[*plan.Expr]usage
	// inBranch holds what is written for only some rows.
	inBranch map[placed]*fragment
	common   map[*plan.Expr][]*plan.Expr
	layers   [][]Item
	// taken holds the input's names that a helper column might have, once one is needed.
	taken   map[string]bool
	helpers int
	bytes   int
}

// usage is how often a call occurs, and its SQL if that is written for all rows.
type usage struct {
	uses    int
	written *fragment
}

// Scope starts on expressions over the rows of input. Refusals go to errs, and
// name site where an expression has no place of its own. With a nil input there
// are no helper columns, as in a join's condition or in DDL.
func (d *Dialect) Scope(input plan.Node, site plan.Site, errs *plan.Errors) *Scope {
	return &Scope{Column: d.Quote, dialect: d, input: input, site: site, errs: errs}
}

// Layers returns the helper columns that the SQL written so far refers to. Add
// each layer to the input in turn, keeping the columns that are there.
func (s *Scope) Layers() [][]Item { return s.layers }

// Write returns the SQL of each expression.
func (s *Scope) Write(exprs ...*plan.Expr) []string {
	for _, e := range exprs {
		s.count(e)
	}
	sql := make([]string, len(exprs))
	for i, e := range exprs {
		sql[i] = s.finish(e, loose)
	}
	return sql
}

// One returns the SQL of one expression.
func (s *Scope) One(e *plan.Expr) string {
	s.count(e)
	return s.finish(e, loose)
}

// Term returns the SQL of a predicate, fit to be joined to others with AND.
func (s *Scope) Term(e *plan.Expr) string {
	s.count(e)
	return s.finish(e, and)
}

func (s *Scope) finish(e *plan.Expr, needs binding) string {
	sql := s.write(e, nil).within(needs)
	s.spend(sql)
	return sql
}

func (s *Scope) spend(sql string) {
	if s.Total == nil {
		return
	}
	if *s.Total += len(sql); *s.Total > mostTotal {
		s.errs.Refuse(plan.Site{}, "the job's expressions take over %d MiB of SQL for %s", mostTotal>>20, s.dialect.Backend).
			Instead("split it into several jobs")
	}
}

func (s *Scope) count(e *plan.Expr) {
	if e.Op == nil {
		return
	}
	if s.calls == nil {
		s.calls = map[*plan.Expr]usage{}
	}
	u := s.calls[e]
	u.uses++
	if s.calls[e] = u; u.uses == 1 {
		for _, arg := range e.Args {
			s.count(arg)
		}
	}
}

// fragment is the SQL of an expression.
type fragment struct {
	sql     string
	binding binding
	// layer is how many layers of helper columns it needs.
	layer int
	// fixed is set for what is never worth a helper column.
	fixed bool
	// branch is set if it can stop the job and only some rows evaluate it.
	branch *branch
}

func (f *fragment) within(needs binding) string {
	if f.binding < needs {
		return "(" + f.sql + ")"
	}
	return f.sql
}

// branch is the rows that reach one operand of a Case or a Coalesce: those of
// parent for which test, a template over on, holds. Nil is every row.
type branch struct {
	parent  *branch
	test    string
	on      *fragment
	reached *fragment
}

type placed struct {
	expr   *plan.Expr
	branch *branch
}

func (s *Scope) write(e *plan.Expr, rows *branch) *fragment {
	switch {
	case s.Total != nil && *s.Total > mostTotal: // and so refused
		return unwritten()
	case e.IsColumn():
		return &fragment{sql: s.Column(e.Column), binding: atom, fixed: true}
	case e.IsLiteral():
		f := &fragment{sql: s.dialect.Literal(*e.Value), binding: atom, fixed: true}
		if strings.HasPrefix(f.sql, "-") {
			f.binding = arithmetic
		}
		return f
	case s.bytes > mostBytes:
		return s.tooLarge()
	case !e.MayFail:
		rows = nil // safe for every row, so one helper column serves all branches
	}
	if f := s.written(e, rows); f != nil {
		s.nameIfOver(f, longestRepeated)
		return f
	}

	if e.Op == op.Case {
		// Written here, these are written once and not in each branch.
		for _, part := range s.inEveryResult(e) {
			s.write(part, rows)
		}
	}
	x := &expansion{call: Call{Expr: e, Windowed: s.Over != "", scope: s}, rows: rows}
	spelled := s.dialect.spell(&x.call)
	x.operands = make([]*fragment, len(e.Args)+len(x.call.extra))
	f := s.expand(x, spelled, true)
	s.remember(e, rows, f)
	if s.calls[e].uses > 1 {
		s.nameIfOver(f, longestRepeated)
	}
	return f
}

// written returns the SQL that e has for rows or for more rows, or nil.
func (s *Scope) written(e *plan.Expr, rows *branch) *fragment {
	for ; rows != nil; rows = rows.parent {
		if f := s.inBranch[placed{e, rows}]; f != nil {
			return f
		}
	}
	return s.calls[e].written
}

func (s *Scope) remember(e *plan.Expr, rows *branch, f *fragment) {
	if rows == nil {
		s.calls[e] = usage{s.calls[e].uses, f}
		return
	}
	if s.inBranch == nil {
		s.inBranch = map[placed]*fragment{}
	}
	s.inBranch[placed{e, rows}] = f
}

// unwritten stands for an expression that has been refused.
func unwritten() *fragment { return &fragment{sql: "NULL", binding: atom, fixed: true} }

func (s *Scope) tooLarge() *fragment {
	s.errs.Add(plan.Refuse(s.site, "an expression of this step is too large to write for %s", s.dialect.Backend).
		Instead("compute its repeated parts in an earlier Mutate"))
	return unwritten()
}

// nameIfOver moves a fragment of over so many bytes into a helper column.
func (s *Scope) nameIfOver(f *fragment, bytes int) {
	if f.fixed || len(f.sql) <= bytes || s.input == nil {
		return
	}
	if f.branch != nil {
		// A helper column is computed for every row, so it repeats its branch's test.
		reached := s.reached(f.branch)
		f.sql, f.layer = "CASE WHEN "+reached.sql+" THEN "+f.sql+" END", max(f.layer, reached.layer)
	}
	name := s.helperName()
	s.spend(f.sql)
	if f.layer == len(s.layers) {
		s.layers = append(s.layers, nil)
	}
	s.layers[f.layer] = append(s.layers[f.layer], Item{Name: name, SQL: f.sql, Computed: true})
	*f = fragment{sql: s.dialect.Quote(name), binding: atom, layer: f.layer + 1, fixed: true}
}

func (s *Scope) helperName() string {
	const prefix = "_e"
	if s.taken == nil {
		s.taken = map[string]bool{}
		for _, field := range s.input.Props().Schema {
			if field.Name[0] == prefix[0] {
				s.taken[strings.ToLower(field.Name)] = true
			}
		}
	}
	for {
		s.helpers++
		if name := prefix + strconv.Itoa(s.helpers); !s.taken[name] {
			return name
		}
	}
}

// reached returns the predicate that is true for the rows of a branch.
func (s *Scope) reached(b *branch) *fragment {
	if b.reached == nil {
		s.nameIfOver(b.on, longestRepeated)
		b.reached = &fragment{sql: strings.Replace(b.test, "{0}", b.on.within(atom), 1), binding: negation, layer: b.on.layer}
		if b.parent != nil {
			outer := s.reached(b.parent)
			b.reached.sql = "CASE WHEN " + outer.sql + " THEN " + b.reached.sql + " END"
			b.reached.layer = max(b.reached.layer, outer.layer)
		}
		s.nameIfOver(b.reached, longestRepeated)
	}
	return b.reached
}
