package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/enginetest"
)

const (
	bom       = "\uFEFF"
	cleanJSON = `{"at":"2024-03-01T09:15:00Z","amount":1.5,"n":7}` + "\n" + `{"at":"2024-03-01T09:15:00.25Z","amount":20,"n":8}` + "\n"
	cleanCSV  = "at,amount,n\n2024-03-01T09:15:00Z,1.5,7\n2024-03-01T09:15:00.25Z,20,8\n"

	reorderedCSV = "n,note,amount,at\n7,\"a,\"\"b\"\"\",1.5,2024-03-01 09:15:00\n8,,20,2024-03-01 09:15:00.25\n"
)

// cleanRows is what every readable file below holds.
var cleanRows = []string{"2024-03-01T09:15:00.000000Z 1.5 7", "2024-03-01T09:15:00.250000Z 20 8"}

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	must(t, errors.Join(err, writer.Close()))
	return packed.String()
}

// readFiles saves files in a new folder and reads them as one bounded source.
func readFiles(t *testing.T, engine *backends.Backend, source connectors.Files, files map[string]string) ([]string, error) {
	t.Helper()
	folder := &program{t: t, dir: enginetest.Dir(t)}
	for name, text := range files {
		folder.write(name, text)
	}
	source.Path, source.Bounded = folder.dir, true
	table := expr.CreateSource("saved", source, col.Time("at"), col.Float64("amount"), col.Int32("n"))
	rows, err := engine.Rows(enginetest.Context(t), table)
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprint(row[0], row[1], row[2])
	}
	return lines, err
}

func TestFilesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	cases := []struct {
		name   string
		format connectors.Format
		files  map[string]string
		// mayRefuse lets a remote engine turn the files down, with a message that has this.
		mayRefuse string
	}{
		{name: "json", format: connectors.JSON{}, files: map[string]string{
			"clean.json":     cleanJSON,
			"windows.json":   bom + replace(cleanJSON, "\n", "\r\n"),
			"blank.json":     "\n" + replace(cleanJSON, "\n", "\n\n\n"),
			"spaces.json":    replace(cleanJSON, "\n", "\n  \n"),
			"unended.json":   strings.TrimSpace(cleanJSON),
			"offsets.json":   replace(cleanJSON, "09:15:00Z", "11:15:00+02:00", "09:15:00.25Z", "04:15:00.250-05:00"),
			"zoneless.json":  replace(cleanJSON, "T", " ", "Z", "", ".25", ".250000000"),
			"quoted.json":    replace(cleanJSON, "1.5", `"1.50"`, ":7", `:"7"`, ":20,", ":2e1,"),
			"extra.json":     replace(cleanJSON, "{", `{ "note": {"n": [1]}, `),
			"packed.json.gz": gzipped(t, cleanJSON),
		}},
		{name: "json epoch", format: connectors.JSON{Epoch: connectors.Milliseconds}, files: map[string]string{
			"millis.json": replace(cleanJSON, `"2024-03-01T09:15:00Z"`, "1709284500000", `"2024-03-01T09:15:00.25Z"`, `"1709284500250"`),
		}},
		{name: "csv", format: connectors.CSV{}, files: map[string]string{
			"clean.csv":     cleanCSV,
			"windows.csv":   bom + replace(cleanCSV, "\n", "\r\n"),
			"blank.csv":     replace(cleanCSV, "\n", "\n\n"),
			"unended.csv":   strings.TrimSpace(cleanCSV),
			"capitals.csv":  replace(cleanCSV, "at,amount,n", "AT,Amount,N"),
			"quoted.csv":    `"` + strings.TrimSuffix(replace(cleanCSV, ",", `","`, "\n", "\"\n\""), `"`),
			"packed.csv.gz": gzipped(t, cleanCSV),
		}},
		{name: "csv reordered", format: connectors.CSV{}, files: map[string]string{"reordered.csv": reorderedCSV}},
		{name: "csv of two orders", format: connectors.CSV{}, files: map[string]string{
			"clean.csv":     cleanCSV,
			"reordered.csv": reorderedCSV,
		}},
		{name: "csv declared", format: connectors.CSV{Separator: ";", Skip: 1}, mayRefuse: "cannot skip", files: map[string]string{
			"titled.csv": "Payments in March\n" + replace(cleanCSV, ",", ";"),
		}},
	}
	eachBackend(t, func(t *testing.T, backend string) {
		engine := open(t, backend)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				var want []string
				for range c.files {
					want = append(want, cleanRows...)
				}
				got, err := readFiles(t, engine, connectors.Files{Format: c.format}, c.files)
				if err != nil && c.mayRefuse != "" && backend != "duckdb" {
					wantMentions(t, err.Error(), c.mayRefuse)
					return
				}
				must(t, err)
				wantLines(t, got, want...)
			})
		}
	})
}

func TestAnOddFileIsNeverMisread(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		engine := open(t, backend)
		for _, c := range []struct {
			name   string
			format connectors.Format
			text   string
			want   []string
		}{
			{"semicolons", connectors.CSV{}, replace(cleanCSV, ",", ";"), []string{"separator"}},
			{"title", connectors.CSV{}, "Payments in March\n" + cleanCSV, []string{"Payments in March"}},
			{"decimal comma", connectors.CSV{}, replace(cleanCSV, "1.5", `"1,5"`), []string{"amount", "1,5"}},
			{"two objects on a line", connectors.JSON{}, replace(cleanJSON, "\n", ""), nil},
			{"bare carriage returns", connectors.JSON{}, replace(cleanJSON, "\n", "\r"), nil},
			{"undeclared epoch", connectors.JSON{}, replace(cleanJSON, `"2024-03-01T09:15:00Z"`, "1709284500"), []string{"at", "1709284500"}},
			{"fraction in an integer", connectors.JSON{}, replace(cleanJSON, ":7", ":7.6"), []string{"n", "7.6"}},
		} {
			t.Run(c.name, func(t *testing.T) {
				got, err := readFiles(t, engine, connectors.Files{Format: c.format}, map[string]string{"a." + c.format.Name(): c.text})
				if err == nil { // Reading it as it was meant is as good.
					wantLines(t, got, cleanRows...)
					return
				}
				wantMentions(t, err.Error(), append(c.want, "saved")...)
			})
		}
	})
}

func TestEveryEngineSkipsTheSameRecords(t *testing.T) {
	const good = `{"at":"2024-03-01T09:15:00Z","amount":1.5,"n":7}`
	bad := []string{
		"not json", good[:20], "42", "null", replace(good, `"`, "'"), good + " trailing", "[" + good + "]",
		replace(good, "03-01", "02-30"), replace(good, "09:15", "25:15"), replace(good, "2024-03-01T09:15:00Z", "01/03/2024"),
		replace(good, "1.5", `"1,5"`), replace(good, "1.5", "true"), replace(good, "1.5", "[1.5]"), replace(good, "1.5", `"1.5f"`),
		replace(good, ":7", ":2147483648"), replace(good, ":7", ":7.5"), replace(good, ":7", `:"0x7"`), replace(good, ":7", `:{"n":7}`),
	}
	// Each bad line has an amount of its own, where it has one, to show which got through.
	for i := range bad {
		bad[i] = strings.Replace(bad[i], ":1.5,", fmt.Sprintf(":%d,", 100+i), 1)
	}
	eachBackend(t, func(t *testing.T, backend string) {
		got, err := readFiles(t, open(t, backend), connectors.Files{BadRecords: connectors.Skip},
			map[string]string{"a.json": strings.Join(bad, "\n") + "\n" + cleanJSON})
		must(t, err)
		wantLines(t, got, cleanRows...)
	})
}

func TestEveryEngineReadsTheEdgesOfJSONAlike(t *testing.T) {
	lines := []string{
		`{"n":1,"x":NaN}`, `{"n":2,}`, `{"n":3e3}`, // Each is a bad record.
		`{"n":0,"n":4}`, `{"n":5,"text":1.50}`,
	}
	eachBackend(t, func(t *testing.T, backend string) {
		folder := &program{t: t, dir: enginetest.Dir(t)}
		folder.write("a.json", strings.Join(lines, "\n")+"\n")
		source := connectors.Files{Path: folder.dir, Bounded: true, BadRecords: connectors.Skip}
		rows, err := open(t, backend).Rows(enginetest.Context(t), expr.CreateSource("saved", source, col.Int64("n"), col.Float64("x"), col.String("text")))
		must(t, err)
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprint(row))
		}
		wantLines(t, got, "[4 NULL NULL]", `[5 NULL "1.50"]`)
	})
}
