// Egret-engines runs Kafka, PostgreSQL, Spark and Flink on loopback, for Egret's
// tests and for trying jobs on real engines.
//
//	eval "$(go run ./cmd/egret-engines up)"
//	go test ./...
//	go run ./cmd/egret-engines down
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/egret/egret/internal/engines"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "egret-engines:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	return command(filepath.Join(cache, "egret", "engines")).ExecuteContext(ctx)
}

func command(cache string) *cobra.Command {
	wanted := engines.Set{Cache: cache}
	root := &cobra.Command{
		Use:           "egret-engines",
		Short:         "Run Kafka, PostgreSQL, Spark and Flink on loopback",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			wanted.Log = cmd.ErrOrStderr()
			wanted.State, err = filepath.Abs(wanted.State)
			return err
		},
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().StringVar(&wanted.State, "state",
		cmp.Or(os.Getenv(engines.EnvState), filepath.Join(cache, "state.json")), "`file` that records the running set")

	up := &cobra.Command{
		Use:       "up [" + strings.Join(engines.Names(), "|") + "]...",
		Short:     "Install and start the engines (all by default), then print their environment",
		Args:      cobra.OnlyValidArgs,
		ValidArgs: engines.Names(),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = engines.Names()
			}
			wanted.Engines = slices.Compact(slices.Sorted(slices.Values(names)))
			set, err := ensure(cmd.Context(), &wanted)
			if err != nil {
				return err
			}
			return printEnv(cmd.OutOrStdout(), set)
		},
	}
	up.Flags().IntVar(&wanted.PortOffset, "port-offset", 0, "add this to every port")
	up.Flags().BoolVar(&wanted.FullJIT, "full-jit", false, "use the optimising JIT compiler, for benchmarks")

	root.AddCommand(up, &cobra.Command{
		Use:   "down",
		Short: "Stop the engines and delete their data and logs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := engines.Load(wanted.State, wanted.Log)
			if errors.Is(err, engines.ErrNotUp) {
				return nil
			} else if err != nil {
				return err
			}
			return set.Down(cmd.Context())
		},
	}, &cobra.Command{
		Use:   "env",
		Short: "Print the environment that leads tests to the running engines",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := engines.Load(wanted.State, wanted.Log)
			if err != nil {
				return err
			}
			return printEnv(cmd.OutOrStdout(), set)
		},
	}, &cobra.Command{
		Use:   "restart kafka|postgres|spark|flink-jobmanager|flink-taskmanager|flink-gateway",
		Short: "Kill one process as a crash would and start it again on its old data",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			set, err := engines.Load(wanted.State, wanted.Log)
			if err != nil {
				return err
			}
			return set.Restart(cmd.Context(), names[0])
		},
	})
	return root
}

// ensure starts the wanted set, or revives the stopped processes of the same set.
func ensure(ctx context.Context, wanted *engines.Set) (*engines.Set, error) {
	set, err := engines.Load(wanted.State, wanted.Log)
	if errors.Is(err, engines.ErrNotUp) {
		return wanted, wanted.Up(ctx)
	} else if err != nil {
		return nil, err
	}
	if _, err := os.Stat(set.Dir); errors.Is(err, os.ErrNotExist) { // A reboot has cleared it.
		return wanted, wanted.Up(ctx)
	}
	if !slices.Equal(set.Engines, wanted.Engines) || set.PortOffset != wanted.PortOffset || set.FullJIT != wanted.FullJIT {
		return nil, fmt.Errorf("%v are up with other options; run `egret-engines down` first", set.Engines)
	}
	for _, name := range set.Stopped() {
		if err := set.Restart(ctx, name); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// printEnv writes the set's environment as shell commands.
func printEnv(out io.Writer, set *engines.Set) error {
	if stopped := set.Stopped(); len(stopped) > 0 {
		return fmt.Errorf("%v stopped; logs are under %s, and `egret-engines up` starts them again", stopped, set.Dir)
	}
	env := set.Env()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if _, err := fmt.Fprintf(out, "export %s='%s'\n", name, strings.ReplaceAll(env[name], "'", `'\''`)); err != nil {
			return err
		}
	}
	return nil
}
