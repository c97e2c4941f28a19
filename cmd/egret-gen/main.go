// Egret-gen turns plain Go functions into Egret expressions, which run on every
// engine with no Go on the cluster. Mark a function, and run the tool in its package:
//
//	//go:generate go tool egret-gen
//
//	//egret:func
//	func Tier(price int64) string { ... }
//
// It writes egret_funcs.go, with TierExpr(price expr.Operand[expr.Num]) expr.Str.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/egret/egret/internal/translate"
)

func main() {
	if err := generate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate() error {
	if len(os.Args) > 1 {
		return errors.New("egret-gen takes no arguments; run it in the folder of a package with functions marked " + translate.Marker)
	}
	source, err := translate.Package(".")
	if err != nil {
		return err
	}
	return os.WriteFile("egret_funcs.go", source, 0o644)
}
