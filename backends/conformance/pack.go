package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// A packing says how cases of type C share a query.
type packing[C any] struct {
	name func(C) string
	// query returns one table for any number of cases.
	query func([]C) expr.Table
	// check returns what is wrong with cases[i] in the rows of that table, or "".
	check func(cases []C, i int, rows []types.Row) string
	// most is the most cases in one query.
	most int
	// parts, if set, returns smaller cases, smallest first. The first that also
	// fails is reported in the place of the case.
	parts func(C) []C
}

// runPacked runs each case as a subtest of t, which is named prefix. Nothing is
// sent to the engine but for a subtest that was asked for.
func runPacked[C any](t *testing.T, s *suite, prefix string, p packing[C], cases []C) {
	var runnable []C
	for _, c := range cases {
		_, err := s.compile(p.query([]C{c}))
		if settle := s.excuse(prefix+"/"+p.name(c), err); settle != nil {
			t.Run(p.name(c), settle)
		} else {
			runnable = append(runnable, c)
		}
	}
	for chunk := range slices.Chunk(runnable, p.most) {
		shared, problem := p.share(s, chunk)
		for i, c := range chunk {
			t.Run(p.name(c), func(t *testing.T) {
				if wrong := problem(t, i); wrong != "" {
					smallest, wrong := p.shrink(t, s, c, wrong)
					t.Errorf("%s\nOn its own the case compiles to:\n%s", shorten(wrong), s.program(p.query([]C{smallest})))
				}
			})
		}
		shared.finish(t)
	}
}

// share returns what tells the problem with each of cases, or "".
func (p packing[C]) share(s *suite, cases []C) (*attempts[[]types.Row], func(t *testing.T, i int) string) {
	shared := &attempts[[]types.Row]{count: len(cases), try: func(t *testing.T, from, to int) ([]types.Row, error) {
		return s.rows(t, p.query(cases[from:to]))
	}}
	return shared, func(t *testing.T, i int) string {
		rows, from, to, err := shared.outcome(t, i)
		if err != nil {
			return err.Error()
		}
		return p.check(cases[from:to], i-from, rows)
	}
}

func (p packing[C]) shrink(t *testing.T, s *suite, c C, wrong string) (C, string) {
	if p.parts != nil {
		parts := p.parts(c)
		_, problem := p.share(s, parts)
		for i, part := range parts {
			if wrong := problem(t, i); wrong != "" {
				return part, wrong
			}
		}
	}
	return c, wrong
}

// attempts runs a range of cases together, and on failure ever smaller ranges.
type attempts[R any] struct {
	count int
	try   func(t *testing.T, from, to int) (R, error)
	done  map[[2]int]attempt[R]
	// asked counts the cases that were run, and failed those that failed alone.
	asked, failed int
}

type attempt[R any] struct {
	result R
	err    error
}

// outcome returns the result of the widest range around case i that runs, or
// else the error of that case alone.
func (a *attempts[R]) outcome(t *testing.T, i int) (result R, from, to int, err error) {
	const parts = 4
	if a.done == nil {
		a.done = map[[2]int]attempt[R]{}
	}
	a.asked++
	for from, to = 0, a.count; ; {
		known, ok := a.done[[2]int{from, to}]
		if !ok {
			known.result, known.err = a.try(t, from, to)
			a.done[[2]int{from, to}] = known
			if known.err != nil && to-from > 1 {
				t.Logf("%d cases together failed, so they are split up: %.300s", to-from, known.err)
			}
		}
		if known.err == nil || to-from == 1 {
			if known.err != nil {
				a.failed++
			}
			return known.result, from, to, known.err
		}
		width := (to - from + parts - 1) / parts
		from += (i - from) / width * width
		to = min(from+width, to)
	}
}

// finish fails the test if the engine could run the cases apart, but not together.
func (a *attempts[R]) finish(t *testing.T) {
	if err := a.done[[2]int{0, a.count}].err; err != nil && !errors.Is(err, backends.ErrRefused) && a.asked == a.count && a.failed == 0 {
		t.Errorf("the cases run apart, but together they compile and then fail: %s", shorten(err.Error()))
	}
}
