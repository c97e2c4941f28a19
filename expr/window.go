package expr

import (
	"time"

	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// The columns of a windowed table.
var (
	// WindowStart is the first instant of a row's window.
	WindowStart = windowColumn("window_start")
	// WindowEnd is the first instant after a row's window.
	WindowEnd = windowColumn("window_end")
	// WindowTime is the last millisecond of a row's window. It carries the
	// watermark of a windowed result, so use it to window that result again. It
	// is in the output only if selected.
	WindowTime = windowColumn("window_time")
)

func windowColumn(name string) TimeCol {
	return TimeCol{}.declare(&tree.Value{Form: tree.Column, Field: types.Field{Name: name, Type: types.Time}})
}

// Windowed is a table's rows in windows of a fixed size, which are aligned to
// the Unix epoch. A row with a NULL time is in none.
type Windowed struct{ w *tree.Window }

// Tumble puts each row in the one window of the given size that holds at. On a
// stream, at must carry a watermark or be the processing time.
func (t Table) Tumble(at Operand[Time], size time.Duration) Windowed { return t.Hop(at, size, size) }

// Hop puts each row in every window that holds at. Windows start each slide,
// which must divide size.
func (t Table) Hop(at Operand[Time], size, slide time.Duration) Windowed {
	return Windowed{&tree.Window{Step: step(t.t), Time: nodeOf(at), Size: size, Slide: slide}}
}

// Offset starts the windows so much later, as for days that start at 06:00.
func (w Windowed) Offset(offset time.Duration) Windowed {
	if w.w == nil {
		return w
	}
	shifted := *w.w
	shifted.Offset = offset
	return Windowed{&shifted}
}

// Table gives the rows, each with its [WindowStart] and [WindowEnd]. Grouping or
// joining on those stays within the windows.
func (w Windowed) Table() Table {
	if w.w == nil {
		return Table{}
	}
	return Table{w.w}
}

// GroupBy groups the rows of each window by keys.
func (w Windowed) GroupBy(keys ...Output) Grouped {
	return w.Table().GroupBy(append([]Output{WindowStart, WindowEnd}, keys...)...)
}

// Agg gives one row for each window: its bounds, then outputs.
func (w Windowed) Agg(outputs ...Output) Table { return w.GroupBy().Agg(outputs...) }

// Top keeps the first count rows of each window.
func (w Windowed) Top(count int, order ...SortKey) Table { return w.GroupBy().Top(count, order...) }

// TopRanked is [Windowed.Top] with each row's place, from 1, in the int64 column rank.
func (w Windowed) TopRanked(rank NumCol, count int, order ...SortKey) Table {
	return w.GroupBy().TopRanked(rank, count, order...)
}

// Sessions is a table's rows in sessions.
type Sessions struct {
	w    tree.Window
	keys []Output
}

// Session puts rows that are at most gap apart in one window, which starts at
// its first row and ends gap after its last. To rank sessions, or count them
// by the hour, window their aggregates again on [WindowTime].
func (t Table) Session(at Operand[Time], gap time.Duration) Sessions {
	return Sessions{w: tree.Window{Step: step(t.t), Time: nodeOf(at), Size: gap, Sessions: true}}
}

// GroupBy gives each value of keys its own sessions.
func (s Sessions) GroupBy(keys ...Column) Sessions {
	s.w.Keys, s.keys = nodesOf(keys), make([]Output, len(keys))
	for i, key := range keys {
		s.keys[i] = key
	}
	return s
}

// Agg gives one row for each session: its bounds, its keys, then outputs.
func (s Sessions) Agg(outputs ...Output) Table {
	if s.w.Inputs == nil {
		return Table{}
	}
	return Windowed{&s.w}.GroupBy(s.keys...).Agg(outputs...)
}
