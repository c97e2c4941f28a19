package compile

import (
	"fmt"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// env resolves values over the columns of a scope.
type env struct {
	*resolver
	scope *scope
	// stage is set where Over and Scalar are allowed, and takes their steps.
	stage *stage
	// table is what scope stands for, so that a subquery can tie a column to it.
	table tree.Table
	// reducing is set where aggregates are allowed.
	reducing *reducing
	// joining is set in a join's condition, where engines must see a time plus a constant as just that.
	joining  bool
	resolved map[*tree.Value]*plan.Expr
}

func (r *resolver) env(s *scope) *env { return &env{resolver: r, scope: s} }

// value resolves v, which is part of what the user wrote at site. It returns nil after a mistake.
func (e *env) value(v *tree.Value, site plan.Site) *plan.Expr {
	switch {
	case e.tooLarge:
		return nil
	case v == nil:
		e.refuse(site, "a value is missing: it is nil or a zero value")
		return nil
	case v.Form == tree.Column:
		return e.column(v, site)
	case v.Form == tree.Literal:
		if !e.spendOnConstant(site, *v.Constant) {
			return nil
		}
		if err := checkConstant(*v.Constant); err != nil {
			e.refuse(site, "%v", err)
			return nil
		}
		return plan.Literal(*v.Constant)
	}
	if done, ok := e.resolved[v]; ok {
		return done
	}
	if v.Site != (plan.Site{}) {
		site = v.Site
	}
	if !e.spend(site, operands, max(len(v.Args), 1)) || !e.within(site, nesting, e.depth) {
		return nil
	}
	e.depth++
	result := e.compound(v, site)
	e.depth--
	if result != nil && result.Op != nil && result.Site == (plan.Site{}) {
		result.Site = site
	}
	if e.resolved == nil {
		e.resolved = map[*tree.Value]*plan.Expr{}
	}
	e.resolved[v] = result
	return result
}

// all resolves every one of values, and returns nil if any has a mistake.
func (e *env) all(values []*tree.Value, site plan.Site) []*plan.Expr {
	exprs := make([]*plan.Expr, len(values))
	for i, v := range values {
		exprs[i] = e.value(v, site)
	}
	if slices.Contains(exprs, nil) {
		return nil
	}
	return exprs
}

func (e *env) column(v *tree.Value, site plan.Site) *plan.Expr {
	c := e.find(e.scope, v, site)
	if c == nil {
		return nil
	}
	ref := c.ref
	if e.reducing != nil && e.reducing.key != nil {
		if ref = e.reducing.key(c); ref == nil {
			e.refuse(site, "column %q is neither a key of the group nor inside an aggregate", c.name).
				Instead("add it to GroupBy, or use an aggregate such as Max")
			return nil
		}
	}
	return e.declaredAs(ref, v.Field, site)
}

// declaredAs converts a column's value to the type that the user declared for it.
func (r *resolver) declaredAs(value *plan.Expr, declared types.Field, site plan.Site) *plan.Expr {
	if declared.Type.Kind() == types.KindInvalid || declared.Type.Equal(value.Type) {
		return value
	}
	converted, err := plan.Cast(value, declared.Type)
	fits := err == nil && value.Type.IsNumeric() && declared.Type.IsNumeric() && converted.IsLiteral()
	if !fits && !declared.Type.Holds(value.Type) {
		r.refuse(site, "column %q is declared %s, but its value here is %s", declared.Name, declared.Type, value.Type).
			Instead("declare it so, or Cast the value")
		return nil
	}
	return converted
}

func (e *env) compound(v *tree.Value, site plan.Site) *plan.Expr {
	switch {
	case v.Form == tree.Mistake:
		e.refuse(site, "%s", v.Problem)
		return nil
	case v.Form == tree.Where:
		return e.where(v, site)
	case v.Form == tree.Over:
		return e.over(v, site)
	case v.Form == tree.Scalar:
		return e.scalar(v, site)
	case v.Form == tree.Exists || v.Form == tree.InTable:
		e.refuse(site, "Exists and InTable must be a whole predicate of a Filter, or the Not of one").
			Instead("elsewhere, compare a Scalar count with zero")
		return nil
	case v.Form == tree.Call && v.Op.Class != op.Scalar:
		return e.reduce(v, site)
	}
	args := e.all(v.Args, site)
	if args == nil {
		return nil
	}
	result, err := apply(v, args)
	if err != nil {
		e.refuse(site, "%v", err)
		return nil
	}
	if v.Form == tree.Call && (!e.joining || v.Op != op.AddInterval || !args[1].IsLiteral()) {
		return inRange(result)
	}
	return result
}

// apply builds a node that depends on nothing but its operands.
func apply(v *tree.Value, args []*plan.Expr) (*plan.Expr, error) {
	switch v.Form {
	case tree.NullLike:
		return plan.Null(args[0].Type), nil
	case tree.Cast:
		return plan.Cast(args[0], v.Field.Type)
	case tree.TryCast:
		return plan.TryCast(args[0], v.Field.Type)
	case tree.Widen:
		if !v.Field.Type.Holds(args[0].Type) {
			return nil, fmt.Errorf("%s is wanted here, and it does not hold every %s; Cast the value", v.Field.Type, args[0].Type)
		}
		return plan.Cast(args[0], v.Field.Type)
	case tree.OrFail:
		return plan.OrFail(args[1], args[0], args[2].Value.Text()+": "), nil
	case tree.Struct:
		fields := make(types.Schema, len(args))
		for i, arg := range args {
			fields[i] = types.Field{Name: v.Names[i], Type: arg.Type}
		}
		record := types.Struct(fields...)
		return plan.CallAs(record, op.MakeStruct, args...), record.Validate()
	case tree.Member:
		return member(args[0], v.Field)
	case tree.Native:
		return native(v.Function, args)
	default:
		return scalarCall(v.Op, args)
	}
}

func scalarCall(o *op.Op, args []*plan.Expr) (*plan.Expr, error) {
	if (o == op.Round || o == op.Floor || o == op.Ceil) && args[0].Type.IsInteger() {
		return plan.Cast(args[0], types.Int64)
	}
	call, err := plan.NewCall(o, args...)
	if err == nil && o == op.MakeArray {
		err = call.Type.Validate()
	}
	if err != nil {
		return nil, err
	}
	// Engines evaluate the operands of AND and OR in any order, but not those of CASE.
	switch {
	case o == op.And && failsBeyond(args[1], args[0]):
		return plan.If(plan.Call(op.Not, args[0]), truth(false), call), nil
	case o == op.Or && failsBeyond(args[1], args[0]):
		return plan.If(args[0], truth(true), call), nil
	default:
		return folded(call)
	}
}

func member(record *plan.Expr, declared types.Field) (*plan.Expr, error) {
	field, ok := record.Type.Fields().Field(declared.Name)
	switch {
	case !ok:
		return nil, fmt.Errorf("there is no field %q in %s", declared.Name, record.Type)
	case !declared.Type.Holds(field.Type):
		return nil, fmt.Errorf("field %q is declared %s, but in this struct it is %s", field.Name, declared.Type, field.Type)
	}
	return plan.Cast(plan.CallAs(field.Type, op.StructField, record, plan.Text(field.Name)), declared.Type)
}
