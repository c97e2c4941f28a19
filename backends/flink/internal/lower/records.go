package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/expr/types"
)

// A bad record's message is its parts with " | " between, the value last since
// it may hold anything.
var badRecordParts = regexp.MustCompile(`(?s)^bad record in (.*?) \| (.*?) \| (.*?) \| (.*?) \| (.*) \|$`)

func badRecordMessage(source, position, problem string) string {
	return dialect.String("bad record in "+source+" | ") + " || " + position + " || ' | ' || " + problem + " || ' |'"
}

// BadRecord reads the message that a program raises at a bad record. It returns
// nil for any other.
func BadRecord(message string) *backends.BadRecordError {
	parts := badRecordParts.FindStringSubmatch(message)
	if parts == nil {
		return nil
	}
	return &backends.BadRecordError{Source: parts[1], Position: parts[2], Field: parts[3], Reason: parts[4], Value: parts[5]}
}

// reject makes a record bad where a predicate holds. Value is the SQL of the
// text at fault, or "".
func (r *reading) reject(where, field, reason, value string) {
	message := dialect.String(field + " | " + reason + " | ")
	if value != "" {
		message += " || " + value
	}
	r.problems = append(r.problems, "WHEN "+where+"\n      THEN "+message)
}

// require rejects NULL in a field that may not be. A delete has only its key.
func (r *reading) require(field types.Field, sql string) {
	if !field.NotNull && field.Name != r.source.EventTime {
		return
	}
	missing := sql + " IS NULL"
	if r.deleted != "" && r.deleted != "FALSE" && !slices.Contains(r.source.Key, field.Name) {
		missing += " AND NOT " + r.deleted
	}
	r.reject(missing, field.Name, "is missing", "")
}

// SkippedTable is the sink that takes a row for each record that a stream skips.
const SkippedTable = "egret_skipped"

// countSkipped gives skipped records a sink, whose metrics count them. Metrics
// go with the job, so one that ends is followed by queries instead.
func (l *lowering) countSkipped() {
	if len(l.skipped) == 0 || (!l.ends() && len(l.inserts) == 0) {
		return
	}
	if l.ends() {
		for _, from := range l.skipped {
			l.program.Skipped = append(l.program.Skipped, "SELECT COUNT(*) FROM "+from)
		}
		return
	}
	l.discard(SkippedTable, l.skipped)
}

// checkedTable is the sink of the tables that are read only to stop at a bad record. It gets no rows.
const checkedTable = "egret_checked"

// discard has the job read each of froms into a sink that keeps nothing.
func (l *lowering) discard(sinkName string, froms []string) {
	sink := &table{}
	sink.column("record", "INT")
	sink.set("connector", "blackhole")
	name := l.declare(sinkName, sink, nil)
	l.inserts = append(l.inserts, "INSERT INTO "+name+"\nSELECT 1 FROM "+strings.Join(froms, "\nUNION ALL\nSELECT 1 FROM "))
}
