package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr/types"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("want an error with %q, got %v", part, err)
	}
}

func TestStatistics(t *testing.T) {
	if mean := geometricMean([]float64{0.5, 4, 32}); math.Abs(mean-4) > 1e-9 {
		t.Errorf("the geometric mean is %v, want 4", mean)
	}
	var samples []time.Duration
	for n := 200; n > 0; n-- {
		samples = append(samples, time.Duration(n))
	}
	for p, want := range map[int]time.Duration{50: 100, 99: 198, 100: 200} {
		if got := percentile(samples, p); got != want {
			t.Errorf("p%d is %d, want %d", p, got, want)
		}
	}
	if got := percentile([]time.Duration{3, 1, 2}, 99); got != 3 {
		t.Errorf("p99 of three is %d, want the greatest", got)
	}
}

func TestFlags(t *testing.T) {
	b, err := parseFlags(strings.Fields("-parts nexmark -queries q5,q0 -events 2000 -seed 9 -skew 0.25"))
	must(t, err)
	if len(b.parts) != 1 || b.queries[0].Name != "q5" || b.timed.Count != 2000 || b.checked.Seed != 9 || b.checked.Hot != 0.25 {
		t.Errorf("got %+v", b)
	}
	for args, want := range map[string]string{"-parts storm": "storm", "-queries q99": "q99", "-skew 2": "skew", "-events 0": "events", "q5": "q5"} {
		_, err := parseFlags(strings.Fields(args))
		wantError(t, err, want)
	}
}

func TestEveryQueryIsPairedOrExcused(t *testing.T) {
	for _, query := range queries.All {
		if _, paired := plainQueries[query.Name]; paired == (unpaired[query.Name] != "") {
			t.Errorf("%s needs either plain SQL or a reason", query.Name)
		}
	}
}

func TestComparingChangelogs(t *testing.T) {
	columns := types.Schema{{Name: "id", Type: types.Int64}, {Name: "mean", Type: types.Float64}, {Name: "at", Type: types.Time}, {Name: "note", Type: types.String}}
	read := func(lines ...string) result {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "part"), []byte(strings.Join(lines, "\n")), 0o600))
		r, err := readChangelog(dir, columns)
		must(t, err)
		return r
	}
	const row = `{"id":9007199254740993,"mean":1500000,"at":"2024-03-01T12:00:00.500000Z","note":null}`
	insert := func(row string) string { return `{"before":null,"after":` + row + `}` }
	remove := func(row string) string { return `{"before":` + row + `,"after":null}` }
	with := func(old, replacement string) string { return strings.Replace(row, old, replacement, 1) }
	want := read(insert(row))

	for name, same := range map[string]result{
		"spelled otherwise": read(insert(`{"note":null,"id":9007199254740993,"mean":1.5E6,"at":"2024-03-01T12:00:00.5"}`)),
		"revised":           read(insert(with("1500000", "7")), remove(with("1500000", "7")), insert(row)),
		"closing event":     read(insert(row), insert(with("9007199254740993", "-1"))),
	} {
		if err := sameRows(want, same); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, other := range map[string]result{
		"missing":          read(),
		"repeated":         read(insert(row), insert(row)),
		"extra":            read(insert(row), insert(with("1500000", "7"))),
		"a stray deletion": read(insert(row), remove(with("1500000", "7"))),
		"last digit":       read(insert(with("993", "992"))),
		"float":            read(insert(with("1500000", "1500000.001"))),
		"time":             read(insert(with(".500000", ".501"))),
		"text for NULL":    read(insert(with("null", `"NULL"`))),
	} {
		if sameRows(want, other) == nil {
			t.Errorf("%s: the difference went unseen", name)
		}
	}
	wantError(t, sameRows(read(), read()), "no rows")
}

func TestFlinkJobTime(t *testing.T) {
	for state, want := range map[string]string{"FINISHED": "1.5s <nil>", "FAILED": "0s the Flink job is FAILED: Caused by: no heap\"}"} {
		mux := http.NewServeMux()
		for route, body := range map[string]string{
			"POST /v2/sessions":                        `{"sessionHandle":"s"}`,
			"POST /v2/sessions/s/statements":           `{"operationHandle":"o"}`,
			"GET /v2/sessions/s/operations/o/result/0": `{"resultType":"PAYLOAD","jobID":"j"}`,
			"DELETE /v2/sessions/s":                    `{}`,
			"GET /jobs/j":                              `{"state":"` + state + `","duration":1500}`,
			"GET /jobs/j/exceptions":                   `{"stacktrace":"Failed. Caused by: no heap"}`,
		} {
			mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		}
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		if got := fmt.Sprint(flink{server.URL, server.URL}.run(t.Context(), nil, []string{"INSERT"})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSchedule(t *testing.T) {
	warmUpRows := int(warmUp.Seconds()) * rowsPerSecond
	s := schedule{time.Now().Add(-time.Hour).Truncate(windowSize).UTC(), warmUpRows + 2*rowsPerWindow}
	var answers []answer
	must(t, s.play(t.Context(), func(readings []reading) error {
		for _, r := range readings {
			answers = append(answers, answer{2 * r.N, r.At})
		}
		return nil
	}))
	collect := func(answers []answer) ([]time.Duration, error) {
		return s.collect(s.expected(statelessJob), func() (a answer, err error) {
			if len(answers) == 0 {
				return a, context.DeadlineExceeded
			}
			a, answers = answers[0], answers[1:]
			return a, nil
		})
	}
	samples, err := collect(answers)
	must(t, err)
	if len(samples) != 2*rowsPerWindow || percentile(samples, 1) < 59*time.Minute {
		t.Errorf("want %d samples that count from when they were due, got %d", 2*rowsPerWindow, len(samples))
	}
	if _, err := collect(answers[1:]); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a lost row gave %v", err)
	}
	_, err = collect(append(answers[:1:1], answers...))
	wantError(t, err, "repeated")

	// Sensor 0 sends 0, 100, … 900 in the first window, and the last window stays open.
	windows := s.expected(windowJob)
	if !windows[answer{4500, s.start.Add(windowSize)}] || len(windows) != (s.rows/rowsPerWindow-1)*windowKeys {
		t.Errorf("the %d expected window rows are wrong", len(windows))
	}
}
