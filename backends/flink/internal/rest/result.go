package rest

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
)

// Kind says what a row of a changelog does to the result.
type Kind string

// The kinds of change.
const (
	Insert       Kind = "INSERT"
	UpdateBefore Kind = "UPDATE_BEFORE"
	UpdateAfter  Kind = "UPDATE_AFTER"
	Delete       Kind = "DELETE"
)

// Row is one change, with its fields as Flink's JSON format writes them.
type Row struct {
	Kind   Kind              `json:"kind"`
	Fields []json.RawMessage `json:"fields"`
}

// Column describes a column of a result.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"logicalType"`
}

// Type is one of Flink's types, with the parameters that its name calls for.
type Type struct {
	Name      string `json:"type"`
	Nullable  bool   `json:"nullable"`
	Precision int    `json:"precision"`
	Scale     int    `json:"scale"`
	Element   *Type  `json:"elementType"`
	Key       *Type  `json:"keyType"`
	Value     *Type  `json:"valueType"`
	Fields    []struct {
		Name string `json:"name"`
		Type Type   `json:"fieldType"`
	} `json:"fields"`
}

// Result is what a statement yields, read page by page.
type Result struct {
	gateway Endpoint
	next    string
	first   *fetched
}

type fetched struct {
	Type    string `json:"resultType"`
	JobID   string `json:"jobID"`
	Next    string `json:"nextResultUri"`
	Results struct {
		Columns []Column `json:"columns"`
		Data    []Row    `json:"data"`
	} `json:"results"`
}

// JobID waits until the statement has been planned and its job submitted.
func (r *Result) JobID(ctx context.Context) (string, error) {
	var pace Backoff
	for r.first == nil {
		page, err := r.fetch(ctx)
		if err != nil {
			return "", err
		}
		if page.Type != "NOT_READY" {
			r.first = &page
		} else if err := pace.Wait(ctx); err != nil {
			return "", err
		}
	}
	return r.first.JobID, nil
}

// Columns describes the rows, once [Result.JobID] has succeeded.
func (r *Result) Columns() []Column { return r.first.Results.Columns }

// Pages yields the rows in runs, none empty, until the result ends or fails.
// It can be called once.
func (r *Result) Pages(ctx context.Context) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		if _, err := r.JobID(ctx); err != nil {
			yield(nil, err)
			return
		}
		var idle Backoff
		for page := *r.first; ; {
			var err error
			switch rows := page.Results.Data; {
			case len(rows) > 0 && !yield(rows, nil), page.Next == "":
				return
			case len(rows) > 0:
				idle = Backoff{}
			default:
				err = idle.Wait(ctx)
			}
			if r.next = page.Next; err == nil {
				page, err = r.fetch(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// fetch asks twice if the connection breaks: the gateway keeps the last page it
// sent, so no row is lost or repeated.
func (r *Result) fetch(ctx context.Context) (fetched, error) {
	page, err := get[fetched](ctx, r.gateway, r.next)
	if _, answered := errors.AsType[*Error](err); err == nil || answered || ctx.Err() != nil {
		return page, err
	}
	return get[fetched](ctx, r.gateway, r.next)
}
