package risingwave_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// standIn holds a streaming program in PostgreSQL, as tables and plain views.
// That shows which rows its queries give once all input is in. It shows nothing
// of when RisingWave emits them, nor that its planner accepts them.
type standIn struct {
	t    *testing.T
	conn *pgx.Conn
}

// respellings put PostgreSQL's words in the place of those that it lacks.
var respellings = []struct{ pattern, replacement string }{
	{`\nEMIT ON WINDOW CLOSE| FOR SYSTEM_TIME AS OF PROCTIME\(\)|,\n  WATERMARK FOR .*| APPEND ONLY`, ""},
	{`(?s)^CREATE SINK (.*)\nWITH \(\n  connector.*`, "CREATE VIEW $1"},
	{`^CREATE MATERIALIZED VIEW`, "CREATE VIEW"},
	{`^CREATE INDEX \w+`, "CREATE INDEX"},
	{`TUMBLE\((\w+), ([^,]+), (INTERVAL '[^']+')`, "HOP($1, $2, $3, $3"},
	{`HOP\((\w+), ([^,]+), (INTERVAL '[^']+'), (INTERVAL '[^']+')\)`, "HOP($1, $2, $3, $4, INTERVAL '0')"},
	{
		`HOP\((\w+), ([^,]+), (INTERVAL '[^']+'), (INTERVAL '[^']+'), (INTERVAL '[^']+')\)`,
		"(SELECT *, window_start + $4 AS window_end FROM $1, DATE_BIN($3, $2, 'epoch'::TIMESTAMPTZ + $5) AS latest_start, " +
			"GENERATE_SERIES(latest_start - $4 + $3, latest_start, $3) AS window_start) AS windows",
	},
	{
		`(?s)PARTITION BY (\w+) ORDER BY sort_time SESSION WITH GAP (INTERVAL '[^']+')(.*?)FROM filled`,
		"PARTITION BY $1, session_id${3}FROM (SELECT *, COUNT(*) FILTER (WHERE opens) OVER (PARTITION BY $1 ORDER BY sort_time) AS session_id " +
			"FROM (SELECT *, sort_time - LAG(sort_time) OVER (PARTITION BY $1 ORDER BY sort_time) >= $2 AS opens FROM filled) AS gaps) AS numbered",
	},
	{` ORDER BY sort_time SESSION WITH GAP INTERVAL '[^']+'`, ", session_id"},
	{`FIRST_VALUE\((.*) IGNORE NULLS\)`, "MIN($1)"},
	{`LAST_VALUE\(`, "MAX("},
	{`ARRAY_SUM\(ARRAY_AGG\((\w+)\)( OVER \([^)]*\))?\)`, "SUM($1)$2"},
}

func newStandIn(t *testing.T, job expr.Job) standIn {
	t.Helper()
	compiled, err := backends.Compile(job, onPostgres(t), backends.RunOptions{})
	must(t, err)
	program, _ := compiled.Program.(*lower.Program)
	conn, err := pgx.Connect(t.Context(), onPostgres(t).Address+"&timezone=UTC&search_path=pg_temp&default_query_exec_mode=simple_protocol")
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close(enginetest.Context(t))) })
	s := standIn{t, conn}
	for _, statement := range program.Setup {
		sql := statement.SQL
		for _, r := range respellings {
			sql = regexp.MustCompile(r.pattern).ReplaceAllString(sql, r.replacement)
		}
		if statement.Creates.Kind == lower.Source {
			sql = sourceAsView(statement.Creates.Name, sql)
		}
		s.exec(sql)
	}
	for _, insert := range program.Feed {
		s.exec(insert)
	}
	return s
}

// sourceAsView reads the table records, with a Kafka source's generated columns.
func sourceAsView(name, source string) string {
	columns := "*"
	for _, generated := range regexp.MustCompile(`(?m)^  (\w+) [A-Z\[\]]+ AS (.*?),?$`).FindAllStringSubmatch(source, -1) {
		columns += ", " + generated[2] + " AS " + generated[1]
	}
	return "CREATE TABLE records (record_key BYTEA, payload BYTEA, record_partition TEXT DEFAULT '0', record_offset TEXT); " +
		"CREATE VIEW " + name + " AS SELECT " + columns + " FROM records"
}

func (s standIn) exec(sql string) {
	s.t.Helper()
	if _, err := s.conn.PgConn().Exec(s.t.Context(), sql).ReadAll(); err != nil {
		s.t.Fatalf("%v in:\n%.4000s", err, sql)
	}
}

// produce adds records, each a value or key=>value. A missing value is a tombstone.
func (s standIn) produce(records ...string) {
	for offset, record := range records {
		var key []byte
		value := []byte(record)
		if before, after, keyed := strings.Cut(record, "=>"); keyed {
			key, value = []byte(before), append([]byte(nil), after...)
		}
		_, err := s.conn.Exec(s.t.Context(), "INSERT INTO records (record_key, payload, record_offset) VALUES ($1, $2, $3)", key, value, fmt.Sprint(offset))
		must(s.t, err)
	}
}

// texts returns each row of a query as PostgreSQL writes a record, sorted.
func (s standIn) texts(query string) []string {
	s.t.Helper()
	rows, _ := s.conn.Query(s.t.Context(), "SELECT CAST(q AS TEXT) FROM ("+query+") AS q ORDER BY 1")
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(s.t, err)
	return texts
}

// discarding sends a table to the sink "result", which the stand-in makes a view.
func discarding(table expr.Table) expr.Job {
	return expr.NewJob("j", expr.CreateSink("result", table, connectors.Discard{}))
}

// rows returns the result, in the types of the row like.
func (s standIn) rows(like types.Row) (all []types.Row) {
	s.t.Helper()
	results, err := s.conn.PgConn().Exec(s.t.Context(), "SELECT * FROM result").ReadAll()
	must(s.t, err)
	for _, cells := range results[0].Rows {
		row := make(types.Row, len(cells))
		for i, cell := range cells {
			t, text := like[i].Type(), string(cell)
			switch number, _ := types.ParseDecimal(text); {
			case cell == nil:
				row[i] = types.Null(t)
			case t == types.Time:
				instant, _ := time.Parse(time.DateTime+"Z07", text)
				row[i] = types.TimeValue(instant)
			case t.IsNumeric():
				row[i], err = number.Convert(t)
				must(s.t, err)
			default:
				row[i] = types.StringValue(text)
			}
		}
		all = append(all, row)
	}
	return all
}
