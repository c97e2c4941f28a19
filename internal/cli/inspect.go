package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/explain"
)

func (a *app) compileCommand() *cobra.Command {
	command := a.command("compile", "Print the engine's program, with no connection and no secrets", func(_ context.Context, profile backends.Profile) error {
		compiled, err := backends.Compile(a.job, profile, a.runOptions())
		if err != nil {
			return err
		}
		return a.print(compiled.Program.String())
	})
	a.addModeFlags(command)
	return command
}

func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, strings.TrimRight(text, "\n")+"\n")
	return err
}

func (a *app) explainCommand() *cobra.Command {
	var mermaid, engine bool
	command := a.command("explain", "Show the plan, its streaming properties and each sink's guarantee", func(ctx context.Context, profile backends.Profile) error {
		if engine {
			return withBackend(profile, func(backend *backends.Backend) error {
				text, err := backend.Explain(ctx, a.job, a.runOptions())
				if err != nil {
					return err
				}
				return a.print(text)
			})
		}
		compiled, err := backends.Compile(a.job, profile, a.runOptions())
		switch {
		case err != nil:
			return err
		case mermaid:
			return a.print(explain.Mermaid(compiled))
		}
		return a.print(explain.Tree(compiled))
	})
	command.Flags().BoolVar(&mermaid, "mermaid", false, "print a Mermaid diagram in place of the tree")
	command.Flags().BoolVar(&engine, "engine", false, "connect, and print the engine's own plan")
	a.either(command, "mermaid", "engine")
	a.addModeFlags(command)
	return command
}
