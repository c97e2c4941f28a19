package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const modulePath = "github.com/egret/egret"

func absolute(t testing.TB, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestTheWrongKindOfColumnDoesNotCompile(t *testing.T) {
	for expression, want := range map[string]string{
		"name.Upper()":      "",
		"amount.Gt(amount)": "",
		"amount.Upper()":    "amount.Upper undefined",
		"amount.Gt(at)":     "cannot use at",
	} {
		p := &program{t: t, dir: t.TempDir()}
		p.write("job.go", `package job
			import "`+modulePath+`/expr/col"
			var at, amount, name = col.Time("at"), col.Float64("amount"), col.String("name")
			var _ = `+expression)
		output, err := tool(checkout, nil, "go", "build", filepath.Join(p.dir, "job.go"))
		if (err == nil) != (want == "") || !strings.Contains(output, want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

// A release is the checkout as a module zip, under a version that no cache has seen.
type release struct {
	module.Version
	zip string
}

func newRelease(t *testing.T) release {
	t.Helper()
	r := release{
		Version: module.Version{Path: modulePath, Version: "v0.0.1-test" + strings.ToLower(rand.Text())},
		zip:     filepath.Join(t.TempDir(), "module.zip"),
	}
	file, err := os.Create(r.zip)
	must(t, err)
	must(t, errors.Join(zip.CreateFromDir(file, r.Version, absolute(t, checkout)), file.Close()))

	return r
}

// forgetAtEnd removes the release from the module cache when the test ends.
func (r release) forgetAtEnd(t *testing.T) {
	cache, err := tool(checkout, nil, "go", "env", "GOMODCACHE")
	must(t, err)
	cache = strings.TrimSpace(cache)
	t.Cleanup(func() {
		downloads, err := filepath.Glob(filepath.Join(cache, "cache", "download", modulePath, "@v", r.Version.Version+".*"))
		must(t, err)
		for _, path := range append(downloads, filepath.Join(cache, r.String())) {
			must(t, os.RemoveAll(path))
		}
	})
}

// build makes a new module of the payments example that requires the release.
func (r release) build(t *testing.T, env ...string) *program {
	t.Helper()
	p := &program{t: t, dir: t.TempDir(), path: filepath.Join(t.TempDir(), "job")}
	p.write("go.mod", fmt.Sprintf("module example.com/job\n\ngo 1.26.0\n\nrequire %s %s\n", r.Path, r.Version.Version))
	p.write("go.sum", read(t, checkout+"/go.sum"))
	for _, name := range []string{"main.go", "sample.go"} {
		p.write(name, read(t, checkout+"/examples/payments/"+name))
	}
	_, err := tool(p.dir, append(env, "GOWORK=off", "GONOSUMDB="+modulePath), "go", "build", "-mod=mod", "-modcacherw", "-o", p.path)
	must(t, err)
	return p
}

// Both routes fetch the same release, so that it is compiled once.
func TestAnOutsideModuleRunsTheJob(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	t.Run("from a zip", r.testFromZip)
	t.Run("from git", r.testFromGit)
}

func (r release) testFromZip(t *testing.T) {
	r.forgetAtEnd(t)
	proxy := &program{t: t, dir: t.TempDir()}
	stem := modulePath + "/@v/" + r.Version.Version
	proxy.write(stem+".info", fmt.Sprintf(`{"Version":%q}`, r.Version.Version))
	proxy.write(stem+".mod", read(t, checkout+"/go.mod"))
	proxy.write(stem+".zip", read(t, r.zip))
	usual, err := tool(checkout, nil, "go", "env", "GOPROXY")
	must(t, err)
	goproxy := "GOPROXY=file://" + proxy.dir + "," + strings.TrimSpace(usual)

	wantMentions(t, r.build(t, goproxy).run(), "window_start", "200.5")

	pure := r.build(t, goproxy, "CGO_ENABLED=0")
	for _, backend := range []string{"flink", "risingwave", "spark"} {
		if got, want := pure.run("compile", "--backend", backend), payments(t).run("compile", "--backend", backend); got != want {
			t.Errorf("without cgo, the %s program is:\n%s\nwant:\n%s", backend, got, want)
		}
	}
	run := pure.spawn("run")
	if run.exitCode() == 0 || !strings.Contains(strings.ToLower(run.stderr.String()), "cgo") {
		t.Errorf("without cgo, run must say why it cannot: %s", &run.stderr)
	}
}

func (r release) testFromGit(t *testing.T) {
	r.forgetAtEnd(t)
	repository := filepath.Join(t.TempDir(), "egret")
	must(t, zip.Unzip(repository, r.Version, r.zip))
	env := []string{
		"GOPRIVATE=" + modulePath, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=3",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		"GIT_CONFIG_KEY_1=user.name", "GIT_CONFIG_VALUE_1=test",
		"GIT_CONFIG_KEY_2=user.email", "GIT_CONFIG_VALUE_2=test@example.com",
	}
	for _, args := range []string{"init", "add --all --force", "commit --message=release", "tag " + r.Version.Version} {
		_, err := tool(repository, env, "git", strings.Fields(args)...)
		must(t, err)
	}
	wantMentions(t, r.build(t, env...).run(), "window_start", "200.5")
}
