package main

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/examples/customtable/tablepb"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Table is the path, on the server, of a file in the custom format.
type Table string

// Scan gives the table's rows.
func (t Table) Scan(columns ...expr.Column) expr.Table {
	scan := spark.Relation(func(*spark.Builder) (proto.Message, error) {
		return &tablepb.Scan{Path: string(t)}, nil
	})
	return expr.Extension{Name: "customtable scan", Columns: columns, Implementations: []op.Implementation{scan}}.Table()
}

// Create writes rows as a new table.
func (t Table) Create(ctx context.Context, backend *backends.Backend, rows expr.Table) error {
	return spark.Command(ctx, backend, spark.Operation{
		Name:   "customtable create",
		Inputs: []expr.Table{rows},
		Message: func(b *spark.Builder) (proto.Message, error) {
			return &tablepb.Create{Path: string(t), Rows: b.Inputs()[0]}, nil
		},
	})
}

// Clone copies the table.
func (t Table) Clone(ctx context.Context, backend *backends.Backend, target Table) error {
	return spark.Command(ctx, backend, spark.Operation{
		Name: "customtable clone",
		Message: func(*spark.Builder) (proto.Message, error) {
			return &tablepb.Clone{Path: string(t), Target: string(target)}, nil
		},
	})
}

// Append adds rows, and returns how many the table then has.
func (t Table) Append(ctx context.Context, backend *backends.Backend, rows expr.Table) (int64, error) {
	type size struct {
		Rows int64 `egret:"rows"`
	}
	sizes, err := spark.Change[size](ctx, backend, spark.Operation{
		Name:   "customtable append",
		Inputs: []expr.Table{rows},
		Message: func(b *spark.Builder) (proto.Message, error) {
			return &tablepb.Append{Path: string(t), Rows: b.Inputs()[0]}, nil
		},
	})
	if err != nil {
		return 0, err
	}
	return sizes[0].Rows, nil
}

var unescape = &op.Function{
	Name: "unescape", Params: []types.Type{types.String}, Result: types.String,
	Implementations: []op.Implementation{
		spark.Expression(func(operands [][]byte) (proto.Message, error) { return &tablepb.Unescape{Cell: operands[0]}, nil }),
	},
}

// Unescape is the text that a cell of the format stands for. A malformed one stops the job.
func Unescape(cell expr.Operand[expr.Str]) expr.Str { return expr.Native[expr.Str](unescape, cell) }
