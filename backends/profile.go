package backends

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tlsconfig"
)

// A Profile picks an engine, says how to reach it and may rebind a job's
// sources and sinks. The zero value is the embedded engine. The `config` tag
// of a field is its key in a config file.
type Profile struct {
	// Backend names the driver; the default is [DefaultBackend].
	Backend string `config:"backend"`
	// Address is where the engine listens, in the form that its driver documents.
	Address string `config:"address,connect"`
	// JobManager is the address of Flink's REST API.
	JobManager string `config:"jobmanager,connect"`

	Username string            `config:"username,connect"`
	Password connectors.Secret `config:"password"`
	// Token is sent as a bearer token.
	Token connectors.Secret `config:"token"`
	// Headers are sent with every request.
	Headers map[string]connectors.Secret `config:"headers"`
	TLS     *connectors.TLS              `config:"tls"`
	// Insecure allows credentials to go beyond loopback without TLS.
	Insecure bool `config:"insecure"`

	// State is the folder of saved state, as the engine sees it.
	State string `config:"state,path"`
	// Records is a folder of this client's, for what an engine cannot keep
	// about a job. The default is under .egret beside the config file, or in
	// the working folder when there is none.
	Records string `config:"records,path"`

	// Trigger is the time between micro-batches, and Checkpoint that between
	// checkpoints where the two differ. Zero leaves the choice to the driver.
	Trigger    time.Duration `config:"trigger"`
	Checkpoint time.Duration `config:"checkpoint"`
	// MemoryLimit caps the embedded engine's memory, in bytes.
	MemoryLimit int64 `config:"memory_limit,size"`
	// Settings are passed to the engine, and win over Egret's own.
	Settings map[string]string
	// SecretSettings are settings that must not be shown.
	SecretSettings map[string]connectors.Secret

	// Sources and Sinks replace a job's connectors by name.
	Sources map[string]connectors.Source
	Sinks   map[string]connectors.Sink

	// Output is where console sinks print; the default is standard output.
	Output io.Writer
	// Log takes what drivers report; the default is slog's.
	Log *slog.Logger

	// NoRewrites turns off the compiler's optional rewrites, to test them.
	NoRewrites bool

	// partial is set for a query, which may use any few of the sources.
	partial bool
	// sourceBindings and sinkBindings come from a config file. They stay
	// undecoded until there is a job's connector to merge them into.
	sourceBindings, sinkBindings map[string]binding
	// dir is the config file's folder.
	dir string
	// unconnectable is an unset variable that only connecting needs.
	unconnectable error
}

// WithBackend returns the profile for another engine. It keeps the connectors
// and folders, and leaves out the address, credentials and settings that were
// meant for the engine that p names.
func (p Profile) WithBackend(name string) Profile {
	if p.Backend != "" && p.Backend != name {
		p.Address, p.JobManager, p.Username, p.unconnectable = "", "", "", nil
		p.Password, p.Token, p.Headers, p.TLS, p.Insecure = connectors.Secret{}, connectors.Secret{}, nil, nil, false
		p.Settings, p.SecretSettings = nil, nil
	}
	p.Backend = name
	return p
}

func (p Profile) backend() string { return cmp.Or(p.Backend, DefaultBackend) }

// checkTexts refuses settings that no program can hold.
func (p Profile) checkTexts() error {
	for key, value := range p.Settings {
		if err := cmp.Or(types.ValidateText(key), types.ValidateText(value)); err != nil {
			return Refusef("the setting %q %w", key, err)
		}
	}
	return nil
}

func (p Profile) output() io.Writer {
	if p.Output == nil {
		return os.Stdout
	}
	return p.Output
}

// options returns lowering options, which hold placeholders if secrets is nil.
func (p Profile) options(run RunOptions, secrets *vault) Options {
	options := Options{
		Backend: p.backend(), Mode: run.Mode, Detach: run.Detach, State: p.State,
		Trigger: p.Trigger, Checkpoint: p.Checkpoint, MemoryLimit: p.MemoryLimit, secrets: secrets,
	}
	settings := map[string]string{}
	maps.Copy(settings, p.Settings)
	for key, secret := range p.SecretSettings {
		settings[key] = options.Reveal(secret)
	}
	options.Settings = sortedSettings(settings)
	return options
}

// addressSecrets finds the credentials that an address may carry: a URL's
// password, or a parameter of Spark's sc:// form or of PostgreSQL's.
var addressSecrets = regexp.MustCompile(`://[^:/@]*:(.+)@|(?i:token|password)=('[^']*'|[^;&\s]+)`)

// target resolves what a driver needs to connect.
func (p Profile) target(redactor *redactor) (Target, error) {
	if p.unconnectable != nil {
		return Target{}, p.unconnectable
	}
	encryption, err := tlsconfig.Load(p.TLS)
	if err != nil {
		return Target{}, Refusef("%w", err)
	}
	for _, address := range []string{p.Address, p.JobManager} {
		for _, match := range addressSecrets.FindAllStringSubmatch(address, -1) {
			written := match[1] + strings.Trim(match[2], "'")
			decoded, _ := url.PathUnescape(written) // empty if it was not escaped properly
			redactor.remember(written)
			redactor.remember(decoded)
		}
	}
	secrets := &vault{redactor: redactor}
	target := Target{
		Address: p.Address, JobManager: p.JobManager, TLS: encryption, Insecure: p.Insecure,
		Username: p.Username, Password: secrets.reveal(p.Password), Token: secrets.reveal(p.Token),
		Headers:  map[string]string{},
		State:    p.State,
		Dir:      p.dir,
		Records:  Records{Dir: filepath.Join(cmp.Or(p.Records, defaultRecords), p.backend())},
		Settings: p.options(RunOptions{}, secrets).Settings,
		Log:      slog.New(redactingHandler{cmp.Or(p.Log, slog.Default()).Handler(), redactor}),
	}
	for name, secret := range p.Headers {
		target.Headers[name] = secrets.reveal(secret)
	}
	return target, secrets.err()
}
