package backends

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/strictyaml"
)

// MaxConfigSize is the size of the largest config file that is read, in bytes.
const MaxConfigSize = 1 << 20

const defaultRecords = ".egret/records"

// A ConfigError is a fault in a config file. It matches [ErrRefused].
type ConfigError struct {
	File string
	// Line counts from 1, and is 0 for a fault of the whole file.
	Line int
	Err  error
}

func (e *ConfigError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

// Unwrap returns Err.
func (e *ConfigError) Unwrap() error { return e.Err }

// Is reports whether target is [ErrRefused].
func (*ConfigError) Is(target error) bool { return target == ErrRefused }

// A Config is the profiles of one config file.
type Config struct {
	file           configFile
	defaultProfile string
	profiles       map[string]*yaml.Node
}

// A configFile is the name of a config file and its absolute folder.
type configFile struct{ name, dir string }

// LoadConfig reads a config file, and checks the keys of all its profiles.
func LoadConfig(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Refusef("reading the config: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxConfigSize+1))
	if err != nil {
		return nil, Refusef("reading the config: %w", err)
	}
	return parseConfig(path, data)
}

func parseConfig(path string, data []byte) (*Config, error) {
	if len(data) > MaxConfigSize {
		return nil, &ConfigError{File: path, Err: fmt.Errorf("the file is larger than the limit of %d bytes for a config", MaxConfigSize)}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	config := &Config{file: configFile{path, dir}, profiles: map[string]*yaml.Node{}}
	d := config.file.decoder()
	// A profile that is not in use may name variables that are not set.
	d.IgnoreUnset = true
	var named *yaml.Node
	d.Struct(d.Parse(data), reflect.ValueOf(struct{}{}), strictyaml.Keys{
		"profile": func(node *yaml.Node) {
			named = node
			config.defaultProfile, _ = d.Text(node)
		},
		"profiles": func(node *yaml.Node) {
			for name, profile := range d.Mapping(node) {
				config.profiles[name.Value] = profile
				config.file.decodeProfile(d, profile)
			}
		},
	})
	if name := config.defaultProfile; name != "" && config.profiles[name] == nil {
		d.Errorf(named, "%w", config.noSuchProfile(name))
	}
	if err := config.file.errors(d.Faults()); err != nil {
		return nil, err
	}
	return config, nil
}

// Profile returns the named profile, with environment variables expanded. The
// empty name means the file's default, or its only profile.
func (c *Config) Profile(name string) (Profile, error) {
	name = cmp.Or(name, c.defaultProfile)
	if name == "" && len(c.profiles) == 1 {
		name = c.names()[0]
	}
	node := c.profiles[name]
	if node == nil && (name != "" || len(c.profiles) > 0) {
		return Profile{}, &ConfigError{File: c.file.name, Err: c.noSuchProfile(name)}
	}
	d := c.file.decoder()
	profile := c.file.decodeProfile(d, node)
	profile.dir, profile.unconnectable = c.file.dir, c.file.errors(d.Deferred())
	if profile.Records == "" {
		// Two profiles may run one job on two clusters of the same kind.
		profile.Records = filepath.Join(c.file.dir, defaultRecords, strings.ReplaceAll(url.PathEscape(name), ".", "%2E"))
	}
	return profile, c.file.errors(d.Faults())
}

func (c *Config) names() []string { return slices.Sorted(maps.Keys(c.profiles)) }

func (c *Config) noSuchProfile(name string) error {
	have := cmp.Or(strings.Join(c.names(), ", "), "none")
	if name == "" {
		return fmt.Errorf("no profile is chosen; pass --profile or set the key profile to one of %s", have)
	}
	return fmt.Errorf("there is no profile %q; the file has %s", name, have)
}

func (f configFile) decoder() *strictyaml.Decoder {
	d := &strictyaml.Decoder{Dir: f.dir, Misplaced: formatKeyHint}
	strictyaml.Hook(d, decodeSecret)
	strictyaml.Hook(d, decodeFormat)
	strictyaml.Hook(d, decodeOptions)
	return d
}

func (f configFile) errors(faults []strictyaml.Fault) error {
	errs := make([]error, len(faults))
	for i, fault := range faults {
		errs[i] = &ConfigError{File: f.name, Line: fault.Line, Err: fault.Err}
	}
	return errors.Join(errs...)
}

func (f configFile) decodeProfile(d *strictyaml.Decoder, node *yaml.Node) Profile {
	var profile Profile
	d.Struct(node, reflect.ValueOf(&profile).Elem(), strictyaml.Keys{
		"sources": func(node *yaml.Node) {
			profile.sourceBindings = decodeBindings[connectors.Source](f, d, node, "source")
		},
		"sinks": func(node *yaml.Node) { profile.sinkBindings = decodeBindings[connectors.Sink](f, d, node, "sink") },
		"settings": func(node *yaml.Node) {
			profile.Settings, profile.SecretSettings = map[string]string{}, map[string]connectors.Secret{}
			for key, value := range d.Mapping(node) {
				if option := decodeOption(d, key, value); option.Secret.IsZero() {
					profile.Settings[option.Key] = option.Value
				} else {
					profile.SecretSettings[option.Key] = option.Secret
				}
			}
		},
	})
	return profile
}
