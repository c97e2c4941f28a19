// Package egrettest runs a streaming job in a test, one batch at a time.
//
// The test stands in for the job's connectors: it feeds rows, moves the
// watermark and the clock, restarts the job, and looks at what each sink got.
// Every call returns once its batch is done, so nothing sleeps. The steps, the
// state and the restarts are those of the embedded backend, which needs cgo.
//
//	run := egrettest.Start(t, job)
//	egrettest.Feed(run, "payments", Payment{At: noon, Amount: 5})
//	run.AdvanceWatermark("payments", noon.Add(time.Minute))
//	egrettest.WantEmitted(run, "totals", Total{Start: noon, Total: 5})
//
// Rows are structs, whose fields pair with columns as [types.SchemaOf] says, or
// values of [types.Row], which hold every column in order.
package egrettest
