package tree

import (
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/callsite"
)

// Job is the root of a tree.
type Job struct {
	Site        callsite.Site
	Name        string
	Sinks       []*Sink
	ExpireState time.Duration
}

// Sink writes a table.
type Sink struct {
	Site      callsite.Site
	Name      string
	Input     Table
	Connector connectors.Sink
}

// Table is a step, as a pointer to one of the types below.
type Table interface{ Base() *Step }

// Step is what every table has.
type Step struct {
	Site   callsite.Site
	Inputs []Table
}

// Base returns s.
func (s *Step) Base() *Step { return s }

// Broken is a step that could not be built.
type Broken struct {
	Step
	Problem string
}

// Source reads rows. Its columns are nodes of the form Column.
type Source struct {
	Step
	Name           string
	Connector      connectors.Source
	Columns        []*Value
	Key            []*Value
	EventTime      *Value
	Delay, Idle    time.Duration
	ProcessingTime *Value
}

// Select computes columns. With Mutate it keeps those that it does not replace.
type Select struct {
	Step
	Outputs []Output
	Mutate  bool
}

// Drop removes columns.
type Drop struct {
	Step
	Columns []*Value
}

// Rename gives a column another name, in its place.
type Rename struct {
	Step
	Column *Value
	To     string
}

// View is its input under a new identity.
type View struct{ Step }

// Filter keeps the rows where all predicates hold.
type Filter struct {
	Step
	Predicates []*Value
}

// Window assigns rows to windows. Slide is 0 for sessions, whose gap is Size.
type Window struct {
	Step
	Time                *Value
	Size, Slide, Offset time.Duration
	Sessions            bool
	Keys                []*Value
}

// Aggregate gives one row for each value of Keys.
type Aggregate struct {
	Step
	Keys, Outputs []Output
}

// Top keeps the first rows of each value of Keys. Rank may be nil.
type Top struct {
	Step
	Keys  []Output
	Order []SortKey
	Count int
	Rank  *Value
}

// Keep keeps the earliest or latest row of each value of Keys.
type Keep struct {
	Step
	Keys   []Output
	Time   *Value
	Last   bool
	Within time.Duration
}

// Distinct drops repeated rows.
type Distinct struct{ Step }

// Sort orders rows.
type Sort struct {
	Step
	Order []SortKey
}

// Limit keeps Count rows after the first Offset.
type Limit struct {
	Step
	Count, Offset int
}

// Union gives the rows of all its inputs.
type Union struct{ Step }

// Compare gives the distinct rows of its first input that are in the second, or with Except that are not.
type Compare struct {
	Step
	Except bool
}

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	Semi
	Anti
)

// Join joins its two inputs. AsOf is nil, or the left time and the right time.
type Join struct {
	Step
	Kind JoinKind
	On   []*Value
	AsOf []*Value
}

// Unnest gives a row for each element of an array.
type Unnest struct {
	Step
	Array, As *Value
}

// Extension is a table that an engine makes in its own way.
type Extension struct {
	Step
	Name            string
	Columns         []*Value
	Implementations []op.Implementation
	Stream          bool
}
