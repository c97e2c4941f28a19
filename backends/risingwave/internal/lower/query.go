package lower

import (
	"regexp"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
)

// A planner puts a column's expression in the place of each use, which undoes
// the naming that keeps nested expressions small. These bound the bytes of SQL
// that one column may grow to.
const (
	// longestUnfenced is where a batch gets an OFFSET 0, which nothing is moved across.
	longestUnfenced = 16 << 10
	// longestCondition is for a stream, which has no such fence, but has only its conditions expanded.
	longestCondition = 16 << 20
)

var token = regexp.MustCompile(`'[^']*'|"[^"]*"|\w+`)

// growth holds, by quoted name, the bytes that a column's expression adds to a use of it.
type growth map[string]int

func (g growth) of(sql string) int {
	size := len(sql)
	if len(g) > 0 {
		for _, name := range token.FindAllString(sql, -1) {
			size = min(size+g[name], longestCondition+1)
		}
	}
	return size
}

// add takes in the columns of s, and returns the size of the largest.
func (g growth) add(s *sqlgen.Select) (largest int) {
	sizes := growth{}
	for _, item := range s.Items {
		if item.Computed {
			sizes[dialect.Quote(item.Name)] = g.of(item.SQL)
		} else if size := g[strings.TrimPrefix(strings.TrimPrefix(item.SQL, "l."), "r.")]; size > 0 {
			sizes[dialect.Quote(item.Name)] = size
		}
	}
	for name, size := range sizes {
		g[name], largest = size, max(largest, size)
	}
	return largest
}

// query lays s out, which holds the rows of step, after the definitions that it needs.
func (l *lowering) query(step plan.Node, s *sqlgen.Select) string {
	grown, definitions := growth{}, l.Definitions()
	const fewDefinitions = 2
	if len(definitions) <= fewDefinitions {
		grown = nil
	}
	for i, definition := range definitions {
		if l.outgrows(step, grown, definition.Branches...) {
			fenced := strings.TrimPrefix(l.Body(definition, "  "), "  ") + "\n  OFFSET 0"
			definitions[i] = sqlgen.Definition{Name: definition.Name, SQL: fenced}
			clear(grown)
		}
	}
	l.outgrows(step, grown, s)
	return l.QueryWith(definitions, s)
}

// outgrows reports whether a batch needs a fence after the branches, and refuses a stream that would need one.
func (l *lowering) outgrows(step plan.Node, grown growth, branches ...*sqlgen.Select) bool {
	if grown == nil {
		return false
	}
	largest, bounded := 0, step.Props().Bounded
	for _, s := range branches {
		if !bounded && grown.of(strings.Join(s.Where, " ")) > longestCondition {
			l.refuse(step.Props().Site, "would expand a filter on deeply nested expressions past what it can plan").Instead("nest them less deeply")
		}
		largest = max(largest, grown.add(s))
	}
	return bounded && largest > longestUnfenced
}
