//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/folder"
	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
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
	// ahead is the next read, while that overlaps with a batch. It then has the folder to itself.
	ahead *readAhead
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

func (r *filesReader) close() {
	if r.ahead != nil {
		r.ahead.cancel()
		<-r.ahead.done
	}
	r.folder.Close()
}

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
	pieces, err := r.nextPieces(ctx)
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
	if p.reached, err = r.reached(ctx); err == nil && p.behind && !r.parquet() {
		r.readAhead(ctx)
	}
	return p, err
}

func (r *filesReader) take(ctx context.Context, pieces []*piece) error {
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
	pieces := make([]*piece, len(files))
	for i, file := range files {
		if pieces[i] = (&piece{File: file}); !r.parquet() {
			r.decoding(r.folder.Peek(file), pieces[i])()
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

func (r *filesReader) records(ctx context.Context, source *plan.Source, pieces []*piece) (records, error) {
	if r.parquet() {
		return r.parquetRecords(ctx, source, pieces)
	}
	blocks := make([]*codec.Block, len(pieces))
	for i, piece := range pieces {
		blocks[i] = piece.block
	}
	return r.decodedRecords(r.decoder(pieces[0].File), blocks, func(block int, lines int64) string {
		return fmt.Sprint(pieces[block].File.Path, ":", pieces[block].line+lines)
	}), nil
}

func (r *filesReader) parquetRecords(ctx context.Context, source *plan.Source, pieces []*piece) (records, error) {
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
	return records{Load: load, blocks: len(pieces), position: func(block int, row int64) string {
		return fmt.Sprint(paths[block], ", row ", row+1)
	}}, nil
}
