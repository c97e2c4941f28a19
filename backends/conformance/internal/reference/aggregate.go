package reference

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// reduce computes an aggregate over rows.
func (w wobble) reduce(x *plan.Expr, in table) (types.Value, error) {
	var operands [][]types.Value
	var values []types.Value
	for _, row := range in.rows {
		args, err := w.over(in.schema, row).values(x.Args)
		if err != nil {
			return types.Value{}, err
		}
		if x.Op != op.CountRows && !slices.ContainsFunc(args, types.Value.IsNull) {
			operands, values = append(operands, args), append(values, args[0])
		}
	}
	byOrder := func(a, b []types.Value) int { return cmp.Or(Compare(a[1], b[1]), Compare(a[0], b[0])) }
	switch {
	case x.Op == op.CountRows:
		return types.Int64Value(int64(len(in.rows))), nil
	case x.Op == op.Count:
		return types.Int64Value(int64(len(values))), nil
	case x.Op == op.CountDistinct, x.Op == op.ApproxCountDistinct:
		return types.Int64Value(int64(len(distinct(values)))), nil
	case len(values) == 0, x.Op == op.Variance && len(values) == 1:
		return types.Null(x.Type), nil
	case x.Op == op.Min:
		return slices.MinFunc(values, Compare), nil
	case x.Op == op.Max:
		return slices.MaxFunc(values, Compare), nil
	case x.Op == op.First:
		return slices.MinFunc(operands, byOrder)[0], nil
	case x.Op == op.Last:
		return slices.MaxFunc(operands, byOrder)[0], nil
	case x.Op == op.Collect:
		return types.NestedValue(x.Type, sorted(values)...), nil
	case x.Type.IsFloat():
		return w.reduceFloats(x.Op, values), nil
	}
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, exact(v))
	}
	return fitOrStop(sum, x.Type)
}

func (w wobble) reduceFloats(o *op.Op, values []types.Value) types.Value {
	n := float64(len(values))
	var sum, magnitude float64
	exactSum := true // Small multiples of 1/1024 add up alike in any order.
	for _, v := range values {
		sum, magnitude = sum+v.Float(), magnitude+math.Abs(v.Float())
		exactSum = exactSum && math.Mod(v.Float(), 1.0/1024) == 0 && magnitude < 1<<40
	}
	if exactSum {
		magnitude = 0
	}
	switch o {
	case op.Sum:
		return w.apply(o, types.Float64Value(sum), magnitude)
	case op.Mean:
		return w.apply(o, types.Float64Value(sum/n), max(magnitude, math.Abs(sum))/n)
	}
	var squares float64
	for _, v := range values {
		squares += (v.Float() - sum/n) * (v.Float() - sum/n)
	}
	if o == op.Variance {
		n--
	}
	return w.apply(o, types.Float64Value(squares/n), squares/n)
}

// aggregate computes a [plan.Aggregate].
func (w wobble) aggregate(n *plan.Aggregate, in table) ([]types.Row, error) {
	groups := in.groups(n.Keys)
	if len(n.Keys) == 0 && len(groups) == 0 && n.Bounded {
		groups = []table{in}
	}
	var rows []types.Row
	for _, group := range groups {
		var row types.Row
		for _, key := range n.Keys {
			row = append(row, group.at(0, key))
		}
		for _, out := range n.Calls {
			v, err := w.reduce(out.Expr, group)
			if err != nil {
				return nil, err
			}
			row = append(row, v)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// frames computes a [plan.Over].
func (w wobble) frames(n *plan.Over, in table) ([]types.Row, error) {
	var rows []types.Row
	for _, partition := range in.groups(n.Keys) {
		partition = partition.sorted(slices.Concat(n.Order, n.Ties))
		for i, row := range partition.rows {
			row = slices.Clone(row)
			for _, out := range n.Calls {
				v, err := w.framed(n, out.Expr, partition, i)
				if err != nil {
					return nil, err
				}
				row = append(row, v)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// framed computes one call for row i of a sorted partition.
func (w wobble) framed(n *plan.Over, x *plan.Expr, partition table, i int) (types.Value, error) {
	order := partition.order(n.Order)
	before := partition.rows[:slices.IndexFunc(partition.rows, func(row types.Row) bool { return order(row, partition.rows[i]) == 0 })]
	switch x.Op {
	case op.RowNumber:
		return types.Int64Value(int64(i + 1)), nil
	case op.Rank:
		return types.Int64Value(int64(len(before) + 1)), nil
	case op.DenseRank:
		peers := slices.CompactFunc(slices.Clone(before), func(a, b types.Row) bool { return order(a, b) == 0 })
		return types.Int64Value(int64(len(peers) + 1)), nil
	case op.Lag, op.Lead:
		distance := int(x.Args[1].Value.Int())
		if x.Op == op.Lag {
			distance = -distance
		}
		if j := i + distance; j >= 0 && j < len(partition.rows) {
			return w.over(partition.schema, partition.rows[j]).value(x.Args[0])
		}
		return types.Null(x.Type), nil
	}
	frame := table{schema: partition.schema}
	for j, row := range partition.rows {
		ahead := int64(j - i)
		if !n.Frame.Rows {
			ahead = partition.distance(n.Order, i, j)
		}
		if (n.Frame.Preceding == plan.Unlimited || -ahead <= n.Frame.Preceding) && (n.Frame.Following == plan.Unlimited || ahead <= n.Frame.Following) {
			frame.rows = append(frame.rows, row)
		}
	}
	return w.reduce(x, frame)
}

// distance is how far row j follows row i in a range. Only times and integers
// that are not NULL can be a measurable distance apart.
func (t table) distance(order []plan.SortKey, i, j int) int64 {
	direction := int64(t.order(order)(t.rows[j], t.rows[i]))
	if direction == 0 {
		return 0
	}
	a, b := t.at(i, order[0].Column), t.at(j, order[0].Column)
	switch {
	case len(order) > 1 || a.IsNull() || b.IsNull():
	case a.Type() == types.Time:
		return direction * max(a.Time().UnixMilli()-b.Time().UnixMilli(), b.Time().UnixMilli()-a.Time().UnixMilli())
	case a.Type().IsInteger():
		return direction * max(a.Int()-b.Int(), b.Int()-a.Int())
	}
	return direction * math.MaxInt64
}
