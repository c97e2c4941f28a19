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

// Page is a run of rows.
type Page struct {
	// JobID names the job behind the statement, if it has one.
	JobID string
	Rows  []Row
}

// Result is what a statement yields, read page by page.
type Result struct {
	gateway Endpoint
	next    string
}

type fetched struct {
	Type    string `json:"resultType"`
	JobID   string `json:"jobID"`
	Next    string `json:"nextResultUri"`
	Results struct {
		Data []Row `json:"data"`
	} `json:"results"`
}

// Pages yields the pages not yet read, waiting for each, until the result ends
// or fails. A page is empty while the job runs and has nothing new.
func (r *Result) Pages(ctx context.Context) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		var idle Backoff
		for r.next != "" {
			page, err := r.fetch(ctx)
			if err != nil {
				yield(Page{}, err)
				return
			}
			r.next = page.Next
			if page.Type == "PAYLOAD" && !yield(Page{JobID: page.JobID, Rows: page.Results.Data}, nil) {
				return
			}
			if len(page.Results.Data) > 0 || r.next == "" {
				idle = Backoff{}
			} else if err := idle.Wait(ctx); err != nil {
				yield(Page{}, err)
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
