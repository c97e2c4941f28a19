// Package engine runs a program in micro-batches, and is empty without cgo.
//
// Each batch loads what its sources have, runs the steps, and stages its
// output. One transaction then commits the steps' state, the watermarks, the
// sources' positions and a note of what was staged. Only after that is the
// output delivered, and a restart finishes that delivery before anything else.
package engine
