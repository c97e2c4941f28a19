package lower

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
)

// Flink merges adjacent SELECTs into one operator, a Calc. It copies a column's
// SQL into each use, which can take exponential space, and the time to generate
// a Calc's code is quadratic in its size. So a program fences its Calcs apart.
//
// Sizes count the words and operators of SQL, once Flink has made its copies.
const (
	// largestCalc is the size past which a Calc is cut in two where it can be.
	largestCalc = 900
	// mostCopied is how much may be computed again, rather than in a Calc of its own.
	mostCopied = 300
	// largestUncut is the size at which a Calc that cannot be cut is refused.
	largestUncut = 20_000
)

// calc is the Calc that a definition ends in.
type calc struct {
	size int
	// columns holds the size of each column that the Calc computes, by its quoted name.
	columns map[string]int
	// scans holds the items behind those columns that scan a text.
	scans map[string]*sqlgen.Item
}

// measure returns the size of SQL alone, and calls use for each quoted name in it.
func measure(sql string, use func(name string)) (size int) {
	for i := 0; i < len(sql); i++ {
		switch c := sql[i]; {
		case c == '\'' || c == '"' || c == '`':
			start := i
			for ; i < len(sql) && sql[i] == c; i++ { // A doubled quote goes on.
				i += 1 + strings.IndexByte(sql[i+1:], c)
			}
			if i--; c == '`' {
				use(sql[start : i+1])
			} else if c == '"' {
				use("U&" + sql[start:i+1])
			}
		case isLetter(c):
			if i == 0 || !isLetter(sql[i-1]) {
				size++
			}
		case strings.IndexByte("+-*/<>=|[", c) >= 0:
			size++
		}
	}
	return size
}

func isLetter(c byte) bool { return c == '_' || ('A' <= c && c <= 'Z') }

// merged returns the Calc that Flink would make of s and the one below it, and
// how much of that is copies.
func merged(s *sqlgen.Select, below calc) (c calc, copied int) {
	c = calc{size: below.size, columns: map[string]int{}}
	used := map[string]bool{}
	add := func(sql string) (size int) {
		own := measure(sql, func(name string) {
			if size += below.columns[name]; used[name] {
				copied += below.columns[name]
			} else if below.columns[name] > 0 {
				used[name] = true
			}
		})
		c.size += own
		return size + own
	}
	for _, term := range s.Where {
		add(term)
	}
	for _, item := range s.Items {
		if item.Name == "" { // all the columns below
			maps.Copy(c.columns, below.columns)
		} else if size := add(item.SQL); size > 0 {
			c.columns[dialect.Quote(item.Name)] = size
		}
	}
	c.size += copied
	return c, copied
}

// cutting lists a query's definitions, with those that cut its Calcs between them.
type cutting struct {
	*lowering
	definitions []sqlgen.Definition
}

// cutCalcs returns the definitions that s needs, with no Calc too large to plan.
func (l *lowering) cutCalcs(s *sqlgen.Select, site plan.Site) []sqlgen.Definition {
	c := &cutting{lowering: l}
	largest := 0
	for _, definition := range l.Definitions() {
		end := calc{columns: map[string]int{}}
		for _, branch := range definition.Branches {
			scans := computeOnce(branch, l.calcs[branch.From].scans)
			own := c.cut(branch)
			if largest = max(largest, own.size); branch.Sealed {
				continue
			}
			// A filter on a union is copied into each branch.
			end.size, end.scans = max(end.size, own.size), scans
			for name, size := range own.columns {
				end.columns[name] = max(end.columns[name], size)
			}
		}
		l.calcs[dialect.Quote(definition.Name)] = end
		c.definitions = append(c.definitions, definition)
	}
	computeOnce(s, l.calcs[s.From].scans)
	if largest = max(largest, c.cut(s).size); largest > largestUncut {
		l.refuse(site, "would take minutes to plan a step of this job, whose SQL has %d words and operators where %d is the most", largest, largestUncut).
			Instead("read, aggregate or write fewer columns in one step")
	}
	return c.definitions
}

// cut keeps the Calc of s small, and returns it.
func (c *cutting) cut(s *sqlgen.Select) calc {
	below, cuttable := c.calcs[s.From]
	whole, copied := merged(s, below)
	if !cuttable {
		return whole
	}
	if copied > mostCopied || (whole.size > largestCalc && below.size > mostCopied) {
		c.fence(s)
		whole, _ = merged(s, calc{})
	}
	if whole.size > largestCalc && !s.Sealed {
		c.spread(s)
		whole, _ = merged(s, calc{})
	}
	return whole
}

// computeOnce keeps Flink from copying a column that scans a text into several uses in
// s. It returns the columns of s that scan one, or pass such a column on.
func computeOnce(s *sqlgen.Select, below map[string]*sqlgen.Item) map[string]*sqlgen.Item {
	used, scans := map[string]bool{}, map[string]*sqlgen.Item{}
	use := func(name string) {
		if item := below[name]; item != nil && used[name] {
			item.SQL, below[name] = dialect.Opaque(item.SQL), nil
		} else if item != nil {
			used[name] = true
		}
	}
	for _, term := range s.Where {
		measure(term, use)
	}
	for i, item := range s.Items {
		switch measure(item.SQL, use); {
		case item.Name == "":
			maps.Copy(scans, below)
		case item.Computed && slices.ContainsFunc(scanning, func(call string) bool { return strings.Contains(item.SQL, call) }):
			scans[dialect.Quote(item.Name)] = &s.Items[i]
		case below[item.SQL] != nil:
			scans[dialect.Quote(item.Name)] = below[item.SQL]
		}
	}
	return scans
}

var scanning = []string{"SPLIT(", "REGEXP", "JSON_", "LOWER("}

// spread computes the items of s in as many Calcs as they need.
func (c *cutting) spread(s *sqlgen.Select) {
	var part []*sqlgen.Item
	size := 0
	for i := range s.Items {
		own := measure(s.Items[i].SQL, func(string) {})
		if s.Items[i].Name == "" || own == 0 {
			continue
		}
		if size > 0 && size+own > largestCalc {
			ahead := make([]sqlgen.Item, len(part))
			for j, item := range part {
				ahead[j] = sqlgen.Item{Name: c.ownColumn("$part"), SQL: item.SQL, Computed: true}
				item.SQL = dialect.Quote(ahead[j].Name)
			}
			c.fenceAfter(s, s.Where, ahead)
			s.Where = s.Where[:1]
			part, size = nil, 0
		}
		part, size = append(part, &s.Items[i]), size+own
	}
}

// fence keeps s from being merged with the Calc below it.
func (c *cutting) fence(s *sqlgen.Select) { c.fenceAfter(s, nil, nil) }

// fenceAfter filters the input of s and adds items to it, in a Calc that ends
// there: Flink neither copies a random column nor moves a filter on it.
func (c *cutting) fenceAfter(s *sqlgen.Select, where []string, items []sqlgen.Item) {
	random := sqlgen.Item{Name: c.ownColumn("$fence"), SQL: "RAND()", Computed: true}
	ahead := &sqlgen.Select{Items: slices.Concat([]sqlgen.Item{{SQL: "*"}}, items, []sqlgen.Item{random}), From: s.From, Where: where}
	s.From = c.Define(sqlgen.Definition{Name: "fence", Branches: []*sqlgen.Select{ahead}}, nil).From
	c.definitions = append(c.definitions, c.Definitions()...)
	name := dialect.Quote(random.Name)
	s.Where = slices.Concat([]string{name + " + " + name + " < 2"}, s.Where)
}

func (l *lowering) ownColumn(base string) string {
	l.ownColumns++
	return base + strconv.Itoa(l.ownColumns)
}
