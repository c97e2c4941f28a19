package backends

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestRecordsSaveLoadAndDelete(t *testing.T) {
	records := Records{Dir: filepath.Join(t.TempDir(), "new")}
	want := Record{Format: RecordFormat, Job: "j", Steps: []Step{{"step", "ab"}}, Engine: map[string]string{"savepoint": "s3://x"}}
	if err := records.Save(want); err != nil {
		t.Fatal(err)
	}
	if got, err := records.Load("j"); err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := errors.Join(records.Delete("j"), records.Delete("j")); err != nil {
		t.Error(err)
	}
	if _, err := records.Load("j"); !errors.Is(err, ErrNotFound) {
		t.Errorf("after Delete, Load gave %v", err)
	}
}

func TestParseRecordRefusesANewerFormat(t *testing.T) {
	_, err := ParseRecord([]byte(`{"steps": "reshaped", "format": 2, "job": "j"}`))
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
	for _, damaged := range []string{``, `{}`, `{"format": 1, "steps": 3}`} {
		if _, err := ParseRecord([]byte(damaged)); err == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}

func TestResumesComparesFingerprintsOnly(t *testing.T) {
	a, b := Step{"a", "1"}, Step{"b", "2"}
	for _, c := range []struct {
		now, saved []Step
		want       string
	}{
		{[]Step{b, {"renamed", "1"}}, []Step{a, b}, ""},
		{[]Step{a, {"b", "3"}}, []Step{a, b}, "b is new or has changed"},
		{[]Step{a, a}, []Step{a}, "a is new or has changed"},
		{[]Step{a}, []Step{a, b}, "b was removed"},
	} {
		got := ""
		if misfit, ok := errors.AsType[*StateError](Record{Steps: c.now}.Resumes(Record{Steps: c.saved})); ok {
			got = misfit.Step + " " + misfit.Reason
		}
		if got != c.want {
			t.Errorf("%v from %v: got %q, want %q", c.now, c.saved, got, c.want)
		}
	}
}

func TestLockAdmitsOneAtATime(t *testing.T) {
	records := Records{Dir: t.TempDir()}
	unlock, err := records.Lock(t.Context(), "j")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := records.Lock(ctx, "j"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second Lock gave %v", err)
	}
	unlock()
	if unlock, err = records.Lock(t.Context(), "j"); err != nil {
		t.Fatal(err)
	}
	unlock()
}

func FuzzAJobNameStaysInItsFolder(f *testing.F) {
	for _, name := range []string{"totals", "", ".", "..", "../x", "a/b", `a\b`, "a\n", "/etc", "a\x00"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if path := filepath.Join("state", name); validateJobName(name) == nil && (filepath.Dir(path) != "state" || filepath.Base(path) != name) {
			t.Errorf("%q was accepted, and leads to %s", name, path)
		}
	})
}
