//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/suggest"
)

// reject stops the job at the first bad record, or removes them all.
func (in *input) reject(ctx context.Context, r records, sum summary) error {
	policy, ok := in.Source.Connector.(interface{ BadRecordPolicy() connectors.BadRecords })
	skip := ok && policy.BadRecordPolicy() == connectors.Skip
	if !skip || time.Since(in.warned) > warnEvery {
		bad, err := in.explain(ctx, r, sum.firstBad, sum.firstFlaw)
		if err != nil {
			return err
		}
		if !skip {
			return bad
		}
		in.warned = time.Now()
		in.log.Warn("skipping bad records", "source", in.name(), "count", sum.bad, "first", bad.Position, "field", bad.Field, "reason", bad.Reason)
	}
	return in.db.Exec(ctx, "DELETE FROM "+in.Table+" WHERE "+codec.Flaw+" IS NOT NULL")
}

func (in *input) explain(ctx context.Context, r records, seq int64, flaw int) (*backends.BadRecordError, error) {
	block := int(seq>>codec.BlockShift - in.blocks)
	bad := &backends.BadRecordError{Source: in.name(), Position: r.position(block, seq&(1<<codec.BlockShift-1))}
	if flaw == codec.Malformed {
		fault := r.decoded[block].Fault
		if bad.Field, bad.Value = fault.Field.Name, fault.Text; fault.Malformed != nil {
			bad.Reason = fault.Malformed.Error()
		} else {
			bad.Reason = misfit(fault.Text, fault.Field.Type, r.decoder)
		}
		return bad, nil
	}
	field := in.Source.Fields[flaw]
	bad.Field, bad.Reason = field.Name, "is missing or null"
	return bad, in.db.Scan(ctx, r.Given(flaw, seq), func(row []driver.Value) error {
		if given, present := row[0].(string); present {
			bad.Value, bad.Reason = given, misfit(given, field.Type, r.decoder)
		}
		return nil
	})
}

func misfit(given string, t types.Type, decoder *codec.Decoder) string {
	switch {
	case given == "":
		return "is empty, which is not a valid " + t.String()
	case t != types.Time || decoder == nil:
		return "is not a valid " + t.String()
	case decoder.Epoch != connectors.NoEpoch:
		return "is not a valid time in " + decoder.Epoch.String() + " since 1970"
	case strings.Trim(given, "-0123456789") == "":
		return "is not a valid time (to read a number as one, set the format's epoch unit)"
	}
	return "is not a valid time, such as 2024-03-01T12:00:00Z"
}

// checkNames looks into each field that is NULL in every record of a load. A
// near miss among the records' own fields stops the job, since the column would
// be NULL for ever. Plain absence is only noted, since a field may be rare.
func (in *input) checkNames(r records, sum summary) error {
	var keys []string
	for i, field := range in.Source.Fields {
		if !r.decoder.ByName(field.Name) || sum.records == 0 {
			continue
		}
		seen := slices.Contains(in.state.Seen, field.Name)
		if keys == nil && !sum.hasValues[i] {
			keys = sampleKeys(r)
		}
		if sum.hasValues[i] || slices.Contains(keys, field.Name) {
			if delete(in.absent, field.Name); !seen {
				in.state.Seen = append(in.state.Seen, field.Name)
			}
			continue
		}
		if near, ok := in.nearMiss(field.Name, keys, seen); ok {
			return fmt.Errorf("no record has the field %q, but they have %q; correct the column's name, or declare both if they are different fields", field.Name, near)
		}
		if !seen && !in.absent[field.Name] && len(keys) > 0 {
			in.absent[field.Name] = true
			in.log.Warn("no record so far has this field, so it is NULL", "source", in.name(), "field", field.Name, "found", strings.Join(keys, ", "))
		}
	}
	return nil
}

func (in *input) nearMiss(name string, keys []string, seen bool) (string, bool) {
	undeclared := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return in.Source.Declared.Index(key) >= 0 })
	for _, key := range undeclared {
		if _, err := (types.Schema{{Name: key}}).Match(name); err == nil {
			return key, true
		}
	}
	// Short names are all near one another.
	const shortest = 5
	if seen || len(name) < shortest {
		return "", false
	}
	return suggest.Nearest(name, undeclared)
}

func sampleKeys(r records) []string {
	keys := []string{}
	for _, block := range r.decoded {
		for _, text := range block.Sample {
			keys = append(keys, r.decoder.Keys(text)...)
		}
		if len(keys) > 0 {
			break
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
