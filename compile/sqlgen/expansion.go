package sqlgen

import (
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// expansion is a call whose operands are written as its template asks for them.
type expansion struct {
	call     Call
	rows     *branch
	operands []*fragment
	// passed is, for a Case or Coalesce, the rows that no operand so far has decided.
	passed []*branch
}

func (s *Scope) operand(x *expansion, i int) *fragment {
	if x.operands[i] != nil {
		return x.operands[i]
	}
	if args := x.call.Args; i < len(args) {
		x.operands[i] = s.write(args[i], s.rowsOf(x, i))
		return x.operands[i]
	}
	switch extra := x.call.extra[i-len(x.call.Args)]; {
	case extra.expr != nil:
		s.count(extra.expr)
		x.operands[i] = s.write(extra.expr, x.rows)
	case extra.template != "":
		x.operands[i] = s.expand(x, extra.template, false)
	default:
		x.operands[i] = &fragment{sql: extra.sql, binding: atom, fixed: true}
	}
	return x.operands[i]
}

// rowsOf returns the rows for which operand i is evaluated.
func (s *Scope) rowsOf(x *expansion, i int) *branch {
	stride, undecided := 1, "{0} IS NULL"
	switch {
	case !x.call.Args[i].MayFail:
		return nil
	case x.call.Op == op.Case:
		stride, undecided = 2, "NOT COALESCE({0}, FALSE)"
	case x.call.Op != op.Coalesce:
		return x.rows
	}
	if x.passed == nil {
		x.passed = []*branch{x.rows}
	}
	for n := len(x.passed); n <= i/stride; n++ {
		x.passed = append(x.passed, &branch{parent: x.passed[n-1], test: undecided, on: s.operand(x, (n-1)*stride)})
	}
	if i%stride == 1 {
		return &branch{parent: x.passed[i/stride], test: "{0}", on: s.operand(x, i-1)}
	}
	return x.passed[i/stride]
}

// slots returns the operands that a placeholder stands for.
func (x *expansion) slots(p piece) (from, to int) {
	switch {
	case p.slot < 0:
		return 0, 0
	case p.rest:
		return p.slot, len(x.call.Args)
	default:
		return p.slot, p.slot + 1
	}
}

// prepare writes a template's operands, and names those that are repeated or long.
func (s *Scope) prepare(x *expansion, t *template, longest int) bool {
	for _, p := range t.pieces {
		from, to := x.slots(p)
		if to > len(x.operands) {
			x.call.Refuse("its SQL has a placeholder for an operand that it does not have")
			return false
		}
		for i := from; i < to; i++ {
			if x.operands[i] != nil {
				s.nameIfOver(x.operands[i], longestRepeated)
			}
			s.nameIfOver(s.operand(x, i), longest)
		}
	}
	return true
}

func (s *Scope) expand(x *expansion, text string, whole bool) *fragment {
	t := s.dialect.template(text)
	if !s.prepare(x, t, longestNested) {
		return unwritten()
	}
	f := &fragment{binding: t.binding}
	if x.call.foreign && !t.function {
		f.binding = loose
	}
	if x.call.MayFail {
		f.branch = x.rows
	}
	over := ""
	if s.Over != "" && x.call.Op.Class != op.Scalar {
		over = " " + s.Over
	}
	var b strings.Builder
	b.Grow(x.size(t))
	for _, p := range t.pieces {
		b.WriteString(p.text)
		switch p.slot {
		case typeSlot:
			b.WriteString(s.dialect.TypeName(x.call.Type))
		case overSlot:
			b.WriteString(over)
		}
		for from, to := x.slots(p); from < to; from++ {
			if from > p.slot {
				b.WriteString(", ")
			}
			operand := x.operands[from]
			b.WriteString(operand.within(p.needs))
			f.layer = max(f.layer, operand.layer)
			if len(t.pieces) == 2 && p.text == "" && t.pieces[1].text == "" { // the template is just this operand
				f.binding, f.fixed = operand.binding, operand.fixed
			}
		}
	}
	if whole && over != "" && !x.placesOver(text) {
		b.WriteString(over)
	}
	if s.bytes += b.Len(); s.input == nil && b.Len() > longestInline && len(t.pieces) > 1 && x.call.Op != op.In {
		return s.tooLarge()
	}
	f.sql = b.String()
	return f
}

// size is about how long a template is with its operands in place.
func (x *expansion) size(t *template) (bytes int) {
	const typeName, brackets = 12, 2
	for _, p := range t.pieces {
		if bytes += len(p.text); p.slot == typeSlot {
			bytes += typeName
		}
		for from, to := x.slots(p); from < to; from++ {
			bytes += len(x.operands[from].sql) + brackets
		}
	}
	return bytes
}

// placesOver reports whether the spelling says where the OVER clause goes.
func (x *expansion) placesOver(text string) bool {
	for _, extra := range x.call.extra {
		if strings.Contains(extra.template, "{over}") || (extra.expr != nil && hasAggregate(extra.expr)) {
			return true
		}
	}
	return strings.Contains(text, "{over}")
}

func hasAggregate(e *plan.Expr) (found bool) {
	e.Visit(func(e *plan.Expr) { found = found || (e.Op != nil && e.Op.Class != op.Scalar) })
	return found
}
