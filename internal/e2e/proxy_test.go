package e2e

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// requireToken returns the URL of a proxy that lets only one bearer token through.
func requireToken(t *testing.T, target, token string) string {
	t.Helper()
	parsed, err := url.Parse(target)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(parsed)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// A link carries a client's connections to its engines, and can fail.
type link struct {
	mu     sync.Mutex
	up     context.Context
	sever  context.CancelFunc
	frozen bool
	// stalled is signalled when a frozen link holds back a request.
	stalled chan struct{}
}

func newLink(t *testing.T) *link {
	l := &link{stalled: make(chan struct{}, 1)}
	l.mend()
	t.Cleanup(l.cut)
	return l
}

// cut closes the open connections, and new ones until mend.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sever()
}

// freeze keeps connections open but drops what clients send, until cut.
func (l *link) freeze() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frozen = true
}

func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.sever = context.WithCancel(context.Background())
	l.frozen = false
}

// to returns an address like the given URL that goes through the link.
func (l *link) to(t *testing.T, address string) string {
	t.Helper()
	if address == "" {
		return ""
	}
	parsed, err := url.Parse(address)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func(target string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client, target)
		}
	}(parsed.Host)
	parsed.Host = listener.Addr().String()
	return parsed.String()
}

func (l *link) carry(client net.Conn, target string) {
	defer client.Close()
	l.mu.Lock()
	ctx, hangUp := context.WithCancel(l.up)
	l.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	pipe := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // Any end is a hang-up.
		hangUp()
	}
	go pipe(gate{l, server}, client)
	go pipe(client, server)
	<-ctx.Done()
}

type gate struct {
	link *link
	to   io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	g.link.mu.Lock()
	frozen := g.link.frozen
	g.link.mu.Unlock()
	if !frozen {
		return g.to.Write(data)
	}
	select {
	case g.link.stalled <- struct{}{}:
	default:
	}
	return len(data), nil
}
