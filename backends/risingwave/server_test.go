package risingwave_test

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave"
)

// server speaks PostgreSQL's wire protocol, and answers as RisingWave's source
// says that it does. It keeps a catalog and scripted changes, and runs no query.
type server struct {
	address string

	mu       sync.Mutex
	password string
	log      []string
	// schemas holds each object by schema and name.
	schemas map[string]map[string]*object
	lastID  int
	// script answers a statement ahead of the catalog, or returns nil.
	script func(sql string) *answer
	// snapshot and changes are a subscription's rows. The last cell of a change is its time.
	snapshot, changes [][]string
}

type object struct {
	id     int
	kind   string
	paused bool
	rows   map[string]string
}

const null = "\x00"

type answer struct {
	rows    [][]string
	failure string
	hangUp  bool
}

type session struct {
	schema string
	// unread is the cursor's snapshot rows, and next the place of its next change.
	unread [][]string
	next   int
}

func newServer(t *testing.T) *server {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{address: listener.Addr().String(), schemas: map[string]map[string]*object{}}
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			sessions.Go(func() { s.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		sessions.Wait() // so a client that leaves a session open fails the test
	})
	return s
}

func (s *server) profile() backends.Profile {
	return backends.Profile{Backend: risingwave.Name, Address: "postgres://root@" + s.address + "/dev?sslmode=disable"}
}

// with runs f while no statement does.
func (s *server) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// statements returns those run so far that match a pattern.
func (s *server) statements(pattern string) (matching []string) {
	s.with(func() {
		matching = slices.DeleteFunc(slices.Clone(s.log), func(sql string) bool { return !regexp.MustCompile(pattern).MatchString(sql) })
	})
	return matching
}

// catalog lists the schemas and objects, and marks the sources that are reading.
func (s *server) catalog() (names []string) {
	s.with(func() {
		for schema, objects := range s.schemas {
			names = append(names, schema)
			for name, o := range objects {
				if o.kind == "SOURCE" && !o.paused {
					name += " (reading)"
				}
				names = append(names, schema+"."+name)
			}
		}
	})
	slices.Sort(names)
	return names
}

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	wire, state := pgproto3.NewBackend(conn, conn), &session{}
	if !s.greet(wire) {
		return
	}
	for {
		wire.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if wire.Flush() != nil {
			return
		}
		message, _ := wire.Receive()
		query, ok := message.(*pgproto3.Query)
		if !ok {
			return
		}
		var reply *answer
		s.with(func() { reply = s.answer(state, query.String) })
		if reply.hangUp {
			return
		}
		if strings.Contains(query.String, "timeout") && len(reply.rows) == 0 {
			time.Sleep(5 * time.Millisecond) // a fetch waits for changes
		}
		reply.send(wire)
	}
}

func (s *server) greet(wire *pgproto3.Backend) bool {
	message, _ := wire.ReceiveStartupMessage()
	if _, ok := message.(*pgproto3.StartupMessage); !ok {
		return false
	}
	var password string
	if s.with(func() { password = s.password }); password != "" {
		wire.Send(&pgproto3.AuthenticationCleartextPassword{})
		_ = wire.Flush()
		_ = wire.SetAuthType(pgproto3.AuthTypeCleartextPassword)
		message, _ := wire.Receive()
		if given, ok := message.(*pgproto3.PasswordMessage); !ok || given.Password != password {
			wire.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "XX000", Message: "Invalid password"})
			_ = wire.Flush()
			return false
		}
	}
	wire.Send(&pgproto3.AuthenticationOk{})
	wire.Send(&pgproto3.BackendKeyData{ProcessID: 1, SecretKey: []byte{0, 0, 0, 1}})
	return true
}

func (a *answer) send(wire *pgproto3.Backend) {
	if a.failure != "" {
		wire.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: "XX000",
			Message: "Failed to run the query\n\nCaused by these errors (recent errors listed first):\n  1: Catalog error\n  2: " + a.failure + "\n"})
		return
	}
	if len(a.rows) > 0 {
		wire.Send(&pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, len(a.rows[0]))})
	}
	for _, row := range a.rows {
		values := make([][]byte, len(row))
		for i, cell := range row {
			if cell != null {
				values[i] = append([]byte{}, cell...)
			}
		}
		wire.Send(&pgproto3.DataRow{Values: values})
	}
	wire.Send(&pgproto3.CommandComplete{CommandTag: []byte("OK")})
}

var (
	objectStatement = regexp.MustCompile(`^(CREATE|DROP|ALTER|INSERT INTO|SELECT (?:name, )?value FROM) ?` +
		`(MATERIALIZED VIEW|SOURCE|TABLE|VIEW|SINK|INDEX|SUBSCRIPTION|FUNCTION|SECRET|SCHEMA)? (?:IF EXISTS )?(?:(\w+)\.)?(\w+)`)
	quoted = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

func constants(sql string) (texts []string) {
	for _, match := range quoted.FindAllStringSubmatch(sql, -1) {
		texts = append(texts, strings.ReplaceAll(match[1], "''", "'"))
	}
	return texts
}

func (s *server) answer(state *session, sql string) *answer {
	s.log = append(s.log, sql)
	if s.script != nil {
		if reply := s.script(sql); reply != nil {
			return reply
		}
	}
	reply, words := &answer{}, strings.Fields(sql)
	switch match := objectStatement.FindStringSubmatch(sql); {
	case match != nil && match[2] == "SCHEMA":
		return s.onSchema(match[1], match[4])
	case match != nil && match[3] == "":
		return s.onObject(sql, match[1], match[2], state.schema, match[4])
	case match != nil:
		return s.onObject(sql, match[1], match[2], match[3], match[4])
	case sql == "SELECT version()":
		reply.rows = [][]string{{"PostgreSQL 13.14.0-RisingWave-3.0.3"}}
	case strings.HasPrefix(sql, "SET search_path"):
		state.schema = strings.TrimSuffix(words[3], ",")
	case strings.HasPrefix(sql, "SELECT r.name, r.id"):
		objects, exists := s.schemas[constants(sql)[0]]
		for name, o := range objects {
			if o.kind != "SECRET" {
				reply.rows = append(reply.rows, []string{name, strconv.Itoa(o.id)})
			}
		}
		if exists && len(objects) == 0 {
			reply.rows = [][]string{{null, null}}
		}
	case strings.HasPrefix(sql, "SELECT COUNT(*) FROM"):
		reply.rows = [][]string{{"0"}}
	case words[0] == "EXPLAIN":
		reply.rows = [][]string{{"StreamPlan of " + strings.Join(words[1:4], " ")}}
	case words[0] == "DECLARE":
		s.declare(state, words[len(words)-1])
	case words[0] == "FETCH":
		reply.rows = s.fetch(state)
	}
	return reply
}

func (s *server) onSchema(verb, name string) *answer {
	switch objects, exists := s.schemas[name]; {
	case verb == "CREATE" && exists:
		return &answer{failure: "schema with name " + name + " exists"}
	case verb == "CREATE":
		s.schemas[name] = map[string]*object{}
	case len(objects) > 0:
		return &answer{failure: "schema is not empty"}
	default:
		delete(s.schemas, name)
	}
	return &answer{}
}

func (s *server) onObject(sql, verb, kind, schema, name string) *answer {
	o, reply := s.schemas[schema][name], &answer{}
	switch {
	case verb == "CREATE" && (o != nil || s.schemas[schema] == nil):
		reply.failure = "relation " + name + " exists, or its schema does not"
	case verb == "CREATE":
		s.lastID++
		o = &object{id: s.lastID, kind: kind, paused: strings.Contains(sql, "source_rate_limit = '0'"), rows: map[string]string{}}
		if s.schemas[schema][name] = o; strings.HasPrefix(name, "_egret") && kind == "VIEW" {
			o.rows[""] = constants(sql)[0]
		}
	case verb == "DROP" && o == nil:
	case o == nil || kind != "" && kind != o.kind:
		reply.failure = fmt.Sprintf("%s not found: %s", strings.ToLower(kind), name)
	case verb == "DROP":
		delete(s.schemas[schema], name)
	case verb == "ALTER" && strings.Contains(sql, "source_rate_limit"):
		o.paused = strings.HasSuffix(sql, " 0")
	case verb == "INSERT INTO" && name == "_egret_state":
		for pair := range slices.Chunk(constants(sql), 2) {
			o.rows[pair[0]] = pair[1]
		}
	case verb == "SELECT value FROM":
		reply.rows = [][]string{{o.rows[""]}}
	case verb == "SELECT name, value FROM":
		for _, key := range slices.Sorted(maps.Keys(o.rows)) {
			reply.rows = append(reply.rows, []string{key, o.rows[key]})
		}
	}
	return reply
}

func (s *server) declare(state *session, since string) {
	state.unread, state.next = nil, 0
	if since == "FULL" {
		for _, row := range s.snapshot {
			state.unread = append(state.unread, append(slices.Clone(row), "Insert", null))
		}
		return
	}
	for state.next < len(s.changes) && s.changes[state.next][len(s.changes[state.next])-1] < since {
		state.next++
	}
}

func (s *server) fetch(state *session) [][]string {
	rows := slices.Concat(state.unread, s.changes[state.next:])
	state.unread, state.next = nil, len(s.changes)
	return rows
}
