package rest

import (
	"context"
	"net/http"
)

// trigger is the answer to a request that the cluster carries out later.
type trigger struct {
	ID string `json:"request-id"`
}

// Stop ends a job with a savepoint under dir and returns the savepoint's path.
// Open windows stay open.
func (m JobManager) Stop(ctx context.Context, id, dir string) (string, error) {
	type request struct {
		Dir   string `json:"targetDirectory"`
		Drain bool   `json:"drain"`
	}
	asked, err := post[trigger](ctx, m.Endpoint, "/jobs/"+id+"/stop", request{Dir: dir})
	if err != nil {
		return "", err
	}
	return m.await(ctx, "/jobs/"+id+"/savepoints/"+asked.ID)
}

// Dispose deletes a savepoint or a retained checkpoint.
func (m JobManager) Dispose(ctx context.Context, path string) error {
	type request struct {
		Path string `json:"savepoint-path"`
	}
	asked, err := post[trigger](ctx, m.Endpoint, "/savepoint-disposal", request{path})
	if err == nil {
		_, err = m.await(ctx, "/savepoint-disposal/"+asked.ID)
	}
	return err
}

func (m JobManager) await(ctx context.Context, path string) (location string, err error) {
	type progress struct {
		Status struct {
			ID string `json:"id"`
		} `json:"status"`
		Operation struct {
			Location string `json:"location"`
			Failure  struct {
				Trace string `json:"stack-trace"`
			} `json:"failure-cause"`
		} `json:"operation"`
	}
	for pace := new(Backoff); ; {
		p, err := get[progress](ctx, m.Endpoint, path)
		switch {
		case err != nil:
			return "", err
		case p.Operation.Failure.Trace != "":
			return "", &Error{Status: http.StatusOK, Trace: p.Operation.Failure.Trace}
		case p.Status.ID == "COMPLETED":
			return p.Operation.Location, nil
		}
		if err := pace.Wait(ctx); err != nil {
			return "", err
		}
	}
}
