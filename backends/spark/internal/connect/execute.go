package connect

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/internal/pause"
)

const (
	chunkSize     = 4 << 20
	reattachPause = 200 * time.Millisecond
)

// Run executes a command and returns its responses merged into one.
func (s *Session) Run(ctx context.Context, command *pb.Command) (*pb.ExecutePlanResponse, error) {
	merged := &pb.ExecutePlanResponse{}
	for response, err := range s.execute(ctx, &pb.Plan{Kind: &pb.Plan_Command{Command: command}}) {
		if err != nil {
			return nil, err
		}
		proto.Merge(merged, response)
	}
	return merged, nil
}

// Records runs a bounded relation and yields its rows as they arrive. A record
// is valid until the next one, unless it is retained.
func (s *Session) Records(ctx context.Context, relation *pb.Relation) iter.Seq2[arrow.Record, error] {
	return func(yield func(arrow.Record, error) bool) {
		var chunks [][]byte
		for response, err := range s.execute(ctx, query(relation)) {
			if err != nil {
				yield(nil, err)
				return
			}
			batch := response.ArrowBatch
			if batch == nil {
				continue
			}
			chunks = append(chunks, batch.Data)
			if batch.ChunkIndex+1 < batch.NumChunksInBatch {
				continue
			}
			stream := chunks[0]
			if len(chunks) > 1 {
				stream = slices.Concat(chunks...)
			}
			if !decode(stream, yield) {
				return
			}
			chunks = nil
		}
	}
}

// execute yields each response once, reattaching when the stream ends early or
// breaks. The plan itself is sent once only, since it may change something.
func (s *Session) execute(ctx context.Context, plan *pb.Plan) iter.Seq2[*pb.ExecutePlanResponse, error] {
	return func(yield func(*pb.ExecutePlanResponse, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		run := &execution{session: s, id: uuid.NewString()}
		if err := run.open(ctx, "ExecutePlan", run.request(plan)); err != nil {
			yield(nil, s.translate(ctx, err))
			return
		}
		defer run.release(ctx)
		for {
			response, err := run.next(ctx)
			if !yield(response, namePlugins(s.translate(ctx, err), plan)) || err != nil || response.ResultComplete != nil {
				return
			}
		}
	}
}

// execution is one operation on the server, read through successive streams.
type execution struct {
	session  *Session
	id       string
	stream   grpc.ClientStream
	lastSeen *string
}

func (e *execution) request(plan *pb.Plan) *pb.ExecutePlanRequest {
	chunking := &pb.ResultChunkingOptions{AllowArrowBatchChunking: true, PreferredArrowChunkSize: new(int64(chunkSize))}
	return &pb.ExecutePlanRequest{
		SessionId: e.session.id, UserContext: e.session.user, ClientType: clientType,
		ClientObservedServerSideSessionId: e.session.incarnation.Load(),
		OperationId:                       e.id, Plan: plan,
		RequestOptions: []*pb.RequestOption{
			{Kind: &pb.RequestOption_ReattachOptions{ReattachOptions: &pb.ReattachOptions{Reattachable: true}}},
			{Kind: &pb.RequestOption_ResultChunkingOptions{ResultChunkingOptions: chunking}},
		},
	}
}

func (e *execution) open(ctx context.Context, method string, request proto.Message) error {
	stream, err := e.session.client.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err != nil {
		return err
	}
	// On io.EOF the stream has failed, and reading from it says why.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	e.stream = stream
	return stream.CloseSend()
}

func (e *execution) next(ctx context.Context) (*pb.ExecutePlanResponse, error) {
	var giveUp time.Time
	for {
		response, err := e.receive(ctx)
		switch {
		case err == nil:
			e.lastSeen = &response.ResponseId
			e.session.observe(response.ServerSideSessionId)
			return response, nil
		case errors.Is(err, io.EOF): // the server ends long streams on purpose
			giveUp = time.Time{}
		case status.Code(err) != codes.Unavailable:
			return nil, err
		case giveUp.IsZero():
			giveUp = time.Now().Add(e.session.client.patience)
		case time.Now().After(giveUp) || pause.For(ctx, reattachPause) != nil:
			return nil, err
		}
		e.stream = nil
	}
}

func (e *execution) receive(ctx context.Context) (*pb.ExecutePlanResponse, error) {
	if e.stream == nil {
		request := &pb.ReattachExecuteRequest{
			SessionId: e.session.id, UserContext: e.session.user, OperationId: e.id, LastResponseId: e.lastSeen,
		}
		if err := e.open(ctx, "ReattachExecute", request); err != nil {
			return nil, err
		}
	}
	response := &pb.ExecutePlanResponse{}
	return response, e.stream.RecvMsg(response)
}

// release frees the operation's buffers, and cancels it if it still runs.
func (e *execution) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = e.session.releaseOperation(ctx, e.id) // the server also drops abandoned operations by itself
}

func (s *Session) releaseOperation(ctx context.Context, id string) error {
	request := &pb.ReleaseExecuteRequest{SessionId: s.id, UserContext: s.user, OperationId: id, ReleaseAll: &pb.ReleaseAll{}}
	return s.call(ctx, "ReleaseExecute", request, &pb.ReleaseExecuteResponse{})
}
