package flink

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends/flink/internal/lower"
)

// layouts has Flink read the header of each CSV file, and returns the layouts
// of each source with the most common first.
func (e *engine) layouts(ctx context.Context, program *lower.Program) (map[string][]lower.Layout, error) {
	layouts := map[string][]lower.Layout{}
	for _, query := range program.Headers {
		session, err := e.openForQueries(ctx, "batch", query.Setup)
		if err != nil {
			return nil, err
		}
		files, err := textRows(ctx, session, query.SQL)
		e.close(ctx, session)
		if err != nil {
			return nil, err
		}
		if layouts[query.Source], err = groupHeaders(query, files); err != nil {
			return nil, err
		}
	}
	return layouts, nil
}

// groupHeaders reads the rows of a [lower.HeaderQuery].
func groupHeaders(query lower.HeaderQuery, files [][]string) ([]lower.Layout, error) {
	slices.SortFunc(files, slices.Compare)
	byHeader := map[string]lower.Layout{}
	for _, file := range files {
		path, line, count := file[0], file[1], file[2]
		problem := func(format string, args ...any) error {
			return fmt.Errorf("source %q: %s %s", query.Source, path, fmt.Sprintf(format, args...))
		}
		if count == "0" {
			return nil, problem("has no header that names %s with the separator %q; check the format's separator, or set no_header",
				strings.Join(query.Columns, ", "), query.Format.Comma())
		}
		if count != "1" {
			return nil, problem("has %s lines like its header, and Flink cannot tell which of them are rows", count)
		}
		parser := csv.NewReader(strings.NewReader(strings.TrimPrefix(line, "\uFEFF")))
		parser.Comma = []rune(query.Format.Comma())[0]
		columns, err := parser.Read()
		if err != nil {
			return nil, problem("has a malformed header: %v", err)
		}
		for i, column := range columns {
			columns[i] = strings.ToLower(strings.TrimSpace(column))
		}
		for _, wanted := range query.Columns {
			if i := slices.Index(columns, strings.ToLower(wanted)); i < 0 || slices.Contains(columns[i+1:], columns[i]) {
				return nil, problem("does not name %s just once in its header", wanted)
			}
		}
		key := fmt.Sprintf("%q", columns)
		byHeader[key] = lower.Layout{Columns: columns, Files: append(byHeader[key].Files, path)}
	}
	return slices.SortedFunc(maps.Values(byHeader), func(a, b lower.Layout) int {
		return cmp.Or(cmp.Compare(len(b.Files), len(a.Files)), slices.Compare(a.Files, b.Files))
	}), nil
}
