package egret

import (
	// Each backend registers itself.
	_ "github.com/egret/egret/backends/duckdb"
)
