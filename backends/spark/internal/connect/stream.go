package connect

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/egret/egret/backends/spark/internal/pb"
)

// Query names one run of a streaming query. The server remembers a run for an
// hour after it ends.
type Query struct {
	Name  string `json:"name"`
	ID    string `json:"id"`
	RunID string `json:"run"`
}

// Progress is Spark's report on one micro-batch.
type Progress struct {
	Timestamp time.Time `json:"timestamp"`
	Sources   []struct {
		Description  string `json:"description"`
		NumInputRows int64  `json:"numInputRows"`
	} `json:"sources"`
	EventTime struct {
		Watermark string `json:"watermark"`
	} `json:"eventTime"`
	StateOperators []struct {
		NumRowsDroppedByWatermark int64 `json:"numRowsDroppedByWatermark"`
	} `json:"stateOperators"`
	ObservedMetrics map[string]struct {
		Values []int64 `json:"values"`
	} `json:"observedMetrics"`
}

// Start starts a streaming query. It returns before the first batch.
func (s *Session) Start(ctx context.Context, write *pb.WriteStream) (Query, error) {
	response, err := s.Run(ctx, &pb.Command{Kind: &pb.Command_WriteStreamOperationStart{WriteStreamOperationStart: write}})
	id := response.GetWriteStreamOperationStartResult().GetQueryId()
	return Query{Name: write.QueryName, ID: id.GetId(), RunID: id.GetRunId()}, err
}

// Status says what a query is doing.
func (s *Session) Status(ctx context.Context, q Query) (*pb.QueryStatus, error) {
	result, err := s.command(ctx, q, &pb.QueryCommand{Kind: &pb.QueryCommand_Status{Status: true}})
	return result.GetStatus(), err
}

// Stop stops a query and waits until it has ended. A batch under way is
// abandoned, and runs again on the next start.
func (s *Session) Stop(ctx context.Context, q Query) error {
	_, err := s.command(ctx, q, &pb.QueryCommand{Kind: &pb.QueryCommand_Stop{Stop: true}})
	return err
}

// Await waits up to timeout for a query to end. If the query has failed, the
// error has the class STREAM_FAILED and holds the cause.
func (s *Session) Await(ctx context.Context, q Query, timeout time.Duration) (ended bool, err error) {
	await := &pb.AwaitTermination{TimeoutMs: new(max(timeout.Milliseconds(), 1))}
	result, err := s.command(ctx, q, &pb.QueryCommand{Kind: &pb.QueryCommand_AwaitTermination{AwaitTermination: await}})
	return result.GetAwaitTermination().GetTerminated(), err
}

// Progress returns the reports that the server still holds, oldest first.
func (s *Session) Progress(ctx context.Context, q Query) ([]Progress, error) {
	result, err := s.command(ctx, q, &pb.QueryCommand{Kind: &pb.QueryCommand_RecentProgress{RecentProgress: true}})
	if err != nil {
		return nil, err
	}
	texts := result.GetRecentProgress().GetRecentProgressJson()
	reports := make([]Progress, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal([]byte(text), &reports[i]); err != nil {
			return nil, fmt.Errorf("decode the progress of query %s: %w", q.Name, err)
		}
	}
	return reports, nil
}

func (s *Session) command(ctx context.Context, q Query, command *pb.QueryCommand) (*pb.QueryCommandResult, error) {
	command.QueryId = &pb.QueryID{Id: q.ID, RunId: q.RunID}
	response, err := s.Run(ctx, &pb.Command{Kind: &pb.Command_StreamingQueryCommand{StreamingQueryCommand: command}})
	return response.GetStreamingQueryCommandResult(), err
}
