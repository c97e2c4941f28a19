package dialect

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// JavaFunction is a scalar function in a jar.
type JavaFunction struct {
	// Class is the full name of a class that extends ScalarFunction.
	Class string
	// Jar is a path or URL that the SQL Gateway can read, or empty if the class
	// is on the classpath of the gateway and the cluster.
	Jar string
}

// Backend returns "flink".
func (JavaFunction) Backend() string { return Backend }

// FunctionName returns the SQL name under which a program declares a function.
// The prefix keeps it from hiding one of Flink's own.
func FunctionName(f *op.Function) string { return Quote("user_" + f.Name) }

var functions = table{
	op.Native: func(c *sqlgen.Call) string {
		if _, ok := op.ImplementationFor(Backend, c.Function.Implementations).(JavaFunction); !ok {
			return c.Refuse("its implementation is neither SQL nor a Java function")
		}
		return Cast(c.Raw(FunctionName(c.Function))+"({0*})", "{type}")
	},
}
