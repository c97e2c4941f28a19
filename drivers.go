package egret

import (
	// Each backend registers itself.
	_ "github.com/egret/egret/backends/duckdb"
	_ "github.com/egret/egret/backends/flink"
	_ "github.com/egret/egret/backends/risingwave"
	_ "github.com/egret/egret/backends/spark"
)
