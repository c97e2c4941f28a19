// Package callsite remembers where in the user's source a node was built.
package callsite

import (
	"runtime"
	"strconv"
	"strings"
)

// builders is the prefix of the functions that build nodes for the user.
const builders = "github.com/egret/egret/expr"

// Site is a place in the user's source. It keeps raw program counters, since
// only an error needs them turned into a file and line. The zero Site is unknown.
type Site struct{ callers [6]uintptr }

// Here returns the place that called into package expr.
func Here() Site {
	var s Site
	runtime.Callers(3, s.callers[:]) // past Callers, Here and the builder
	return s
}

// Position returns the file and line, or "" and 0 where they are unknown.
func (s Site) Position() (file string, line int) {
	frames := runtime.CallersFrames(s.callers[:])
	for {
		frame, more := frames.Next()
		rest, inside := strings.CutPrefix(frame.Function, builders)
		if !inside || strings.HasPrefix(rest, "_test.") {
			return frame.File, frame.Line
		}
		if !more {
			return "", 0
		}
	}
}

// String returns "file:line", or "" where that is unknown.
func (s Site) String() string {
	file, line := s.Position()
	if file == "" {
		return ""
	}
	return file + ":" + strconv.Itoa(line)
}
