package tree

// Sources returns every source that a job reads, in subqueries too.
func (j *Job) Sources() []*Source {
	w := walker{tables: map[Table]bool{}, values: map[*Value]bool{}}
	for _, sink := range j.Sinks {
		w.table(sink.Input)
	}
	// Work lists, not recursion: the compiler's limits have not been applied yet.
	var sources []*Source
	for len(w.todo)+len(w.todoValues) > 0 {
		if last := len(w.todoValues) - 1; last >= 0 {
			v := w.todoValues[last]
			w.todoValues = w.todoValues[:last]
			w.value(v.Args...)
			if v.Form != Column {
				w.table(v.Table)
			}
			continue
		}
		t := w.todo[0]
		w.todo = w.todo[1:]
		if source, ok := t.(*Source); ok {
			sources = append(sources, source)
		}
		w.step(t)
	}
	return sources
}

type walker struct {
	tables     map[Table]bool
	values     map[*Value]bool
	todo       []Table
	todoValues []*Value
}

func (w *walker) table(t Table) {
	if t != nil && !w.tables[t] {
		w.tables[t] = true
		w.todo = append(w.todo, t)
	}
}

func (w *walker) value(values ...*Value) {
	for _, v := range values {
		if v != nil && v.Form > Literal && !w.values[v] {
			w.values[v] = true
			w.todoValues = append(w.todoValues, v)
		}
	}
}

// step visits a table's inputs, and the values in which a subquery is allowed.
func (w *walker) step(t Table) {
	for _, input := range t.Base().Inputs {
		w.table(input)
	}
	switch t := t.(type) {
	case *Filter:
		w.value(t.Predicates...)
	case *Select:
		for _, out := range t.Outputs {
			w.value(out.Value)
		}
	}
}
