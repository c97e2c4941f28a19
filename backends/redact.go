package backends

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A redactor remembers revealed secrets, to strike them from text.
type redactor struct {
	mu      sync.Mutex
	known   []string
	pattern *regexp.Regexp
}

// A shortWord, such as a number from a variable, is struck only where it stands
// alone, or it would garble every message.
var shortWord = regexp.MustCompile(`^\w{1,4}$`)

func (r *redactor) remember(value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if value == "" || slices.Contains(r.known, value) {
		return
	}
	r.known = append(r.known, value)
	// Longest first, so that a secret inside another leaves no remainder.
	slices.SortFunc(r.known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var spellings []string
	for _, secret := range r.known {
		if shortWord.MatchString(secret) {
			spellings = append(spellings, `\b`+secret+`\b`)
			continue
		}
		for _, spelling := range slices.Compact([]string{secret, url.QueryEscape(secret), url.PathEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret))}) {
			spellings = append(spellings, secretPattern([]rune(spelling)))
		}
	}
	r.pattern = regexp.MustCompile(strings.Join(spellings, "|"))
}

// secretPattern finds a long secret, such as a PEM key, by its two ends, which
// keeps the search linear. If its end was cut off, the rest of the text goes.
func secretPattern(secret []rune) string {
	const end = 64
	if len(secret) <= 2*end {
		return escapedPattern(secret)
	}
	return escapedPattern(secret[:end]) + `(?s:.*` + escapedPattern(secret[len(secret)-end:]) + `|.*)`
}

// escapedPattern matches a secret however often it was quoted on its way: an
// engine may echo it inside a JAAS string, inside SQL, inside JSON.
func escapedPattern(secret []rune) string {
	// Any character as JSON, Go or SQL's Unicode form may write it.
	const escape = `(?:\\+u?[[:xdigit:]]{4}){1,2}|\\+(?:U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[abfnrtv])`
	var pattern strings.Builder
	for _, r := range secret {
		literal := regexp.QuoteMeta(string(r))
		switch {
		case r >= '0' && r <= '9', r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z':
			pattern.WriteString(literal)
		case strings.ContainsRune("'\"`", r):
			pattern.WriteString(`(?:` + escape + `|\\*` + literal + `)+`)
		default:
			pattern.WriteString(`(?:` + escape + `|\\*` + literal + `)`)
		}
	}
	return pattern.String()
}

func (r *redactor) text(text string) string {
	r.mu.Lock()
	pattern := r.pattern
	r.mu.Unlock()
	if pattern == nil {
		return text
	}
	return pattern.ReplaceAllLiteralString(text, "<secret>")
}

func (r *redactor) shows(err error) bool { return err != nil && r.text(err.Error()) != err.Error() }

// error returns err itself when it holds no secret.
func (r *redactor) error(err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok && (r.shows(err) || r.shows(failure.Err)) {
		return &Failure{Job: failure.Job, Cause: r.text(failure.Cause), Err: r.error(failure.Err)}
	}
	if !r.shows(err) {
		return err
	}
	clean := &redactedError{text: r.text(err.Error()), is: func(target error) bool { return errors.Is(err, target) }}
	if bad, ok := errors.AsType[*BadRecordError](err); ok {
		clean.typed = &BadRecordError{r.text(bad.Source), r.text(bad.Position), r.text(bad.Field), r.text(bad.Value), r.text(bad.Reason)}
	}
	if misfit, ok := errors.AsType[*StateError](err); ok {
		clean.typed = &StateError{r.text(misfit.Job), r.text(misfit.Step), r.text(misfit.Reason)}
	}
	return clean
}

// A redactedError answers errors.Is as the original does, but does not hand it out.
type redactedError struct {
	text string
	is   func(target error) bool
	// typed is a redacted copy of an error that callers inspect, or nil.
	typed error
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Unwrap() error        { return e.typed }
func (e *redactedError) Is(target error) bool { return e.is(target) }

// A redactingHandler strikes secrets from log lines.
type redactingHandler struct {
	slog.Handler
	redactor *redactor
}

func (h redactingHandler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redactor.text(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(h.attr(attr))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h redactingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.attr(attr)
	}
	return redactingHandler{h.Handler.WithAttrs(clean), h.redactor}
}

func (h redactingHandler) WithGroup(name string) slog.Handler {
	return redactingHandler{h.Handler.WithGroup(name), h.redactor}
}

func (h redactingHandler) attr(attr slog.Attr) slog.Attr {
	text := attr.Value.Resolve().String()
	if clean := h.redactor.text(text); clean != text {
		return slog.String(attr.Key, clean)
	}
	return attr
}
