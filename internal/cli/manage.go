package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/console"
)

// jobCommand returns a command that acts on the job as its engine knows it.
func (a *app) jobCommand(name, summary string, act func(context.Context, *backends.Job) error) *cobra.Command {
	return a.command(name, summary, func(ctx context.Context, profile backends.Profile) error {
		return withBackend(profile, func(backend *backends.Backend) error {
			job, err := backend.Find(ctx, a.job.Name())
			if err != nil {
				return err
			}
			return act(ctx, job)
		})
	})
}

func (a *app) statusCommand() *cobra.Command {
	command := a.jobCommand("status", "Show the job's state and progress", func(ctx context.Context, job *backends.Job) error {
		status, err := job.Status(ctx)
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(a.stdout, status)
		}
		return a.print(statusText(status))
	})
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) stopCommand() *cobra.Command {
	return a.jobCommand("stop", "Stop the job at a checkpoint, and keep its state", func(ctx context.Context, job *backends.Job) error {
		if err := job.Stop(ctx); err != nil {
			return err
		}
		status, err := job.Status(ctx)
		if err != nil {
			return err
		}
		return a.print(statusText(status))
	})
}

func (a *app) dropCommand() *cobra.Command {
	return a.command("drop", "End the job and remove its state; what it wrote stays", func(ctx context.Context, profile backends.Profile) error {
		return withBackend(profile, func(backend *backends.Backend) error {
			switch err := backend.Drop(ctx, a.job.Name()); {
			case errors.Is(err, backends.ErrNotFound):
				return a.print(fmt.Sprintf("%s has no job %s, so there is nothing to drop", backend.Name(), a.job.Name()))
			case err != nil:
				return err
			}
			return a.print(fmt.Sprintf("dropped job %s and its state from %s", a.job.Name(), backend.Name()))
		})
	})
}

func statusText(status backends.Status) string {
	rows := slices.Concat(
		[]slog.Attr{
			slog.String("job", status.Job), slog.String("backend", status.Backend), slog.String("id", status.ID),
			slog.String("state", string(status.State)), slog.String("cause", status.Cause),
		},
		figures(status),
	)
	for _, note := range status.Notes {
		rows = append(rows, slog.String("note", note))
	}
	var text strings.Builder
	for _, row := range rows {
		if value := row.Value.String(); value != "" {
			fmt.Fprintf(&text, "%-10s %s\n", strings.ReplaceAll(row.Key, "_", " "), console.Printable(value))
		}
	}
	return text.String()
}

// figures returns the measures that the engine reports, named as in the JSON form.
func figures(status backends.Status) []slog.Attr {
	var attrs []slog.Attr
	count := func(key string, n *int64) {
		if n != nil {
			attrs = append(attrs, slog.Int64(key, *n))
		}
	}
	count("rows_in", status.RowsIn)
	count("rows_out", status.RowsOut)
	count("late_rows", status.LateRows)
	count("bad_rows", status.BadRows)
	count("lag", status.Lag)
	if !status.Watermark.IsZero() {
		attrs = append(attrs, slog.String("watermark", status.Watermark.UTC().Format(time.RFC3339Nano)))
	}
	if status.Done != nil {
		attrs = append(attrs, slog.String("done", fmt.Sprintf("%.0f%%", 100**status.Done)))
	}
	return attrs
}
