package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/egrettest/golden"
)

func TestPrintsTheTotalsOfTheSample(t *testing.T) {
	t.Chdir(t.TempDir()) // No config.
	var stdout, stderr strings.Builder
	if code := egret.Execute(t.Context(), job(), nil, &stdout, &stderr); code != 0 {
		t.Fatalf("exit code %d: %s", code, &stderr)
	}
	var got []string
	row := regexp.MustCompile(`(12:\d\d):00.*(12:\d\d):00\S*\D+(\d+)\D+([\d.]+)\D+(\d+)`)
	for _, cells := range row.FindAllStringSubmatch(stdout.String(), -1) {
		got = append(got, strings.Join(cells[1:], " "))
	}
	slices.Sort(got)
	want := []string{
		"12:00 12:01 1 200.5 2",
		"12:00 12:01 2 44.75 2",
		"12:01 12:02 1 228 2",
		"12:01 12:02 3 79 2",
		"12:02 12:03 2 49.75 2",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s\nin:\n%s", diff, &stdout)
	}
}

func TestSamplePrograms(t *testing.T) { golden.Check(t, job()) }

func TestKafkaPrograms(t *testing.T) {
	config, err := backends.LoadConfig("egret.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range backends.Names() {
		profile, err := config.Profile(name)
		if err != nil {
			t.Fatal(err)
		}
		if profile.State != "" {
			profile.State = "/var/lib/egret" // In place of a path in this checkout.
		}
		golden.Check(t, job(), golden.Profile(profile), golden.Backends(name))
	}
}

func TestTheReadmeShowsWhatTheJobBecomes(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	for language, line := range map[string]string{"sql": "compile --profile flink", "mermaid": "explain --mermaid --profile sample"} {
		var printed strings.Builder
		code := egret.Execute(t.Context(), job(), strings.Fields(line), &printed, &printed)
		block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(readme)
		if code != 0 || block == nil || !strings.Contains(printed.String(), string(block[1])) {
			t.Errorf("the README's %s is not in what %q prints:\n%s", language, line, &printed)
		}
	}
}
