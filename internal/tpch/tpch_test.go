//go:build cgo

package tpch_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	_ "github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
	"github.com/egret/egret/internal/tpch"
)

func TestDuckDB(t *testing.T) { checkAnswers(t, "duckdb") }

func TestSpark(t *testing.T) {
	enginetest.Long(t)
	checkAnswers(t, "spark")
}

func TestFlink(t *testing.T) {
	enginetest.Long(t)
	checkAnswers(t, "flink")
}

// checkAnswers takes both the data and the answers from DuckDB's tpch extension.
func checkAnswers(t *testing.T, name string) {
	dir := enginetest.Dir(t)
	backend, err := backends.Open(enginetest.Profile(t, name))
	must(t, err)
	defer backend.Close()
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CALL dbgen(sf = 0.01)")
	must(t, err)

	queries := tpch.Queries(func(table string, columns []expr.Column) connectors.Source {
		var casts []string
		for _, c := range columns {
			casts = append(casts, fmt.Sprintf("CAST(%[1]s AS %[2]s) AS %[1]s", c.Field().Name, c.Field().Type))
		}
		path := filepath.Join(dir, table+".parquet")
		_, err := db.ExecContext(t.Context(), fmt.Sprintf("COPY (SELECT %s FROM %s) TO '%s'", strings.Join(casts, ", "), table, path))
		must(t, err)
		return connectors.Files{Path: path, Format: connectors.Parquet{}, Bounded: true}
	})
	for i, query := range queries {
		t.Run(fmt.Sprintf("q%d", i+1), func(t *testing.T) {
			var answer string
			must(t, db.QueryRowContext(t.Context(), "SELECT answer FROM tpch_answers() WHERE scale_factor = 0.01 AND query_nr = ?", i+1).Scan(&answer))
			want := strings.Split(strings.TrimSuffix(answer, "\n"), "\n")[1:] // The first line is a header.
			got, err := backend.Rows(enginetest.Context(t), query)
			must(t, err)
			if len(got) != len(want) {
				t.Fatalf("got %d rows, want %d: %v\n%s", len(got), len(want), got, answer)
			}
			for j, row := range got {
				if !slices.EqualFunc(row, strings.Split(want[j], "|"), agrees) {
					t.Fatalf("row %d is %v, want %s", j, row, want[j])
				}
			}
		})
	}
}

func agrees(got types.Value, want string) bool {
	switch {
	case got.IsNull():
		return want == "" || want == "NULL"
	case got.Type().IsFloat():
		f, err := strconv.ParseFloat(want, 64)
		return err == nil && math.Abs(got.Float()-f) <= 1e-9*math.Abs(f)
	case got.Type().IsNumeric():
		a, _ := new(big.Rat).SetString(got.Text())
		b, ok := new(big.Rat).SetString(want)
		return ok && a.Cmp(b) == 0
	default:
		return got.Text() == want
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
