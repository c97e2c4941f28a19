package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/tree"
)

// joining is two tables side by side, with no column name in common.
type joining struct {
	site        plan.Site
	left, right *stage
	// both sees the left's columns, then from index split the right's.
	both  *scope
	split int
	keys  []plan.Pair
	rest  []*plan.Expr
	// keysOnly is set for a join that can have no other condition than its keys.
	keysOnly bool
	// onRight holds the right step's column names.
	onRight map[string]bool
}

// beside puts right next to the columns of left, whose step and names are in st.
func beside(left *scope, st *stage, right *scope, tables [2]tree.Table, site plan.Site) *joining {
	names := st.namer()
	clashes := false
	for _, field := range right.node.Props().Schema {
		clashes = clashes || names[fold(field.Name)] > 0
	}
	if clashes {
		right = project(right.node, site, passing(right.columns), names)
	}
	j := &joining{site: site, left: st, right: newStage(right.node, site), both: &scope{}, split: len(left.columns), onRight: map[string]bool{}}
	j.right.names = names.Reserve(right.node.Props().Schema)
	for _, field := range right.node.Props().Schema {
		j.onRight[field.Name] = true
	}
	for i, s := range []*scope{left, right} {
		for _, c := range s.columns {
			marked := c.as(c.ref)
			if !c.shadowed {
				marked.sides = &side{table: tables[i], name: c.name, next: c.sides}
			}
			// Nobody asked for two window times, so the left one stands.
			marked.shadowed = c.shadowed || (i == 1 && c.hidden && len(left.named(c.name)) > 0)
			j.both.columns = append(j.both.columns, marked)
		}
	}
	return j
}

// sides reports which sides e reads.
func (j *joining) sides(e *plan.Expr) (left, right bool) {
	e.Visit(func(e *plan.Expr) {
		if e.IsColumn() {
			left, right = left || !j.onRight[e.Column], right || j.onRight[e.Column]
		}
	})
	return left, right
}

// pair returns a and b as a left and a right column, if each reads just one side.
func (j *joining) pair(a, b *plan.Expr) (plan.Pair, bool) {
	aLeft, aRight := j.sides(a)
	bLeft, bRight := j.sides(b)
	if aLeft == aRight || bLeft == bRight || aLeft == bLeft {
		return plan.Pair{}, false
	}
	if aRight {
		a, b = b, a
	}
	return plan.Pair{Left: j.left.column("key", a).Column, Right: j.right.column("key", b).Column}, true
}

// require adds a term to the condition.
func (j *joining) require(term *plan.Expr) {
	if !j.keysOnly && j.alignsTimes(term) {
		// The join's span is read from the term. As numbers, the times also make a key to hash by.
		unit := plan.Text(string(op.UnitMillisecond))
		j.rest = append(j.rest, term)
		term = plan.Call(op.Eq, plan.Call(op.ToEpoch, term.Args[0], unit), plan.Call(op.ToEpoch, term.Args[1], unit))
	}
	if term.Op == op.Eq {
		if key, ok := j.pair(term.Args[0], term.Args[1]); ok {
			j.addKey(key)
			return
		}
	}
	j.rest = append(j.rest, term)
}

// alignsTimes reports whether a term equates the times of two append-only
// streams, with a constant added to either or both.
func (j *joining) alignsTimes(term *plan.Expr) bool {
	if term.Op != op.Eq || (term.Args[0].IsColumn() && term.Args[1].IsColumn()) {
		return false
	}
	a, _ := plan.Shifted(term.Args[0])
	b, _ := plan.Shifted(term.Args[1])
	if j.onRight[a] {
		a, b = b, a
	}
	left, right := j.left.node.Props(), j.right.node.Props()
	return left.Carries(a) && right.Carries(b) && !left.Updating && !right.Updating
}

func (j *joining) addKey(key plan.Pair) {
	if !slices.Contains(j.keys, key) {
		j.keys = append(j.keys, key)
	}
}

// on resolves the user's condition, and reports whether it has no mistake.
func (r *resolver) on(j *joining, condition []*tree.Value) bool {
	terms := (&env{resolver: r, scope: j.both, joining: true}).all(r.splitAnd(condition, j.site), j.site)
	for _, term := range terms {
		j.require(term)
	}
	return terms != nil
}

// completeBounds joins like windows on both bounds where the user named one.
func (j *joining) completeBounds() {
	left, right := j.left.node.Props().Bounds, j.right.node.Props().Bounds
	if left == nil || right == nil || left.Window.WindowSpec != right.Window.WindowSpec || left.Window.Kind == plan.Session {
		return
	}
	starts, ends := plan.Pair{Left: left.Start, Right: right.Start}, plan.Pair{Left: left.End, Right: right.End}
	if slices.Contains(j.keys, starts) || slices.Contains(j.keys, ends) {
		j.addKey(starts)
		j.addKey(ends)
	}
}

// step returns the join, whose properties are not derived yet.
func (j *joining) step(kind plan.JoinKind) *plan.Join {
	j.completeBounds()
	step := &plan.Join{Properties: at(j.site), Kind: kind, Left: j.left.flush(), Right: j.right.flush(), Keys: j.keys}
	if slices.ContainsFunc(j.rest, func(e *plan.Expr) bool { return e.MayFail }) && len(j.keys) > 0 {
		// A term that can fail is evaluated only for rows whose keys match.
		matched := step.Condition()
		terms := plan.Conjuncts(conjoin(append([]*plan.Expr{matched}, j.rest...)))
		step.Residual = plan.And(terms[len(plan.Conjuncts(matched)):]...)
	} else if j.rest != nil {
		step.Residual = conjoin(j.rest)
	}
	return step
}

func swap(step *plan.Join) {
	step.Left, step.Right = step.Right, step.Left
	for i, key := range step.Keys {
		step.Keys[i] = plan.Pair{Left: key.Right, Right: key.Left}
	}
}

var joinKinds = map[tree.JoinKind]plan.JoinKind{
	tree.Inner: plan.Inner, tree.Left: plan.Left, tree.Right: plan.Left, tree.Full: plan.Full, tree.Semi: plan.Semi, tree.Anti: plan.Anti,
}

func (r *resolver) join(t *tree.Join, left, right *scope) *scope {
	j := beside(left, newStage(left.node, t.Site), right, [2]tree.Table(t.Inputs), t.Site)
	j.keysOnly = t.AsOf != nil
	ok := r.on(j, t.On)
	if t.AsOf != nil {
		return r.asOf(t, j, ok)
	}
	step := j.step(joinKinds[t.Kind])
	if t.Kind == tree.Inner {
		j.shadowEquated()
	}
	// A lookup has its table on the right.
	if t.Kind == tree.Right || (t.Kind == tree.Inner && left.node.Props().Bounded && !right.node.Props().Bounded) {
		swap(step)
	}
	if t.Kind == tree.Semi || t.Kind == tree.Anti {
		return left.over(plan.Derive(step))
	}
	return j.result(plan.Derive(step))
}

// shadowEquated lets a name that both sides have mean the left's column, where the two are equal.
func (j *joining) shadowEquated() {
	left := &scope{columns: j.both.columns[:j.split]}
	for _, right := range j.both.columns[j.split:] {
		right.shadowed = right.shadowed || slices.ContainsFunc(left.named(right.name), func(c *column) bool {
			return slices.Contains(j.keys, plan.Pair{Left: c.ref.Column, Right: right.ref.Column})
		})
	}
}

// result returns both sides' columns over the join, which may pad them with NULL.
func (j *joining) result(node plan.Node) *scope {
	names := make([]string, len(j.both.columns))
	for i, c := range j.both.columns {
		names[i] = c.ref.Column
	}
	for i, field := range plan.Pick(node.Props().Schema, names) {
		if c := j.both.columns[i]; c.ref.NotNull != field.NotNull {
			c.ref = plan.Column(field)
		}
	}
	return &scope{node: node, columns: j.both.columns}
}

func (r *resolver) asOf(t *tree.Join, j *joining, ok bool) *scope {
	left, right := &scope{columns: j.both.columns[:j.split]}, &scope{columns: j.both.columns[j.split:]}
	when, since := r.env(left).value(t.AsOf[0], t.Site), r.env(right).value(t.AsOf[1], t.Site)
	if !ok || when == nil || since == nil {
		return nil
	}
	if j.rest != nil || j.keys == nil {
		r.refuse(t.Site, "an as-of join takes one or more equalities between its sides, and nothing else").Instead("Filter before or after it")
		return nil
	}
	on := plan.Pair{Left: j.left.column("at", when).Column, Right: j.right.column("since", since).Column}
	step := j.step(joinKinds[t.Kind])
	step.Strategy, step.On = plan.AsOf, on
	if t.Kind == tree.Inner {
		j.shadowEquated()
	}
	if plan.Derive(step); !step.Right.Props().Bounded {
		return j.result(step)
	}
	for _, source := range plan.Origins(step.Right, on.Right) {
		if source.Connector.Reads().Updating {
			r.refuse(t.Site, "a batch reads the changelog %q as the table that it leaves, so the versions that an as-of join needs are gone", source.Name).
				Instead("run the job as a stream")
		}
	}
	expanded := plan.Expand(step)
	expanded.Props().Unique = step.Unique // its steps do not show that a row matches one version at most
	return j.result(expanded)
}
