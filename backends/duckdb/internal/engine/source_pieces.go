//go:build cgo

package engine

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/folder"
)

// The most bytes of files in one batch. Parquet holds far more rows to the byte.
const (
	textBatchBytes    = 256 << 20
	parquetBatchBytes = 16 << 20
)

// A piece is a run of a text file's records, decoded, or else a whole Parquet file.
type piece struct {
	File *folder.File
	// line is the number of the line that the block starts on.
	line  int64
	block *codec.Block
}

// readAhead is a read that goes on while DuckDB works on the batch before it,
// much of which, such as planning and committing, leaves cores idle.
type readAhead struct {
	cancel context.CancelFunc
	done   chan struct{}
	pieces []*piece
	err    error
}

func (r *filesReader) readAhead(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	ahead, budget := &readAhead{cancel: cancel, done: make(chan struct{})}, r.budget
	r.ahead = ahead
	go func() {
		defer close(ahead.done)
		defer cancel()
		ahead.pieces, ahead.err = r.readPieces(ctx, budget)
	}()
}

func (r *filesReader) nextPieces(ctx context.Context) ([]*piece, error) {
	ahead := r.ahead
	if ahead == nil {
		return r.readPieces(ctx, r.budget)
	}
	<-ahead.done
	r.ahead = nil
	return ahead.pieces, ahead.err
}

// readPieces reads a batch's worth of the folder, and decodes it on all cores.
func (r *filesReader) readPieces(ctx context.Context, budget int) (pieces []*piece, err error) {
	if r.parquet() {
		err = r.folder.Read(ctx, parquetBatchBytes, r.alike, func(whole folder.Piece) bool {
			pieces = append(pieces, &piece{File: whole.File})
			return true
		})
		return pieces, err
	}
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	var size atomic.Int64
	err = r.folder.Read(ctx, textBatchBytes, r.alike, func(text folder.Piece) bool {
		next := new(piece)
		decode := r.decoding(text, next)
		pieces = append(pieces, next)
		decoders.Go(func() error {
			decode()
			size.Add(int64(next.block.Size()))
			return nil
		})
		return size.Load() < int64(budget)
	})
	_ = decoders.Wait() // none fails
	return pieces, err
}

// decoding returns the work of decoding text into a piece, which any goroutine may do.
func (r *filesReader) decoding(text folder.Piece, into *piece) func() {
	into.File, into.line = text.File, text.Line
	decoder := r.decoder(text.File)
	var folders [][]byte
	for _, column := range r.folderColumns(text.File) {
		value, _ := text.File.Partition(column)
		folders = append(folders, value)
	}
	return func() {
		into.block = decoder.DecodeFile(text.Data, text.Splitter, folders)
		text.Release()
	}
}
