package lower

import (
	"maps"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/compile/plan"
)

// readingSettings are the session settings on which decoding relies.
var readingSettings = map[string]string{
	// With pruning Spark does not notice a short or a long row.
	"spark.sql.csv.parser.columnPruning.enabled":             "false",
	"spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}

// excludedRules turns off the rules that move filters, which the compiler has
// already placed. They would move one below a watermark, a source's checks or
// another filter that guards it, and parse a record again for each.
const excludedRules = "spark.sql.optimizer.excludedRules"

func optimizerRules(names ...string) string {
	const inPackage = "org.apache.spark.sql.catalyst.optimizer."
	return inPackage + strings.Join(names, ","+inPackage)
}

func (l *lowering) configure() error {
	fixed := dialect.Settings()
	maps.Copy(fixed, readingSettings)
	if l.program.Stream {
		// A reused shuffle hides the watermark beneath it, so the second use of a
		// shared window would never close.
		fixed["spark.sql.exchange.reuse"] = "false"
		// Otherwise one source's watermark would make the rows of a slower one late.
		fixed["spark.sql.streaming.multipleWatermarkPolicy"] = "min"
	}
	settings := map[string]string{
		excludedRules: optimizerRules("PushDownPredicates", "PushPredicateThroughNonJoin", "PushPredicateThroughJoin", "PushExtraPredicateThroughJoin"),
		"spark.sql.constraintPropagation.enabled": "false",
		"spark.sql.parquet.outputTimestampType":   "TIMESTAMP_MICROS",
	}
	maps.Copy(settings, fixed)
	if l.program.Stream {
		// A second start on one checkpoint must fail, and not take over.
		settings["spark.sql.streaming.stopActiveRunOnRestart"] = "false"
	}
	if l.growingStep() != nil {
		settings["spark.sql.streaming.stateStore.providerClass"] = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
		settings["spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled"] = "true"
	}
	for _, setting := range l.options.Settings {
		if value, ok := fixed[setting.Key]; ok && !strings.EqualFold(value, setting.Value) {
			return backends.Refusef("the setting %s would change what the job means, so it must stay %s; remove it from the profile", setting.Key, value)
		}
		if setting.Key == excludedRules {
			setting.Value = settings[excludedRules] + "," + setting.Value
		}
		settings[setting.Key] = setting.Value
	}
	l.program.Settings = settings
	if step := l.growingStep(); step != nil && l.plan.ExpireState > 0 {
		l.refuse(step, "its operators have no state expiry").Instead("remove the expiry, or bound this step's state with a window")
	}
	return nil
}

func (l *lowering) growingStep() plan.Node {
	for _, step := range l.plan.Steps {
		if step.Props().State == plan.Unbounded {
			return step
		}
	}
	return nil
}
