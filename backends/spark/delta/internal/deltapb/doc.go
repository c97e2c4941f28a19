// Package deltapb holds the Delta Connect messages that Egret sends.
//
// Field numbers are those of the proto package delta.connect. The names are
// Egret's own, so that they cannot clash with another client in the same binary.
package deltapb

//go:generate go run github.com/egret/egret/backends/spark/internal/pb/generate
