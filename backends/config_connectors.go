package backends

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/strictyaml"
)

// A Connector is a source, a sink or both.
type Connector interface{ Kind() string }

var connectorKinds = struct {
	sync.RWMutex
	defaults map[string]Connector
}{defaults: map[string]Connector{}}

func init() {
	for _, connector := range []Connector{
		connectors.Kafka{}, connectors.Files{}, connectors.Table{}, connectors.Postgres{},
		connectors.Generated{}, connectors.Console{}, connectors.Discard{}, connectors.Native{},
	} {
		RegisterConnector(connector)
	}
}

// RegisterConnector lets config files name a connector by its kind. It takes a
// struct value that holds the defaults; each field with a `config:"key"` tag
// becomes a key, and `config:"key,path"` one that is relative to the file. It
// panics if the kind is taken.
func RegisterConnector(defaults Connector) {
	connectorKinds.Lock()
	defer connectorKinds.Unlock()
	if _, taken := connectorKinds.defaults[defaults.Kind()]; taken || reflect.TypeOf(defaults).Kind() != reflect.Struct {
		panic("backends: connector " + defaults.Kind() + " is registered twice, or is not a struct")
	}
	connectorKinds.defaults[defaults.Kind()] = defaults
}

// registered returns the defaults of each connector that is a C, by kind.
func registered[C Connector]() map[string]Connector {
	connectorKinds.RLock()
	defer connectorKinds.RUnlock()
	kinds := maps.Clone(connectorKinds.defaults)
	maps.DeleteFunc(kinds, func(_ string, connector Connector) bool {
		_, ok := connector.(C)
		return !ok
	})
	return kinds
}

// A binding is what a config file says of one source or sink.
type binding struct {
	file     configFile
	line     int
	defaults Connector
	keys     *yaml.Node
}

func decodeBindings[C Connector](file configFile, d *strictyaml.Decoder, node *yaml.Node, role string) map[string]binding {
	kinds := registered[C]()
	bindings := map[string]binding{}
	for name, value := range d.Mapping(node) {
		kind, keys, ok := d.Choice(value, "kind of "+role, slices.Sorted(maps.Keys(kinds)))
		if !ok {
			continue
		}
		bindings[name.Value] = binding{file, name.Line, kinds[kind], keys}
		// Keys are checked with the file, and variables when a job uses the binding.
		if d.IgnoreUnset {
			strictyaml.Merge(d, keys, kinds[kind])
		}
	}
	return bindings
}

// apply merges the binding into a connector of its kind, or replaces another.
func (b binding) apply(declared Connector) (Connector, error) {
	if value := reflect.Indirect(reflect.ValueOf(declared)); value.IsValid() && value.Type() == reflect.TypeOf(b.defaults) {
		declared = value.Interface().(Connector)
	} else {
		declared = b.defaults
	}
	d := b.file.decoder()
	return strictyaml.Merge(d, b.keys, declared), b.file.errors(d.Faults())
}

var formats = []connectors.Format{
	connectors.JSON{}, connectors.CSV{}, connectors.Raw{}, connectors.Text{},
	connectors.Debezium{}, connectors.Parquet{}, connectors.ORC{},
}

func decodeFormat(d *strictyaml.Decoder, node *yaml.Node, format *connectors.Format) {
	names := make([]string, len(formats))
	for i, known := range formats {
		names[i] = known.Name()
	}
	name, keys, ok := d.Choice(node, "format", names)
	if !ok {
		return
	}
	if *format == nil || (*format).Name() != name {
		*format = formats[slices.Index(names, name)]
	}
	*format = strictyaml.Merge(d, keys, *format)
}

// formatKeyHint helps with a format's key that was written beside the format.
func formatKeyHint(key string, siblings []string) string {
	for _, format := range formats {
		if slices.Contains(siblings, "format") && slices.Contains(strictyaml.KeysOf(reflect.TypeOf(format)), key) {
			return fmt.Sprintf("it belongs to the format, as in format: {%s: {%s: ...}}", format.Name(), key)
		}
	}
	return ""
}

func decodeSecret(d *strictyaml.Decoder, node *yaml.Node, secret *connectors.Secret) {
	var parts []connectors.Secret
	for _, part := range d.Template(node) {
		if part.Variable != "" {
			parts = append(parts, connectors.SecretEnv(part.Variable))
		} else {
			parts = append(parts, connectors.SecretText(part.Text))
		}
	}
	*secret = connectors.Secret{}.Concat(parts...)
}

func decodeOptions(d *strictyaml.Decoder, node *yaml.Node, options *connectors.Options) {
	*options = slices.Clone(*options)
	for backend, settings := range d.Mapping(node) {
		if known := slices.Concat(builtInBackends, Names()); !slices.Contains(known, backend.Value) {
			slices.Sort(known)
			d.Errorf(backend, "options are grouped by backend, and %q is not one of %s", backend.Value, strings.Join(slices.Compact(known), ", "))
			continue
		}
		for key, value := range d.Mapping(settings) {
			option := decodeOption(d, key, value)
			option.Backend = backend.Value
			*options = append(*options, option)
		}
	}
}

// builtInBackends may be named by a config even in a program that links only some.
var builtInBackends = []string{"duckdb", "flink", "risingwave", "spark"}

var secretKey = regexp.MustCompile(`(?i)password|secret|jaas|(token|credentials?|(access|api|private|account)[._-]?key)$`)

// decodeOption reads an engine's own setting. Egret cannot know which of those
// are secret, so it hides each that has a variable or a telling key.
func decodeOption(d *strictyaml.Decoder, key, value *yaml.Node) connectors.Option {
	option := connectors.Option{Key: key.Value}
	parts := d.Template(value)
	if secretKey.MatchString(key.Value) || slices.ContainsFunc(parts, func(part strictyaml.Part) bool { return part.Variable != "" }) {
		decodeSecret(d, value, &option.Secret)
		return option
	}
	option.Value, _ = d.Text(value)
	return option
}
