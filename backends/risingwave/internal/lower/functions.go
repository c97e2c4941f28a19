package lower

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Routine is a user's function that is created on the engine.
type Routine struct {
	// Language is "sql" or "javascript".
	Language string
	// Params names the parameters of a JavaScript function.
	Params []string
	Body   string
}

// Backend implements [op.Implementation].
func (Routine) Backend() string { return dialect.Backend }

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// function creates f, unless it is inline SQL or has been created.
func (l *lowering) function(site plan.Site, f *op.Function) {
	var routine Routine
	switch implementation := op.ImplementationFor(dialect.Backend, f.Implementations).(type) {
	case nil, op.SQL:
		return // the writer refuses the one and inlines the other
	case Routine:
		routine = implementation
	default:
		l.refuse(site, "cannot run a function of type %T", implementation)
		return
	}
	if !identifier.MatchString(f.Name) {
		l.refuse(site, "cannot create a function named %q", f.Name).Instead("use letters, digits and underscores")
		return
	}
	definition, err := routine.define(f)
	switch known, created := l.functions[f.Name]; {
	case err != nil:
		l.refuse(site, "cannot create the function %s: %v", f.Name, err)
	case !created:
		l.functions[f.Name] = definition
		object := Object{Function, "udf_" + f.Name}
		l.program.Objects = append(l.program.Objects, object)
		l.program.Setup = append(l.program.Setup, Statement{"CREATE FUNCTION " + dialect.FunctionName(f) + definition, object})
	case known != definition:
		l.refuse(site, "cannot create two different functions named %s", f.Name).Instead("rename one")
	}
}

func (r Routine) define(f *op.Function) (string, error) {
	params := make([]string, len(f.Params))
	for i, param := range f.Params {
		params[i] = dialect.TypeName(param)
	}
	result := dialect.TypeName(f.Result)
	// The engine wants a SQL body of just the declared type.
	body := "SELECT CAST((" + r.Body + ") AS " + result + ")"
	if r.Language != "sql" {
		if len(r.Params) != len(params) {
			return "", fmt.Errorf("it takes %d operands, and its JavaScript names %d", len(params), len(r.Params))
		}
		for _, t := range append([]types.Type{f.Result}, f.Params...) {
			if t.Has(types.KindMap) {
				return "", fmt.Errorf("JavaScript cannot take or give %s", t)
			}
		}
		for i, name := range r.Params {
			if !identifier.MatchString(name) {
				return "", fmt.Errorf("%q cannot name a parameter", name)
			}
			params[i] = `"` + name + `" ` + params[i] // bare, a name such as text is taken for the type
		}
		body = "export function udf_" + f.Name + "(" + strings.Join(r.Params, ", ") + ") {\n" + r.Body + "\n}"
	}
	return "(" + strings.Join(params, ", ") + ") RETURNS " + result + " LANGUAGE " + r.Language + " AS " + dialect.Text(body), nil
}
