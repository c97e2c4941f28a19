package compile

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// limit bounds one measure of a job's size. Together the limits keep compiling,
// and so refusing, within seconds and a gigabyte.
type limit uint8

const (
	steps limit = iota
	width
	columns
	storedColumns
	operands
	nesting
	textBytes
)

var limits = [...]struct {
	most int
	what string
}{
	steps:         {50_000, "steps"},
	width:         {20_000, "columns in one table"},
	columns:       {1_000_000, "columns, summed over its steps"},
	storedColumns: {50_000, "columns, summed over its sources and sinks"},
	operands:      {500_000, "operands in its expressions"},
	nesting:       {20_000, "levels in one expression"},
	textBytes:     {32 << 20, "bytes of names and constants, counted at each use"},
}

// size is how much of each limit a job has used.
type size struct {
	used     [len(limits)]int
	tooLarge bool
}

// within reports whether the job is still within all limits, given one measure of it.
func (c *compilation) within(site plan.Site, l limit, measure int) bool {
	if measure > limits[l].most && !c.tooLarge {
		c.tooLarge = true
		c.refuse(site, "the job has over %d %s", limits[l].most, limits[l].what).Instead("split it into several jobs")
	}
	return !c.tooLarge
}

// spend is within for a measure that adds up over the job.
func (c *compilation) spend(site plan.Site, l limit, amount int) bool {
	c.used[l] += amount
	return c.within(site, l, c.used[l])
}

// spendOnColumns counts the columns of one step, a nested one by its parts.
func (c *compilation) spendOnColumns(site plan.Site, l limit, schema types.Schema) bool {
	parts, text := 0, 0
	for _, field := range schema {
		parts, text = parts+field.Type.Parts(), text+len(field.Name)
	}
	return c.within(site, width, len(schema)) && c.spend(site, l, parts) && c.spend(site, textBytes, text)
}

// spendOnStep counts a step that the compiler adds over input.
func (c *compilation) spendOnStep(site plan.Site, input plan.Node) bool {
	return c.spend(site, steps, 1) && c.spendOnColumns(site, columns, input.Props().Schema)
}

func (c *compilation) spendOnConstant(site plan.Site, v types.Value) bool {
	switch v.Type().Kind() {
	case types.KindString:
		return c.spend(site, textBytes, len(v.Text()))
	case types.KindBytes:
		return c.spend(site, textBytes, len(v.Bytes()))
	}
	for _, elem := range v.Elems() {
		if !c.spend(site, operands, 1) || !c.spendOnConstant(site, elem) {
			return false
		}
	}
	return !c.tooLarge
}
