package translate_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/internal/translate"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheSampleIsUpToDate(t *testing.T) {
	got, err := translate.Package("sample")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(read(t, "sample/egret_funcs.go"), string(got)); diff != "" {
		t.Errorf("run go generate in sample:\n%s", diff)
	}
}

func TestRefusalsNameTheLine(t *testing.T) {
	_, err := translate.Package("testdata/refused")
	if err == nil {
		t.Fatal("nothing was refused")
	}
	got, wanted := strings.Split(err.Error(), "\n"), 0
	for i, line := range strings.Split(read(t, "testdata/refused/refused.go"), "\n") {
		_, want, ok := strings.Cut(line, "// want: ")
		if !ok {
			continue
		}
		wanted++
		place := fmt.Sprintf("refused.go:%d:", i+1)
		if !slices.ContainsFunc(got, func(e string) bool { return strings.Contains(e, place) && strings.Contains(e, want) }) {
			t.Errorf("no error at %s says %q", place, want)
		}
	}
	if len(got) != wanted {
		t.Errorf("want %d errors, got:\n%v", wanted, err)
	}
}
