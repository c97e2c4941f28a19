package compile

import (
	"fmt"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

func native(f *op.Function, args []*plan.Expr) (*plan.Expr, error) {
	if len(args) != len(f.Params) {
		return nil, fmt.Errorf("function %s takes %d operands, not %d", f.Name, len(f.Params), len(args))
	}
	for i, param := range f.Params {
		if !param.Holds(args[i].Type) {
			return nil, fmt.Errorf("function %s takes %s as operand %d, not %s", f.Name, param, i+1, args[i].Type)
		}
		args[i], _ = plan.Cast(args[i], param) // it holds
	}
	if err := checkImplementations(f.Name, f.Implementations); err != nil {
		return nil, err
	}
	call := plan.CallAs(f.Result, op.Native, args...)
	call.Function = f
	return call, nil
}

func checkImplementations(name string, implementations []op.Implementation) error {
	if len(implementations) == 0 || slices.ContainsFunc(implementations, func(i op.Implementation) bool { return i == nil }) {
		return fmt.Errorf("%s lacks an implementation", name)
	}
	return types.ValidateName(name)
}

func (r *resolver) extension(t *tree.Extension, inputs []*scope) *scope {
	schema, ok := r.declarations(t.Columns, t.Site)
	if err := checkImplementations(t.Name, t.Implementations); err != nil {
		r.refuse(t.Site, "extension: %v", err)
	}
	step := &plan.Extension{Properties: at(t.Site), Name: t.Name, Implementations: t.Implementations, Declared: schema, Stream: t.Stream}
	for _, in := range inputs {
		if in = r.exposed(in, t.Site, "an input of "+t.Name); in == nil {
			return nil
		}
		step.Tables = append(step.Tables, in.node)
	}
	if !ok {
		return nil
	}
	if t.Stream && r.options.Batch {
		r.refuse(t.Site, "the extension %s is a stream, and cannot be read as a batch", t.Name)
	}
	return scopeOf(plan.Derive(step))
}
