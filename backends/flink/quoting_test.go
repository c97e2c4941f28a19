package flink_test

import (
	"testing"

	"github.com/egret/egret/internal/quotetest"
)

func FuzzTextStaysTextInAProgram(f *testing.F) {
	quotetest.Fuzz(f, "flink", quotetest.Rules{Quotes: "'`", Unicode: true}, quotetest.Script)
}
