// Package bench measures Egret, alone and beside its peers.
package bench
