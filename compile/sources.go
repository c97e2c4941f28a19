package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// declarations returns the schema that columns declare.
func (r *resolver) declarations(columns []*tree.Value, site plan.Site) (types.Schema, bool) {
	if !r.within(site, width, len(columns)) {
		return nil, false
	}
	schema := make(types.Schema, len(columns))
	for i, v := range columns {
		if v == nil || v.Form != tree.Column {
			r.find(nil, v, site) // says what is wrong with it
			return nil, false
		}
		schema[i] = v.Field
	}
	if len(schema) == 0 {
		r.refuse(site, "no columns are declared")
		return nil, false
	}
	if err := schema.Validate(); err != nil {
		r.refuse(site, "%v", err)
		return nil, false
	}
	return schema, true
}

func (r *resolver) source(t *tree.Source) *scope {
	if r.sources[fold(t.Name)] != nil {
		r.refuse(t.Site, "two sources are named %q", t.Name).
			Instead("name them apart, or use one table value for both; Watermark and PrimaryKey each return a new source")
	}
	r.sources[fold(t.Name)] = t
	connector, rebound := r.options.Sources[t.Name]
	if !rebound {
		connector = t.Connector
	}
	schema, ok := r.declarations(t.Columns, t.Site)
	if !r.connector(t.Site, "source", t.Name, connector) || !ok || !r.spendOnColumns(t.Site, storedColumns, schema) {
		return nil
	}
	reads := connector.Reads()
	step := &plan.Source{
		Properties: at(t.Site), Name: t.Name, Connector: connector,
		Declared: schema, Fields: schema, Complete: reads.Bounded || r.options.Batch,
	}
	r.present(t.Site, schema, reads.Metadata)
	r.sourceKey(t, step)
	r.sourceTimes(t, step)
	if rows, ok := connector.(connectors.Rows); ok {
		var err error
		if rows.Rows, err = conform(rows.Rows, step); err != nil {
			r.refuse(t.Site, "source %q: %v", t.Name, err)
		}
		step.Connector = rows
	}
	return scopeOf(plan.Derive(step))
}

// present refuses names that a connector gives and schema lacks.
func (r *resolver) present(site plan.Site, schema types.Schema, names []string) bool {
	before := r.mistakes
	for _, name := range names {
		if schema.Index(name) < 0 {
			r.unknown(site, name, schema.Names())
		}
	}
	return r.mistakes == before
}

func (r *resolver) sourceKey(t *tree.Source, step *plan.Source) {
	reads := step.Connector.Reads()
	key := reads.Key
	if t.Key != nil {
		declared, ok := r.declarations(t.Key, t.Site)
		if key = declared.Names(); ok && len(reads.Key) > 0 && !sameSet(key, reads.Key) {
			r.refuse(t.Site, "source %q has the primary key %q, but its connector has the key %q", t.Name, key, reads.Key)
		}
	}
	if reads.Updating && len(key) == 0 {
		r.refuse(t.Site, "source %q is a changelog with no key", t.Name).Instead("declare one with PrimaryKey")
	}
	if r.present(t.Site, step.Declared, key) && len(key) > 0 {
		step.Key = key
		for _, field := range plan.Pick(step.Declared, key) {
			r.comparable(plan.Column(field), t.Site, "a key")
			step.Declared[step.Declared.Index(field.Name)].NotNull = true
		}
	}
}

func (r *resolver) sourceTimes(t *tree.Source, step *plan.Source) {
	if t.ProcessingTime != nil {
		if all, ok := r.declarations(append(slices.Clip(t.Columns), t.ProcessingTime), t.Site); ok {
			step.ProcessingTime = all[len(all)-1].Name
		}
	}
	if t.EventTime == nil {
		if t.Idle != 0 {
			r.refuse(t.Site, "source %q has IdleAfter but no Watermark", t.Name)
		}
		return
	}
	candidates := step.Declared
	if i := candidates.Index(t.EventTime.Field.Name); i >= 0 {
		candidates = candidates[i : i+1]
	}
	declared := scopeOf(&plan.Source{Properties: plan.Properties{Schema: candidates}})
	when := r.env(declared).value(t.EventTime, t.Site)
	r.duration(t.Site, "the watermark's delay", t.Delay, false)
	r.duration(t.Site, "the idle time", t.Idle, false)
	if when == nil {
		return
	}
	step.EventTime = when.Column
	step.Declared[step.Declared.Index(when.Column)].NotNull = true
	if !step.Complete {
		step.Watermark = &plan.Watermark{Delay: t.Delay, Idle: t.Idle}
	}
}
