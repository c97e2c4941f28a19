// Package memo remembers the results of pure functions.
package memo

import "sync"

// most is how many results are kept. A process that compiles jobs without end
// may meet new keys without end.
const most = 4096

// Map holds the results of one function. Its zero value is empty, and it is safe for concurrent use.
type Map[K comparable, V any] struct {
	mu      sync.RWMutex
	results map[K]V
}

// Get returns compute(key), which callers share and so must not change.
func (m *Map[K, V]) Get(key K, compute func(K) V) V {
	m.mu.RLock()
	result, known := m.results[key]
	m.mu.RUnlock()
	if known {
		return result
	}
	result = compute(key)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil || len(m.results) >= most {
		m.results = map[K]V{}
	}
	m.results[key] = result
	return result
}
