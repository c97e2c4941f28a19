package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret/egret/backends"
)

const statusTimeout = 10 * time.Second

var errInterrupted = errors.New("interrupted before the end of its input")

func (a *app) runCommand() *cobra.Command {
	command := a.command("run", "Stream until interrupted, resuming from saved state", a.run)
	a.addModeFlags(command)
	command.Flags().BoolVar(&a.fresh, "fresh", false, "drop the job and its saved state first, and start afresh")
	command.Flags().BoolVar(&a.json, "json", false, "log JSON lines")
	return command
}

func (a *app) run(ctx context.Context, profile backends.Profile) error {
	compiled, err := backends.Compile(a.job, profile, a.runOptions())
	if err != nil {
		return err
	}
	var progress display = &logDisplay{log: profile.Log}
	if line, ok := newLiveLine(a.stderr); ok && !a.json {
		progress, profile.Output, profile.Log = line, line.above(a.stdout), terminalLogger(line.above(a.stderr))
	}
	log := profile.Log
	return withBackend(profile, func(backend *backends.Backend) error {
		job, err := backend.Start(ctx, a.job, a.runOptions())
		if err != nil {
			return err
		}
		log.Info("started", "job", job.Name(), "backend", backend.Name(), "mode", compiled.Mode.String(), "detached", a.detach)
		for _, note := range compiled.Program.Notes() {
			log.Info("note", "text", note)
		}
		if a.detach {
			log.Info("the job runs on; with the same profile, the command status follows it and stop ends it")
			return nil
		}
		return follow(ctx, job, compiled.Mode, progress, log)
	})
}

// follow shows a job's progress until it ends, and stops it when ctx ends.
func follow(ctx context.Context, job *backends.Job, mode backends.Mode, progress display, log *slog.Logger) error {
	watching, stopWatching := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		watch(watching, job, progress)
	}()
	err := job.Wait(ctx)
	stopWatching()
	<-watched

	// From here on, only a second interrupt cuts the work short.
	interrupted := err != nil && ctx.Err() != nil
	finishing := context.WithoutCancel(ctx)
	if interrupted {
		stopping := "stopping at a checkpoint"
		if mode == backends.Batch {
			stopping = "stopping"
		}
		log.Info(stopping + "; interrupt again to exit at once")
		if err = job.Stop(finishing); err == nil {
			err = job.Wait(finishing)
		}
	}
	state := summarize(finishing, job, log)
	switch {
	case err != nil || mode == backends.Stream || state == backends.Finished:
		return err
	case interrupted:
		return fmt.Errorf("job %s was %w", job.Name(), errInterrupted)
	case mode == backends.Batch && state == backends.Stopped:
		return fmt.Errorf("job %s was stopped before the end of its input, so its output is incomplete", job.Name())
	}
	return nil
}

func watch(ctx context.Context, job *backends.Job, progress display) {
	defer progress.end()
	ticker := time.NewTicker(progress.interval())
	defer ticker.Stop()
	var meter rateMeter
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			// Wait reports an engine that is lost, so a missed reading is let go.
			if status, err := job.Status(ctx); err == nil {
				progress.show(status, meter.rate(status.RowsIn, now))
			}
		}
	}
}

// summarize logs a job's last status, as a warning if rows were left out.
func summarize(ctx context.Context, job *backends.Job, log *slog.Logger) backends.State {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := job.Status(ctx)
	if err != nil {
		log.Warn("the job's last status is unknown", "error", err)
		return ""
	}
	log.LogAttrs(ctx, levelOf(status), string(status.State), figures(status)...)
	for _, note := range status.Notes {
		log.Info("note", "text", note)
	}
	return status.State
}

func levelOf(status backends.Status) slog.Level {
	some := func(n *int64) bool { return n != nil && *n > 0 }
	if some(status.LateRows) || some(status.BadRows) || status.Cause != "" {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
