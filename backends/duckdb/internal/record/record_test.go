package record_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/connectors"
)

// FuzzCSV checks that whatever encoding/csv reads as pairs is read alike, and
// that a cut anywhere in the text ends at a record.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n", "\"a\n\"\"b\",\n,\"\"\n", "\"\"\"\",\",\"\nx,y", "a,\"b\"c\n", "5\" pipe,\"x\ny\"\n", "\"open"} {
		f.Add(seed, uint(3))
	}
	names := []string{"a", "b"}
	format := record.NewCSV(connectors.CSV{}, names, names)
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		data, ends := []byte(text), map[int]bool{0: true}
		var got [][]string
		for rest := data; len(rest) > 0; {
			var line []byte
			line, rest, _ = format.Next(rest)
			ends[len(data)-len(rest)] = true
			if cells := make([][]byte, 2); format.Positional().Split(line, cells) == nil {
				got = append(got, []string{string(cells[0]), string(cells[1])})
			}
		}
		if whole := format.Whole(data[:cut%uint(len(data)+1)]); !ends[whole] {
			t.Errorf("%q was cut at %d, inside a record", text, whole)
		}
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = 2
		want, err := reference.ReadAll()
		// encoding/csv drops carriage returns in quotes, and takes any bytes.
		if err == nil && !strings.Contains(text, "\r") && strings.ToValidUTF8(text, "") == text && !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	})
}

func TestExactNumbersAreQuoted(t *testing.T) {
	format, cells := record.JSON{Exact: []string{"p"}}, make([][]byte, 1)
	for text, want := range map[string]string{
		`{"p":1.10,"q":2.20}`:                  `{"p":"1.10","q":2.20}`,
		`{"q":"\"p\":1","\u0070" : -1e-30 }`:   `{"q":"\"p\":1","\u0070" : "-1e-30" }`,
		`{"p":[1,{"x":2,"y":"3"},true],"q":4}`: `{"p":["1",{"x":"2","y":"3"},true],"q":4}`,
		`{"after":{"p":1},"q":2}`:              `{"after":{"p":"1"},"q":2}`,
		`{"p":01}`:                             `{"p":01}`,
	} {
		if err := format.Split([]byte(text), cells); err != nil || string(cells[0]) != want {
			t.Errorf("%s gave %s, %v, want %s", text, cells[0], err, want)
		}
	}
}

// FuzzJSON checks that quoting numbers changes nothing but quotes, and leaves valid JSON valid.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"p":1.5}`, `{"p":[-0,{"p":"\\"}],"q":1}`, `{"p":`, `{"p"::}}]1`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		cells := make([][]byte, 1)
		if len(text) == 0 || text[0] != '{' || (record.JSON{Exact: []string{"p"}}).Split(text, cells) != nil {
			return
		}
		bare := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(`"`), nil) }
		if !bytes.Equal(bare(text), bare(cells[0])) || json.Valid(text) && !json.Valid(cells[0]) {
			t.Errorf("%s gave %s", text, cells[0])
		}
	})
}
