package engines

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

const kafkaConfig = `process.roles=broker,controller
node.id=1
log.dirs=data
controller.quorum.voters=1@%[5]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=PLAINTEXT://%[1]s,SASL_PLAINTEXT://%[2]s,SSL://%[3]s,SASL_SSL://%[4]s,CONTROLLER://%[5]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem

auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
num.network.threads=2
num.io.threads=4
broker.session.timeout.ms=15000

# Flink's exactly-once sink asks for an hour by default.
transaction.max.timeout.ms=7200000
# Records stamped with an old event time must not expire.
log.retention.ms=-1
`

const kafkaLogins = `KafkaServer {
  org.apache.kafka.common.security.plain.PlainLoginModule required user_%s="%s";
  org.apache.kafka.common.security.scram.ScramLoginModule required;
};
`

func (s *Set) kafka() engine {
	dir := s.dir("kafka")
	plain := 9092 + s.PortOffset
	sasl, tls, saslTLS, controller := plain+1, plain+2, plain+3, plain+4
	java := slices.Concat([]string{"java", "-Xmx1g"}, jvmFlags(s.FullJIT), []string{
		"-Djava.security.auth.login.config=jaas.conf", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", filepath.Join(kafkaDist.dir(s.Cache), "*"),
	})
	prepare := func(ctx context.Context) error {
		authority, broker, err := certificates()
		if err != nil {
			return err
		}
		err = writeFiles(dir, map[string]string{
			"ca.pem":     authority,
			"broker.pem": broker,
			"jaas.conf":  fmt.Sprintf(kafkaLogins, account, password),
			"server.properties": fmt.Sprintf(kafkaConfig,
				address(plain), address(sasl), address(tls), address(saslTLS), address(controller)),
		})
		if err != nil {
			return err
		}
		login := fmt.Sprintf("=[name=%s,password=%s]", account, password)
		format := exec.CommandContext(ctx, java[0], slices.Concat(java[1:], []string{
			"kafka.tools.StorageTool", "format", "--config", "server.properties", "--cluster-id", "ZWdyZXQtdGVzdC1rYWZrYQ",
			"--add-scram", "SCRAM-SHA-256" + login, "--add-scram", "SCRAM-SHA-512" + login,
		})...)
		format.Dir = dir
		return run(format)
	}
	return engine{
		bundles: []bundle{kafkaDist},
		prepare: prepare,
		processes: []process{{
			name:  "kafka",
			dir:   dir,
			args:  slices.Concat(java, []string{"kafka.Kafka", "server.properties"}),
			ports: []int{plain, sasl, tls, saslTLS, controller},
			ready: func(ctx context.Context) error { return brokerReady(ctx, address(plain)) },
		}},
		env: map[string]string{
			EnvKafka:         address(plain),
			EnvKafkaSASL:     address(sasl),
			EnvKafkaTLS:      address(tls),
			EnvKafkaSASLTLS:  address(saslTLS),
			EnvKafkaCA:       filepath.Join(dir, "ca.pem"),
			EnvKafkaUser:     account,
			EnvKafkaPassword: password,
		},
	}
}

func brokerReady(ctx context.Context, broker string) error {
	conn, err := kafka.DialContext(ctx, "tcp", broker)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return err
	}
	brokers, err := conn.Brokers()
	if err == nil && len(brokers) == 0 {
		return kafka.BrokerNotAvailable
	}
	return err
}

// certificates returns, as PEM, a new authority and the loopback key and certificate that it signed.
func certificates() (authority, broker string, err error) {
	issue := func(template, parent *x509.Certificate, signer *ecdsa.PrivateKey) (string, *ecdsa.PrivateKey, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return "", nil, err
		}
		if signer == nil {
			signer = key
		}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), key, err
	}
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Egret test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authority, rootKey, err := issue(root, root, nil)
	if err != nil {
		return "", "", err
	}
	certificate, key, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, root, rootKey)
	if err != nil {
		return "", "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return authority, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})) + certificate, err
}
