//go:build cgo

package duckdb_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func zipped(text string) string {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return data.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		first  = `{"id":1,"name":"a,b","at":"2024-03-01T09:15:00Z"}`
		second = `{"id":2,"name":null,"at":"2024-03-01T09:15:00.25Z"}`
		rows   = "1,\"a,b\",2024-03-01T09:15:00Z\n2,,2024-03-01T09:15:00.25Z\n"
	)
	json, csv := connectors.JSON{}, connectors.CSV{}
	for file, c := range map[string]struct {
		format  connectors.Format
		content string
	}{
		"clean.json":           {json, lines(first, second)},
		"windows.json":         {json, "\uFEFF" + first + "\r\n\r\n  \r\n  " + second},
		"zipped.json.gz":       {json, zipped("\uFEFF"+first+"\n") + zipped(second)},
		"f[1]*?'%.json":        {json, lines(first, second)},
		"loose.json":           {json, lines(`{"extra":[{}],"at":"2024-03-01 11:15:00+02:00","id":"1","name":"a\u002cb"}`, `{"id":2.0,"at":"2024-03-01 09:15:00.250000999"}`)},
		"epoch.json":           {connectors.JSON{Epoch: connectors.Milliseconds}, lines(`{"id":1,"name":"a,b","at":1709284500000}`, `{"id":2,"at":"1709284500250"}`)},
		"nanoseconds.json":     {connectors.JSON{Epoch: connectors.Nanoseconds}, lines(`{"id":1,"name":"a,b","at":1709284500000000000}`, `{"id":2,"at":1709284500250000999}`)},
		"clean.csv":            {csv, "id,name,at\n" + rows},
		"spreadsheet.csv":      {csv, "\uFEFF\"ID\", Name ,AT\r\n\r\n" + strings.TrimSpace(strings.ReplaceAll(rows, "\n", "\r\n"))},
		"zipped.csv.gz":        {csv, zipped("id,name,at\n" + rows)},
		"reordered.csv":        {csv, "at,note,name,id\n2024-03-01T09:15:00Z,\"two\n\"\"lines\"\"\",\"a,b\",\"1\",\r\n2024-03-01T09:15:00.25Z,5\" caf\xe9,, 2\n"},
		"titled semicolon.csv": {connectors.CSV{Separator: ";", Skip: 2}, "The \"report\n\nid;name;at\n1;a,b;2024-03-01T09:15:00Z\n2;;2024-03-01T09:15:00.25Z\n"},
		"bare.csv":             {connectors.CSV{NoHeader: true}, "\uFEFF" + rows},
		"marked.csv":           {connectors.CSV{Null: `\N`}, "id,name,at\n" + strings.Replace(rows, ",,", `,\N,`, 1)},
	} {
		t.Run(file, func(t *testing.T) {
			p := newPlace(t)
			for _, other := range []string{"f1xy'%.json", ".hidden", "_SUCCESS", "next.json.tmp", file + "~"} {
				p.write(other, "not a record\n")
			}
			p.write(file, c.content)
			p.age(file, time.Hour)
			table := expr.CreateSource("in", connectors.Files{Path: p.path("in", file), Format: c.format}, id, name, at)
			for _, mode := range []backends.Mode{backends.Batch, backends.Once} {
				p.gives(table, mode, `1 "a,b" 2024-03-01T09:15:00.000000Z`, `2 NULL 2024-03-01T09:15:00.250000Z`)
			}
		})
	}
}

func TestFoldersAndGlobs(t *testing.T) {
	p := newPlace(t)
	for file, content := range map[string]string{
		"a.json": `{"id":1}`, "part-0": `{"id":2}`, "deep/er/b.json": `{"id":3}`, "empty.json": "",
		".hidden.json": "x", "_temporary/c.json": "x", "d.json.tmp": "x", "a.json~": "x",
	} {
		p.write(file, content)
	}
	source := func(path string) expr.Table { return expr.CreateSource("in", connectors.Files{Path: path}, id) }
	p.gives(source(p.path("in")), backends.Batch, "1", "2", "3")
	p.gives(source(p.path("in", "*.json")), backends.Batch, "1")
	p.gives(source(p.path("i?", "d*p")), backends.Batch, "3")
	_, err := p.collect(source(p.path("in", "*.csv")), backends.Batch)
	p.says(err, "no file matches")
	_, err = p.collect(source(p.path("ni")), backends.Stream)
	p.says(err, `source "in"`, "ni does not exist")
}

func TestBadRecordsNameTheirPlace(t *testing.T) {
	good := event(1, 1)
	json, csv := connectors.JSON{}, connectors.CSV{}
	const header, row = "at,id,list\n", "2024-03-01,1,\n"
	for title, c := range map[string]struct {
		format               connectors.Format
		content              string
		line                 int
		field, value, reason string
	}{
		"cut short":        {json, "\uFEFF" + lines(good, "", `{"id":`, good), 3, "", `{"id":`, "is not valid JSON"},
		"two objects":      {json, lines(good, good+good, good), 2, "", good + good, "is not valid JSON"},
		"bare NaN":         {json, lines(good, `{"at":"2024-03-01","x":NaN}`, good), 2, "", `{"at":"2024-03-01","x":NaN}`, "is not valid JSON"},
		"trailing comma":   {json, lines(good, `{"at":"2024-03-01",}`, good), 2, "", `{"at":"2024-03-01",}`, "is not valid JSON"},
		"half a pair":      {json, lines(good, `{"at":"\ud83d"}`, good), 2, "", `{"at":"\ud83d"}`, "surrogate pair"},
		"not an object":    {json, lines(good, "null", good), 2, "", "null", "is not a JSON object"},
		"not UTF-8":        {json, lines(good, "{\"x\":\"\xe9\"}", good), 2, "", "{\"x\":\"\xe9\"}", "is not UTF-8"},
		"fraction":         {json, lines(good, `{"at":"2024-03-01","id":1.7}`, good), 2, "id", "1.7", "is not a valid int64"},
		"bool for int":     {json, lines(good, `{"at":"2024-03-01","id":true}`, good), 2, "id", "true", "is not a valid int64"},
		"no event time":    {json, lines(good, `{"id":2}`, good), 2, "at", "", "is missing"},
		"broken time":      {json, lines(good, `{"at":"soon"}`, good), 2, "at", "soon", "is not a valid time"},
		"undeclared epoch": {json, lines(good, `{"at":1709284500}`, good), 2, "at", "1709284500", "epoch unit"},
		"inside a list":    {json, lines(good, `{"at":"2024-03-01","list":[1,"x"]}`, good), 2, "list", `[1,"x"]`, "is not a valid array<int32>"},
		"not a list":       {json, lines(good, `{"at":"2024-03-01","list":"x"}`, good), 2, "list", "x", "is not a valid array<int32>"},
		"short row":        {csv, header + "2024-03-01,1,\"[1,\n2]\"\n2024-03-01,2\n" + row, 4, "", "2024-03-01,2", "has 2 of the 3 fields"},
		"long row":         {csv, header + row + "2024-03-01,1,,5\n" + row, 3, "", "2024-03-01,1,,5", "more than the 3 fields"},
		"stray quote":      {csv, header + row + "\"a\"b,1,\n" + row, 3, "", `"a"b,1,`, "after a closing quote"},
		"csv value":        {csv, header + row + "\n2024-03-01,x,\n" + row, 4, "id", "x", "is not a valid int64"},
	} {
		t.Run(title, func(t *testing.T) {
			p := newPlace(t)
			p.write("a", c.content)
			files := p.in(c.format)
			table := func() expr.Table {
				list := col.Array("list", col.Int32("element"))
				return expr.CreateSource("in", files, at, id, list).Watermark(at, 0).Filter(at.NotNull(), id.NotNull().Or(list.IsNull())).Select(id)
			}
			_, err := p.collect(table(), backends.Once)
			bad, ok := errors.AsType[*backends.BadRecordError](err)
			if !ok || !strings.Contains(bad.Reason, c.reason) {
				t.Fatalf("got %v, want a bad record that %s", err, c.reason)
			}
			want := &backends.BadRecordError{Source: "in", Position: fmt.Sprint(p.path("in", "a"), ":", c.line), Field: c.field, Value: c.value, Reason: bad.Reason}
			if diff := cmp.Diff(want, bad); diff != "" {
				t.Error(diff)
			}
			if status := p.status(); status.State != backends.Failed || !strings.Contains(status.Cause, want.Position) {
				t.Errorf("the status is %+v", status)
			}

			files.BadRecords = connectors.Skip
			p.gives(table(), backends.Once, "1", "1")
			if status := p.status(); *status.BadRows != 1 || *status.RowsIn != 2 || !strings.Contains(p.logged.String(), want.Position) {
				t.Errorf("counted %d bad and %d good, and logged %s", *status.BadRows, *status.RowsIn, p.logged)
			}
		})
	}
}

func TestBadRowsOfABatchCountOnce(t *testing.T) {
	p := newPlace(t)
	p.write("a", lines("oops", "oops"))
	p.gives(ids(connectors.Files{Path: p.path("in"), BadRecords: connectors.Skip}), backends.Batch)
	if status := p.status(); *status.BadRows != 2 || *status.RowsIn != 0 {
		t.Errorf("counted %d bad and %d good", *status.BadRows, *status.RowsIn)
	}
}

func TestUnusedFieldsAreNotChecked(t *testing.T) {
	p := newPlace(t)
	p.write("a", lines(`{"id":1,"n":"many"}`))
	p.gives(expr.CreateSource("in", p.in(nil), id, n).Select(id), backends.Batch, "1")
}

func TestAmbiguousFilesNameTheCause(t *testing.T) {
	json, csv := connectors.JSON{}, connectors.CSV{}
	for want, c := range map[string]struct {
		format  connectors.Format
		content string
	}{
		`set the CSV separator to ";"`:                {csv, "\"id\";\"amount\"\n1;2\n"},
		`line 3, so set the CSV skip to 2`:            {csv, "Report\n\nid,amount\n1,2\n"},
		`to "\t", and the header is on line 2`:        {csv, "sep=\t\nid\tamount\n1\t2\n"},
		`has no column "amount"`:                      {csv, "id,price\n1,2\n"},
		`two columns named "id"`:                      {csv, "id,amount,ID\n1,2,3\n"},
		`bare carriage return`:                        {csv, "id,amount\r1,2\r"},
		`quote that is never closed`:                  {csv, "id,amount\n1,\"2\n3,4\n"},
		`UTF-16`:                                      {csv, "\xff\xfei\x00d\x00"},
		`the field "amount", but they have "Amount"`:  {json, lines(`{"id":1,"Amount":2}`)},
		`the field "amount", but they have "ammount"`: {json, lines(`{"id":1,"ammount":2}`)},
		`each record must be one whole object`:        {json, "[\n" + `{"id":1,"amount":2}` + "\n]\n"},
		`a:2: is larger than the limit of 16 MiB`:     {json, lines(`{"id":1}`, `{"x":"`+strings.Repeat("x", 17<<20)+`"}`)},
		`is not a Parquet file`:                       {connectors.Parquet{}, "id,amount\n"},
		`is cut short: it has no Parquet footer`:      {connectors.Parquet{}, "PAR1 and no more"},
	} {
		t.Run(want, func(t *testing.T) {
			p := newPlace(t)
			p.write("a", c.content)
			_, err := p.collect(expr.CreateSource("in", p.in(c.format), id, col.Int64("amount")), backends.Batch)
			p.says(err, want)
		})
	}
}

func TestFieldThatNoRecordHasIsReported(t *testing.T) {
	p := newPlace(t)
	p.write("a", lines(`{"id":1,"label":"x"}`))
	table := expr.CreateSource("in", p.in(nil), id, name)
	p.gives(table, backends.Once, "1 NULL")
	if notes := fmt.Sprint(p.status().Notes); !strings.Contains(notes, `"name"`) || !strings.Contains(p.logged.String(), "field=name") {
		t.Errorf("the notes are %s, and the log is %s", notes, p.logged)
	}
}

func TestRowOfSeparatorsIsEmptyOnlyIfItCannotBeData(t *testing.T) {
	p := newPlace(t)
	p.write("a", "at\tid\n\t\n2024-03-01\t1\n")
	table := expr.CreateSource("in", p.in(connectors.CSV{Separator: "\t"}), at, id)
	p.gives(table.Select(id), backends.Batch, "NULL", "1")
	p.gives(perMinute(table.Watermark(at, 0)), backends.Batch, "0 1")
}

func TestTextFilesKeepEveryLine(t *testing.T) {
	p := newPlace(t)
	p.write("a.txt", "\uFEFF one \r\n\n\"two\"")
	p.gives(expr.CreateSource("in", p.in(connectors.Text{}), name), backends.Batch, `" one "`, `""`, `"\"two\""`)
}

func TestMendedFileLosesAndRepeatsNothing(t *testing.T) {
	p := newPlace(t)
	job := jobOf(perMinute(expr.CreateSource("in", p.in(nil), at, id).Watermark(at, time.Second)), connectors.Files{Path: p.path("out")})
	p.write("a", lines(event(0, 1), event(70, 2)))
	p.must(p.run(job, backends.Once))
	p.write("b", lines(event(80, 4), "oops", event(130, 16)))
	p.write("c", lines(event(200, 32)))
	p.says(p.run(job, backends.Once), p.path("in", "b")+":2")
	p.write("b", lines(event(80, 4), event(90, 8), event(130, 16)))
	p.must(p.run(job, backends.Once))
	p.must(p.run(job, backends.Once))
	p.same(p.written("out"), `{"minute":0,"n":1}`, `{"minute":1,"n":14}`, `{"minute":2,"n":16}`)
}

func TestGrowingFileIsFollowed(t *testing.T) {
	for file, c := range map[string]struct {
		format connectors.Format
		parts  [3]string
	}{
		"a.json":    {connectors.JSON{}, [3]string{"{\"id\":1,\"n\":1}\n{\"id\":2,", "\"n\":2}", "\n{\"id\":3,\"n\":3}\n"}},
		"a.csv":     {connectors.CSV{}, [3]string{"n,id\n1,1\n2", ",2", "\r\n3,3\n"}},
		"a.json.gz": {connectors.JSON{}, [3]string{zipped("{\"id\":1,\"n\":1}\n") + zipped("{\"id\":2,\"n\":2}\n")[:12], zipped("{\"id\":2,\"n\":2}\n")[12:], zipped("{\"id\":3,\"n\":3}\n")}},
	} {
		t.Run(file, func(t *testing.T) {
			p := newPlace(t)
			table := expr.CreateSource("in", p.in(c.format), id, n)
			p.write(file, "")
			p.gives(table, backends.Once)
			for i, part := range c.parts {
				p.append(file, part)
				p.age(file, time.Duration(5-i)*time.Second)
				p.gives(table, backends.Once, fmt.Sprint(i+1, i+1))
				if noted := len(p.status().Notes) > 0; noted != (i == 0) {
					t.Errorf("after part %d the notes are %q", i, p.status().Notes)
				}
			}
			p.gives(table, backends.Once)
		})
	}
}

func TestFileChangesAreNeverSilent(t *testing.T) {
	p := newPlace(t)
	table := expr.CreateSource("in", p.in(connectors.CSV{}), id, n)
	fails := func(parts ...string) {
		t.Helper()
		_, err := p.collect(table, backends.Once)
		p.says(err, parts...)
	}
	p.write("a", "id,n\n1,1")
	p.age("a", time.Hour)
	p.gives(table, backends.Once, "1 1")
	p.age("a", time.Minute)
	p.gives(table, backends.Once)
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		p.must(os.Rename(p.path("in", names[0]), p.path("in", names[1])))
		p.gives(table, backends.Once)
	}
	p.append("a", "0\n")
	fails("a:2", "has grown since")
	p.write("a", "id,n\n2,2\n3,3\n")
	fails("has changed in the part that was already read")

	// Once a file has been seen to go, its name may be used again.
	p.must(os.Remove(p.path("in", "a")))
	p.gives(table, backends.Once)
	p.write("a", "id,n\n2,2\n3")
	p.gives(table, backends.Once, "2 2")
	p.age("a", time.Hour)
	fails("a:3", "has 1 of the 2 fields")
}

// Files that wait together have no order, so none may make another's rows late,
// even when they take several batches.
func TestWaitingFilesLoseNoRow(t *testing.T) {
	p := newPlace(t)
	padding := strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 160)
	for i, minute := range []int{3, 2, 0, 1} {
		file := fmt.Sprint("file", i)
		p.write(file, lines(event(minute*60, 1))+padding+lines(event(minute*60+59, 2)))
		p.age(file, time.Duration(10-i)*time.Minute)
	}
	p.gives(perMinute(expr.CreateSource("in", p.in(nil), at, id).Watermark(at, time.Second)), backends.Once, "0 3", "1 3", "2 3")
	if late := *p.status().LateRows; late != 0 {
		t.Errorf("%d rows were late", late)
	}
}

func TestRowsKeepTheirOrder(t *testing.T) {
	p := newPlace(t)
	var records []string
	for i := range 300_000 { // several blocks, which threads share
		records = append(records, fmt.Sprintf(`{"id":%d}`, i))
	}
	p.write("a", lines(records...))
	p.must(p.run(jobOf(ids(p.in(nil)), connectors.Files{Path: p.path("out")}), backends.Once))
	if !slices.Equal(p.written("out"), records) {
		t.Error("the rows came out in another order")
	}
}

func TestLineNumbersHoldAcrossBatchesAndRestarts(t *testing.T) {
	p := newPlace(t)
	table := expr.CreateSource("in", p.in(nil), id)
	const count = 280
	content := strings.Repeat(`{"id":1}`+strings.Repeat(" ", 1<<20)+"\n", count)
	p.write("a", content+"oops\n")
	before, err := p.collect(table, backends.Once)
	p.says(err, fmt.Sprint("a:", count+1))
	_, err = p.collect(table, backends.Once)
	p.says(err, fmt.Sprint("a:", count+1))
	p.write("a", content+`{"id":1}`)
	after, err := p.collect(table, backends.Once)
	if p.must(err); len(before) == 0 || len(before)+len(after) != count+1 {
		t.Errorf("got %d rows and then %d, want some and %d in all", len(before), len(after), count+1)
	}
}
