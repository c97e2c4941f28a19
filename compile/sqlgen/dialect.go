// Package sqlgen is the one SQL writer behind every dialect. A [Dialect] is a
// table of spellings; a [Scope] writes expressions with it, and a [Writer]
// writes whole steps as standard SQL, which a backend overrides where its
// engine differs.
package sqlgen

import (
	"bytes"
	"maps"
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Dialect is how one engine spells things.
type Dialect struct {
	// Backend is the backend's name, for refusals and native functions.
	Backend string
	// Quote writes a name.
	Quote func(name string) string
	// Literal writes a constant so that the engine gives it just that type.
	Literal func(types.Value) string
	// TypeName writes a type.
	TypeName func(types.Type) string
	// Ops spells each operation. One that is missing is refused. [op.Native]
	// is asked only for an implementation that is not [op.SQL].
	Ops map[*op.Op]Spelling
	// Fence, if set, rewrites the bracketed query of each common table
	// expression, so that the engine neither copies it into its readers nor
	// moves their filters into it.
	Fence func(query string) string
	// BackslashEscapes is set where a backslash keeps a quote from ending a string.
	BackslashEscapes bool

	// changes are asked before Ops.
	changes map[*op.Op]Spelling
}

// Variant returns the dialect with other spellings for some operations.
func (d *Dialect) Variant(changes map[*op.Op]Spelling) *Dialect {
	variant := *d
	variant.changes = make(map[*op.Op]Spelling, len(d.changes)+len(changes))
	maps.Copy(variant.changes, d.changes)
	maps.Copy(variant.changes, changes)
	return &variant
}

// Spelling returns the template for one call. In a template, outside quotes
// and comments, {0} is the first operand, {0*} that one and the rest with commas
// between, {type} the call's type, and {over} the place of an aggregate's OVER
// clause, if that is not the end.
//
// The writer adds parentheses where they are needed, and computes an operand
// that is used twice in a column of its own. A user's text must never be put in
// a template directly: use [Call.Text].
type Spelling func(c *Call) string

// Template is the spelling that is always the same.
func Template(template string) Spelling { return func(*Call) string { return template } }

// Func spells a call as name(operands).
func Func(name string) Spelling { return Template(name + "({0*})") }

// Infix spells a call with the operator between its operands.
func Infix(operator string) Spelling {
	between := " " + operator + " "
	ofTwo := "{0}" + between + "{1}"
	return func(c *Call) string {
		if len(c.Args) == 2 {
			return ofTwo
		}
		operands := make([]string, len(c.Args))
		for i := range operands {
			operands[i] = Operand(i)
		}
		return strings.Join(operands, between)
	}
}

// Refused is the spelling of what an engine cannot be made to do, and why.
func Refused(reason string) Spelling { return func(c *Call) string { return c.Refuse(reason) } }

// Operand returns the placeholder of an operand.
func Operand(i int) string { return "{" + strconv.Itoa(i) + "}" }

// With returns the spellings that mean the same in any SQL, with own added over them.
func With(own map[*op.Op]Spelling) map[*op.Op]Spelling {
	ops := map[*op.Op]Spelling{
		op.Eq: Infix("="), op.Ne: Infix("<>"), op.Lt: Infix("<"), op.Le: Infix("<="), op.Gt: Infix(">"), op.Ge: Infix(">="),
		op.And: Infix("AND"), op.Or: Infix("OR"), op.Not: Template("NOT {0}"),
		op.Add: Infix("+"), op.Sub: Infix("-"), op.Mul: Infix("*"), op.Neg: Template("-{0}"), op.Concat: Infix("||"),

		op.In:        Template("{0} IN ({1*})"),
		op.Identical: Template("{0} IS NOT DISTINCT FROM {1}"),
		op.IsNull:    Template("{0} IS NULL"),
		op.NotNull:   Template("{0} IS NOT NULL"),
		op.Case:      caseWhen,
		op.Coalesce:  Func("COALESCE"),
		op.Widen:     Template("CAST({0} AS {type})"),
		op.Div:       Template("{0} / NULLIF({1}, 0)"),

		op.Abs: Func("ABS"), op.Exp: Func("EXP"), op.Atan: Func("ATAN"), op.Atan2: Func("ATAN2"),
		op.Sqrt:  Template("CASE WHEN {0} < 0 THEN NULL ELSE SQRT({0}) END"),
		op.Ln:    Template("CASE WHEN {0} <= 0 THEN NULL ELSE LN({0}) END"),
		op.Log10: Template("CASE WHEN {0} <= 0 THEN NULL ELSE LOG10({0}) END"),
		op.Upper: Func("UPPER"), op.Lower: Func("LOWER"),

		op.CountRows:     Template("COUNT(*)"),
		op.CountDistinct: Template("COUNT(DISTINCT {0})"),
		op.Count:         Func("COUNT"), op.Min: Func("MIN"), op.Max: Func("MAX"), op.Mean: Func("AVG"),
		op.Variance: Func("VAR_SAMP"), op.VariancePop: Func("VAR_POP"),
		op.RowNumber: Func("ROW_NUMBER"), op.Rank: Func("RANK"), op.DenseRank: Func("DENSE_RANK"),
		op.Lag: Func("LAG"), op.Lead: Func("LEAD"),
	}
	maps.Copy(ops, own)
	return ops
}

func caseWhen(c *Call) string {
	return Build(func(template *bytes.Buffer) {
		last := len(c.Args) - 1
		template.WriteString("CASE")
		for i := 0; i < last; i += 2 {
			template.WriteString(" WHEN " + Operand(i) + " THEN " + Operand(i+1))
		}
		if otherwise := c.Args[last]; !otherwise.IsLiteral() || otherwise.NotNull {
			template.WriteString(" ELSE " + Operand(last))
		}
		template.WriteString(" END")
	})
}

// Call is a call that is being spelled. Its methods add operands and return
// their placeholders.
type Call struct {
	*plan.Expr
	// Windowed is set for an aggregate that gets an OVER clause.
	Windowed bool

	scope *Scope
	extra []operand
	// foreign is set for SQL that is not the dialect's, whose operators are unknown.
	foreign bool
}

// operand is an expression, a template or finished SQL.
type operand struct {
	expr     *plan.Expr
	template string
	sql      string
}

func (c *Call) add(o operand) string {
	c.extra = append(c.extra, o)
	return Operand(len(c.Args) + len(c.extra) - 1)
}

// Constant returns the value of an operand that is a literal.
func (c *Call) Constant(i int) types.Value { return *c.Args[i].Value }

// Text adds a string constant.
func (c *Call) Text(s string) string { return c.Use(plan.Text(s)) }

// Use adds an expression, which lets one operation be spelled with others.
func (c *Call) Use(e *plan.Expr) string { return c.add(operand{expr: e}) }

// Let adds a value that the template uses more than once. It may be computed
// ahead of the template's own CASE, so it must be safe for any operands.
func (c *Call) Let(template string) string { return c.add(operand{template: template}) }

// Raw adds finished SQL, such as a quoted name or a type, which is not scanned for placeholders.
func (c *Call) Raw(sql string) string { return c.add(operand{sql: sql}) }

// Refuse records that the engine cannot do this call, and why.
func (c *Call) Refuse(reason string) string {
	site := c.Site
	if site == (plan.Site{}) {
		site = c.scope.site
	}
	c.scope.errs.Refuse(site, "%s cannot run %s: %s", c.scope.dialect.Backend, c.Name(), reason)
	return "NULL"
}

func (d *Dialect) spell(c *Call) string {
	spelling, changed := d.changes[c.Op]
	if !changed {
		spelling = d.Ops[c.Op]
	}
	if c.Op == op.Native {
		switch implementation := op.ImplementationFor(d.Backend, c.Function.Implementations).(type) {
		case nil:
			return c.Refuse("the function has no implementation for it")
		case op.SQL:
			c.foreign = true
			return implementation.Text
		}
	}
	if spelling == nil {
		return c.Refuse("the engine has no equivalent")
	}
	return spelling(c)
}
