package connect

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends/spark/internal/pb"
)

// cleanupTimeout bounds a call that tidies up after its context has ended.
const cleanupTimeout = 5 * time.Second

// Session is a server-side session: it owns settings, temporary views,
// functions and streaming queries. The first call creates it on the server.
type Session struct {
	client *Client
	id     string
	user   *pb.UserContext
	// incarnation is the server's own id for the session. Sending it back makes
	// a restarted server refuse calls instead of running them without the settings.
	incarnation atomic.Pointer[string]
}

// Session returns the session with the given id, which any process of the
// same user can share.
func (c *Client) Session(id uuid.UUID) *Session {
	return &Session{client: c, id: id.String(), user: &pb.UserContext{UserId: c.address.User}}
}

// Presence says whether the server knows a session.
type Presence int

// The presences of a session.
const (
	Absent Presence = iota
	Open
	// Expired sessions have timed out, and the server refuses their id.
	Expired
)

// Probe looks for the session without creating it. It counts as activity.
func (s *Session) Probe(ctx context.Context) (Presence, error) {
	// Releasing an operation that does not exist is the one harmless call that
	// never creates a session.
	err := s.releaseOperation(ctx, uuid.NewString())
	switch {
	case err == nil:
		return Open, nil
	case HasClass(err, "INVALID_HANDLE.SESSION_NOT_FOUND"):
		return Absent, nil
	case HasClass(err, "INVALID_HANDLE.SESSION_CLOSED"):
		return Expired, nil
	}
	return Absent, err
}

// Release ends the session and stops its queries, even when ctx has ended.
// The id can be used again.
func (s *Session) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	s.incarnation.Store(nil)
	request := &pb.ReleaseSessionRequest{SessionId: s.id, UserContext: s.user, AllowReconnect: true}
	return s.call(ctx, "ReleaseSession", request, &pb.ReleaseSessionResponse{})
}

// Set changes settings of the session.
func (s *Session) Set(ctx context.Context, settings map[string]string) error {
	set := &pb.ConfigSet{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		set.Pairs = append(set.Pairs, &pb.KeyValue{Key: key, Value: new(settings[key])})
	}
	_, err := s.config(ctx, &pb.ConfigOperation{Kind: &pb.ConfigOperation_Set{Set: set}})
	return err
}

// Get returns a setting, or "" when it has no value.
func (s *Session) Get(ctx context.Context, key string) (string, error) {
	settings, err := s.GetAll(ctx, key)
	return settings[key], err
}

// GetAll is [Session.Get] for several settings.
func (s *Session) GetAll(ctx context.Context, keys ...string) (map[string]string, error) {
	get := &pb.ConfigOperation_GetOption{GetOption: &pb.ConfigGet{Keys: keys}}
	pairs, err := s.config(ctx, &pb.ConfigOperation{Kind: get})
	settings := map[string]string{}
	for _, pair := range pairs {
		settings[pair.Key] = pair.GetValue()
	}
	return settings, err
}

func (s *Session) config(ctx context.Context, operation *pb.ConfigOperation) ([]*pb.KeyValue, error) {
	request := &pb.ConfigRequest{
		SessionId: s.id, UserContext: s.user, Operation: operation,
		ClientObservedServerSideSessionId: s.incarnation.Load(),
	}
	var response pb.ConfigResponse
	if err := s.call(ctx, "Config", request, &response); err != nil {
		return nil, err
	}
	s.observe(response.ServerSideSessionId)
	return response.Pairs, nil
}

// Analyze has the server resolve a relation without running it.
func (s *Session) Analyze(ctx context.Context, relation *pb.Relation) error {
	kind := &pb.AnalyzePlanRequest_Schema{Schema: &pb.AnalyzeSchema{Plan: query(relation)}}
	request := &pb.AnalyzePlanRequest{SessionId: s.id, UserContext: s.user, Kind: kind}
	return s.call(ctx, "AnalyzePlan", request, &pb.AnalyzePlanResponse{})
}

// Explain returns Spark's physical plan for a relation.
func (s *Session) Explain(ctx context.Context, relation *pb.Relation) (string, error) {
	explain := &pb.AnalyzeExplain{Plan: query(relation), ExplainMode: pb.ExplainMode_EXPLAIN_MODE_FORMATTED}
	request := &pb.AnalyzePlanRequest{SessionId: s.id, UserContext: s.user, Kind: &pb.AnalyzePlanRequest_Explain{Explain: explain}}
	var response pb.AnalyzePlanResponse
	err := s.call(ctx, "AnalyzePlan", request, &response)
	return response.GetExplain().GetExplainString(), err
}

func (s *Session) call(ctx context.Context, method string, request, response proto.Message) error {
	return namePlugins(s.translate(ctx, s.client.conn.Invoke(ctx, service+method, request, response)), request)
}

func (s *Session) observe(incarnation string) {
	if incarnation != "" {
		s.incarnation.CompareAndSwap(nil, &incarnation)
	}
}

func query(relation *pb.Relation) *pb.Plan { return &pb.Plan{Kind: &pb.Plan_Root{Root: relation}} }
