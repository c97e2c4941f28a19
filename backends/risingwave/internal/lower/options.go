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
type options []option

type option struct {
	Key, Value string
	// secret is set for a value that the catalog must not show, and stored once
	// Value is the name of the engine's secret that holds it.
	secret, stored bool
}

// set gives a key a value, unless that is empty.
func (o *options) set(key, value string) {
	if value != "" {
		o.override(key, value)
	}
}

func (o *options) override(key, value string) {
	o.put(option{Key: key, Value: value})
}

func (o *options) put(added option) {
	if i := o.index(added.Key); i >= 0 {
		(*o)[i] = added
	} else {
		*o = append(*o, added)
	}
}

func (o *options) index(key string) int {
	return slices.IndexFunc(*o, func(known option) bool { return known.Key == key })
}

// take removes a key, and returns its value.
func (o *options) take(key string) string {
	i := o.index(key)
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
		value := dialect.Text(option.Value)
		if option.stored {
			value = "SECRET " + dialect.Quote(option.Value)
		}
		lines[i] = strings.Join(parts, ".") + " = " + value
	}
	return "WITH " + list(lines)
}

// withRaw lays the user's raw options over derived ones.
func (l *lowering) withRaw(site plan.Site, o options, raw connectors.Options) options {
	for _, setting := range l.options.Raw(raw) {
		if setting.Key == "" || setting.Key == rateLimit || dialect.CheckName(setting.Key) != nil {
			l.refuse(site, "cannot be given the option %q", setting.Key)
		}
		secret := slices.ContainsFunc(raw, func(given connectors.Option) bool { return given.Key == setting.Key && !given.Secret.IsZero() })
		o.put(option{Key: setting.Key, Value: setting.Value, secret: secret})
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
		o.put(l.password(kafkaPassword, k.Password))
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
			o.take(option.Key)
			option.Key = key
			nested.put(option)
		}
	}
	if nested != nil {
		l.storeSecrets(native.Name, nested)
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
