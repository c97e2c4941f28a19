package plan

import (
	"slices"
	"time"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Expand returns simpler steps that give the same columns, and over bounded
// input the same rows, as a [Window] or an as-of [Join]. It serves engines that
// lack the construct. For any other step it returns nil.
func Expand(step Node) Node {
	switch n := step.(type) {
	case *Window:
		if n.Kind == Session {
			return expandSession(n)
		}
		return expandFixed(n)
	case *Join:
		if n.Strategy == AsOf {
			return expandAsOf(n)
		}
	}
	return nil
}

// Passing returns the outputs that pass a schema's columns on unchanged.
func Passing(schema types.Schema) []Output {
	outputs, columns := make([]Output, len(schema)), Columns(schema)
	for i, field := range schema {
		outputs[i] = Output{field.Name, &columns[i]}
	}
	return outputs
}

// Extend returns input with more columns.
func Extend(input Node, more ...Output) *Project {
	return Derive(&Project{
		Properties: Properties{Site: input.Props().Site},
		Input:      input, Outputs: append(Passing(input.Props().Schema), more...),
	})
}

func shift(t *Expr, by time.Duration) *Expr {
	if by == 0 {
		return t
	}
	return Call(op.AddInterval, t, Literal(types.IntervalValue(by)))
}

func millis(d time.Duration) *Expr { return Literal(types.Int64Value(d.Milliseconds())) }

// withBounds gives n's columns, from a step that has its input's.
func withBounds(n *Window, input Node, start, end *Expr) Node {
	outputs := append(Passing(n.Input.Props().Schema), Output{WindowStart, start}, Output{WindowEnd, end})
	if n.Timed {
		outputs = append(outputs, Output{WindowTime, shift(end, -time.Millisecond)})
	}
	return Derive(&Project{Properties: Properties{Label: n.Label, Site: n.Site}, Input: input, Outputs: outputs})
}

func expandFixed(n *Window) Node {
	in := n.Input.Props()
	unit, slide := Text(string(op.UnitMillisecond)), millis(n.Slide)
	at := Call(op.ToEpoch, in.Column(n.Time), unit)
	// Whole slides are added first, so that the remainder is not negative before 1970.
	const beforeYearOne = 1 << 46
	lift := (beforeYearOne/n.Slide.Milliseconds()+1)*n.Slide.Milliseconds() - n.Offset.Milliseconds()
	latest := Call(op.Sub, at, Call(op.Mod, Call(op.Add, at, Literal(types.Int64Value(lift))), slide))

	input := n.Input
	if n.Size > n.Slide {
		var backs []*Expr
		for back := time.Duration(0); back < n.Size; back += n.Slide {
			backs = append(backs, millis(back))
		}
		array, element := FreshName(in.Schema, "slides"), FreshName(in.Schema, "slide")
		input = Derive(&Unnest{Input: Extend(input, Output{array, Call(op.MakeArray, backs...)}), Array: array, As: element})
		back := input.Props().Column(element)
		back.magnitude = millis(n.Size).magnitude
		latest = Call(op.Sub, latest, back)
	}
	name := FreshName(input.Props().Schema, "start")
	input = Extend(input, Output{name, Call(op.FromEpoch, latest, unit)})
	start := input.Props().Column(name)
	return withBounds(n, input, start, shift(start, n.Size))
}

// expandSession marks each row that is over a gap after the one before it, and
// numbers sessions by the running count of those marks.
func expandSession(n *Window) Node {
	in := n.Input.Props()
	at, order := in.Column(n.Time), []SortKey{{Column: n.Time}}
	running := Frame{Preceding: Unlimited}
	name := func(base string) string { return FreshName(in.Schema, base) }
	previous, opens, session, first, last := name("previous"), name("opens"), name("session"), name("first_at"), name("last_at")

	lagged := Derive(&Over{Input: n.Input, Keys: n.Keys, Order: order, Frame: running,
		Calls: []Output{{previous, Call(op.Lag, at, Literal(types.Int32Value(1)))}}})
	afterGap := Call(op.Gt, at, shift(lagged.Column(previous), n.Size))
	marked := Extend(lagged, Output{opens, If(afterGap, Literal(types.Int32Value(1)), Null(types.Int32))})
	numbered := Derive(&Over{Input: marked, Keys: n.Keys, Order: order, Frame: running,
		Calls: []Output{{session, Call(op.Count, marked.Column(opens))}}})
	spanned := Derive(&Over{Input: numbered, Keys: append(slices.Clip(n.Keys), session), Frame: Frame{Preceding: Unlimited, Following: Unlimited},
		Calls: []Output{{first, Call(op.Min, at)}, {last, Call(op.Max, at)}}})
	return withBounds(n, spanned, spanned.Column(first), shift(spanned.Column(last), n.Size))
}

// expandAsOf gives each version the time of the next, and joins on that range.
func expandAsOf(n *Join) Node {
	_, keys := n.KeyColumns()
	at, from := n.Left.Props().Column(n.On.Left), n.Right.Props().Column(n.On.Right)
	until := FreshName(n.Schema, "valid_until")
	versions := Derive(&Over{Input: n.Right, Keys: keys, Order: []SortKey{{Column: n.On.Right}}, Frame: Frame{Preceding: Unlimited},
		Calls: []Output{{until, Call(op.Lead, from, Literal(types.Int32Value(1)))}}})
	next := versions.Column(until)
	joined := Derive(&Join{
		Properties: Properties{Site: n.Site}, Kind: n.Kind, Left: n.Left, Right: versions, Keys: n.Keys,
		Residual: And(Call(op.Ge, at, from), Call(op.Or, Call(op.IsNull, next), Call(op.Lt, at, next))),
	})
	return Derive(&Project{Properties: Properties{Label: n.Label, Site: n.Site}, Input: joined, Outputs: Passing(n.Schema)})
}
