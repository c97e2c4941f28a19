package backends

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/egret/egret/connectors"
)

// RecordFormat is the version of saved state that this release writes and reads.
const RecordFormat = 1

// A Record is what Egret remembers of a job between runs. It holds no secret,
// and its JSON form is stable.
type Record struct {
	Format int    `json:"format"`
	Job    string `json:"job"`
	// Steps has the sources and stateful steps, upstream first.
	Steps []Step `json:"steps"`
	// Program is a digest of the program's text, to tell whether anything changed.
	Program string `json:"program"`
	// Engine holds the driver's own facts, such as a savepoint or a session id.
	Engine map[string]string `json:"engine,omitempty"`
}

// A Step identifies a step that keeps state.
type Step struct {
	// Name describes the step to people. It is not compared.
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
}

// Resumes returns nil when the job that r describes can resume from the state
// that was saved with the other record. Otherwise the error, which matches
// [ErrRefused], names the first step that differs.
func (r Record) Resumes(saved Record) error {
	if saved.Format > RecordFormat {
		return newerFormat(r.Job, saved.Format)
	}
	if step, ok := firstMissing(r.Steps, saved.Steps); ok {
		return &StateError{Job: r.Job, Step: step.Name, Reason: "is new or has changed"}
	}
	if step, ok := firstMissing(saved.Steps, r.Steps); ok {
		return &StateError{Job: r.Job, Step: step.Name, Reason: "was removed"}
	}
	return nil
}

func firstMissing(steps, from []Step) (Step, bool) {
	left := map[string]int{}
	for _, step := range from {
		left[step.Fingerprint]++
	}
	i := slices.IndexFunc(steps, func(step Step) bool {
		left[step.Fingerprint]--
		return left[step.Fingerprint] < 0
	})
	if i < 0 {
		return Step{}, false
	}
	return steps[i], true
}

func newerFormat(job string, format int) error {
	return Refusef("the state of job %s has format %d, and this release of Egret reads up to format %d; upgrade Egret", job, format, RecordFormat)
}

// ParseRecord reads a record's JSON form. It refuses a newer format.
func ParseRecord(data []byte) (Record, error) {
	var record Record
	// A newer format may give a field another type; the rest is still decoded.
	err := json.Unmarshal(data, &record)
	switch {
	case record.Format > RecordFormat:
		return Record{}, newerFormat(record.Job, record.Format)
	case err != nil:
		return Record{}, fmt.Errorf("the job's record is damaged: %w", err)
	case record.Format < 1:
		return Record{}, errors.New("the job's record is damaged: it has no format")
	}
	return record, nil
}

// record returns what to save beside the job's state.
func (c *Compiled) record() Record {
	record := Record{Format: RecordFormat, Job: c.Plan.Name, Program: digest(c.Program.String())}
	for _, source := range c.Plan.Sources {
		if !source.Bounded {
			stream := streamOf(source.Connector)
			record.Steps = append(record.Steps, Step{
				Name:        fmt.Sprintf("source %q (%s)", source.Name, stream),
				Fingerprint: digest(fmt.Sprintf("%q %s", source.Name, stream)),
			})
		}
	}
	for _, step := range c.Plan.Fingerprints() {
		record.Steps = append(record.Steps, Step{Name: fmt.Sprintf("step %s (%s)", step.Step, step.Description), Fingerprint: step.Hash})
	}
	return record
}

// streamOf names what a source's saved position is a position in: offsets
// into one topic would skip the records of another. Addresses may change.
func streamOf(source connectors.Source) string {
	switch s := source.(type) {
	case connectors.Kafka:
		return fmt.Sprintf("kafka topic %q", s.Topic)
	case connectors.Table:
		return fmt.Sprintf("table %q", s.Path())
	default:
		return source.Kind()
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
