package connect

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"google.golang.org/grpc"

	"github.com/egret/egret/backends/spark/internal/pb"
)

const artifactChunkSize = 1 << 20

// AddJar puts a jar on the session's class path. The server refuses a name
// that it already holds with other bytes.
func (s *Session) AddJar(ctx context.Context, name string, jar []byte) error {
	if len(jar) == 0 {
		return fmt.Errorf("jar %s is empty", name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.client.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, service+"AddArtifacts")
	if err != nil {
		return s.translate(ctx, err)
	}
	// The server finishes an artifact only at a chunk after the first, so there are at least two.
	pieces := slices.Collect(slices.Chunk(jar, min(artifactChunkSize, (len(jar)+1)/2)))
	for i, piece := range pieces {
		chunk := &pb.ArtifactChunk{Data: piece, Crc: int64(crc32.ChecksumIEEE(piece))}
		request := &pb.AddArtifactsRequest{SessionId: s.id, UserContext: s.user, Kind: &pb.AddArtifactsRequest_Chunk{Chunk: chunk}}
		if i == 0 {
			request.Kind = &pb.AddArtifactsRequest_BeginChunk{BeginChunk: &pb.BeginArtifact{
				Name: "jars/" + name, TotalBytes: int64(len(jar)), NumChunks: int64(len(pieces)), InitialChunk: chunk,
			}}
		}
		if err := stream.SendMsg(request); errors.Is(err, io.EOF) {
			break // the stream has failed, and reading from it says why
		} else if err != nil {
			return s.translate(ctx, err)
		}
	}
	var response pb.AddArtifactsResponse
	if err := errors.Join(stream.CloseSend(), s.translate(ctx, stream.RecvMsg(&response))); err != nil {
		return err
	}
	if len(response.Artifacts) != 1 || !response.Artifacts[0].IsCrcSuccessful {
		return fmt.Errorf("jar %s was damaged on its way to Spark", name)
	}
	return nil
}
