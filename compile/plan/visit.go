package plan

import (
	"github.com/egret/egret/expr/op"
)

// Visit calls f for e and for each expression inside it, once for each call.
func (e *Expr) Visit(f func(*Expr)) { VisitAll([]*Expr{e}, f) }

// VisitAll is [Expr.Visit] for expressions that may share parts.
func VisitAll(exprs []*Expr, f func(*Expr)) {
	seen := map[*Expr]bool{}
	for _, e := range exprs {
		e.visit(seen, func(e *Expr) bool { f(e); return true })
	}
}

func (e *Expr) visit(seen map[*Expr]bool, descend func(*Expr) bool) {
	if e.Op != nil {
		if seen[e] {
			return
		}
		seen[e] = true
	}
	if descend(e) {
		for _, arg := range e.Args {
			arg.visit(seen, descend)
		}
	}
}

// Substitute returns e with each column replaced by what column returns for it.
func (e *Expr) Substitute(column func(*Expr) *Expr) *Expr { return Substitution(column)(e) }

// Substitution is [Expr.Substitute] for several expressions, whose shared parts stay shared.
func Substitution(column func(*Expr) *Expr) func(*Expr) *Expr {
	done := map[*Expr]*Expr{}
	var rewrite func(*Expr) *Expr
	rewrite = func(e *Expr) *Expr {
		switch {
		case e.IsColumn():
			return column(e)
		case e.IsLiteral():
			return e
		case done[e] == nil:
			copied := *e
			copied.Args = make([]*Expr, len(e.Args))
			for i, arg := range e.Args {
				copied.Args[i] = rewrite(arg)
			}
			copied.inherit()
			done[e] = &copied
		}
		return done[e]
	}
	return rewrite
}

// Conjuncts returns the predicates that e, which may be nil, joins with And.
func Conjuncts(e *Expr) []*Expr {
	var terms []*Expr
	if e != nil {
		e.visit(map[*Expr]bool{}, func(e *Expr) bool {
			if e.Op != op.And {
				terms = append(terms, e)
			}
			return e.Op == op.And
		})
	}
	return terms
}

// Reads returns the columns that expressions read. It may list one several times.
func Reads(exprs ...*Expr) []string {
	var columns []string
	VisitAll(exprs, func(e *Expr) {
		if e.IsColumn() {
			columns = append(columns, e.Column)
		}
	})
	return columns
}
