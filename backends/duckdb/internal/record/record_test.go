package record_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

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

func TestJSONCells(t *testing.T) {
	format, cells := record.NewJSON(), make([][]byte, 3)
	format.Want([]string{"p"}, 0, true)
	format.Want([]string{"q"}, 1, false)
	format.Want([]string{"after", "p"}, 2, false)
	for text, want := range map[string][3]string{
		`{"p":1.10,"q":2.20}`:                     {`1.10`, `2.20`, "NULL"},
		`{"q":"\"p\":1","\u0070" : -1e-30 }`:      {`-1e-30`, `"p":1`, "NULL"},
		`{"p":[1,{"x":2,"y":"3"},true],"q":[ 4]}`: {`["1",{"x":"2","y":"3"},true]`, `[4]`, "NULL"},
		`{"after":{"p":1},"q":null,"p":""}`:       {``, "NULL", `1`},
		`{"after":{"p":1},"after":{"q":2}}`:       {"NULL", "NULL", "NULL"},
		`{"after":null,"q":1,"q":2}`:              {"NULL", `2`, "NULL"},
		`{"q":"\ud83d\ude00\ufffd\\ud800"}`:       {"NULL", "😀\uFFFD\\ud800", "NULL"},
	} {
		if err := format.Split([]byte(text), cells); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		for i, cell := range cells {
			if got := string(cell); got != want[i] && (cell != nil || want[i] != "NULL") {
				t.Errorf("cell %d of %s is %q, want %q", i, text, got, want[i])
			}
		}
	}
}

// FuzzJSON checks a record against encoding/json, after one whose layout it may share.
func FuzzJSON(f *testing.F) {
	const usual = `{"a":12,"b":"x","c":[1]}`
	for _, seed := range []string{
		usual, `{"a":-0.5e3,"b":null,"c":{}}`, `{"a":"\u00e9\n","b":true,"c":"é"}`, `{"a":012,"b":"x","c":[1]}`, `{"a":1,"b":"x","c":[1]}}`,
		`{"a":NaN,"b":"x","c":[1]}`, "{\"a\":1,\"b\":\"\t\",\"c\":[1]}", `{"a":1,"b":"x","c":[1,]}`, `{"a": 1,"b":"x`, ` {} `, `{"a":1,}`, ``,
	} {
		f.Add(usual, seed)
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, text string) {
		format, names, cells := record.NewJSON(), []string{"a", "c"}, make([][]byte, 2)
		for i, name := range names {
			format.Want([]string{name}, i, false)
		}
		_ = format.Split([]byte(before), cells)
		err := format.Split([]byte(text), cells)

		var members map[string]json.RawMessage
		valid := json.Unmarshal(record.TrimBOM([]byte(text)), &members) == nil && members != nil && utf8.ValidString(text)
		if err != nil && strings.Contains(err.Error(), "surrogate") && valid {
			return // encoding/json replaces it
		}
		if valid != (err == nil) {
			t.Fatalf("%q after %q gave the error %v", text, before, err)
		}
		for i, name := range names {
			if want := cellOf(members[name]); valid && !reflect.DeepEqual(cells[i], want) {
				t.Errorf("%s of %q after %q is %q, want %q", name, text, before, cells[i], want)
			}
		}
	})
}

func cellOf(value json.RawMessage) []byte {
	var text *string
	if json.Unmarshal(value, &text) != nil {
		var compact bytes.Buffer
		_ = json.Compact(&compact, value)
		return compact.Bytes()
	} else if text == nil {
		return nil
	}
	return []byte(*text)
}
