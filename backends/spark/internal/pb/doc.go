// Package pb holds the Spark Connect messages that Egret uses.
//
// The .proto files declare only those messages and fields, in a proto package
// of Egret's own, so that they cannot clash with another Spark client linked
// into the same binary. Field names and numbers are Spark's, and a test
// compares them with the installed Spark's.
package pb

//go:generate go run ./generate
