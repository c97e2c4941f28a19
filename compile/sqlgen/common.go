package sqlgen

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// inEveryResult returns repeated parts that can fail, and that a Case evaluates
// whichever result it picks.
func (s *Scope) inEveryResult(choice *plan.Expr) []*plan.Expr {
	parts, known := s.common[choice]
	if known || !choice.MayFail {
		return parts
	}
	parts = s.certain(nil, choice.Args[len(choice.Args)-1])
	for i := 1; i < len(choice.Args) && len(parts) > 0; i += 2 {
		here := s.certain(nil, choice.Args[i])
		parts = slices.DeleteFunc(parts, func(part *plan.Expr) bool { return !slices.Contains(here, part) })
	}
	if s.common == nil {
		s.common = map[*plan.Expr][]*plan.Expr{}
	}
	s.common[choice] = parts
	return parts
}

// certain appends the outermost repeated parts of e that can fail, and that are
// evaluated wherever e is.
func (s *Scope) certain(parts []*plan.Expr, e *plan.Expr) []*plan.Expr {
	switch {
	case !e.MayFail:
	case s.calls[e].uses > 1:
		if !slices.Contains(parts, e) {
			parts = append(parts, e)
		}
	case e.Op == op.Case:
		parts = s.certain(parts, e.Args[0])
		for _, part := range s.inEveryResult(e) {
			parts = s.certain(parts, part)
		}
	case e.Op == op.Coalesce:
		parts = s.certain(parts, e.Args[0])
	default:
		for _, arg := range e.Args {
			parts = s.certain(parts, arg)
		}
	}
	return parts
}
