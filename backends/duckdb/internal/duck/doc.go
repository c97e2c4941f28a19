// Package duck is one connection to a DuckDB in this process, in terms of
// Egret's types. It is the only package that imports the driver, and is empty
// without cgo.
package duck
