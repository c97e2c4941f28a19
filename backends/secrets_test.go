package backends

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestASecretIsStruckHoweverItWasQuoted(t *testing.T) {
	quotings := []func(string) string{
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" },
		func(s string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"` },
		func(s string) string { data, _ := json.Marshal(s); return string(data) },
		strconv.Quote,
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := "XY" + rapid.StringOf(rapid.RuneFrom([]rune("aZ'\"\\$<{ é😀\n.*"))).Draw(t, "middle") + "YX"
		text := secret
		for _, quoting := range rapid.SliceOfN(rapid.IntRange(0, len(quotings)-1), 0, 3).Draw(t, "quotings") {
			text = quotings[quoting](text)
		}
		var r redactor
		r.remember(secret)
		if clean := r.text("near " + text + " or " + url.QueryEscape(secret)); strings.ContainsAny(clean, "XY") {
			t.Fatalf("%q shows in %q", secret, clean)
		}
	})
}

func TestAShortSecretLeavesOtherWordsWhole(t *testing.T) {
	var r redactor
	r.remember("8")
	r.remember("\xff")
	if got, want := r.text("port 8081 has parallelism 8"), "port 8081 has parallelism <secret>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARedactedErrorKeepsItsKindButNotItsSource(t *testing.T) {
	var r redactor
	r.remember("hunter2")
	err := r.error(&Failure{Job: "j", Cause: "login", Err: fmt.Errorf("%w: %w", ErrUnauthorized, &BadRecordError{Field: "f", Value: "hunter2"})})
	if bad, ok := errors.AsType[*BadRecordError](err); !ok || bad.Field != "f" {
		t.Errorf("%v lost its bad record", err)
	}
	if _, ok := errors.AsType[*Failure](err); !ok || !errors.Is(err, ErrUnauthorized) {
		t.Errorf("%v lost its kind", err)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("unwrapping shows %q", err)
		}
	}
}

func TestCheckCleartext(t *testing.T) {
	for _, c := range []struct {
		target  Target
		host    string
		refused bool
	}{
		{Target{Token: "t"}, "engine.example:443", true},
		{Target{Headers: map[string]string{"X-Key": "k"}}, "engine.example", true},
		{Target{Token: "t", Insecure: true}, "engine.example", false},
		{Target{Password: "p"}, "127.0.0.1:4566", false},
		{Target{}, "engine.example", false},
	} {
		if err := c.target.CheckCleartext(c.host); errors.Is(err, ErrRefused) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestALongSecretIsStruckWholeOrCut(t *testing.T) {
	var r redactor
	long := strings.Repeat("é'a/\n+", 1000)
	r.remember(long)
	for text, want := range map[string]string{"a " + long + " b": "a <secret> b", "a " + long[:100] + "...": "a <secret>"} {
		if got := r.text(text); got != want {
			t.Errorf("got %.100q, want %q", got, want)
		}
	}
}
