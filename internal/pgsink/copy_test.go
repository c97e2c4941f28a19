package pgsink_test

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
	"github.com/egret/egret/internal/pgsink"
)

type appended struct {
	Text  *string   `json:"t"`
	Bytes []byte    `json:"b"`
	Float float64   `json:"f"`
	Flag  bool      `json:"flag"`
	At    time.Time `json:"at"`
}

// A plain table is filled by COPY, and the others by INSERT.
func TestAppendsMeanTheSameInEveryKindOfTable(t *testing.T) {
	const columns = "t text, b bytea, f float8, flag bool, at timestamptz"
	items := []appended{
		{new("a\tb\r\n\\N\\"), []byte{0, '\\', 255}, math.Inf(1), true, time.Date(1969, 12, 31, 23, 59, 59, 1000, time.UTC)},
		{new(`\.`), []byte{}, math.NaN(), false, time.Time{}},
		{new(""), nil, 1e-300, false, time.Time{}},
		{nil, nil, -0.1, false, time.Time{}},
	}
	want := []string{
		`{"t":"","b":null,"f":1e-300,"flag":false,"at":"0001-01-01T00:00:00+00:00"}`,
		`{"t":"\\.","b":"\\x","f":"NaN","flag":false,"at":"0001-01-01T00:00:00+00:00"}`,
		`{"t":"a\tb\r\n\\N\\","b":"\\x005cff","f":"Infinity","flag":true,"at":"1969-12-31T23:59:59.000001+00:00"}`,
		`{"t":null,"b":null,"f":-0.1,"flag":false,"at":"0001-01-01T00:00:00+00:00"}`,
	}
	schema, _ := types.SchemaOf[appended]()
	rows, _ := types.RowsOf(items)
	for name, setUp := range map[string]string{
		"plain":       "",
		"json column": "ALTER TABLE $ ALTER t TYPE jsonb USING NULL",
		"view":        "CREATE VIEW $_front AS SELECT * FROM $",
		"rule":        "CREATE TABLE $_front () INHERITS ($); CREATE RULE r AS ON INSERT TO $_front DO INSTEAD INSERT INTO $ VALUES (NEW.*)",
	} {
		t.Run(name, func(t *testing.T) {
			table := enginetest.NewTable(t, columns)
			if _, err := table.Conn.Exec(t.Context(), strings.ReplaceAll(setUp, "$", table.Name)); err != nil {
				t.Fatal(err)
			}
			config := pgsink.Config{Connector: table.Connector(), Schema: schema}
			config.Password, _ = config.Connector.Password.Reveal(os.LookupEnv)
			if strings.Contains(setUp, "_front") {
				config.Connector.Table += "_front"
			}
			w, err := pgsink.Open(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			defer w.Close()
			if err := w.Write(t.Context(), 1, func(send func([]types.Row, []connectors.Change) error) error { return send(rows, nil) }); err != nil {
				t.Fatal(err)
			}
			var own int
			if err := table.Conn.QueryRow(t.Context(), "SELECT count(*) FROM ONLY "+table.Name).Scan(&own); err != nil || own != len(want) {
				t.Errorf("the table itself has %d rows: %v", own, err)
			}
			if diff := cmp.Diff(want, table.JSON(t), cmpopts.SortSlices(strings.Compare)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
