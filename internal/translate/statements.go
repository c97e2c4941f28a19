package translate

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
)

// variables holds the expression that each Go variable has at one point.
type variables map[types.Object]string

// block runs statements for the rows where reached holds, which "" does for
// all. It changes vars, and reports whether control can fall off the end.
func (f *function) block(statements []ast.Stmt, vars variables, reached string) bool {
	for _, statement := range statements {
		if !f.statement(statement, vars, reached) {
			return false
		}
	}
	return true
}

func (f *function) statement(statement ast.Stmt, vars variables, reached string) bool {
	switch s := statement.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.BlockStmt:
		return f.block(s.List, vars, reached)
	case *ast.ReturnStmt:
		value := vars[f.self.Signature().Results().At(0)]
		if len(s.Results) > 0 {
			value = f.value(s.Results[0], vars)
		}
		f.returns = append(f.returns, [2]string{reached, value})
		return false
	case *ast.DeclStmt:
		f.declare(s, vars)
	case *ast.AssignStmt:
		f.assignment(s, vars)
	case *ast.IncDecStmt:
		operator := map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok]
		f.assign(s.X, f.operate(s, operator, f.kind(s.X), f.value(s.X, vars), "lit.Int(1)"), vars)
	case *ast.IfStmt:
		f.statement(s.Init, vars, reached)
		return f.branch(f.value(s.Cond, vars), s.Body.List, vars, reached, func(vars variables, reached string) bool {
			return f.statement(s.Else, vars, reached)
		})
	case *ast.SwitchStmt:
		f.statement(s.Init, vars, reached)
		return f.choose(s, vars, reached)
	default:
		f.refuse(s, "only assignments, if, switch and return can be translated; loops, calls for effect and jumps cannot")
	}
	return true
}

// branch runs then where condition holds and otherwise elsewhere, and merges what they assign.
func (f *function) branch(condition string, then []ast.Stmt, vars variables, reached string, otherwise func(variables, string) bool) bool {
	condition = f.name("when", condition)
	within := func(condition string) string {
		if reached == "" {
			return condition
		}
		return f.name("when", reached+".And("+condition+")")
	}
	thenVars := maps.Clone(vars)
	if !f.block(then, thenVars, within(condition)) {
		// Returns are tried in order, so the rows that took this one need no excluding.
		return otherwise(vars, reached)
	}
	outer := slices.SortedFunc(maps.Keys(vars), func(a, b types.Object) int { return int(a.Pos() - b.Pos()) })
	falls := otherwise(vars, within(condition+".Not()"))
	for _, v := range outer {
		if !falls {
			vars[v] = thenVars[v]
		} else if thenVars[v] != vars[v] {
			vars[v] = f.name(v.Name(), "expr.If("+condition+", "+thenVars[v]+", "+vars[v]+")")
		}
	}
	return true
}

func (f *function) choose(s *ast.SwitchStmt, vars variables, reached string) bool {
	tag := ""
	if s.Tag != nil {
		tag = f.name("tag", f.value(s.Tag, vars))
	}
	var cases []*ast.CaseClause
	var fallback []ast.Stmt
	for _, statement := range s.Body.List {
		if clause, ok := statement.(*ast.CaseClause); ok && clause.List != nil {
			cases = append(cases, clause)
		} else if ok {
			fallback = clause.Body
		}
	}
	var from func(i int) func(variables, string) bool
	from = func(i int) func(variables, string) bool {
		return func(vars variables, reached string) bool {
			if i == len(cases) {
				return f.block(fallback, vars, reached)
			}
			condition := ""
			for _, choice := range cases[i].List {
				test := f.value(choice, vars)
				if tag != "" {
					test = f.operate(choice, token.EQL, f.kind(s.Tag), tag, test)
				}
				if condition != "" {
					test = condition + ".Or(" + test + ")"
				}
				condition = test
			}
			return f.branch(condition, cases[i].Body, vars, reached, from(i+1))
		}
	}
	return from(0)(vars, reached)
}

func (f *function) declare(s *ast.DeclStmt, vars variables) {
	decl, ok := s.Decl.(*ast.GenDecl)
	if !ok || decl.Tok != token.VAR {
		return // constants and types are known to the type checker
	}
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		targets := make([]ast.Expr, len(spec.Names))
		for i, name := range spec.Names {
			if targets[i] = name; spec.Values == nil {
				f.assign(name, f.kind(name).zero, vars)
			}
		}
		if spec.Values != nil {
			f.assignment(&ast.AssignStmt{Lhs: targets, Tok: token.DEFINE, Rhs: spec.Values}, vars)
		}
	}
}

func (f *function) assignment(s *ast.AssignStmt, vars variables) {
	values := make([]string, len(s.Rhs))
	for i, value := range s.Rhs {
		values[i] = f.value(value, vars)
	}
	switch {
	case s.Tok != token.DEFINE && s.Tok != token.ASSIGN:
		values[0] = f.binary(&ast.BinaryExpr{X: s.Lhs[0], OpPos: s.TokPos, Op: s.Tok - token.ADD_ASSIGN + token.ADD, Y: s.Rhs[0]}, vars)
	case len(s.Lhs) > len(values): // one call with several results
		l := line{value: values[0]}
		for _, target := range s.Lhs {
			l.names = append(l.names, f.fresh(types.ExprString(target)))
		}
		f.lines, values = append(f.lines, l), slices.Clone(l.names)
	}
	for i, target := range s.Lhs {
		f.assign(target, values[i], vars)
	}
}

func (f *function) assign(target ast.Expr, value string, vars variables) {
	name, ok := target.(*ast.Ident)
	if ok && name.Name == "_" {
		return
	}
	if !ok || f.pkg.TypesInfo.ObjectOf(name).Parent() == f.pkg.Types.Scope() {
		f.refuse(target, "only local variables can be assigned")
		return
	}
	vars[f.pkg.TypesInfo.ObjectOf(name)] = f.name(name.Name, value)
}
