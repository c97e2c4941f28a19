package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/egret/egret/backends"
)

const defaultConfig = "egret.yaml"

// LoadProfile returns the profile that --config and --profile choose.
func LoadProfile(path, name string) (backends.Profile, error) {
	name = cmp.Or(name, os.Getenv("EGRET_PROFILE"))
	config, err := backends.LoadConfig(cmp.Or(path, defaultConfig))
	switch {
	case err == nil:
		return config.Profile(name)
	case path != "" || !errors.Is(err, fs.ErrNotExist):
		return backends.Profile{}, err
	}
	if _, err := os.Stat("egret.yml"); err == nil {
		return backends.Profile{}, backends.Refusef("the default config is %s; rename egret.yml, or pass --config egret.yml", defaultConfig)
	}
	if name != "" {
		return backends.Profile{}, backends.Refusef("the profile %q is chosen, but there is no %s here; pass --config FILE", name, defaultConfig)
	}
	return backends.Profile{}, nil
}
