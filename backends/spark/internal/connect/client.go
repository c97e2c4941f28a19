// Package connect is a Spark Connect client: sessions, reattachable
// execution, Arrow results and streaming queries. It knows nothing of Egret's
// plans.
package connect

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

const (
	service    = "/spark.connect.SparkConnectService/"
	clientType = "egret"

	connectTimeout = 5 * time.Second
	// A gRPC server hangs up on clients that ping more often than this.
	pingInterval = 5 * time.Minute
)

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	conn    *grpc.ClientConn
	address Address
	// patience is how long a broken call keeps trying to reattach.
	patience time.Duration
}

// Dial prepares a connection, which the first call opens. It uses TLS when the
// address asks for it or config is not nil.
func Dial(address Address, config *tls.Config) (*Client, error) {
	transport := insecure.NewCredentials()
	if address.TLS || config != nil {
		transport = credentials.NewTLS(config)
	}
	sent := headers{}
	maps.Copy(sent, address.Headers)
	if address.Token != "" {
		sent["authorization"] = "Bearer " + address.Token
	}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, 2*time.Second
	conn, err := grpc.NewClient("passthrough:///"+address.target(),
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(sent),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval}),
		// A server without result chunking sends a wide batch whole.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", address, err)
	}
	return &Client{conn: conn, address: address, patience: 30 * time.Second}, nil
}

// Close closes the connection. Sessions and their queries stay on the server.
func (c *Client) Close() error { return c.conn.Close() }

// headers go with every call.
type headers map[string]string

func (h headers) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return h, nil
}

// RequireTransportSecurity is false because the caller of Dial has decided.
func (headers) RequireTransportSecurity() bool { return false }
