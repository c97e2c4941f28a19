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
	// mostBytes bounds the SQL of one step's expressions.
	mostBytes = 64 << 20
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
	// Inline forbids helper columns, as a join's condition or DDL must.
	Inline bool
	// Over is the OVER clause for aggregate and analytic calls, or "".
	Over string

	dialect *Dialect
	site    plan.Site
	errs    *plan.Errors
	taken   func(name string) bool

	uses    map[*plan.Expr]int
	written map[placed]*fragment
	common  map[*plan.Expr][]*plan.Expr
	layers  [][]Item
	helpers int
	bytes   int
}

// Scope starts on expressions over the rows of input. Refusals go to errs, and
// name site where an expression has no place of its own. Input may be nil for
// an Inline scope.
func (d *Dialect) Scope(input plan.Node, site plan.Site, errs *plan.Errors) *Scope {
	taken := func(name string) bool {
		for _, field := range input.Props().Schema {
			if strings.EqualFold(field.Name, name) {
				return true
			}
		}
		return false
	}
	return &Scope{Column: d.Quote, Inline: input == nil, dialect: d, site: site, errs: errs, taken: taken}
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
		sql[i] = s.write(e, nil).sql
	}
	return sql
}

// One returns the SQL of one expression.
func (s *Scope) One(e *plan.Expr) string { return s.Write(e)[0] }

// Term returns the SQL of a predicate, fit to be joined to others with AND.
func (s *Scope) Term(e *plan.Expr) string {
	s.count(e)
	return s.write(e, nil).within(and)
}

func (s *Scope) count(e *plan.Expr) {
	if e.Op == nil {
		return
	}
	if s.uses == nil {
		s.uses, s.written, s.common = map[*plan.Expr]int{}, map[placed]*fragment{}, map[*plan.Expr][]*plan.Expr{}
	}
	if s.uses[e]++; s.uses[e] == 1 {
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
	for outer := rows; ; outer = outer.parent {
		if f := s.written[placed{e, outer}]; f != nil {
			s.nameIfOver(f, longestRepeated)
			return f
		}
		if outer == nil {
			break
		}
	}

	if e.Op == op.Case {
		// Written here, these are written once and not in each branch.
		for _, part := range s.inEveryResult(e) {
			s.write(part, rows)
		}
	}
	call := &Call{Expr: e, Windowed: s.Over != "", scope: s}
	spelled := s.dialect.spell(call)
	f := s.expand(&expansion{call: call, rows: rows, operands: make([]*fragment, len(e.Args)+len(call.extra))}, spelled, true)
	s.written[placed{e, rows}] = f
	if s.uses[e] > 1 {
		s.nameIfOver(f, longestRepeated)
	}
	return f
}

func (s *Scope) tooLarge() *fragment {
	s.errs.Add(plan.Refuse(s.site, "an expression of this step is too large to write for %s", s.dialect.Backend).
		Instead("compute its repeated parts in an earlier Mutate"))
	return &fragment{sql: "NULL", binding: atom, fixed: true}
}

// nameIfOver moves a fragment of over so many bytes into a helper column.
func (s *Scope) nameIfOver(f *fragment, bytes int) {
	if f.fixed || len(f.sql) <= bytes || s.Inline {
		return
	}
	if f.branch != nil {
		// A helper column is computed for every row, so it repeats its branch's test.
		reached := s.reached(f.branch)
		f.sql, f.layer = "CASE WHEN "+reached.sql+" THEN "+f.sql+" END", max(f.layer, reached.layer)
	}
	name := ""
	for name == "" || s.taken(name) {
		s.helpers++
		name = "_e" + strconv.Itoa(s.helpers)
	}
	if f.layer == len(s.layers) {
		s.layers = append(s.layers, nil)
	}
	s.layers[f.layer] = append(s.layers[f.layer], Item{Name: name, SQL: f.sql, Computed: true})
	*f = fragment{sql: s.dialect.Quote(name), binding: atom, layer: f.layer + 1, fixed: true}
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

// expansion is a call whose operands are written as its template asks for them.
type expansion struct {
	call     *Call
	rows     *branch
	operands []*fragment
	// passed is, for a Case or Coalesce, the rows that no operand so far has decided.
	passed []*branch
}

func (s *Scope) operand(x *expansion, i int) *fragment {
	if x.operands[i] != nil {
		return x.operands[i]
	}
	if args := x.call.Args; i < len(args) {
		x.operands[i] = s.write(args[i], s.rowsOf(x, i))
		return x.operands[i]
	}
	switch extra := x.call.extra[i-len(x.call.Args)]; {
	case extra.expr != nil:
		s.count(extra.expr)
		x.operands[i] = s.write(extra.expr, x.rows)
	case extra.template != "":
		x.operands[i] = s.expand(x, extra.template, false)
	default:
		x.operands[i] = &fragment{sql: extra.sql, binding: atom, fixed: true}
	}
	return x.operands[i]
}

// rowsOf returns the rows for which operand i is evaluated.
func (s *Scope) rowsOf(x *expansion, i int) *branch {
	stride, undecided := 1, "{0} IS NULL"
	switch {
	case !x.call.Args[i].MayFail:
		return nil
	case x.call.Op == op.Case:
		stride, undecided = 2, "NOT COALESCE({0}, FALSE)"
	case x.call.Op != op.Coalesce:
		return x.rows
	}
	if x.passed == nil {
		x.passed = []*branch{x.rows}
	}
	for n := len(x.passed); n <= i/stride; n++ {
		x.passed = append(x.passed, &branch{parent: x.passed[n-1], test: undecided, on: s.operand(x, (n-1)*stride)})
	}
	if i%stride == 1 {
		return &branch{parent: x.passed[i/stride], test: "{0}", on: s.operand(x, i-1)}
	}
	return x.passed[i/stride]
}

// slots returns the operands that a placeholder stands for.
func (x *expansion) slots(p piece) (from, to int) {
	switch {
	case p.slot < 0:
		return 0, 0
	case p.rest:
		return p.slot, len(x.call.Args)
	default:
		return p.slot, p.slot + 1
	}
}

// prepare writes a template's operands, and names those that are repeated or long.
func (s *Scope) prepare(x *expansion, t *template, longest int) bool {
	for _, p := range t.pieces {
		from, to := x.slots(p)
		if to > len(x.operands) {
			x.call.Refuse("its SQL has a placeholder for an operand that it does not have")
			return false
		}
		for i := from; i < to; i++ {
			if x.operands[i] != nil {
				s.nameIfOver(x.operands[i], longestRepeated)
			}
			s.nameIfOver(s.operand(x, i), longest)
		}
	}
	return true
}

func (s *Scope) expand(x *expansion, text string, whole bool) *fragment {
	t := s.dialect.template(text)
	if !s.prepare(x, t, longestNested) {
		return &fragment{sql: "NULL", binding: atom}
	}
	f := &fragment{binding: t.binding}
	if x.call.foreign && !t.function {
		f.binding = loose
	}
	if x.call.MayFail {
		f.branch = x.rows
	}
	over := ""
	if s.Over != "" && x.call.Op.Class != op.Scalar {
		over = " " + s.Over
	}
	var b strings.Builder
	for _, p := range t.pieces {
		b.WriteString(p.text)
		switch p.slot {
		case typeSlot:
			b.WriteString(s.dialect.TypeName(x.call.Type))
		case overSlot:
			b.WriteString(over)
		}
		for from, to := x.slots(p); from < to; from++ {
			if from > p.slot {
				b.WriteString(", ")
			}
			operand := x.operands[from]
			b.WriteString(operand.within(p.needs))
			f.layer = max(f.layer, operand.layer)
			if len(t.pieces) == 2 && p.text == "" && t.pieces[1].text == "" { // the template is just this operand
				f.binding, f.fixed = operand.binding, operand.fixed
			}
		}
	}
	if whole && over != "" && !x.placesOver(text) {
		b.WriteString(over)
	}
	if s.bytes += b.Len(); s.Inline && b.Len() > longestInline && len(t.pieces) > 1 && x.call.Op != op.In {
		return s.tooLarge()
	}
	f.sql = b.String()
	return f
}

// placesOver reports whether the spelling says where the OVER clause goes.
func (x *expansion) placesOver(text string) bool {
	for _, extra := range x.call.extra {
		if strings.Contains(extra.template, "{over}") || (extra.expr != nil && hasAggregate(extra.expr)) {
			return true
		}
	}
	return strings.Contains(text, "{over}")
}

func hasAggregate(e *plan.Expr) (found bool) {
	e.Visit(func(e *plan.Expr) { found = found || (e.Op != nil && e.Op.Class != op.Scalar) })
	return found
}
