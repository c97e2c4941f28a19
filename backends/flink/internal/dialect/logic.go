package dialect

import (
	"math"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var logic = table{
	op.Eq: compare("="), op.Ne: compare("<>"), op.Lt: compare("<"), op.Le: compare("<="), op.Gt: compare(">"), op.Ge: compare(">="),

	op.In:        in,
	op.Identical: identical,
	op.Greatest:  extreme(op.Ge),
	op.Least:     extreme(op.Le),
	op.Coalesce:  coalesce,
	op.Fail:      func(c *sqlgen.Call) string { return fail(c, "{0}") },
}

func compare(operator string) sqlgen.Spelling {
	between := func(a, b string) string { return a + " " + operator + " " + b }
	equality := operator == "=" || operator == "<>"
	return func(c *sqlgen.Call) string {
		plain := between(operand(c, 0), operand(c, 1))
		switch t := c.Args[0].Type; {
		case t.IsFloat() && neverNaN(c.Args[1]):
			if zero := c.Args[1]; equality && zero.IsLiteral() && zero.Value.Float() == 0 {
				return between("ABS({0})", "0") // Several such tests become a hash set, in which -0 is not 0.
			}
			if equality {
				return plain
			}
			if operator[0] == '>' {
				return plain + " OR " + isNaN("{0}")
			}
			return plain + " AND " + signClass("{0}") + " <> 0"
		case t.IsFloat():
			// NaN is above every other float as TRUE is above FALSE.
			a, b := "("+isNaN("{0}")+")", "("+isNaN("{1}")+")"
			return "CASE WHEN " + a + " OR " + b + " THEN " + between(a, b) + " ELSE " + plain + " END"
		case t == types.String && !equality && !slices.ContainsFunc(c.Args, belowSurrogates):
			// Flink may compare UTF-16 units, which puts emoji before U+FFFF.
			return between("ENCODE({0}, 'UTF-8')", "ENCODE({1}, 'UTF-8')")
		default:
			return plain
		}
	}
}

func neverNaN(e *plan.Expr) bool {
	if e.IsLiteral() {
		return e.NotNull && !math.IsNaN(e.Value.Float())
	}
	return e.Op == op.Widen && e.NotNull && !e.Args[0].Type.IsFloat()
}

func belowSurrogates(e *plan.Expr) bool {
	return e.IsLiteral() && !strings.ContainsFunc(e.Value.Text(), func(r rune) bool { return r >= 0xD800 })
}

func in(c *sqlgen.Call) string {
	if t := c.Args[0].Type; !t.IsFloat() && t != types.Bytes {
		return "{0} IN ({1*})"
	}
	differs := make([]*plan.Expr, len(c.Args)-1)
	for i, value := range c.Args[1:] {
		differs[i] = plan.Call(op.Ne, c.Args[0], value)
	}
	return "NOT " + c.Use(plan.And(differs...))
}

func identical(c *sqlgen.Call) string {
	if c.Args[0].Type.IsFloat() {
		return "COALESCE(" + c.Use(plan.Call(op.Eq, c.Args...)) + ", {0} IS NULL AND {1} IS NULL)"
	}
	return "{0} IS NOT DISTINCT FROM {1}"
}

// extreme stands in for GREATEST and LEAST, which give NULL if either operand is.
func extreme(wins *op.Op) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		return "CASE WHEN {1} IS NULL OR " + c.Use(plan.Call(wins, c.Args...)) + " THEN {0} ELSE {1} END"
	}
}

// coalesce uses CASE where it matters that Flink's COALESCE evaluates every operand.
func coalesce(c *sqlgen.Call) string {
	last := len(c.Args) - 1
	if !slices.ContainsFunc(c.Args[1:], func(e *plan.Expr) bool { return e.MayFail }) {
		return "COALESCE({0*})"
	}
	template := "CASE"
	for i := range last {
		template += " WHEN " + sqlgen.Operand(i) + " IS NOT NULL THEN " + sqlgen.Operand(i)
	}
	return template + " ELSE " + sqlgen.Operand(last) + " END"
}

// FailurePrefix starts the message of each failure that a program raises itself.
const FailurePrefix = "egret: "

// Raise writes an INT that stops the job with a message, unless that is NULL.
// Flink has no function for this, but a failed cast quotes its input.
func Raise(message string) string { return Cast(String(FailurePrefix)+" || "+message, "INT") }

// fail raises a message in place of a value of the call's type. The optimizer
// cannot see into an array, so it cannot drop the failure as unneeded.
func fail(c *sqlgen.Call, message string) string {
	if c.Type.IsInteger() {
		return Cast(String(FailurePrefix)+" || "+message, "{type}")
	}
	return "ARRAY[CAST(NULL AS {type})][" + Raise(message) + "]"
}
