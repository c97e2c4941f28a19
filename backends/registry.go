package backends

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// DefaultBackend is the backend of a profile that names none.
const DefaultBackend = "duckdb"

var registry = struct {
	sync.RWMutex
	drivers map[string]Driver
}{drivers: map[string]Driver{}}

// Register makes a driver available by its name. A driver's package calls it
// from init. It panics if the name is taken.
func Register(driver Driver) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.drivers[driver.Name()]; taken {
		panic("backends: two drivers are named " + driver.Name())
	}
	registry.drivers[driver.Name()] = driver
}

// Names returns the names of the registered drivers, sorted.
func Names() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.drivers))
}

func lookupDriver(name string) (Driver, error) {
	registry.RLock()
	driver, ok := registry.drivers[name]
	registry.RUnlock()
	if !ok {
		return nil, Refusef("there is no backend %q; this program has %s", name, strings.Join(Names(), ", "))
	}
	return driver, nil
}
