package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var infix = map[*op.Op]string{
	op.Add: "+", op.Sub: "-", op.Mul: "*", op.Div: "/", op.Mod: "%", op.And: "and", op.Or: "or",
	op.Eq: "=", op.Ne: "!=", op.Lt: "<", op.Le: "<=", op.Gt: ">", op.Ge: ">=",
}

// String returns e for people to read. Past a few hundred bytes it is cut short.
func (e *Expr) String() string {
	var b strings.Builder
	e.describe(&b, false)
	return b.String()
}

func (e *Expr) describe(b *strings.Builder, nested bool) {
	const longest = 300
	switch symbol := infix[e.Op]; {
	case b.Len() > longest:
		b.WriteString("…")
	case e.IsColumn():
		b.WriteString(e.Column)
	case e.IsLiteral() && e.NotNull && e.Type == types.Interval && e.Value.Duration().Milliseconds() == e.Value.Int():
		b.WriteString(e.Value.Duration().String())
	case e.IsLiteral():
		b.WriteString(e.Value.String())
	case e.Op == op.Widen:
		e.Args[0].describe(b, nested)
	case symbol != "":
		if nested {
			b.WriteByte('(')
			defer b.WriteByte(')')
		}
		e.Args[0].describe(b, true)
		b.WriteString(" " + symbol + " ")
		e.Args[1].describe(b, true)
	default:
		b.WriteString(e.Name() + "(")
		for i, arg := range e.Args {
			if i > 0 {
				b.WriteString(", ")
			}
			arg.describe(b, false)
		}
		if e.Op == op.Parse || e.Op == op.Narrow {
			b.WriteString(" as " + e.Type.String())
		}
		b.WriteByte(')')
	}
}

// Name returns the name of a call's operation, or of its native function.
func (e *Expr) Name() string {
	if e.Function != nil {
		return e.Function.Name
	}
	return e.Op.Name
}

func (o Output) String() string {
	if o.Expr.Column == o.Name {
		return o.Name
	}
	return o.Name + " = " + o.Expr.String()
}

func (k SortKey) String() string {
	if k.Descending {
		return k.Column + " desc"
	}
	return k.Column
}

func (f Frame) String() string {
	reach := func(n int64) string {
		if n == Unlimited {
			return "all"
		}
		return strconv.FormatInt(n, 10)
	}
	unit := "range"
	if f.Rows {
		unit = "rows"
	}
	return fmt.Sprintf("%s %s before, %s after", unit, reach(f.Preceding), reach(f.Following))
}

func list[T fmt.Stringer](items []T) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.String()
	}
	return strings.Join(parts, ", ")
}

// clause is " word text", or nothing if there is no text.
func clause(word, text string) string {
	if text == "" {
		return ""
	}
	return " " + word + " " + text
}

func per(keys []string) string { return clause("per", strings.Join(keys, ", ")) }

// Describe implements [Node].
func (n *Source) Describe() string {
	text := "source " + n.Name + " (" + n.Connector.Kind() + ")"
	if n.Watermark != nil {
		text += fmt.Sprintf(", watermark %s - %s", n.EventTime, n.Watermark.Delay)
	}
	return text
}

// Describe implements [Node].
func (n *Project) Describe() string { return "select " + list(n.Outputs) }

// Describe implements [Node].
func (n *Filter) Describe() string { return "filter " + n.Predicate.String() }

// Describe implements [Node].
func (n *Window) Describe() string {
	text := fmt.Sprintf("%s %s on %s", n.Kind, n.Size, n.Time)
	if n.Kind == Hop {
		text += " every " + n.Slide.String()
	}
	if n.Offset != 0 {
		text += " offset " + n.Offset.String()
	}
	return text + per(n.Keys)
}

// Describe implements [Node].
func (n *Aggregate) Describe() string {
	return strings.TrimSpace("aggregate "+list(n.Calls)) + per(n.Keys)
}

// Describe implements [Node].
func (n *TopN) Describe() string {
	text := "top " + strconv.FormatInt(n.Limit, 10)
	if n.Offset > 0 {
		text += " after " + strconv.FormatInt(n.Offset, 10)
	}
	return text + clause("by", list(n.Order)) + per(n.Keys) + clause("ranked as", n.Rank)
}

// Describe implements [Node].
func (n *Dedup) Describe() string {
	text := [...]string{"distinct", "keep first", "keep last"}[n.Keep] + clause("by", n.Time) + per(n.Keys)
	if n.Within > 0 {
		text += " within " + n.Within.String()
	}
	return text
}

// Describe implements [Node].
func (n *Over) Describe() string {
	return "over " + list(n.Calls) + per(n.Keys) + clause("by", list(n.Order)) + ", " + n.Frame.String()
}

// Describe implements [Node].
func (n *Join) Describe() string {
	text := n.Kind.String()
	if n.Strategy != Regular {
		text += " " + n.Strategy.String()
	}
	text += " join on " + n.Condition().String()
	if n.Strategy == AsOf {
		text += ", latest " + n.On.Right + " at or before " + n.On.Left
	}
	return text
}

// Describe implements [Node].
func (n *Union) Describe() string { return "union of " + strconv.Itoa(len(n.Branches)) }

// Describe implements [Node].
func (n *Unnest) Describe() string { return "unnest " + n.Array + " as " + n.As }

// Describe implements [Node].
func (n *Extension) Describe() string { return "extension " + n.Name }
