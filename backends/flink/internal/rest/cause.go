package rest

import (
	"regexp"
	"strings"
)

var (
	// A message runs from its exception's class to the first stack frame.
	thrown = regexp.MustCompile(`(?ms)^(?:Caused by: |<Exception on server side:\n)?` +
		`(?:[a-z][\w$]*\.)+([A-Z][\w$]*)(?:: (.*?))?(?:\n\t(?:at |\.\.\. )|\z)`)
	// Flink repeats the class when it carries an exception between processes.
	repeatedClass = regexp.MustCompile(`^(?:(?:[a-z][\w$]*\.)+[A-Z][\w$]*: )+`)
)

// RootCause returns, on one line, the message of the innermost exception of a
// Java stack trace that has one, and the classes of any inside that.
func RootCause(trace string) string {
	cause := ""
	for _, m := range thrown.FindAllStringSubmatch(trace, -1) {
		class, message := m[1], repeatedClass.ReplaceAllString(m[2], "")
		if message != "" {
			cause = message
		} else {
			cause = strings.TrimPrefix(cause+": "+class, ": ")
		}
	}
	if cause == "" {
		cause = trace
	}
	return strings.Join(strings.FieldsFunc(cause, func(r rune) bool { return r == '\n' || r == '\r' }), " ")
}
