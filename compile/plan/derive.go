package plan

import (
	"slices"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Derive works out a step's properties from its fields and its inputs'
// properties, and returns the step.
func Derive[N Node](n N) N {
	p := n.Props()
	*p = Properties{Label: p.Label, Site: p.Site}
	n.derive()
	return n
}

// inherit makes p a stateless step with the rows and columns of input.
func (p *Properties) inherit(input Node) *Properties {
	in := input.Props()
	p.Schema, p.Bounded, p.Updating = in.Schema, in.Bounded, in.Updating
	p.Unique, p.Times, p.Bounds = in.Unique, in.Times, in.Bounds
	return in
}

// group sets the properties of a step that looks across the rows of each key.
func (p *Properties) group(in *Properties, keys []string) {
	p.Bounded, p.Updating, p.Times, p.Bounds = in.Bounded, false, nil, nil
	switch {
	case in.Bounded:
		p.Emit = AtEnd
		if in.Bounds.Within(keys) {
			p.closeWindow(in.Bounds)
		}
	case !in.Updating && in.Bounds.Within(keys):
		p.Emit, p.State = OnWindowClose, Limited
		p.closeWindow(in.Bounds)
	default:
		p.Emit, p.State, p.Updating = Revising, Unbounded, true
	}
}

func (p *Properties) closeWindow(open *Bounds) {
	closed := *open
	closed.Closed = true
	if p.Schema.Index(closed.Time) < 0 {
		closed.Time = ""
	} else if !p.Bounded {
		p.Times = []string{closed.Time}
	}
	p.Bounds = &closed
}

// keysWithin returns the ways to write a unique key, given that one bound of a
// window of fixed size fixes the others.
func keysWithin(b *Bounds, key []string) [][]string {
	if !b.Within(key) {
		return [][]string{key}
	}
	key = without(key, b.Time)
	if b.Window.Kind == Session {
		return [][]string{key}
	}
	return [][]string{key, without(key, b.End), without(key, b.Start)}
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == name })
}

func (n *Source) derive() {
	n.Schema, n.Bounded = n.Fields, n.Complete
	n.Updating = !n.Complete && n.Connector.Reads().Updating
	if len(n.Key) > 0 && subset(n.Key, n.Fields.Names()) {
		n.Unique = [][]string{n.Key}
	}
	if n.Updating {
		n.Emit, n.State = Revising, Unbounded
	}
	if n.Watermark != nil {
		n.Times = []string{n.EventTime}
	}
	if n.ProcessingTime != "" {
		n.Schema = append(slices.Clip(n.Schema), types.Field{Name: n.ProcessingTime, Type: types.Time, NotNull: true})
		if !n.Bounded {
			n.Times = append(n.Times, n.ProcessingTime)
		}
	}
}

func (n *Filter) derive() { n.inherit(n.Input) }

func (n *Project) derive() {
	in := n.Input.Props()
	n.Schema, n.Bounded, n.Updating = outputSchema(nil, n.Outputs), in.Bounded, in.Updating
	for _, out := range n.Outputs {
		if out.Expr.IsColumn() && in.Carries(out.Expr.Column) {
			n.Times = append(n.Times, out.Name)
		}
	}
	for _, key := range in.Unique {
		if renamed := n.allRenamed(key); !slices.Contains(renamed, "") {
			n.Unique = append(n.Unique, renamed)
		}
	}
	if in.Bounds != nil {
		b := *in.Bounds
		b.Start, b.End, b.Time = n.Renamed(b.Start), n.Renamed(b.End), n.Renamed(b.Time)
		if b.Start != "" && b.End != "" {
			n.Bounds = &b
		}
	}
}

func outputSchema(before types.Schema, outputs []Output) types.Schema {
	schema := append(make(types.Schema, 0, len(before)+len(outputs)), before...)
	for _, out := range outputs {
		schema = append(schema, types.Field{Name: out.Name, Type: out.Expr.Type, NotNull: out.Expr.NotNull})
	}
	return schema
}

func (n *Window) derive() {
	in := n.inherit(n.Input)
	n.Bounds = &Bounds{Start: WindowStart, End: WindowEnd, Window: n}
	added := []string{WindowStart, WindowEnd}
	if n.Timed {
		n.Bounds.Time, added = WindowTime, append(added, WindowTime)
	}
	n.Schema = slices.Clip(n.Schema)
	for _, name := range added {
		n.Schema = append(n.Schema, types.Field{Name: name, Type: types.Time, NotNull: true})
	}
	n.Times = nil // from here on the window's end says when a row is late
	if n.Kind == Hop {
		n.Unique = nil
	}
	if n.Kind == Session {
		n.Emit = AtEnd
		if !in.Bounded {
			n.Emit, n.State = OnWindowClose, Limited
		}
	}
}

func (n *Aggregate) derive() {
	in := n.Input.Props()
	n.Schema = outputSchema(Pick(in.Schema, n.Keys), n.Calls)
	n.group(in, n.Keys)
	n.Unique = keysWithin(in.Bounds, n.Keys)
}

func (n *TopN) derive() {
	in := n.inherit(n.Input)
	n.Unique = slices.Clip(n.Unique)
	if n.Limit <= 1 {
		n.Unique = slices.Concat(keysWithin(in.Bounds, n.Keys), n.Unique)
	}
	if n.Rank != "" {
		n.Schema = append(slices.Clip(n.Schema), types.Field{Name: n.Rank, Type: types.Int64, NotNull: true})
		n.Unique = append(n.Unique, keysWithin(in.Bounds, append(slices.Clip(n.Keys), n.Rank))...)
	}
	n.Unique = fewKeys(n.Unique)
	n.group(in, n.Keys)
	if n.Emit == Revising && len(n.Keys) == 0 && !in.Updating {
		n.State = Limited
	}
}

func (n *Dedup) derive() {
	n.inherit(n.Input)
	n.Unique, n.Bounds, n.State = [][]string{n.Keys}, nil, Unbounded
	if n.Within > 0 {
		n.State = Limited
	}
	switch n.Keep {
	case KeepFirst:
		n.Emit, n.Times = OnWatermark, []string{n.Time}
	case KeepLast:
		n.Emit, n.Updating, n.Times = Revising, true, nil
	case KeepAny:
	}
}

func (n *Over) derive() {
	in := n.inherit(n.Input)
	n.Schema = outputSchema(in.Schema, n.Calls)
	n.group(in, n.Keys)
	if n.Emit != Revising || in.Updating || !n.followsTime(in) {
		return
	}
	n.Emit, n.Updating, n.Times = OnWatermark, false, []string{n.Order[0].Column}
	analytic := slices.ContainsFunc(n.Calls, func(c Output) bool { return c.Expr.Op.Class == op.Analytic })
	if !n.Frame.Rows && n.Frame.Preceding != Unlimited && !analytic {
		n.State = Limited
	}
}

// followsTime reports whether each row depends only on rows no later than itself.
func (n *Over) followsTime(in *Properties) bool {
	looksAhead := n.Frame.Following != 0 || slices.ContainsFunc(n.Calls, func(c Output) bool { return c.Expr.Op == op.Lead })
	return !looksAhead && len(n.Order) == 1 && !n.Order[0].Descending && in.Carries(n.Order[0].Column)
}

func (n *Union) derive() {
	first := n.inherit(n.Branches[0])
	n.Schema, n.Times, n.Unique = slices.Clone(first.Schema), slices.Clone(first.Times), nil
	for _, branch := range n.Branches[1:] {
		p := branch.Props()
		n.Bounded, n.Updating = n.Bounded && p.Bounded, n.Updating || p.Updating
		n.Times = slices.DeleteFunc(n.Times, func(name string) bool { return !p.Carries(name) })
		for i := range n.Schema {
			n.Schema[i].NotNull = n.Schema[i].NotNull && p.Schema[i].NotNull
		}
		if !alike(n.Bounds, p.Bounds) || p.Bounded != first.Bounded {
			n.Bounds = nil
		}
	}
}

func alike(a, b *Bounds) bool {
	return a != nil && b != nil && a.Start == b.Start && a.End == b.End && a.Time == b.Time &&
		a.Closed == b.Closed && a.Window.WindowSpec == b.Window.WindowSpec
}

func (n *Unnest) derive() {
	in := n.inherit(n.Input)
	n.Schema = append(slices.Clip(in.Schema), types.Field{Name: n.As, Type: in.Column(n.Array).Type.Elem()})
	n.Unique = nil
}

func (n *Extension) derive() {
	n.Schema, n.Bounded = n.Declared, !n.Stream
	for _, table := range n.Tables {
		n.Bounded = n.Bounded && table.Props().Bounded
		n.Updating = n.Updating || table.Props().Updating
	}
}
