package lower

import (
	"net/url"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
)

// options is a connector's WITH clause.
type options []backends.Setting

// set gives a key a value, unless that is empty.
func (o *options) set(key, value string) {
	if value != "" {
		o.override(key, value)
	}
}

func (o *options) override(key, value string) {
	if i := slices.IndexFunc(*o, func(s backends.Setting) bool { return s.Key == key }); i >= 0 {
		(*o)[i].Value = value
	} else {
		*o = append(*o, backends.Setting{Key: key, Value: value})
	}
}

// take removes a key, and returns its value.
func (o *options) take(key string) string {
	i := slices.IndexFunc(*o, func(s backends.Setting) bool { return s.Key == key })
	if i < 0 {
		return ""
	}
	value := (*o)[i].Value
	*o = slices.Delete(*o, i, i+1)
	return value
}

func (o *options) clause() string {
	lines := make([]string, len(*o))
	for i, option := range *o {
		parts := strings.Split(option.Key, ".")
		for j, part := range parts {
			if !dialect.IsPlain(part) {
				parts[j] = `"` + part + `"`
			}
		}
		lines[i] = strings.Join(parts, ".") + " = " + dialect.Text(option.Value)
	}
	return "WITH " + list(lines)
}

// withRaw lays the user's raw options over derived ones.
func (l *lowering) withRaw(site plan.Site, o options, raw connectors.Options) options {
	for _, option := range l.options.Raw(raw) {
		if option.Key == "" || option.Key == rateLimit || dialect.CheckName(option.Key) != nil {
			l.refuse(site, "cannot be given the option %q", option.Key)
		}
		o.override(option.Key, option.Value)
	}
	for _, option := range o {
		if strings.ContainsRune(option.Value, 0) {
			l.refuse(site, "cannot hold the NUL character in the option %s", option.Key)
		}
	}
	return o
}

const (
	rateLimit     = "source_rate_limit"
	kafkaPassword = "properties.sasl.password" //nolint:gosec // the name of an option
)

func (l *lowering) kafkaOptions(k connectors.Kafka) options {
	var o options
	o.set("connector", "kafka")
	o.set("topic", k.Topic)
	o.set("properties.bootstrap.server", strings.Join(k.Servers(), ","))
	if protocol := k.SecurityProtocol(); protocol != "PLAINTEXT" {
		o.set("properties.security.protocol", protocol)
	}
	if k.Username != "" {
		o.set("properties.sasl.mechanism", k.Mechanism.String())
		o.set("properties.sasl.username", k.Username)
		o.set(kafkaPassword, l.options.Reveal(k.Password))
	}
	if tls := k.Encryption(); tls != nil {
		o.set("properties.ssl.ca.location", tls.CAFile)
		o.set("properties.ssl.certificate.location", tls.CertFile)
		o.set("properties.ssl.key.location", tls.KeyFile)
		o.set("properties.ssl.endpoint.identification.algorithm", "https")
		if tls.SkipVerify {
			o.set("properties.ssl.endpoint.identification.algorithm", "none")
			o.set("properties.enable.ssl.certificate.verification", "false")
		}
	}
	return o
}

// renewPassword records how a deployed source or sink gets the password of a later run.
func (l *lowering) renewPassword(kind Kind, name string, o options) {
	if renewed := (options{{Key: kafkaPassword, Value: o.take(kafkaPassword)}}); renewed[0].Value != "" {
		l.program.Passwords = append(l.program.Passwords, "ALTER "+string(kind)+" "+dialect.Quote(name)+" CONNECTOR "+renewed.clause())
	}
}

// bucketOptions returns the options of an s3:// URL, and the path within the bucket.
func (l *lowering) bucketOptions(site plan.Site, files connectors.Files) (o options, path string) {
	scheme, rest, _ := strings.Cut(files.Path, "://")
	bucket, path, _ := strings.Cut(rest, "/")
	if scheme != "s3" && scheme != "s3a" || bucket != url.PathEscape(bucket) {
		l.refuse(site, "takes only s3://bucket/path as a URL of files").Instead("use connectors.Native for another store")
	}
	if !slices.ContainsFunc(l.options.Raw(files.Options), func(s backends.Setting) bool { return s.Key == "s3.region_name" }) {
		l.refuse(site, "needs the region of the bucket %s", bucket).Instead("give it as the raw option s3.region_name")
	}
	o.set("connector", "s3")
	o.set("s3.bucket_name", bucket)
	return o, path
}

// nativeOptions returns a native connector's options, and the clause that its options format and encode stand for.
func (l *lowering) nativeOptions(site plan.Site, native connectors.Native) (o options, encoding string) {
	if native.Backend != dialect.Backend {
		l.refuse(site, "cannot run %s, a connector of %s", native.Name, native.Backend)
	}
	o.set("connector", native.Name)
	o = l.withRaw(site, o, native.Options)
	format, encode := strings.ToUpper(o.take("format")), strings.ToUpper(o.take("encode"))
	if format == "" && encode == "" {
		return o, ""
	}
	if !identifier.MatchString(format) || !identifier.MatchString(encode) {
		l.refuse(site, "needs both of the options format and encode, such as plain and json")
	}
	encoding = " FORMAT " + format + " ENCODE " + encode
	var nested options
	for _, option := range slices.Clone(o) {
		if key, ok := strings.CutPrefix(option.Key, "encode."); ok {
			nested.override(key, o.take(option.Key))
		}
	}
	if nested != nil {
		encoding += strings.TrimPrefix(nested.clause(), "WITH")
	}
	return o, encoding
}

func (l *lowering) tableName(site plan.Site, table connectors.Table) string {
	for _, part := range table.Path() {
		if err := dialect.CheckName(part); err != nil {
			l.Errors.Add(plan.Refuse(site, "%v", err))
		}
	}
	return TableName(table)
}

// TableName writes the qualified name of a user's table.
func TableName(table connectors.Table) string { return strings.Join(quoteAll(table.Path()), ".") }
