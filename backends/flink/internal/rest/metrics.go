package rest

import (
	"context"
	"net/url"
	"strings"
)

// Metric is one operator's counter or gauge over its parallel instances.
type Metric struct {
	// ID is the operator's name, a dot and the metric's name.
	ID  string  `json:"id"`
	Min float64 `json:"min"`
	Sum float64 `json:"sum"`
}

// Metrics returns those of a vertex's metrics whose id is wanted. The cluster
// refreshes them every few seconds, and only while someone asks.
func (m JobManager) Metrics(ctx context.Context, job, vertex string, wanted func(id string) bool) ([]Metric, error) {
	path := "/jobs/" + job + "/vertices/" + vertex + "/subtasks/metrics"
	all, err := get[[]Metric](ctx, m.Endpoint, path)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, metric := range all {
		if wanted(metric.ID) {
			ids = append(ids, metric.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	return get[[]Metric](ctx, m.Endpoint, path+"?agg=min,sum&get="+url.QueryEscape(strings.Join(ids, ",")))
}
