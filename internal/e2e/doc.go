// Package e2e holds the tests that use Egret from outside, as its users do: built
// binaries, config files, and several engines on the same data.
package e2e
