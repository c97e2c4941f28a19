//go:build linux

package limits

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	mostBytes   = 1e9
	mostSeconds = 10
	inChild     = "EGRET_CAPPED"
)

// capped runs body in a process of its own, which the kernel ends past a
// gigabyte of memory or ten seconds of CPU time, summed over its threads.
// CPU time, unlike the clock's, does not depend on what else the machine runs.
func capped(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(inChild) != "" {
		for resource, most := range map[int]uint64{syscall.RLIMIT_DATA: mostBytes, syscall.RLIMIT_CPU: mostSeconds} {
			if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
				t.Fatal(err)
			}
		}
		body()
		return
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", only)
	child.Env = append(os.Environ(), inChild+"=1")
	output, err := child.CombinedOutput()
	if child.ProcessState == nil {
		t.Fatal(err)
	}
	usage, _ := child.ProcessState.SysUsage().(*syscall.Rusage)
	t.Logf("%.2f s, %d MB: %.150s", (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds(), usage.Maxrss*1024/1e6, output)
	if err != nil {
		t.Errorf("%v:\n%.2000s", err, output)
	}
}
