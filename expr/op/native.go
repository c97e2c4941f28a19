package op

import "github.com/egret/egret/expr/types"

// Native calls a [Function]. It is the one operation that is not portable.
var Native = partial("native", nil, "A function of one engine's own, whose meaning is that engine's.")

// Function is a scalar function that Egret does not define. A backend with no
// implementation of it refuses the job.
type Function struct {
	Name            string
	Params          []types.Type
	Result          types.Type
	Implementations []Implementation
}

// Implementation is something that one backend knows how to run. Each backend's
// package has its own kinds, beside [SQL].
type Implementation interface {
	// Backend returns the name of the backend that it is for.
	Backend() string
}

// SQL is text in one backend's own dialect. In it {0}, {1} and so on stand for
// a function's operands, or for the names of a table's inputs.
type SQL struct {
	For  string
	Text string
}

// Backend returns s.For.
func (s SQL) Backend() string { return s.For }

// ImplementationFor returns the first of implementations that is for backend, or nil.
func ImplementationFor(backend string, implementations []Implementation) Implementation {
	for _, implementation := range implementations {
		if implementation.Backend() == backend {
			return implementation
		}
	}
	return nil
}
