package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// table starts a Markdown table. Rows are printed as they are measured.
func (b *bench) table(title string, columns ...string) {
	fmt.Fprintf(b.out, "\n%s\n\n", title)
	b.row(columns...)
	fmt.Fprintln(b.out, strings.Repeat("|---", len(columns))+"|")
}

func (b *bench) row(cells ...string) { fmt.Fprintln(b.out, "| "+strings.Join(cells, " | ")+" |") }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.0f ms", d.Seconds()*1e3) }
func micros(seconds float64) string  { return fmt.Sprintf("%.0f µs", seconds*1e6) }
func mebibytes(bytes int64) string   { return fmt.Sprintf("%d MiB", bytes>>20) }
func times(ratio float64) string     { return fmt.Sprintf("%.1fx", ratio) }

func geometricMean(values []float64) float64 {
	logs := 0.0
	for _, value := range values {
		logs += math.Log(value)
	}
	return math.Exp(logs / float64(len(values)))
}

// percentile returns the least sample that p percent of the samples do not exceed.
func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}
