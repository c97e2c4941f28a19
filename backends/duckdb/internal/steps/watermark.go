package steps

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// clockName names the processing time among the inputs of a watermark.
const clockName = "clock"

// A watermark is the promise that a column has no rows to come below it. It is
// the least of some sources' watermarks, each held back by the steps between.
type watermark struct {
	Advance
	// behind says how far it trails each of those, by name.
	behind map[string]int64
	// symbolic is set where it has no value, in the program's printed form.
	symbolic bool
}

func (l *lowering) watermark(name string, a Advance) watermark {
	return watermark{Advance: a, behind: map[string]int64{name: 0}, symbolic: l.symbolic}
}

// heldBack returns w less so many milliseconds.
func (w watermark) heldBack(ms int64) watermark {
	w.Old, w.New, w.behind = w.Old-Millis(ms), w.New-Millis(ms), maps.Clone(w.behind)
	for name := range w.behind {
		w.behind[name] += ms
	}
	return w
}

func least(a, b watermark) watermark {
	a.Old, a.New, a.behind = min(a.Old, b.Old), min(a.New, b.New), maps.Clone(a.behind)
	for name, ms := range b.behind {
		if own, ok := a.behind[name]; !ok || own < ms {
			a.behind[name] = ms
		}
	}
	return a
}

// alwaysEquals reports whether two watermarks are equal in every batch.
func (w watermark) alwaysEquals(other watermark) bool { return maps.Equal(w.behind, other.behind) }

func (w watermark) isClock() bool {
	return w.alwaysEquals(watermark{behind: map[string]int64{clockName: 0}})
}

func (w watermark) moves() bool { return w.symbolic || w.New > w.Old }

// crosses reports whether w reaches one of the instants offset + n*period in this batch.
func (w watermark) crosses(period, offset time.Duration) bool {
	periods := func(at Millis) int64 {
		ms, length := int64(at)-offset.Milliseconds(), period.Milliseconds()
		return (ms - (ms%length+length)%length) / length
	}
	return w.symbolic || periods(w.New) > periods(w.Old)
}

// before and after write the watermark at the start and at the end of the batch.
func (w watermark) before() string { return w.write(w.Old, "$old_") }
func (w watermark) after() string  { return w.write(w.New, "$new_") }

func (w watermark) write(at Millis, prefix string) string {
	if !w.symbolic {
		return "epoch_ms(" + number(at) + ")"
	}
	terms := each(slices.Sorted(maps.Keys(w.behind)), func(name string) string {
		switch ms := w.behind[name]; {
		case ms > 0:
			return prefix + name + " - " + interval(ms)
		case ms < 0:
			return prefix + name + " + " + interval(-ms)
		default:
			return prefix + name
		}
	})
	if len(terms) == 1 && !strings.Contains(terms[0], " ") {
		return terms[0]
	}
	return "least(" + list(terms) + ")"
}
