package connect

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/pb"
)

func TestParseAddress(t *testing.T) {
	got, err := ParseAddress("sc://[::1]/;use_ssl=true;token=a%3Bb=;user_id=u;X-Cluster=7")
	want := Address{Host: "::1", Port: "15002", User: "u", Token: "a;b=", TLS: true, Headers: map[string]string{"x-cluster": "7"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
	for _, bad := range []string{"host:1/;token=hush", "http://host/;token=hush", "sc://host/path;token=hush", "sc://host/;hush", "sc://u:hush@host", "sc://host/;use_ssl=hush"} {
		if _, err := ParseAddress(bad); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want an error that does not quote the address", bad, err)
		}
	}
}

// serve answers every call with handle, on loopback.
func serve(t *testing.T, handle func(method string, stream grpc.ServerStream) error, options ...grpc.ServerOption) Address {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		return handle(strings.TrimPrefix(method, service), stream)
	}))...)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	address, err := ParseAddress("sc://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func session(t *testing.T, address Address, config *tls.Config) *Session {
	t.Helper()
	client, err := Dial(address, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client.Session(uuid.New())
}

func arrowStream(t *testing.T, values ...int64) []byte {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).(*array.Int64Builder).AppendValues(values, nil)
	var data bytes.Buffer
	writer := ipc.NewWriter(&data, ipc.WithSchema(schema))
	if err := errors.Join(writer.Write(builder.NewRecord()), writer.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestRecordsReattachInsideAChunkedBatch(t *testing.T) {
	first := arrowStream(t, 1, 2)
	after := map[string]*pb.ExecutePlanResponse{
		"":  {ResponseId: "a", ArrowBatch: &pb.ArrowBatch{Data: first[:50], NumChunksInBatch: 2}},
		"a": {ResponseId: "b", ArrowBatch: &pb.ArrowBatch{Data: first[50:], ChunkIndex: 1, NumChunksInBatch: 2}},
		"b": {ResponseId: "c", ArrowBatch: &pb.ArrowBatch{Data: arrowStream(t, 3)}},
		"c": {ResponseId: "d", ResultComplete: &pb.ResultComplete{}},
	}
	var mu sync.Mutex
	var calls []string
	address := serve(t, func(method string, stream grpc.ServerStream) error {
		mu.Lock()
		calls = append(calls, method)
		mu.Unlock()
		switch method {
		case "ExecutePlan":
			return errors.Join(stream.RecvMsg(&pb.ExecutePlanRequest{}), stream.SendMsg(after[""]))
		case "ReattachExecute":
			var request pb.ReattachExecuteRequest
			if err := errors.Join(stream.RecvMsg(&request), stream.SendMsg(after[request.GetLastResponseId()])); err != nil {
				return err
			}
			return status.Error(codes.Unavailable, "connection reset")
		}
		return stream.SendMsg(&pb.ReleaseExecuteResponse{})
	})
	var got []int64
	for record, err := range session(t, address, nil).Records(t.Context(), &pb.Relation{}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, record.Column(0).(*array.Int64).Int64Values()...)
	}
	if diff := cmp.Diff([]int64{1, 2, 3}, got); diff != "" {
		t.Error(diff)
	}
	mu.Lock()
	defer mu.Unlock()
	if diff := cmp.Diff([]string{"ExecutePlan", "ReattachExecute", "ReattachExecute", "ReattachExecute", "ReleaseExecute"}, calls); diff != "" {
		t.Error(diff)
	}
}

func TestABrokenCallGivesUp(t *testing.T) {
	s := session(t, serve(t, func(string, grpc.ServerStream) error { return status.Error(codes.Unavailable, "gone") }), nil)
	s.client.patience = time.Millisecond
	if _, err := s.Run(t.Context(), &pb.Command{}); !errors.Is(err, backends.ErrUnreachable) {
		t.Errorf("got %v, want ErrUnreachable", err)
	}
}

func TestCancellingReleasesTheOperation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	released := make(chan struct{})
	address := serve(t, func(method string, stream grpc.ServerStream) error {
		if method == "ReleaseExecute" {
			close(released)
			return stream.SendMsg(&pb.ReleaseExecuteResponse{})
		}
		cancel()
		<-stream.Context().Done()
		return nil
	})
	if _, err := session(t, address, nil).Run(ctx, &pb.Command{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	<-released
}

func TestTLSAndToken(t *testing.T) {
	web := httptest.NewTLSServer(nil) // only for its certificate
	web.Close()
	address := serve(t, func(_ string, stream grpc.ServerStream) error {
		if got := metadata.ValueFromIncomingContext(stream.Context(), "authorization"); len(got) != 1 || got[0] != "Bearer right" {
			return status.Error(codes.Unauthenticated, "Invalid authentication token")
		}
		return stream.SendMsg(&pb.ReleaseExecuteResponse{})
	}, grpc.Creds(credentials.NewServerTLSFromCert(&web.TLS.Certificates[0])))
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(web.Certificate())
	for name, test := range map[string]struct {
		token  string
		config *tls.Config
		want   error
	}{
		"right token":         {"right", trusting, nil},
		"wrong token":         {"wrong", trusting, backends.ErrUnauthorized},
		"unknown certificate": {"right", nil, backends.ErrUnreachable},
	} {
		address.TLS, address.Token = true, test.token
		if _, err := session(t, address, test.config).Probe(t.Context()); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}
