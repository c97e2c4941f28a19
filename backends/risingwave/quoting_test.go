package risingwave_test

import (
	"testing"

	"github.com/egret/egret/internal/quotetest"
)

func FuzzTextStaysTextInAProgram(f *testing.F) {
	quotetest.Fuzz(f, "risingwave", quotetest.Rules{Quotes: `'"`}, quotetest.Script)
}
