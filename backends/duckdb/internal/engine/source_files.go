//go:build cgo

package engine

import (
	"bytes"
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/folder"
	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// The most bytes of files in one batch. Parquet holds far more rows to the byte.
const (
	textBatchBytes    = 64 << 20
	parquetBatchBytes = 16 << 20
)

type filesReader struct {
	*input
	format  connectors.Format
	folder  *folder.Folder
	durable bool
	total   int64
	// decoders are by the columns that come from a file's folders.
	decoders map[string]*codec.Decoder
	// starts holds the first event time of files that are waiting.
	starts map[*folder.File]steps.Millis
}

func openFiles(ctx context.Context, in *input, files connectors.Files, durable bool) (reader, error) {
	complete := in.Source.Complete
	r := &filesReader{
		input: in, format: files.Encoding(), durable: durable && !complete,
		decoders: map[string]*codec.Decoder{}, starts: map[*folder.File]steps.Millis{},
	}
	saved, err := r.savedPositions(ctx)
	if err != nil {
		return nil, err
	}
	mode := folder.Watch
	if complete {
		mode = folder.Complete
	} else if in.once {
		mode = folder.Once
	}
	var formatOf func(*folder.File) record.Format
	if !r.parquet() {
		formatOf = func(file *folder.File) record.Format { return r.decoder(file).Format }
	}
	if r.folder, err = folder.Open(files.Path, formatOf, mode, saved); err != nil {
		return nil, err
	}
	r.total = r.folder.Unread()
	return r, nil
}

func (r *filesReader) close() { r.folder.Close() }

func (r *filesReader) parquet() bool {
	_, is := r.format.(connectors.Parquet)
	return is
}

func (r *filesReader) savedPositions(ctx context.Context) (map[string]folder.Position, error) {
	saved := map[string]folder.Position{}
	if !r.durable {
		return saved, nil
	}
	return saved, r.db.Scan(ctx, "SELECT name, position FROM egret_files WHERE source = "+codec.Text(r.name()), func(row []driver.Value) error {
		var position folder.Position
		name, errName := url.PathUnescape(row[0].(string))
		errPosition := json.Unmarshal([]byte(row[1].(string)), &position)
		saved[name] = position
		return errors.Join(errName, errPosition)
	})
}

func (r *filesReader) savePositions(files []*folder.File) []string {
	if len(files) == 0 || !r.durable {
		return nil
	}
	source := codec.Text(r.name())
	names, rows := make([]string, len(files)), make([]string, len(files))
	for i, file := range files {
		names[i] = codec.Text(url.PathEscape(file.Name)) // a file's name need not be UTF-8
		rows[i] = "(" + source + ", " + names[i] + ", " + jsonText(file.Position) + ")"
	}
	return []string{
		"DELETE FROM egret_files WHERE source = " + source + " AND name IN (" + strings.Join(names, ", ") + ")",
		"INSERT INTO egret_files VALUES " + strings.Join(rows, ", "),
	}
}

// folderColumns returns the columns that a file's column=value folders fill.
func (r *filesReader) folderColumns(file *folder.File) []string {
	if !strings.Contains(file.Name, "=") {
		return nil
	}
	return slices.DeleteFunc(r.Source.Declared.Names(), func(name string) bool {
		_, found := file.Partition(name)
		return !found
	})
}

func (r *filesReader) alike(a, b *folder.File) bool {
	return slices.Equal(r.folderColumns(a), r.folderColumns(b))
}

func (r *filesReader) decoder(file *folder.File) *codec.Decoder {
	columns := r.folderColumns(file)
	key := strings.Join(columns, "\x00")
	if r.decoders[key] == nil {
		r.decoders[key] = codec.ForFiles(r.Source, r.format, columns)
	}
	return r.decoders[key]
}

func (r *filesReader) read(ctx context.Context) (progress, error) {
	budget := int64(textBatchBytes)
	if r.parquet() {
		budget = parquetBatchBytes
	}
	pieces, err := r.folder.Read(ctx, budget, r.alike)
	if bad, ok := errors.AsType[*folder.RecordError](err); ok {
		err = &backends.BadRecordError{Source: r.name(), Position: fmt.Sprint(bad.Path, ":", bad.Line), Reason: bad.Err.Error()}
	}
	if err == nil && len(pieces) > 0 {
		err = r.take(ctx, pieces)
	}
	if err != nil {
		return progress{}, err
	}
	moved := r.folder.Moved()
	p := progress{moved: len(moved) > 0, save: r.savePositions(moved), behind: len(r.folder.Waiting()) > 0, again: r.folder.NextLook()}
	for _, file := range r.folder.Held() {
		p.notes = append(p.notes, fmt.Sprintf("The end of %s looks unfinished, and is left until its writer completes it.", file.Path))
	}
	if complete := r.Source.Complete; complete || r.once {
		p.done, p.complete = !p.behind, complete && !p.behind
		p.share = new(1 - float64(r.folder.Unread())/float64(max(r.total, 1)))
	}
	if p.behind {
		p.again = time.Now()
	} else if at := r.idleAt(r.state.Heard); !at.IsZero() {
		p.idle = !time.Now().Before(at) && len(p.notes) == 0
	}
	p.reached, err = r.reached(ctx)
	return p, err
}

func (r *filesReader) take(ctx context.Context, pieces []folder.Piece) error {
	records, err := r.records(ctx, r.Source, pieces)
	if err != nil {
		return err
	}
	spans, err := r.load(ctx, records)
	for i, times := range spans {
		file := pieces[i].File
		if delete(r.starts, file); times.latest > steps.Beginning && (file.Latest == nil || *file.Latest < int64(times.latest)) {
			file.Latest = new(int64(times.latest))
		}
	}
	return err
}

// reached treats each unfinished file as a partition, since files that wait
// together have no order among them: the source is no further on than any is.
func (r *filesReader) reached(ctx context.Context) (steps.Millis, error) {
	reached := r.state.Latest
	if r.Source.Watermark == nil {
		return reached, nil
	}
	var unknown []*folder.File
	for _, file := range slices.Concat(r.folder.Waiting(), r.folder.Held()) {
		if start, known := r.starts[file]; known {
			reached = min(reached, start)
		} else if file.Latest != nil && !file.Gone {
			reached = min(reached, steps.Millis(*file.Latest))
		} else {
			unknown = append(unknown, file)
		}
	}
	for len(unknown) > 0 {
		const most = 1000
		count := 1
		for count < min(len(unknown), most) && r.alike(unknown[0], unknown[count]) {
			count++
		}
		for i, start := range r.peekStarts(ctx, unknown[:count]) {
			r.starts[unknown[i]], reached = start, min(reached, start)
		}
		unknown = unknown[count:]
	}
	return reached, ctx.Err()
}

// peekStarts returns the first event time of each file. Where that cannot be
// told it is Beginning, and reading the file will say why.
func (r *filesReader) peekStarts(ctx context.Context, files []*folder.File) []steps.Millis {
	pieces := make([]folder.Piece, len(files))
	for i, file := range files {
		if pieces[i].File = file; !r.parquet() {
			pieces[i] = r.folder.Peek(file)
		}
	}
	source := *r.Source
	if r.parquet() { // which is peeked at whole, so only its times are read
		eventTime, _ := source.Fields.Field(source.EventTime)
		source.Fields = types.Schema{eventTime}
	}
	starts := slices.Repeat([]steps.Millis{steps.Beginning}, len(files))
	if records, err := r.records(ctx, &source, pieces); err == nil {
		spans, _ := r.peek(ctx, &source, records)
		for i, times := range spans {
			if times.earliest < steps.End {
				starts[i] = times.earliest
			}
		}
	}
	return starts
}

func (r *filesReader) records(ctx context.Context, source *plan.Source, pieces []folder.Piece) (records, error) {
	if r.parquet() {
		return r.parquetRecords(ctx, source, pieces)
	}
	decoder := r.decoder(pieces[0].File)
	return records{
		Load: decoder.Load, decoder: decoder, blocks: len(pieces),
		feed:  &duck.Feed{Columns: decoder.Columns, Blocks: len(pieces), Open: func(block int) func(*duck.Row) bool { return r.scan(decoder, pieces[block], block) }},
		texts: texts(decoder.Format, pieces),
		find: func(block int, offset int64) (string, []byte, error) {
			piece := pieces[block]
			line := piece.Line + int64(bytes.Count(piece.Data[:offset], []byte{'\n'}))
			text, _, _ := decoder.Format.Next(piece.Data[offset:])
			return fmt.Sprint(piece.File.Path, ":", line), text, piece.Splitter.Split(text, make([][]byte, decoder.Cells))
		},
	}, nil
}

// scan feeds a piece's records, each numbered by where in the piece it starts.
func (r *filesReader) scan(decoder *codec.Decoder, piece folder.Piece, block int) func(*duck.Row) bool {
	format, rest, cells := decoder.Format, piece.Data, make([][]byte, decoder.Cells)
	for i, column := range r.folderColumns(piece.File) {
		decoder.Extra(cells)[i], _ = piece.File.Partition(column)
	}
	own := cells[:len(cells)-len(decoder.Extra(cells))]
	return func(row *duck.Row) bool {
		for len(rest) > 0 {
			offset := len(piece.Data) - len(rest)
			var text []byte
			if text, rest, _ = format.Next(rest); format.Blank(text) {
				continue
			}
			state := codec.Readable
			if piece.Splitter.Split(text, own) != nil {
				state = codec.Unreadable
				clear(own)
			}
			setCells(row, r.seq(block, offset), state, cells)
			return true
		}
		return false
	}
}

func texts(format record.Format, pieces []folder.Piece) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, piece := range pieces {
			for rest := piece.Data; len(rest) > 0; {
				var text []byte
				if text, rest, _ = format.Next(rest); !yield(text) {
					return
				}
			}
		}
	}
}

func (r *filesReader) parquetRecords(ctx context.Context, source *plan.Source, pieces []folder.Piece) (records, error) {
	paths := make([]string, len(pieces))
	for i, piece := range pieces {
		paths[i] = piece.File.Path
	}
	stored := codec.Parquet(paths, r.blocks)
	stored.Texts = map[string]string{}
	for _, column := range r.folderColumns(pieces[0].File) {
		values := make([][]byte, len(pieces))
		for i, piece := range pieces {
			values[i], _ = piece.File.Partition(column)
		}
		stored.Texts[column] = codec.PerFile(values)
	}
	var err error
	if stored.Schema, err = r.db.Describe(ctx, stored.From); err != nil {
		return records{}, err
	}
	load, err := stored.Load(source)
	if err != nil {
		return records{}, fmt.Errorf("%s: %w", paths[0], err)
	}
	return records{Load: load, blocks: len(pieces), find: func(block int, row int64) (string, []byte, error) {
		return fmt.Sprint(paths[block], ", row ", row+1), nil, nil
	}}, nil
}
