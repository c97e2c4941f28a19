package connectors

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Secret is a password or token. It prints as a placeholder under every
// verb and encoder, and is resolved only when a job starts.
type Secret struct {
	parts []secretPart
}

// A secretPart is a variable or a piece of text. The text lies behind a
// function so that reflection, and so fmt, cannot reach it.
type secretPart struct {
	variable string
	text     func() string
}

// SecretEnv returns the secret held by an environment variable.
func SecretEnv(variable string) Secret {
	return Secret{[]secretPart{{variable: variable}}}
}

// SecretText returns a secret whose value the program already has.
func SecretText(value string) Secret {
	if value == "" {
		return Secret{}
	}
	return Secret{[]secretPart{{text: func() string { return value }}}}
}

// Concat returns the secret whose value is that of s followed by those of more.
func (s Secret) Concat(more ...Secret) Secret {
	parts := slices.Clone(s.parts)
	for _, next := range more {
		parts = append(parts, next.parts...)
	}
	return Secret{parts}
}

// IsZero reports whether no secret is set.
func (s Secret) IsZero() bool { return len(s.parts) == 0 }

// Reveal returns the value, reading variables with lookup, which is usually
// os.LookupEnv. Backends get values from their lowering options instead, so
// that they are also struck from errors.
func (s Secret) Reveal(lookup func(variable string) (string, bool)) (string, error) {
	var value strings.Builder
	for _, part := range s.parts {
		if part.text != nil {
			value.WriteString(part.text())
			continue
		}
		text, ok := lookup(part.variable)
		if !ok {
			return "", fmt.Errorf("the environment variable %s is not set; it holds a secret that the job needs", part.variable)
		}
		value.WriteString(text)
	}
	return value.String(), nil
}

// String returns a placeholder: <secret>, or <secret:NAME> for a variable.
func (s Secret) String() string {
	switch {
	case s.IsZero():
		return ""
	case len(s.parts) == 1 && s.parts[0].text == nil:
		return "<secret:" + s.parts[0].variable + ">"
	}
	return "<secret>"
}

// Format writes the placeholder, whatever the verb.
func (s Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, s.String()) }

// MarshalText returns the placeholder.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
