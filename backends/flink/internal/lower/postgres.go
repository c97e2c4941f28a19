package lower

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// The JDBC connector writes column names into its statements with no quotes.
var unquotedName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func (w *writing) postgres(c connectors.Postgres) backends.Guarantee {
	c = c.WithDefaults()
	// With an unspecified type, the server parses the text of a time itself, and the JVM's zone plays no part.
	query := url.Values{"sslmode": {c.SSLMode()}, "stringtype": {"unspecified"}}
	if tls := c.Encryption(); tls != nil {
		for key, file := range map[string]string{"sslrootcert": tls.CAFile, "sslcert": tls.CertFile, "sslkey": tls.KeyFile} {
			if file != "" {
				query.Set(key, file)
			}
		}
		if tls.CAFile == "" && !tls.SkipVerify {
			query.Set("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory")
		}
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	w.set("connector", "jdbc")
	w.set("url", "jdbc:postgresql://"+net.JoinHostPort(c.Host, strconv.Itoa(c.Port))+"/"+url.QueryEscape(c.Database)+"?"+query.Encode())
	w.set("table-name", quote(c.Schema)+"."+quote(c.Table))
	if c.Username != "" {
		w.set("username", c.Username)
		w.set("password", w.options.Reveal(c.Password))
	}
	if strings.ContainsAny(c.Schema+c.Table, ":?") {
		w.refuse(w.sink.Site, "cannot write to a PostgreSQL table with a colon or a question mark in its name")
	}
	for _, field := range w.sink.Schema {
		switch {
		case !unquotedName.MatchString(field.Name):
			w.refuse(w.sink.Site, "cannot write %s to PostgreSQL, since its connector does not quote names", field.Name).
				Instead("name the column in lower-case letters, digits and underscores")
		case field.Type.IsNested():
			w.refuse(w.sink.Site, "cannot write %s, of type %s, to PostgreSQL", field.Name, field.Type)
		case field.Type == types.Time || field.Type == types.Date:
			w.put(field.Name, "STRING", w.text(field))
		default:
			w.put(field.Name, dialect.TypeName(field.Type), w.value(field))
		}
	}
	if c.Upsert && len(w.sink.Key) == 0 {
		w.refuse(w.sink.Site, "cannot upsert a result with no key into %s", w.sink.Name).Instead("group by a constant column")
	}
	if w.raw = c.Options; c.Upsert {
		w.primaryKey(w.sink.Key)
	}
	return repeatable(c.Upsert)
}
