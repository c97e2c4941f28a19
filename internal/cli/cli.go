// Package cli is the command line that egret.Main gives a job's binary.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
)

// The exit codes, which package egret documents.
const (
	ExitFailed      = 1
	ExitRefused     = 2
	ExitNotFound    = 3
	ExitInterrupted = 130
)

// An app is one execution of the command line, with its flags.
type app struct {
	job            expr.Job
	stdout, stderr io.Writer

	config, profile, backend   string
	once, batch, detach, fresh bool
	json                       bool
	// parsed is set once the command line is known to be well formed.
	parsed bool
}

// Execute carries out a command line and returns its exit code.
func Execute(ctx context.Context, job expr.Job, args []string, stdout, stderr io.Writer) int {
	a := &app{job: job, stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(doubleDashes(root, args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !a.parsed:
		_, _ = fmt.Fprintf(stderr, "%v\nFor usage, run: %s --help\n", err, command.CommandPath())
		return ExitRefused
	}
	_, _ = fmt.Fprintf(stderr, "%v\n%s", err, advice(err))
	return exitCode(ctx, err)
}

// advice names a flag, which the library's own error cannot.
func advice(err error) string {
	if errors.Is(err, backends.ErrNotFound) {
		return "Run the job first, or give the --profile that it was started with.\n"
	}
	return ""
}

// doubleDashes lets a flag have one dash, as it may in Go's own tools. The
// result is never nil, which cobra takes to mean os.Args.
func doubleDashes(root *cobra.Command, args []string) []string {
	doubled := append([]string{}, args...)
	for i, arg := range args {
		flag, dashed := strings.CutPrefix(arg, "-")
		name, _, _ := strings.Cut(flag, "=")
		if dashed && (name == "help" || slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Flag(name) != nil })) {
			doubled[i] = "-" + arg
		}
	}
	return doubled
}

func exitCode(ctx context.Context, err error) int {
	_, failed := errors.AsType[*backends.Failure](err)
	switch {
	case failed:
		return ExitFailed
	case errors.Is(err, errInterrupted), ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return ExitInterrupted
	case errors.Is(err, backends.ErrRefused):
		return ExitRefused
	case errors.Is(err, backends.ErrNotFound):
		return ExitNotFound
	}
	return ExitFailed
}

func (a *app) root() *cobra.Command {
	root := a.runCommand()
	root.Use = filepath.Base(os.Args[0])
	root.Long = fmt.Sprintf(`The Egret job %s. With no command, it runs.

Exit codes: %d the job or its engine failed, %d refused before anything started,
%d no such job, %d interrupted.`, a.job.Name(), ExitFailed, ExitRefused, ExitNotFound, ExitInterrupted)
	root.Example = fmt.Sprintf(`  %[1]s check                        # can the engines run it?
  %[1]s run --once                   # take what has arrived, and exit
  %[1]s run --profile prod --detach  # deploy by a profile of %[2]s
  %[1]s stop --profile prod          # stop it there; the next run resumes`, root.Use, defaultConfig)
	root.Args = nil // lets cobra suggest the nearest command
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.parsed = true }

	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", "", "read profiles from `FILE` (default "+defaultConfig+", if it exists)")
	flags.StringVar(&a.profile, "profile", "", "use the profile `NAME` (default $EGRET_PROFILE, or the file's own)")
	flags.StringVar(&a.backend, "backend", "", "use the backend `NAME` in place of the profile's: "+strings.Join(backends.Names(), ", "))
	root.AddCommand(a.runCommand(), a.compileCommand(), a.checkCommand(), a.explainCommand(), a.statusCommand(), a.stopCommand(), a.dropCommand())
	return root
}

// command returns a command that takes no arguments and acts on the chosen profile.
func (a *app) command(name, summary string, act func(context.Context, backends.Profile) error) *cobra.Command {
	return &cobra.Command{Use: name, Short: summary, Args: noArguments, RunE: func(command *cobra.Command, _ []string) error {
		profile, err := LoadProfile(a.config, a.profile)
		if err != nil {
			return err
		}
		if a.backend != "" {
			profile = profile.WithBackend(a.backend)
		}
		profile.Output, profile.Log = a.stdout, a.logger(a.stderr)
		return act(command.Context(), profile)
	}}
}

func noArguments(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument; to choose a profile, write --profile %s", command.Name(), args[0])
	}
	return nil
}

// either refuses a command line that has both of two flags.
func (a *app) either(command *cobra.Command, first, second string) {
	earlier := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		switch {
		case command.Flags().Changed(first) && command.Flags().Changed(second):
			a.parsed = false
			return fmt.Errorf("give either --%s or --%s, not both", first, second)
		case earlier != nil:
			return earlier(command, args)
		}
		return nil
	}
}

func (a *app) logger(w io.Writer) *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(w, nil))
	}
	return slog.New(slog.NewTextHandler(w, nil))
}

func (a *app) addModeFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&a.once, "once", false, "take what has arrived, save the state and exit; open windows stay open")
	flags.BoolVar(&a.batch, "batch", false, "treat the input as complete and emit everything, with no saved state")
	flags.BoolVar(&a.detach, "detach", false, "leave the job running on a remote engine")
	a.either(command, "once", "batch")
}

func (a *app) runOptions() backends.RunOptions {
	options := backends.RunOptions{Detach: a.detach, Fresh: a.fresh}
	switch {
	case a.once:
		options.Mode = backends.Once
	case a.batch:
		options.Mode = backends.Batch
	}
	return options
}

// withBackend opens a profile's backend for the length of use.
func withBackend(profile backends.Profile, use func(*backends.Backend) error) error {
	backend, err := backends.Open(profile)
	if err != nil {
		return err
	}
	err = use(backend)
	// After a failure, that of closing is mostly its echo.
	return cmp.Or(err, backend.Close())
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
