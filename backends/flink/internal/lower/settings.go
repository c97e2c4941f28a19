package lower

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
)

// The settings that the driver reads back.
const (
	CheckpointDir = "execution.checkpointing.dir"
	SavepointDir  = "execution.checkpointing.savepoint-dir"
	RecoveryPath  = "execution.state-recovery.path"
)

// fixedSettings are those on which a job's meaning rests, and the name by which it is found.
var fixedSettings = []string{"table.local-time-zone", "table.exec.legacy-cast-behaviour", "execution.runtime-mode", "pipeline.name"}

// Files and Kafka transactions show their rows at a checkpoint.
const defaultCheckpoint = 5 * time.Second

func (l *lowering) checkpointInterval() time.Duration {
	return cmp.Or(l.options.Checkpoint, defaultCheckpoint)
}

func (l *lowering) configure() {
	s := l.settings
	s["table.local-time-zone"] = "UTC"
	s["table.exec.legacy-cast-behaviour"] = "DISABLED"
	s["execution.runtime-mode"] = "batch"
	s["restart-strategy.type"] = "none"
	if l.streaming {
		s["execution.runtime-mode"] = "streaming"
		s["pipeline.object-reuse"] = "true" // SQL operators copy what they keep.
	}
	if l.streaming && l.program.Insert != "" {
		s["execution.checkpointing.interval"] = duration(l.checkpointInterval())
	}
	if l.program.Resumable = l.program.Insert != "" && !l.ends(); l.program.Resumable {
		s["execution.checkpointing.externalized-checkpoint-retention"] = "RETAIN_ON_CANCELLATION"
		// Flink restarts after any failure, so without a limit a bad record would loop for ever.
		s["restart-strategy.type"] = "exponential-delay"
		s["restart-strategy.exponential-delay.attempts-before-reset-backoff"] = "8"
		s["restart-strategy.exponential-delay.reset-backoff-threshold"] = "10 min"
		if state := l.options.State; state != "" {
			dir := strings.TrimSuffix(fileURL(state), "/") + "/" + l.plan.Name
			s[CheckpointDir], s[SavepointDir] = dir+"/checkpoints", dir+"/savepoints"
		}
	}
	if l.gainsFromMiniBatches() {
		s["table.exec.mini-batch.enabled"], s["table.exec.mini-batch.size"] = "true", "50000"
		s["table.exec.mini-batch.allow-latency"] = duration(min(l.checkpointInterval(), time.Second))
	}
	if ttl := l.plan.ExpireState; ttl > 0 && l.streaming {
		s["table.exec.state.ttl"] = duration(ttl)
	}
	s["pipeline.name"] = l.plan.Name
	for _, setting := range l.options.Settings {
		if own, fixed := s[setting.Key], slices.Contains(fixedSettings, setting.Key); fixed && !strings.EqualFold(own, setting.Value) {
			l.refuse(plan.Site{}, "needs %s to be %s for this job", setting.Key, own).Instead("remove it from the profile's settings")
		}
		s[setting.Key] = setting.Value
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		l.program.Settings = append(l.program.Settings, backends.Setting{Key: key, Value: s[key]})
	}
}

// gainsFromMiniBatches reports whether a stream revises aggregates, and has no step that
// buffering would change: it holds watermarks back, makes a first row one that may be
// revised, and takes other ways through expiry and through joins of revised rows.
func (l *lowering) gainsFromMiniBatches() bool {
	gains := false
	for _, step := range l.plan.Steps {
		switch n := step.(type) {
		case *plan.Source:
			if n.Watermark != nil || n.ProcessingTime != "" {
				return false
			}
		case *plan.Dedup:
			return false
		case *plan.Join:
			if n.Updating || n.Kind != plan.Inner || l.flow(n).revised != nil {
				return false
			}
		case *plan.Aggregate:
			gains = gains || n.Emit == plan.Revising
		}
	}
	return gains && l.streaming && l.plan.ExpireState == 0
}

// ends reports whether every source comes to an end, as rows in memory do even as a stream.
func (l *lowering) ends() bool {
	for _, step := range l.plan.Steps {
		if len(step.Inputs()) == 0 && !step.Props().Bounded && !inMemory(step) {
			return false
		}
	}
	return true
}

func duration(d time.Duration) string {
	if d%time.Second == 0 {
		return strconv.FormatInt(int64(d/time.Second), 10) + " s"
	}
	return strconv.FormatInt(d.Milliseconds(), 10) + " ms"
}

// fileURL gives an absolute path a scheme, which Flink asks of its folders.
func fileURL(path string) string {
	if strings.HasPrefix(path, "/") {
		return "file://" + path
	}
	return path
}
