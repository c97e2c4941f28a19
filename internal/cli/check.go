package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/explain"
)

// A report is what check finds. Its JSON form is documented.
type report struct {
	Job string `json:"job"`
	// Backend is the profile's, which decides the exit code.
	Backend string `json:"backend"`
	// Errors are faults of the job or the config, whatever the backend.
	Errors   []string  `json:"errors,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Backends []verdict `json:"backends"`
}

type verdict struct {
	Backend    string                        `json:"backend"`
	OK         bool                          `json:"ok"`
	Reasons    []string                      `json:"reasons,omitempty"`
	Notes      []string                      `json:"notes,omitempty"`
	Guarantees map[string]backends.Guarantee `json:"guarantees,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	command := a.command("check", "Say which backends can run the job, and why not", func(_ context.Context, profile backends.Profile) error {
		found, refusal := a.check(profile)
		switch {
		case a.json:
			return cmp.Or(printJSON(a.stdout, found), refusal)
		case len(found.Errors) > 0:
			return refusal
		}
		return cmp.Or(a.print(found.text()), refusal)
	})
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	a.addModeFlags(command)
	return command
}

// check returns an error too if the profile's own backend cannot run the job.
func (a *app) check(profile backends.Profile) (report, error) {
	found := report{Job: a.job.Name(), Backend: cmp.Or(profile.Backend, backends.DefaultBackend), Backends: []verdict{}}
	_, refusal := backends.Compile(a.job, profile, a.runOptions())
	if _, unsupported := errors.AsType[*backends.UnsupportedError](refusal); unsupported {
		refusal = backends.Refusef("%s cannot run this job", found.Backend)
	} else if refusal != nil {
		found.Errors = strings.Split(refusal.Error(), "\n")
		return found, refusal
	}
	for _, name := range backends.Names() {
		compiled, err := backends.Compile(a.job, profile.WithBackend(name), a.runOptions())
		if unsupported, ok := errors.AsType[*backends.UnsupportedError](err); ok {
			err = unsupported.Err
		}
		if err != nil {
			found.Backends = append(found.Backends, verdict{Backend: name, Reasons: strings.Split(err.Error(), "\n")})
			continue
		}
		accepted := verdict{Backend: name, OK: true, Notes: compiled.Program.Notes(), Guarantees: map[string]backends.Guarantee{}}
		for _, sink := range compiled.Plan.Sinks {
			accepted.Guarantees[sink.Name] = compiled.Program.Guarantee(sink.Name)
		}
		found.Backends, found.Warnings = append(found.Backends, accepted), explain.Warnings(compiled.Plan)
	}
	return found, refusal
}

func (r report) text() string {
	width := 0
	for _, v := range r.Backends {
		width = max(width, len(v.Backend))
	}
	var text strings.Builder
	for _, v := range r.Backends {
		outcome := map[bool]string{true: "ok", false: "refused"}[v.OK]
		if v.Backend == r.Backend {
			outcome += " (chosen)"
		}
		fmt.Fprintf(&text, "%-*s  %s\n", width, v.Backend, outcome)
		for _, reason := range v.Reasons {
			fmt.Fprintf(&text, "  %s\n", reason)
		}
		for _, note := range v.Notes {
			fmt.Fprintf(&text, "  note: %s\n", note)
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	return text.String()
}
