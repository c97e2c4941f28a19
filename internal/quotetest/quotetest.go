// Package quotetest fuzzes a backend with jobs that hold a user's text in every
// place that takes one, and reads the programs back with a lexer of its own.
package quotetest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// Seeds are texts that mean something to some engine.
var Seeds = []string{
	"", " ", "'", "''", `"`, "`", `\`, `\'`, `\u0027`, `\0027`, "' OR '", "\n", "\r", "\t\x01\x7f\u0085", "\x00", "\xff", "--", "/*", "*/", ";", ",", ".",
	"${x}", "$$", "$1", "{0}", "{type}", "%s%", "U&'", "[*]", "../", "é😀", "\u2028", "İ",
}

// The user's text is put between marks, so that it can be found wherever it ends up.
const opening, closing = "Zq", "qZ"

// Fuzz checks that a backend's programs hold each text whole, and inside quotes,
// or that it refuses the job. Parts returns a program's SQL, and the texts that
// it sends apart from any SQL.
func Fuzz(f *testing.F, backend string, rules Rules, parts func(backends.Program) (sql, texts []string)) {
	for _, seed := range Seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		if lower := strings.ToLower(inner); strings.Contains(lower, "q") || strings.Contains(lower, "z") {
			return
		}
		text := opening + inner + closing
		for _, place := range places(backend, text) {
			profile := backends.Profile{Backend: backend, State: "/state", Settings: place.settings}
			compiled, err := backends.Compile(place.job, profile, backends.RunOptions{})
			if err != nil {
				if !errors.Is(err, backends.ErrRefused) || (inner == "" && !place.optional) {
					t.Errorf("%s: %v", place.name, err)
				}
				continue
			}
			statements, texts := parts(compiled.Program)
			for _, sql := range statements {
				quoted, code, err := rules.Read(sql)
				if texts = append(texts, quoted...); err != nil || strings.Contains(code, opening) || strings.Contains(code, closing) || !utf8.ValidString(sql) || strings.ContainsRune(sql, 0) {
					t.Fatalf("%s: %q is not kept as text (%v) in:\n%s", place.name, text, err, sql)
				}
			}
			cut := func(token string) bool { return strings.Contains(token, opening) != strings.Contains(token, closing) }
			if (place.whole && !slices.Contains(texts, text)) || (!place.split && slices.ContainsFunc(texts, cut)) {
				t.Fatalf("%s: %q is not one token of:\n%s", place.name, text, compiled.Program)
			}
		}
	})
}

// place is a job with the text in one kind of place.
type place struct {
	name     string
	job      expr.Job
	settings map[string]string
	// whole is set where the text must be a token by itself. Elsewhere it may be
	// part of one, escaped in another language, or in a comment.
	whole bool
	// split is set where it may be spread over tokens, and optional where some backends have no such place.
	split, optional bool
}

func places(backend, text string) []place {
	at, word, named := col.Time("at"), col.String("word"), col.String(text)
	topic := connectors.Kafka{Topic: "topic"}
	from := func(source connectors.Source, columns ...expr.Column) expr.Table {
		return expr.CreateSource("in", source, append(columns, at, word)...).Watermark(at, time.Second)
	}
	to := func(table expr.Table, sink connectors.Sink) expr.Job {
		return expr.NewJob("job", expr.CreateSink("out", table, sink))
	}
	words, fields := from(topic), from(topic, named)
	other := words.View()
	option := func(key, value string) connectors.Kafka {
		return connectors.Kafka{Topic: "topic", Options: connectors.Options{{Backend: backend, Key: key, Value: value}}}
	}
	csv := func(format connectors.CSV) connectors.Kafka { return connectors.Kafka{Topic: "topic", Format: format} }
	return []place{
		{name: "constant", whole: true, job: to(words.Filter(word.Ne(lit.String(text)), word.In("a", text)), topic)},
		{name: "constant in a join", whole: true, job: to(words.Join(other, word.Of(words).Eq(word.Of(other)), word.Of(other).Gt(lit.String(text))).Select(at.Of(words)), topic)},
		{name: "column", whole: true, job: to(fields.Tumble(at, time.Minute).GroupBy(named).Agg(word.Max().As(text+"2")), topic)},
		{name: "key", whole: true, optional: true, job: to(fields.GroupBy(named).Agg(), connectors.Kafka{Topic: "topic", Upsert: true})},
		{name: "member", whole: true, job: to(from(topic, col.Struct("record", named)).Select(named.Within(col.Struct("record", named)).As("x")), topic)},
		{name: "CSV column", whole: true, optional: true, job: to(from(csv(connectors.CSV{}), named), csv(connectors.CSV{}))},
		{name: "CSV null", optional: true, job: to(from(csv(connectors.CSV{Null: text})), csv(connectors.CSV{Null: text}))},
		{name: "message", job: to(words.Select(word.TryTime().OrFail(text, word).As("x")), topic)},
		{name: "pattern", split: true, job: to(words.Filter(word.Like("_"+text), word.Split(text).Length().Gt(lit.Int(1))), topic)},
		{name: "replacement", job: to(words.Select(word.ReplaceMatches("a", text).As("x")), topic)},
		{name: "time pattern", split: true, job: to(words.Select(at.Format("%Y"+strings.ReplaceAll(text, "%", "%%")+"%d").As("x")), topic)},
		{name: "source and sink", job: expr.NewJob("job", expr.CreateSink(text, expr.CreateSource(text, topic, at), topic))},
		{name: "topic", job: to(from(connectors.Kafka{Topic: text}), topic), optional: true},
		{name: "user", job: to(from(connectors.Kafka{Topic: "topic", Username: text, Password: connectors.SecretText("secret")}), topic)},
		{name: "path", split: true, optional: true, job: to(expr.CreateSource("in", connectors.Files{Path: "/in/" + text}, word), connectors.Files{Path: "/out/" + text})},
		{name: "table", whole: true, optional: true, job: to(expr.CreateSource("in", connectors.Table{Name: text, Bounded: true}, word), connectors.Discard{})},
		{name: "PostgreSQL table", optional: true, job: to(words, connectors.Postgres{Host: "localhost", Database: "db", Table: text})},
		{name: "option", whole: true, optional: true, job: to(from(option("key", text)), option("key", text))},
		{name: "option's key", split: true, optional: true, job: to(from(option(text, "value")), topic)},
		{name: "setting", optional: true, job: to(words, topic), settings: map[string]string{"key": text}},
		{name: "setting's key", optional: true, job: to(words, topic), settings: map[string]string{text: "value"}},
	}
}

// Script is the parts of a program whose text is its SQL.
func Script(program backends.Program) (sql, texts []string) { return []string{program.String()}, nil }
