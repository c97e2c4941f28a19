package delta_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/flink"
	_ "github.com/egret/egret/backends/risingwave"
	"github.com/egret/egret/backends/spark/delta"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/enginetest"
)

var (
	id      = col.Int64("id")
	owner   = col.String("owner")
	balance = col.Int64("balance")
)

type account struct {
	ID      int64  `egret:"id"`
	Owner   string `egret:"owner"`
	Balance int64  `egret:"balance"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func mentions(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	t.Helper()
	backend, err := backends.Open(profile)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

func server(t *testing.T, settings ...string) *backends.Backend {
	profile := enginetest.Profile(t, "spark")
	profile.Settings["spark.sql.sources.parallelPartitionDiscovery.parallelism"] = "2" // a vacuum's tasks
	// Delta runs many small queries of its own, which cost more to compile than to run.
	profile.Settings["spark.sql.codegen.wholeStage"], profile.Settings["spark.sql.adaptive.enabled"] = "false", "false"
	for setting := range slices.Chunk(settings, 2) {
		profile.Settings[setting[0]] = setting[1]
	}
	return open(t, profile)
}

func into(name string, rows expr.Table, table delta.Table) expr.Job {
	return expr.NewJob(name, expr.CreateSink("out", rows, table))
}

func write(t *testing.T, backend *backends.Backend, table delta.Table, rows ...account) {
	t.Helper()
	must(t, backend.Run(enginetest.Context(t), into(enginetest.Name(t), expr.FromStructs("rows", rows), table), backends.RunOptions{Mode: backends.Batch}))
}

// read returns the rows of each table, from one query.
func read(t *testing.T, backend *backends.Backend, tables ...expr.Table) [][]string {
	t.Helper()
	var tagged []expr.Table
	for i, table := range tables {
		tagged = append(tagged, table.Select(lit.Int(int64(i)).As("table"), id, owner, balance))
	}
	rows, err := backend.Rows(enginetest.Context(t), tagged[0].Union(tagged[1:]...))
	must(t, err)
	out := make([][]string, len(tables))
	for _, row := range rows {
		i := row[0].Int()
		out[i] = append(out[i], fmt.Sprintf("%d %s %s", row[1].Int(), row[2].Text(), row[3].Text()))
		slices.Sort(out[i])
	}
	return out
}

func history(t *testing.T, backend *backends.Backend, table delta.Table) (commits []delta.Commit, operations []string) {
	t.Helper()
	commits, err := backends.Collect[delta.Commit](enginetest.Context(t), backend, table.History().OrderBy(col.Int64("version").Asc()))
	must(t, err)
	for _, commit := range commits {
		operations = append(operations, commit.Operation)
	}
	return commits, operations
}

func dataFiles(t *testing.T, table delta.Table) (n int) {
	t.Helper()
	entries, err := os.ReadDir(table.Path)
	must(t, err)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".parquet") {
			n++
		}
	}
	return n
}

func TestWriteMergeHistoryRestoreAndVacuum(t *testing.T) {
	t.Parallel()
	ctx, backend := enginetest.Context(t), server(t)
	table := delta.Table{Path: filepath.Join(enginetest.Dir(t), "it's {0} accounts")}
	write(t, backend, table, account{1, "ann", 10}, account{2, "bob", 20}, account{3, "cy", 30}, account{4, "di", 40})
	first := []string{"1 ann 10", "2 bob 20", "3 cy 30", "4 di 40"}

	payments := expr.FromStructs("payments", []account{{1, "", 5}, {2, "", -20}, {5, "o'e", 7}, {6, "fay", 0}})
	accounts := table.Target(id, owner, balance)
	sum := balance.Of(accounts.Rows).Add(balance.Of(payments))
	merged, err := accounts.Merge(ctx, backend, payments, id.Of(accounts.Rows).Eq(id.Of(payments)),
		delta.WhenMatched(sum.Eq(lit.Int(0))).Delete(),
		delta.WhenMatched().Update(balance.Set(sum)),
		delta.WhenNotMatched(balance.Gt(lit.Int(0))).InsertAll(),
		delta.WhenNotMatched().Insert(id, owner.Set(owner.Upper()), balance.Set(lit.Int(-1))),
		delta.WhenNotMatchedBySource(id.Eq(lit.Int(3))).Update(owner.Set(lit.String("idle"))),
	)
	must(t, err)
	equal(t, "merged", merged, delta.Merged{Inserted: 2, Updated: 2, Deleted: 1})

	restored, err := table.Restore(ctx, backend, delta.Version(0))
	must(t, err)
	if restored.FilesRemoved == 0 || restored.FilesRestored == 0 {
		t.Errorf("restored %+v", restored)
	}
	commits, operations := history(t, backend, table)
	equal(t, "one commit for each change", operations, []string{"WRITE", "MERGE", "RESTORE"})
	second := []string{"1 ann 15", "3 idle 30", "4 di 40", "5 o'e 7", "6 FAY -1"}
	equal(t, "versions", read(t, backend,
		accounts.Rows, table.ScanAt(delta.Version(1), id, owner, balance), table.ScanAt(delta.AsOf(commits[1].Time), id, owner, balance),
	), [][]string{first, second, second})

	before := dataFiles(t, table)
	mentions(t, table.VacuumKeeping(ctx, backend, 0), "retention")
	equal(t, "files after a refused vacuum", dataFiles(t, table), before)
	must(t, table.VacuumKeeping(ctx, server(t, "spark.databricks.delta.retentionDurationCheck.enabled", "false"), 0))
	equal(t, "files after a vacuum", dataFiles(t, table), before-int(restored.FilesRemoved))
	equal(t, "rows after a vacuum", read(t, backend, accounts.Rows), [][]string{first})
}

// named returns a table of the catalog that is dropped when the test ends.
func named(t *testing.T, backend *backends.Backend) delta.Table {
	ctx, table := enginetest.Context(t), delta.Table{Database: "default", Name: enginetest.Name(t)}
	t.Cleanup(func() { drop(ctx, t, backend, table.Name) })
	return table
}

func drop(ctx context.Context, t *testing.T, backend *backends.Backend, table string) {
	// Spark runs this while it analyses the query, and only then misses the column.
	script := op.SQL{For: "spark", Text: "EXECUTE IMMEDIATE 'DROP TABLE IF EXISTS " + table + "'"}
	_, err := backend.Rows(ctx, expr.Extension{Name: "drop", Columns: []expr.Column{id}, Implementations: []op.Implementation{script}}.Table())
	mentions(t, err, "UNRESOLVED_COLUMN")
}

func TestUpdateDeleteOptimizeAndCloneByName(t *testing.T) {
	t.Parallel()
	ctx, backend := enginetest.Context(t), server(t)
	table := named(t, backend)
	table.PartitionBy = []string{"owner"}
	write(t, backend, table, account{1, "ann", 10}, account{2, "ann", 0}, account{3, "ann", 30}, account{4, "bob", 40})
	accounts := table.Target(id, owner, balance)

	// Division by zero is NULL, where Spark's own would fail.
	updated, err := accounts.Update(ctx, backend, lit.Int(100).Div(balance).Gt(lit.Int(3)), balance.Set(balance.Add(id)))
	must(t, err)
	deleted, err := accounts.Delete(ctx, backend, balance.Eq(lit.Int(0)))
	must(t, err)
	equal(t, "rows updated and deleted", []int64{updated, deleted}, []int64{2, 1})
	must(t, accounts.OptimizeWhere(ctx, backend, owner.Eq(lit.String("ann")), id))

	clone := delta.Table{Path: filepath.Join(enginetest.Dir(t), "clone")}
	must(t, table.Clone(ctx, backend, clone, delta.CloneOptions{At: delta.Version(1), Properties: map[string]string{"purpose": "test"}}))
	equal(t, "rows", read(t, backend, accounts.Rows, clone.Scan(id, owner, balance)),
		[][]string{{"1 ann 11", "3 ann 33", "4 bob 40"}, {"1 ann 11", "2 ann 0", "3 ann 33", "4 bob 40"}})

	details, err := backends.Collect[delta.Details](ctx, backend, clone.Detail())
	must(t, err)
	if len(details) != 1 || details[0].Properties["purpose"] != "test" || !slices.Equal(details[0].PartitionBy, table.PartitionBy) {
		t.Errorf("details of the clone: %+v", details)
	}
	_, operations := history(t, backend, table)
	equal(t, "one commit for each change", operations[1:], []string{"UPDATE", "DELETE", "OPTIMIZE"})
}

func TestAStreamFromDeltaToDeltaResumes(t *testing.T) {
	t.Parallel()
	ctx, backend := enginetest.Context(t), server(t)
	from, to := delta.Table{Path: filepath.Join(enginetest.Dir(t), "from")}, named(t, backend)
	rich := expr.CreateSource("accounts", from, id, owner, balance).Filter(balance.Gt(lit.Int(10)))
	job := expr.NewJob(enginetest.Name(t), expr.CreateSink("rich", rich, to))
	t.Cleanup(func() { _ = backend.Drop(ctx, job.Name()) })

	for _, rows := range [][]account{{{1, "ann", 10}, {2, "bob", 20}}, {{3, "cy", 30}}} {
		write(t, backend, from, rows...)
		must(t, backend.Run(ctx, job, backends.RunOptions{Mode: backends.Once}))
	}
	equal(t, "rows", read(t, backend, to.Scan(id, owner, balance)), [][]string{{"2 bob 20", "3 cy 30"}})
}

// twoAccounts begins a long test.
func twoAccounts(t *testing.T) (context.Context, *backends.Backend, delta.Table) {
	enginetest.Long(t)
	t.Parallel()
	backend, table := server(t), delta.Table{Path: filepath.Join(enginetest.Dir(t), "accounts")}
	write(t, backend, table, account{1, "ann", 10}, account{2, "bob", 20})
	return enginetest.Context(t), backend, table
}

func TestMergingATableIntoItself(t *testing.T) {
	ctx, backend, table := twoAccounts(t)
	accounts := table.Target(id, owner, balance)
	doubled := accounts.Rows.Filter(id.Eq(lit.Int(1))).Mutate(balance.Set(balance.Mul(lit.Int(2)))).View()
	_, err := accounts.Merge(ctx, backend, doubled, id.Of(accounts.Rows).Eq(id.Of(doubled)),
		delta.WhenMatched().UpdateAll(), delta.WhenNotMatchedBySource().Delete())
	must(t, err)
	equal(t, "rows", read(t, backend, accounts.Rows), [][]string{{"1 ann 20"}})
}

// The server's JVM is not in UTC.
func TestRestoringAndCloningAtATime(t *testing.T) {
	ctx, backend, table := twoAccounts(t)
	between := time.Now()
	write(t, backend, table, account{3, "cy", 30})
	clone := named(t, backend)
	must(t, table.Clone(ctx, backend, clone, delta.CloneOptions{At: delta.AsOf(between), Replace: true}))
	_, err := table.Restore(ctx, backend, delta.AsOf(between.Add(-time.Hour)))
	mentions(t, err, "history begins after")
	_, err = table.Restore(ctx, backend, delta.AsOf(between))
	must(t, err)

	first := []string{"1 ann 10", "2 bob 20"}
	equal(t, "rows", read(t, backend,
		table.Scan(id, owner, balance), expr.CreateSource("clone", clone, id, owner, balance), clone.ScanAt(delta.Version(0), id, owner, balance),
	), [][]string{first, first, first})
}

func TestMaintenanceKeepsTheRowsAndRecentFiles(t *testing.T) {
	ctx, backend, table := twoAccounts(t)
	write(t, backend, table, account{3, "cy", 30})
	before := dataFiles(t, table)
	must(t, table.Optimize(ctx, backend))
	must(t, table.Vacuum(ctx, backend))
	equal(t, "files", dataFiles(t, table), before+1)
	equal(t, "rows", read(t, backend, table.Scan(id, owner, balance)), [][]string{{"1 ann 10", "2 bob 20", "3 cy 30"}})
}

func TestAStreamFailsAtADelete(t *testing.T) {
	ctx, backend, table := twoAccounts(t)
	job := expr.NewJob(enginetest.Name(t), expr.CreateSink("out", expr.CreateSource("in", table, id), connectors.Discard{}))
	t.Cleanup(func() { _ = backend.Drop(ctx, job.Name()) })
	must(t, backend.Run(ctx, job, backends.RunOptions{Mode: backends.Once}))
	_, err := table.Target(id).Delete(ctx, backend, lit.Bool(true))
	must(t, err)
	mentions(t, backend.Run(ctx, job, backends.RunOptions{Mode: backends.Once}), "DELTA_SOURCE")
}

func TestMistakesAreRefusedBeforeConnecting(t *testing.T) {
	ctx, table := t.Context(), delta.Table{Path: "/lake/accounts"}
	backend := open(t, backends.Profile{Backend: "spark", Address: fmt.Sprintf("sc://127.0.0.1:%d", enginetest.FreePort(t))})
	accounts, payments := table.Target(id, balance), expr.FromStructs("payments", []account{{}})
	remove := func(target delta.Target, where expr.Operand[expr.Bool]) error {
		_, err := target.Delete(ctx, backend, where)
		return err
	}
	merge := func(on expr.Bool, clauses ...delta.Clause) error {
		_, err := accounts.Merge(ctx, backend, payments, on, clauses...)
		return err
	}
	always, sameID := lit.Bool(true), id.Of(accounts.Rows).Eq(id.Of(payments))
	_, restore := table.Restore(ctx, backend, delta.Snapshot{})
	_, update := accounts.Update(ctx, backend, always)
	_, scan := backend.Rows(ctx, delta.Table{}.Scan(id))
	_, elsewhere := open(t, backends.Profile{Backend: "flink"}).Rows(ctx, table.History())
	for want, err := range map[string]error{
		`no column "owner"`:               remove(accounts, owner.IsNull()),
		"is missing":                      remove(accounts, nil),
		"must come from one row":          remove(accounts, id.Gt(expr.Scalar(payments, id.Max()))),
		"is relative":                     remove(delta.Table{Path: "accounts"}.Target(id), always),
		`"id" is ambiguous`:               merge(id.Gt(lit.Int(0)), delta.WhenMatched().Delete()),
		"does not reach":                  merge(sameID, delta.WhenNotMatched().Insert(id.Of(accounts.Rows))),
		"at least one clause":             merge(sameID),
		"a version or a time":             restore,
		"column":                          update,
		"a path or a name":                scan,
		"negative":                        table.VacuumKeeping(ctx, backend, -1),
		"backquote":                       table.Clone(ctx, backend, delta.Table{Path: "/lake/a`b"}, delta.CloneOptions{}),
		"delta history of /lake/accounts": elsewhere,
	} {
		mentions(t, err, "delta_test.go:")
		if mentions(t, err, want); !errors.Is(err, backends.ErrRefused) {
			t.Errorf("%v is no refusal", err)
		}
	}
}

func TestWhichBackendsTakeTheConnector(t *testing.T) {
	topic, table := expr.CreateSource("in", connectors.Kafka{Topic: "in"}, id, balance), delta.Table{Path: "/lake/a b"}
	compile := func(backend string, job expr.Job) (*backends.Compiled, error) {
		return backends.Compile(job, backends.Profile{Backend: backend}, backends.RunOptions{})
	}
	compiled, err := compile("spark", into("j", topic, table))
	must(t, err)
	equal(t, "guarantee", compiled.Program.Guarantee("out"), backends.ExactlyOnce)

	compiled, err = compile("risingwave", into("j", topic, table))
	must(t, err)
	for _, option := range []string{"'deltalake'", "'file:///lake/a%20b'", "is_exactly_once", "'append-only'"} {
		if program := compiled.Program.String(); !strings.Contains(program, option) {
			t.Errorf("%s is not in:\n%s", option, program)
		}
	}

	_, err = compile("flink", into("j", topic, table))
	mentions(t, err, "only spark and risingwave write")
	_, err = compile("risingwave", into("j", expr.CreateSource("in", table, id), table))
	mentions(t, err, "only spark reads")
	_, err = compile("risingwave", into("j", topic, delta.Table{Name: "accounts"}))
	mentions(t, err, "only by its path")
	if _, err = compile("spark", into("j", topic.GroupBy(id).Agg(balance.Set(balance.Sum())), table)); !errors.Is(err, backends.ErrRefused) {
		t.Errorf("a result that is revised: got %v, want a refusal", err)
	}
}
