package pgsink_test

import (
	"os"
	"strings"
	"testing"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
	"github.com/egret/egret/internal/pgsink"
)

func TestTheAdviceMendsTheTable(t *testing.T) {
	table := enginetest.NewTable(t, "other int")
	config := pgsink.Config{Connector: table.Connector(), Key: []string{"Id"}, Schema: types.Schema{
		{Name: "Id", Type: types.Int64}, {Name: `a "price"`, Type: types.Decimal(6, 2)},
		{Name: "tags", Type: types.Array(types.String)}, {Name: "more", Type: types.Map(types.String, types.Time)},
	}}
	config.Connector.Upsert = true
	config.Password, _ = config.Connector.Password.Reveal(os.LookupEnv)
	run := func(statement string) {
		t.Helper()
		if _, err := table.Conn.Exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	for _, advised := range [][]string{{"ALTER TABLE", "CREATE UNIQUE INDEX"}, {"CREATE TABLE"}} {
		for _, want := range advised {
			_, err := pgsink.Open(t.Context(), config)
			if err == nil || !strings.Contains(err.Error(), "run: "+want) {
				t.Fatalf("got %v, want advice to %s", err, want)
			}
			_, statement, _ := strings.Cut(err.Error(), "run: ")
			run(statement)
		}
		w, err := pgsink.Open(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		row := types.Row{types.Int64Value(1), types.Null(types.Decimal(6, 2)), types.NestedValue(config.Schema[2].Type), types.NestedValue(config.Schema[3].Type)}
		err = w.Write(t.Context(), 1, func(send func([]types.Row, []connectors.Change) error) error { return send([]types.Row{row}, nil) })
		if w.Close(); err != nil || len(table.JSON(t)) != 1 {
			t.Fatalf("the table has %s: %v", table.JSON(t), err)
		}
		run("DROP TABLE " + table.Name)
	}
}
