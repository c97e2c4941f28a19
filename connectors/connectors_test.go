package connectors_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/egret/egret/connectors"
)

func TestASecretNeverPrints(t *testing.T) {
	kafka := connectors.Kafka{Password: connectors.SecretText("hunter2")}
	// fmt cannot call the methods of an unexported field, and reflects instead.
	hidden := struct{ kafka connectors.Kafka }{kafka}
	var out strings.Builder
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		fmt.Fprintf(&out, verb+verb+verb, kafka.Password, &kafka, hidden)
	}
	if err := json.NewEncoder(&out).Encode(kafka); err != nil {
		t.Fatal(err)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "connector", kafka, "password", kafka.Password)
	if strings.Contains(out.String(), "hunter2") || strings.Contains(out.String(), fmt.Sprintf("%x", "hunter2")) {
		t.Errorf("the secret shows in %s", &out)
	}
}

func TestReveal(t *testing.T) {
	secret := connectors.SecretText("Bearer ").Concat(connectors.SecretEnv("TOKEN"))
	if got, err := secret.Reveal(func(string) (string, bool) { return "abc", true }); got != "Bearer abc" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := secret.Reveal(func(string) (string, bool) { return "", false }); err == nil || !strings.Contains(err.Error(), "TOKEN") {
		t.Errorf("an unset variable gave %v", err)
	}
}

func TestAPasswordLeavesTheMachineOnlyEncrypted(t *testing.T) {
	password := connectors.SecretEnv("P")
	for _, c := range []struct {
		host     string
		password connectors.Secret
		insecure bool
		tls      *connectors.TLS
		want     string
	}{
		{host: "db.example", want: "PLAINTEXT disable"},
		{host: "db.example", password: password, want: "SASL_SSL verify-full"},
		{host: "localhost.example", password: password, want: "SASL_SSL verify-full"},
		{host: "db.example", password: password, insecure: true, want: "SASL_PLAINTEXT disable"},
		{host: "127.0.0.1", password: password, want: "SASL_PLAINTEXT disable"},
		{host: "[::1]", password: password, want: "SASL_PLAINTEXT disable"},
		{host: "localhost", tls: &connectors.TLS{SkipVerify: true}, want: "SSL require"},
	} {
		kafka := connectors.Kafka{Brokers: []string{"localhost:9092", c.host + ":9092"}, Password: c.password, Insecure: c.insecure, TLS: c.tls}
		if !c.password.IsZero() {
			kafka.Username = "app"
		}
		postgres := connectors.Postgres{Host: c.host, Password: c.password, Insecure: c.insecure, TLS: c.tls}
		if got := kafka.SecurityProtocol() + " " + postgres.SSLMode(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestReadsAndWrites(t *testing.T) {
	id := []string{"id"}
	for _, c := range []struct {
		source connectors.Source
		want   connectors.Reads
	}{
		{connectors.Kafka{Key: id, Metadata: connectors.KafkaMetadata{Offset: "n"}}, connectors.Reads{Metadata: []string{"n"}}},
		{connectors.Kafka{Key: id, Upsert: true}, connectors.Reads{Updating: true, Key: id}},
		{connectors.Kafka{Format: connectors.Debezium{Key: id}}, connectors.Reads{Updating: true, Key: id}},
		{connectors.Files{Format: connectors.Debezium{Key: id}, Bounded: true}, connectors.Reads{Bounded: true, Updating: true, Key: id}},
		{connectors.Rows{}, connectors.Reads{Bounded: true}},
		{connectors.Generated{}, connectors.Reads{}},
	} {
		if diff := cmp.Diff(c.want, c.source.Reads(), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%+v: %s", c.source, diff)
		}
	}
	if diff := cmp.Diff(connectors.Writes{Columns: id}, connectors.Kafka{Key: id}.Writes()); diff != "" {
		t.Errorf("a key alone must not make a topic upsert: %s", diff)
	}
}

func TestValidate(t *testing.T) {
	for want, connector := range map[string]interface{ Validate() error }{
		"needs a topic":          connectors.Kafka{},
		"not a Kafka topic name": connectors.Kafka{Topic: "a;b"},
		"both a username":        connectors.Kafka{Topic: "t", Username: "app"},
		"cannot be parquet":      connectors.Kafka{Topic: "t", Format: connectors.Parquet{}},
		"holds one column":       connectors.Kafka{Topic: "t", Key: []string{"a", "b"}, KeyFormat: connectors.Raw{}},
		"cert_file and key_file": connectors.Kafka{Topic: "t", TLS: &connectors.TLS{CertFile: "c"}},
		"without &":              connectors.Files{Path: "in", Format: &connectors.CSV{}},
		"holds a password":       connectors.Files{Path: "s3a://id:key@bucket/in"},
		"needs a path":           connectors.Files{},
		"one character":          connectors.Files{Path: "in", Format: connectors.CSV{Separator: "||"}},
		"must set Upsert":        connectors.Postgres{Table: "t", Key: []string{"id"}},
		"needs a database":       connectors.Table{Catalog: "c", Name: "t"},
		"whole milliseconds":     connectors.Generated{Step: time.Microsecond},
	} {
		if err := connector.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", connector, err, want)
		}
	}
	if err := (connectors.Kafka{Topic: "payment_msg"}).Validate(); err != nil {
		t.Errorf("a topic alone gave %v", err)
	}
}

func ExampleSecretEnv() {
	source := connectors.Kafka{Brokers: []string{"kafka:9093"}, Topic: "payments", Username: "app", Password: connectors.SecretEnv("KAFKA_PASSWORD")}
	fmt.Println(source.Password, source.SecurityProtocol())
	// Output: <secret:KAFKA_PASSWORD> SASL_SSL
}
