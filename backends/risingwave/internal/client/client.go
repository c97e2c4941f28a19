// Package client runs programs on RisingWave, over PostgreSQL's wire protocol.
// On PostgreSQL itself it runs batches, which is how the dialect is tested.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/internal/loopback"
)

const (
	defaultAddress = "postgres://root@localhost:4566/dev"
	connectTimeout = 5 * time.Second
	// cleanupTimeout bounds work that must go on after its caller's context has ended.
	cleanupTimeout = time.Minute
)

// Engine is a client of one RisingWave database. Each call has a connection of
// its own, since settings and cursors belong to a session.
type Engine struct {
	config *pgconn.Config
	// version is what the server calls itself.
	version string
	log     *slog.Logger
}

// Connect checks that the server answers.
func Connect(ctx context.Context, target backends.Target) (*Engine, error) {
	config, err := configure(target)
	if err != nil {
		return nil, err
	}
	e := &Engine{config: config, log: target.Log}
	c, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	e.version, err = c.value(ctx, "SELECT version()")
	return e, err
}

func configure(target backends.Target) (*pgconn.Config, error) {
	address := cmp.Or(target.Address, defaultAddress)
	if !strings.Contains(address, "://") {
		address = "postgres://root@" + address + "/dev"
	}
	config, err := pgconn.ParseConfig(address)
	switch {
	case err != nil: // its message would quote the address, which may hold a password
		return nil, backends.Refusef("the address of risingwave must be host:port or a URL such as %s", defaultAddress)
	case target.Token != "" || len(target.Headers) > 0:
		return nil, backends.Refusef("risingwave takes a username and a password, not a token or headers")
	}
	config.User, config.Password = cmp.Or(target.Username, config.User), cmp.Or(target.Password, config.Password)
	config.Database, config.ConnectTimeout = cmp.Or(config.Database, "dev"), cmp.Or(config.ConnectTimeout, connectTimeout)
	// A cancel request aborts a CREATE, which a closed connection would leave running.
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: time.Second}
	}
	if target.TLS != nil {
		config.TLSConfig, config.Fallbacks = target.TLS.Clone(), nil
		config.TLSConfig.ServerName = cmp.Or(config.TLSConfig.ServerName, config.Host)
	}
	// Without verification, or with a fallback, anyone on the path can ask for the password.
	tls := config.TLSConfig
	verified := tls != nil && len(config.Fallbacks) == 0 && (!tls.InsecureSkipVerify || tls.VerifyPeerCertificate != nil)
	if target.TLS != nil || verified || strings.HasPrefix(config.Host, "/") && len(config.Fallbacks) == 0 {
		return config, nil
	}
	target.Password = config.Password
	err = target.CheckCleartext(config.Host)
	for _, fallback := range config.Fallbacks {
		if err == nil && !loopback.Is(fallback.Host) {
			err = target.CheckCleartext(fallback.Host)
		}
	}
	return config, err
}

// Close has nothing to free.
func (*Engine) Close() error { return nil }

func (e *Engine) isRisingWave() bool { return strings.Contains(e.version, "RisingWave") }

// conn is a session. It speaks only the simple protocol, and gets values as text.
type conn struct{ *pgconn.PgConn }

func (e *Engine) connect(ctx context.Context) (conn, error) {
	pg, err := pgconn.ConnectConfig(ctx, e.config)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return conn{}, ctx.Err()
	case answered && (strings.HasPrefix(refusal.Code, "28") || containsAny(refusal.Message, "password", "Role ")):
		return conn{}, fmt.Errorf("%w: risingwave at %s turned down user %q: %s; check the profile's username and password", backends.ErrUnauthorized, e.address(), e.config.User, cause(err))
	default:
		return conn{}, fmt.Errorf("%w to risingwave at %s: %s; check that it runs, and the profile's address and TLS", backends.ErrUnreachable, e.address(), cause(err))
	}
	c, settings := conn{pg}, []string{lower.Timezone}
	if e.isRisingWave() {
		settings = append(settings, "SET implicit_flush TO true")
	}
	if err := c.exec(ctx, settings...); err != nil {
		c.close()
		return conn{}, err
	}
	return c, nil
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func (e *Engine) address() string { return fmt.Sprintf("%s:%d", e.config.Host, e.config.Port) }

// session connects with a program's settings.
func (e *Engine) session(ctx context.Context, p *lower.Program) (conn, error) {
	c, err := e.connect(ctx)
	if err != nil {
		return c, err
	}
	settings := []string{"SET search_path TO " + p.SearchPath}
	if e.isRisingWave() {
		settings = append(settings, p.Session...)
	}
	if err := c.exec(ctx, settings...); err != nil {
		c.close()
		return conn{}, err
	}
	return c, nil
}

// with runs f on a connection of its own.
func (e *Engine) with(ctx context.Context, f func(conn) error) error {
	c, err := e.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	return f(c)
}

// cleanUp is [Engine.with] for work that must be done even though ctx has ended.
func (e *Engine) cleanUp(ctx context.Context, f func(context.Context, conn) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return e.with(ctx, func(c conn) error { return f(ctx, c) })
}

func (c conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = c.Close(ctx) // the socket is closed either way
}

// result runs one statement.
func (c conn) result(ctx context.Context, sql string) (*pgconn.Result, error) {
	results, err := c.Exec(ctx, sql).ReadAll()
	switch {
	case err != nil:
		return nil, explained(ctx, err)
	case len(results) != 1:
		return nil, fmt.Errorf("risingwave took one statement for %d", len(results))
	}
	return results[0], nil
}

func (c conn) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.result(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// texts returns the rows of a query, with NULL as "".
func (c conn) texts(ctx context.Context, query string) ([][]string, error) {
	result, err := c.result(ctx, query)
	if err != nil {
		return nil, err
	}
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, nil
}

// value returns the first value of a query, or "" if it has no row.
func (c conn) value(ctx context.Context, query string) (string, error) {
	rows, err := c.texts(ctx, query)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// serverError is a statement that the server turned down, so that it had no effect.
type serverError struct{ cause string }

func (e *serverError) Error() string { return "risingwave: " + e.cause }

func turnedDown(err error) bool {
	_, ok := errors.AsType[*serverError](err)
	return ok
}

func explained(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, answered := errors.AsType[*pgconn.PgError](err); answered {
		return &serverError{cause(err)}
	}
	return fmt.Errorf("%w: the connection to risingwave broke: %s; check that it runs, and try again", backends.ErrUnreachable, cause(err))
}

// cause returns an error in one line. RisingWave lists a chain of causes below a
// heading that says nothing, and echoes the statement below a syntax error.
func cause(err error) string {
	text := err.Error()
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		text = answer.Message
	}
	if _, chain, ok := strings.Cut(text, "\n\nCaused by"); ok {
		_, text, _ = strings.Cut(chain, "\n")
	}
	text, _, _ = strings.Cut(text, "\nLINE ")
	var causes []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if number, rest, ok := strings.Cut(line, ": "); ok && strings.Trim(number, "0123456789") == "" {
			line = rest
		}
		if line != "" {
			causes = append(causes, strings.TrimSuffix(line, ":"))
		}
	}
	return strings.Join(causes, ": ")
}
