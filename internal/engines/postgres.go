package engines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const nobody = 65534

func (s *Set) postgres() engine {
	dir := s.dir("postgres")
	port := 15432 + s.PortOffset
	bin, missing := postgresBin()
	var user *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	prepare := func(ctx context.Context) error {
		if missing != nil {
			return missing
		}
		if err := writeFiles(dir, map[string]string{"password": password}); err != nil {
			return err
		}
		if user != nil {
			err := errors.Join(os.Chown(dir, nobody, nobody), os.Chown(filepath.Join(dir, "password"), nobody, nobody))
			if err != nil {
				return err
			}
		}
		initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "--pgdata=data", "--no-sync",
			"--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--username="+account, "--pwfile=password")
		initdb.Dir = dir
		initdb.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		return run(initdb)
	}
	return engine{
		prepare: prepare,
		processes: []process{{
			name: "postgres",
			dir:  dir,
			args: []string{
				filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port),
				"--unix_socket_directories=", "--fsync=off", "--max_connections=200",
				"--max_prepared_transactions=50", "--timezone=" + serverZone,
			},
			user:  user,
			ports: []int{port},
			crash: syscall.SIGQUIT, // SIGKILL would leave its children and shared memory behind.
			ready: func(ctx context.Context) error {
				return run(exec.CommandContext(ctx, filepath.Join(bin, "pg_isready"),
					"-h", "127.0.0.1", "-p", strconv.Itoa(port), "-U", account, "-d", "postgres"))
			},
		}},
		env: map[string]string{
			EnvPostgres: fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", account, password, address(port)),
		},
	}
}

// postgresBin finds the server's programs, which Debian keeps off PATH.
func postgresBin() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	debian, err := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if err != nil || len(debian) == 0 {
		return "", errors.New("initdb is not on PATH; install the PostgreSQL server with your system's package manager")
	}
	return filepath.Dir(debian[len(debian)-1]), nil
}
