package backends

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/egret/egret/connectors"
)

const sampleConfig = `profile: local
profiles:
  local:
    backend: duckdb
    state: ./state
    memory_limit: 1.5GiB
    trigger: 250ms
    sources:
      payments: {files: {path: ./in, format: json}}
    sinks:
      totals: console
  prod:
    backend: flink
    address: http://gateway:8083
    jobmanager: http://jobmanager:8081
    state: s3://jobs/state
    settings: {parallelism.default: 8, s3.secret-key: abc, s3.endpoint: "${ENDPOINT}"}    # passed to the engine
    sources:
      payments:
        kafka: {brokers: ["kafka:9092"], topic: payment_msg, username: app, password: "${KAFKA_PASSWORD}"}
    sinks:
      totals: {kafka: {brokers: ["kafka:9092"]}}
`

var compareSecrets = cmp.Transformer("placeholder", connectors.Secret.String)

func mustProfile(t *testing.T, text, name string) Profile {
	t.Helper()
	config, err := parseConfig("/jobs/egret.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	profile, err := config.Profile(name)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func TestProfiles(t *testing.T) {
	for name, want := range map[string]Profile{
		"": {Backend: "duckdb", State: "/jobs/state", Records: "/jobs/.egret/records/local", MemoryLimit: 3 << 29, Trigger: 250 * time.Millisecond},
		"prod": {
			Backend: "flink", Address: "http://gateway:8083", JobManager: "http://jobmanager:8081",
			State: "s3://jobs/state", Records: "/jobs/.egret/records/prod",
			Settings:       map[string]string{"parallelism.default": "8"},
			SecretSettings: map[string]connectors.Secret{"s3.secret-key": connectors.SecretText("abc"), "s3.endpoint": connectors.SecretEnv("ENDPOINT")},
		},
	} {
		if diff := cmp.Diff(want, mustProfile(t, sampleConfig, name), cmpopts.IgnoreUnexported(Profile{}), compareSecrets); diff != "" {
			t.Errorf("profile %q: %s", name, diff)
		}
	}
}

func TestAConfigReadsAlikeHoweverItWasSaved(t *testing.T) {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(sampleConfig)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(sampleConfig, "\n", "\r\n"),
		"UTF-16":           string(wide),
		"document markers": "---\n" + sampleConfig + "---\n",
	} {
		if got := mustProfile(t, text, ""); got.State != "/jobs/state" || len(got.sinkBindings) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestABindingMergesIntoItsKindAndReplacesAnother(t *testing.T) {
	t.Setenv("BROKERS", "a:1, b:2")
	tls := &connectors.TLS{CAFile: "ca.pem"}
	declared := connectors.Kafka{Topic: "in", Format: connectors.CSV{Separator: ";"}, TLS: tls, Upsert: true}
	with := func(change func(*connectors.Kafka)) Connector {
		changed := declared
		change(&changed)
		return changed
	}
	for text, want := range map[string]Connector{
		`kafka`:                                        declared,
		`{kafka: {format: CSV}}`:                       declared,
		`{kafka: {brokers: "${BROKERS}"}}`:             with(func(k *connectors.Kafka) { k.Brokers = []string{"a:1", "b:2"} }),
		`{kafka: {upsert: no, tls: false}}`:            with(func(k *connectors.Kafka) { k.Upsert, k.TLS = false, nil }),
		`{kafka: {topic: 007}}`:                        with(func(k *connectors.Kafka) { k.Topic = "007" }),
		`{kafka: {<<: {topic: a, key: id}, topic: b}}`: with(func(k *connectors.Kafka) { k.Topic, k.Key = "b", []string{"id"} }),
		`{kafka: {format: {csv: {null: NA}}}}`:         with(func(k *connectors.Kafka) { k.Format = connectors.CSV{Separator: ";", Null: "NA"} }),
		`{kafka: {format: {json: {epoch: seconds}}}}`:  with(func(k *connectors.Kafka) { k.Format = connectors.JSON{Epoch: connectors.Seconds} }),
		`{kafka: {tls: {key_file: k}, start: latest}}`: with(func(k *connectors.Kafka) {
			k.TLS, k.Start = &connectors.TLS{CAFile: "ca.pem", KeyFile: "/jobs/k"}, connectors.Start{Latest: true}
		}),
		`{kafka: {options: {flink: {a: "$${b}"}}}}`: with(func(k *connectors.Kafka) {
			k.Options = connectors.Options{{Backend: "flink", Key: "a", Value: "${b}"}}
		}),
		`{files: {path: "../in/*.csv", bad_records: skip}}`: connectors.Files{Path: "/in/*.csv", BadRecords: connectors.Skip},
		`{generated: {count: 1_000, step: 10ms}}`:           connectors.Generated{Count: 1000, Step: 10 * time.Millisecond},
	} {
		got, err := mustProfile(t, "profiles: {only: {sources: {s: "+text+"}}}", "").sourceBindings["s"].apply(declared)
		if diff := cmp.Diff(want, got, compareSecrets); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
	if *tls != (connectors.TLS{CAFile: "ca.pem"}) {
		t.Errorf("merging changed the job's own connector: %+v", tls)
	}
}

func TestConfigFaultsNameTheLineAndTheCause(t *testing.T) {
	const head = "profiles:\n  p:\n    "
	for text, want := range map[string]string{
		head + "adress: x":                                    `:3: unknown key "adress"; did you mean "address"?`,
		head + "sinks: {s: {files: {Path: x}}}":               `:3: unknown key "Path"; did you mean "path"?`,
		head + "sources: {s: {files: {separator: x}}}":        `:3: unknown key "separator"; it belongs to the format`,
		head + "sources: {s: console}":                        `:3: "console" is not a kind of source`,
		head + "sources: {s: {path: x, format: json}}":        `:3: expected one kind of source`,
		head + "sources: {s: {files: {format: xml}}}":         `:3: "xml" is not a format`,
		head + "sources: {s: {files: {options: {a.b: c}}}}":   `:3: options are grouped by backend`,
		head + "sources: {s: {files: {bounded: maybe}}}":      `:3: "maybe" is not true or false`,
		head + "sources: {s: {kafka: {password: ${SECRET}}}}": `:3: inside {} or [], a variable needs quotes`,
		head + "state: a\n    state: b":                       `:4: the key "state" is already on line 3`,
		head + "trigger: 5":                                   `:3: "5" is not a duration`,
		head + "memory_limit: 512":                            `:3: "512" is not a size`,
		head + "state: [a, b]":                                `:3: expected a single value`,
		head + "token: ${not a name}":                         `:3: a variable is written ${NAME}`,
		"profiles:\n  p:\n\tstate: x":                         `:3: the line is indented with a tab`,
		"profile: q\nprofiles: {p: {}}":                       `:1: there is no profile "q"; the file has p`,
		"backend: flink":                                      `:1: unknown key "backend"`,
		"profiles: {}\n---\nprofile: p":                       `second YAML document`,
		"profiles: {p: &p {<<: *p}}":                          `merged into itself`,
		strings.Repeat("#", MaxConfigSize+1):                  `larger than the limit`,
	} {
		_, err := parseConfig("egret.yaml", []byte(text))
		if _, typed := errors.AsType[*ConfigError](err); !typed || !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestAliasesCannotMultiplyTheWork(t *testing.T) {
	text := "profiles:\n  p0: &p0 {state: x}\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("  p%d: &p%[1]d {<<: [*p%d, *p%[2]d, *p%[2]d]}\n", i, i-1)
	}
	if _, err := parseConfig("egret.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnsetVariableMattersOnlyWhereItIsUsed(t *testing.T) {
	const text = `profiles:
  a: {address: "${EGRET_TEST_UNSET}", sources: {s: {kafka: {topic: "${EGRET_TEST_UNSET}"}}}}
  b: {state: "${EGRET_TEST_UNSET}"}
`
	profile := mustProfile(t, text, "a")
	_, connectErr := profile.target(&redactor{})
	_, bindErr := profile.sourceBindings["s"].apply(nil)
	config, _ := parseConfig("egret.yaml", []byte(text))
	_, profileErr := config.Profile("b")
	for _, err := range []error{connectErr, bindErr, profileErr} {
		if err == nil || !strings.Contains(err.Error(), "EGRET_TEST_UNSET is not set") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := config.Profile(""); err == nil || !strings.Contains(err.Error(), "one of a, b") {
		t.Errorf("with no profile chosen, got %v", err)
	}
}

func TestLoadConfigResolvesPathsFromItsFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.Mkdir("conf", 0o700), os.WriteFile("conf/jobs.yaml", []byte(sampleConfig), 0o600)); err != nil {
		t.Fatal(err)
	}
	config, err := LoadConfig("conf/jobs.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if profile, err := config.Profile("local"); err != nil || profile.State != filepath.Join(dir, "conf", "state") {
		t.Errorf("got %s, %v", profile.State, err)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte(sampleConfig))
	f.Add([]byte("profiles: {a: &a {tls: true, headers: {k: v}, sinks: {s: {postgres: {port: 1, key: [a]}}}}, b: {<<: *a}}"))
	f.Add([]byte("profiles: {a: {sources: {s: {files: {format: {csv: {skip: 1}}, options: {spark: {a: b}}}}}}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		check := func(err error) {
			if _, typed := errors.AsType[*ConfigError](err); err != nil && !typed {
				t.Errorf("untyped error %v", err)
			}
		}
		config, err := parseConfig("egret.yaml", data)
		if check(err); err != nil {
			return
		}
		for _, name := range config.names() {
			profile, err := config.Profile(name)
			check(err)
			for _, binding := range profile.sourceBindings {
				bound, err := binding.apply(connectors.Kafka{Topic: "t"})
				if check(err); bound.Kind() != binding.defaults.Kind() {
					t.Errorf("a binding to %s gave %s", binding.defaults.Kind(), bound.Kind())
				}
			}
		}
	})
}
