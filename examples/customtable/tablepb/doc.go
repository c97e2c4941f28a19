// Package tablepb holds the messages that the example's client and server share.
package tablepb

//go:generate go run github.com/egret/egret/backends/spark/internal/pb/generate
