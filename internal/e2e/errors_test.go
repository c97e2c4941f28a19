package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/egret/egret"
	"github.com/egret/egret/internal/enginetest"
)

// wantOneError checks that run fails with one short message that has all the parts.
func (p *program) wantOneError(parts ...string) string {
	p.t.Helper()
	proc := p.spawn("run")
	code, message := proc.exitCode(), strings.TrimSpace(proc.stderr.String())
	p.t.Logf("exit code %d: %s", code, message)
	if code != egret.ExitFailed && code != egret.ExitRefused {
		p.t.Errorf("exit code %d", code)
	}
	if strings.Contains(message, "\n") || len(message) > 600 {
		p.t.Error("the message is not one short line")
	}
	wantMentions(p.t, message, parts...)
	return message
}

func (p *program) wantNothingCreated() {
	p.t.Helper()
	p.fail(egret.ExitNotFound, "status")
}

func closedAddress(t *testing.T) string { return "127.0.0.1:" + strconv.Itoa(enginetest.FreePort(t)) }

func TestAnUnreachableEngine(t *testing.T) {
	for backend, keys := range map[string]string{
		"spark":      "address: sc://%s\n    state: ./state",
		"flink":      "address: http://%[1]s\n    jobmanager: http://%[1]s\n    state: ./state",
		"risingwave": "address: postgres://root@%s/dev",
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			p, address := doubling(t), closedAddress(t)
			p.configure(backend, "backend: "+backend, fmt.Sprintf(keys, address),
				bind("sources", "numbers", kafkaAt(address, "in")), bind("sinks", "doubled", kafkaAt(address, "out")))
			p.wantOneError("cannot connect", address)
		})
	}
}

func TestAMissingTopicOrBroker(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		present := kafkaOf(enginetest.NewTopic(t, 1))
		absent, nowhere := enginetest.Name(t), closedAddress(t)
		for name, c := range map[string]struct{ source, sink, named string }{
			"source": {kafkaAt(enginetest.Kafka(t), absent), present, absent},
			"sink":   {present, kafkaAt(enginetest.Kafka(t), absent), absent},
			"broker": {kafkaAt(nowhere, "in"), present, nowhere},
		} {
			t.Run(name, func(t *testing.T) {
				p := doubling(t)
				p.configure(backend, append(engineKeys(t, backend), bind("sources", "numbers", c.source), bind("sinks", "doubled", c.sink))...)
				p.dropAtEnd()
				p.wantOneError(c.named)
				p.wantNothingCreated()
			})
		}
	})
}

func TestAWrongKafkaPassword(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, topic, security := doubling(t), enginetest.NewTopic(t, 1), enginetest.SecureKafka(t)
		source := fmt.Sprintf(`{kafka: {brokers: [%q], topic: %s, username: %s, password: "${PASSWORD}"}}`,
			security.SASL, topic.Name, security.Username)
		p.configure(backend, append(engineKeys(t, backend), bind("sources", "numbers", source), bind("sinks", "doubled", kafkaOf(topic)))...)
		p.env = append(p.env, "PASSWORD=not-the-password")
		p.dropAtEnd()
		if message := p.wantOneError("not authorized"); strings.Contains(message, "not-the-password") {
			t.Error("the message shows the password")
		}
		p.wantNothingCreated()
	})
}

// One small server shows both faults, since a server takes long to start.
func TestSparkWithAWrongTokenOrNoKafkaJar(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "spark")
	profile.Address = enginetest.StartSpark(t, map[string]string{"spark.connect.authenticate.token": "the-token"})
	p, topic := doubling(t), kafkaOf(enginetest.NewTopic(t, 1))
	p.configure("spark", append(profileKeys(profile), `token: "${TOKEN}"`, bind("sources", "numbers", topic), bind("sinks", "doubled", topic))...)

	p.env = append(p.env, "TOKEN=another-token")
	if message := p.wantOneError("not authorized"); strings.Contains(message, "another-token") {
		t.Error("the message shows the token")
	}
	p.env = append(p.env, "TOKEN=the-token")
	p.wantOneError("spark-sql-kafka")
	p.wantNothingCreated()
}

func TestFlinkWithNoKafkaJar(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "flink")
	profile.Address = enginetest.BareGateway(t)
	p, _, _ := doublingOverKafka(t, profile)
	p.wantOneError("flink-sql-connector-kafka")
	p.wantNothingCreated()
}

// Flink has no authentication of its own: that is left to a proxy in front of it.
func TestFlinkWithAWrongToken(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "flink")
	profile.Address, profile.JobManager = requireToken(t, profile.Address, "the-token"), requireToken(t, profile.JobManager, "the-token")
	p, topic := doubling(t), kafkaOf(enginetest.NewTopic(t, 1))
	p.configure("flink", append(profileKeys(profile), `token: "${TOKEN}"`, bind("sources", "numbers", topic), bind("sinks", "doubled", topic))...)

	p.env = append(p.env, "TOKEN=another-token")
	p.wantOneError("not authorized")
	p.env = append(p.env, "TOKEN=the-token")
	p.wantNothingCreated()
}
