package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/connectors"
)

// PlainPasswords is the setting that leaves secrets in the definitions of
// sources and sinks, for a cluster with no licence for CREATE SECRET.
const PlainPasswords = "egret_plain_passwords" //nolint:gosec // the name of a setting

func (l *lowering) password(key string, secret connectors.Secret) option {
	return option{Key: key, Value: l.options.Reveal(secret), secret: !secret.IsZero()}
}

// storeSecrets moves the secret values of a connector's options into secrets of the engine.
func (l *lowering) storeSecrets(connector string, o options) {
	plain := slices.ContainsFunc(l.options.Settings, func(s backends.Setting) bool {
		return strings.EqualFold(s.Key, PlainPasswords) && strings.EqualFold(s.Value, "true")
	})
	for i, given := range o {
		if !given.secret || plain {
			continue
		}
		definition := " WITH (backend = 'meta') AS " + dialect.Text(given.Value)
		name := l.create(Secret, connector+"_"+given.Key[strings.LastIndex(given.Key, ".")+1:], definition)
		l.program.Passwords = append(l.program.Passwords, "ALTER SECRET "+dialect.Quote(name)+definition)
		o[i].Value, o[i].stored = name, true
	}
}

// renewPassword has a deployed Kafka source or sink connect anew, with the
// password of a later run. ALTER SINK takes no secret, so a sink that has one
// reads it again only when the cluster recovers.
func (l *lowering) renewPassword(kind Kind, name string, o options) {
	if i := o.index(kafkaPassword); i >= 0 && (kind == Source || !o[i].stored) {
		renewed := o[i : i+1]
		l.program.Passwords = append(l.program.Passwords, "ALTER "+string(kind)+" "+dialect.Quote(name)+" CONNECTOR "+renewed.clause())
	}
}
