//go:build cgo

package engine

import (
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/record"
)

// decodedRecords hands over blocks that Go has decoded.
func (in *input) decodedRecords(decoder *codec.Decoder, blocks []*codec.Block, position func(block int, place int64) string) records {
	const worthSharing = 4096
	rows, size := 0, 0
	for _, block := range blocks {
		rows, size = rows+block.Rows(), size+block.Size()
	}
	return records{
		Load: decoder.Load, decoder: decoder, decoded: blocks, blocks: len(blocks), size: size, small: rows < worthSharing, position: position,
		feed: &duck.Feed{Columns: decoder.Columns, Blocks: len(blocks), Open: func(i int) func(*duck.Row) bool { return in.scan(blocks[i].Block, i) }},
	}
}

func (in *input) scan(block *record.Block, number int) func(*duck.Row) bool {
	at, rows := 0, block.Rows()
	cells := block.Kinds()[:len(block.Kinds())-2]
	place, state := len(cells), len(cells)+1
	return func(row *duck.Row) bool {
		if at == rows {
			return false
		}
		row.SetInt64(0, in.seq(number, int(block.Int(at, place))))
		row.SetInt64(1, block.Int(at, state))
		for cell, kind := range cells {
			switch column := 2 + cell; {
			case block.IsNull(at, cell):
				row.SetNull(column)
			case kind == record.AsText:
				row.SetBytes(column, block.Text(at, cell))
			case kind == record.AsFloat32 || kind == record.AsFloat64:
				row.SetFloat64(column, block.Float(at, cell))
			default:
				row.SetInt64(column, block.Int(at, cell))
			}
		}
		at++
		return true
	}
}

// release lets later blocks have the memory of the decoded ones.
func (r records) release() {
	for _, block := range r.decoded {
		block.Release()
	}
}
