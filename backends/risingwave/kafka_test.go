package risingwave_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/enginetest"
)

func secured(password string) expr.Job {
	return totals(connectors.Kafka{Topic: "in", Username: "app", Password: connectors.SecretText(password)}, time.Minute)
}

func TestAPasswordIsASecretThatIsRenewedAndNeverShown(t *testing.T) {
	s := newServer(t)
	job, err := start(t, s, secured("first's"), detached)
	must(t, err)
	same(t, backends.Running, status(t, job).State)
	must(t, job.Stop(t.Context()))
	same(t, []string{"CREATE SECRET readings_password WITH (backend = 'meta') AS 'first''s'"}, s.statements("first"))

	s.answers("ALTER SECRET", answer{failure: "cannot use 'second''s'"})
	_, err = start(t, s, secured("second's"), detached)
	fails(t, err, nil, "cannot use '<secret>'")
	same(t, backends.Stopped, status(t, job).State)

	s.with(func() { s.script, s.log = nil, nil })
	_, err = start(t, s, secured("second's"), detached)
	must(t, err)
	same(t, []string{
		"ALTER SECRET readings_password WITH (backend = 'meta') AS 'second''s'",
		"ALTER SOURCE readings CONNECTOR WITH (\n  properties.sasl.password = SECRET readings_password\n)",
	}, s.statements("second|CONNECTOR"))
	must(t, job.Drop(t.Context()))
	same(t, nil, s.catalog())
}

func TestWithNoLicenceAPasswordGoesInTheCatalogOnlyIfAsked(t *testing.T) {
	s := newServer(t)
	s.answers("CREATE SECRET", answer{failure: "feature SecretManagement is not available based on your license"})
	_, err := start(t, s, secured("hush"), detached)
	fails(t, err, backends.ErrRefused, "egret_plain_passwords")
	same(t, nil, s.catalog())

	profile := s.profile()
	profile.Settings = map[string]string{"egret_plain_passwords": "true"}
	must(t, open(t, profile).Run(t.Context(), secured("hush"), detached))
	same(t, 1, len(s.statements("properties.sasl.password = 'hush'")))
	same(t, 0, len(s.statements("^SET egret")))
}

// The broker is real, and the engine's saved offsets are scripted.
func TestAResumeIsRefusedWhereKafkaHasDeletedUnreadRecords(t *testing.T) {
	in, s := enginetest.NewTopic(t, 1), newServer(t)
	in.Produce(t, 0, "0", "1", "2", "3")
	s.answers("SELECT t.name", answer{rows: [][]string{{"__internal_totals_4_source_1007"}}})
	s.answers("SELECT offset_info", answer{rows: [][]string{{fmt.Sprintf(`{"topic": %q, "partition": 0, "start_offset": 0, "stop_offset": null}`, in.Name)}}})
	minutes := totals(in.Connector(), time.Minute)
	for _, first := range []int64{0, 1} { // offset 0 has been read
		in.DeleteBefore(t, first)
		job, err := start(t, s, minutes, detached)
		must(t, err)
		must(t, job.Stop(t.Context()))
	}
	in.DeleteBefore(t, 3)
	_, err := start(t, s, minutes, detached)
	fails(t, err, backends.ErrRefused, "offsets 1 to 2 of partition 0")
}
