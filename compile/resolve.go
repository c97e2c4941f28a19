package compile

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/internal/tree"
)

// resolver builds a plan's steps from the user's tables. After a mistake it
// carries on where it can, with a nil expression or scope for what it cannot,
// so that one mistake gives one error.
type resolver struct {
	*compilation
	scopes  map[tree.Table]*scope
	sources map[string]*tree.Source
	// opened holds the unions that have been flattened into another.
	opened map[*tree.Union]bool
	// depth is how deep inside an expression the resolver is.
	depth int
}

func resolve(c *compilation) {
	r := &resolver{compilation: c, scopes: map[tree.Table]*scope{}, sources: map[string]*tree.Source{}}
	c.plan = &plan.Plan{Name: c.job.Name, ExpireState: c.job.ExpireState}
	if len(c.job.Sinks) == 0 {
		r.refuse(c.job.Site, "the job has no sink").Instead("pass one from CreateSink to NewJob")
	}
	if c.job.ExpireState != 0 {
		r.duration(c.job.Site, "the time after which state expires", c.job.ExpireState, true)
	}
	named := map[string]bool{}
	for _, sink := range c.job.Sinks {
		if !r.spend(sink.Site, steps, 1) {
			return
		}
		if named[fold(sink.Name)] {
			r.refuse(sink.Site, "two sinks are named %q", sink.Name)
		}
		named[fold(sink.Name)] = true
		r.sink(sink)
	}
	c.relist()
}

// table resolves t, which is an input of what the user wrote at site.
func (r *resolver) table(t tree.Table, site plan.Site) *scope {
	if t == nil {
		r.refuse(site, "a table is missing: it is a zero Table")
		return nil
	}
	if s, ok := r.scopes[t]; ok {
		return s
	}
	site = t.Base().Site
	if !r.spend(site, steps, 1) {
		return nil
	}
	s := r.build(t, site)
	if s != nil {
		r.spendOnColumns(site, columns, s.node.Props().Schema)
	}
	r.scopes[t] = s
	return s
}

func (r *resolver) build(t tree.Table, site plan.Site) *scope {
	tables := t.Base().Inputs
	if union, ok := t.(*tree.Union); ok {
		// Each branch after the second stands for a union that was flattened.
		if tables = r.branches(union); !r.spend(site, steps, max(len(tables)-2, 0)) {
			return nil
		}
	}
	inputs := make([]*scope, len(tables))
	missing, doubtful := false, false
	for i, input := range tables {
		inputs[i] = r.table(input, site)
		missing = missing || inputs[i] == nil
		doubtful = doubtful || (inputs[i] != nil && inputs[i].doubtful)
	}
	if broken, ok := t.(*tree.Broken); ok {
		r.refuse(site, "%s", broken.Problem)
		return nil
	}
	if missing || r.tooLarge {
		return nil
	}

	before := r.mistakes
	s := r.step(t, inputs)
	if s != nil {
		_, keepsShape := t.(*tree.Filter)
		s.doubtful = doubtful || (r.mistakes > before && !keepsShape)
	}
	return s
}

// step returns a new scope, or nil.
func (r *resolver) step(t tree.Table, inputs []*scope) *scope {
	switch t := t.(type) {
	case *tree.Source:
		return r.source(t)
	case *tree.Select:
		return r.selection(t, inputs[0])
	case *tree.Drop:
		return r.drop(t, inputs[0])
	case *tree.Rename:
		return r.rename(t, inputs[0])
	case *tree.View:
		return inputs[0].view()
	case *tree.Filter:
		return r.filter(t, inputs[0])
	case *tree.Unnest:
		return r.unnest(t, inputs[0])
	case *tree.Window:
		return r.window(t, inputs[0])
	case *tree.Aggregate:
		return r.aggregate(t, inputs[0])
	case *tree.Top:
		return r.top(t, inputs[0])
	case *tree.Keep:
		return r.keep(t, inputs[0])
	case *tree.Sort:
		return r.sort(t, inputs[0])
	case *tree.Limit:
		return r.limit(t, inputs[0])
	case *tree.Distinct:
		return r.distinct(t.Site, inputs[0])
	case *tree.Union:
		return r.union(t.Site, inputs)
	case *tree.Compare:
		return r.compare(t, inputs[0], inputs[1])
	case *tree.Join:
		return r.join(t, inputs[0], inputs[1])
	case *tree.Extension:
		return r.extension(t, inputs)
	default:
		panic("compile: unknown step")
	}
}
