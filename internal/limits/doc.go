// Package limits has only tests: that Egret's time and memory grow no faster than
// a job, and that input past a limit is refused within a gigabyte and ten seconds.
package limits
