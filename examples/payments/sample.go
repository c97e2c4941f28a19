package main

import (
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// sample is the input when no profile binds another.
var sample = connectors.Rows{Stream: true, Rows: []types.Row{
	payment(0, 5, 1001, 120.50, 0, 1),
	payment(0, 18, 1002, 35.25, 1, 2),
	payment(0, 42, 1003, 80.00, 0, 1),
	payment(1, 3, 1004, 14.75, 1, 3),
	payment(0, 57, 1005, 9.50, 1, 2), // Out of order, but within the watermark delay.
	payment(1, 15, 1006, 210.00, 0, 1),
	payment(1, 38, 1007, 64.25, 0, 3),
	payment(1, 56, 1008, 18.00, 1, 1),
	payment(2, 11, 1009, 42.50, 1, 2),
	payment(2, 34, 1010, 7.25, 0, 2),
}}

func payment(minute, second int, order int64, amount float64, platform, province int32) types.Row {
	return types.Row{
		types.TimeValue(time.Date(2024, time.March, 1, 12, minute, second, 0, time.UTC)),
		types.Int64Value(order), types.Float64Value(amount), types.Int32Value(platform), types.Int32Value(province),
	}
}
