package plan

import (
	"slices"

	"github.com/egret/egret/expr/types"
)

// Node is one step of a plan.
type Node interface {
	// Props returns what is known of the step and its rows.
	Props() *Properties
	// Inputs points at the fields that hold the step's inputs.
	Inputs() []*Node
	// Describe returns the step in one line.
	Describe() string
	derive()
}

// Properties is what the compiler knows of a step. [Derive] works out all but
// Label and Site.
type Properties struct {
	// Label is unique in the plan and safe as an SQL name, such as "aggregate_1".
	// Steps are numbered by kind, so a new filter does not relabel an aggregate.
	Label string
	Site  Site

	Schema types.Schema
	// Bounded is set where the rows come to an end.
	Bounded bool
	// Updating is set where rows may be revised or withdrawn.
	Updating bool
	// Unique lists sets of columns that no two rows agree on. An empty set
	// means that there is at most one row.
	Unique [][]string
	// Times lists the columns that carry a watermark or the processing time.
	Times []string
	// Bounds is set where the rows belong to windows.
	Bounds *Bounds

	Emit  Emit
	State State
}

// Props returns p. It makes each step that embeds Properties a [Node].
func (p *Properties) Props() *Properties { return p }

// Carries reports whether the column carries a watermark or the processing time.
func (p *Properties) Carries(column string) bool { return slices.Contains(p.Times, column) }

// UniqueOn reports whether no two rows agree on all of columns.
func (p *Properties) UniqueOn(columns []string) bool {
	return slices.ContainsFunc(p.Unique, func(key []string) bool { return subset(key, columns) })
}

// Column returns the expression that reads a column of the step.
func (p *Properties) Column(name string) *Expr {
	field, _ := p.Schema.Field(name)
	return Column(field)
}

// Bounds names the columns that say which window a row is in.
type Bounds struct {
	Start, End string
	// Time is the window's last millisecond, or "" where no step needs it. Once
	// Closed, it carries the watermark, and so can be windowed or joined on.
	Time string
	// Window is the step that assigned the windows.
	Window *Window
	// Closed is set where a window's rows are emitted together, as it closes.
	Closed bool
}

// Within reports whether keys hold both bounds, so that each group of rows lies in one window.
func (b *Bounds) Within(keys []string) bool {
	return b != nil && slices.Contains(keys, b.Start) && slices.Contains(keys, b.End)
}

// Emit says when a step gives out its rows.
type Emit uint8

// The times at which a step emits.
const (
	// OnArrival passes each row, or each change, on as it comes.
	OnArrival Emit = iota
	// AtEnd is any step that looks across the rows of bounded input.
	AtEnd
	// OnWindowClose emits a window's rows once, when the watermark reaches its end.
	OnWindowClose
	// OnWatermark emits a row once the watermark is past it, and no earlier row can still come.
	OnWatermark
	// Revising emits at once, and revises what it emitted as more arrives.
	Revising
)

func (e Emit) String() string {
	return [...]string{"on arrival", "at the end", "on window close", "on the watermark", "revising"}[e]
}

// State says how much a step of a stream must remember.
type State uint8

// The amounts of state.
const (
	Stateless State = iota
	// Limited state is freed by the watermark, or is a bounded table.
	Limited
	// Unbounded state grows with the keys or rows seen.
	Unbounded
)

func (s State) String() string { return [...]string{"none", "bounded", "grows without end"}[s] }
