// Package callsite remembers where in the user's source a node was built.
package callsite

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/internal/memo"
)

const module = "github.com/egret/egret/"

// builders start the names of the functions that build nodes for the user.
var builders = []string{module + "expr.", module + "expr/", module + "backends/spark.", module + "backends/spark/delta."}

// Site is a place in the user's source. It is a program counter, since only an
// error needs a file and line. The zero Site is unknown.
type Site struct{ pc uintptr }

// Here returns the place that called into the builders.
func Here() Site {
	// Each frame costs time to unwind, and the user's is mostly among the first.
	const past, few = 3, 2 // past Callers, Here and the builder
	var pcs [16]uintptr
	for _, frames := range [][]uintptr{pcs[:few], pcs[:]} {
		for _, pc := range frames[:runtime.Callers(past, frames)] {
			if site := (Site{pc}); !inBuilder.Get(site, Site.inBuilder) {
				return site
			}
		}
	}
	return Site{}
}

var inBuilder memo.Map[Site, bool]

func (s Site) inBuilder() bool {
	frame := s.frame()
	return !strings.HasSuffix(frame.File, "_test.go") &&
		slices.ContainsFunc(builders, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
}

func (s Site) frame() runtime.Frame {
	frame, _ := runtime.CallersFrames([]uintptr{s.pc}).Next()
	return frame
}

// Position returns the file and line, or "" and 0 where they are unknown.
func (s Site) Position() (file string, line int) {
	frame := s.frame()
	return frame.File, frame.Line
}

// String returns "file:line", or "" where that is unknown.
func (s Site) String() string {
	file, line := s.Position()
	if file == "" {
		return ""
	}
	return file + ":" + strconv.Itoa(line)
}
