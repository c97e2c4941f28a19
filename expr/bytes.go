package expr

import (
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Bytes is a string of bytes.
type Bytes struct{ Ordered[Bytes] }

func (Bytes) wrap(n *tree.Value) Bytes { return Bytes{ordered[Bytes](n)} }
func (Bytes) holds(t types.Type) bool  { return t == types.Bytes }

// Length is the count of bytes.
func (v Bytes) Length() Num { return call[Num](op.ByteLength, v.n) }

// Base64 is v in standard, padded base64.
func (v Bytes) Base64() Str { return call[Str](op.ToBase64, v.n) }

// Text reads v as UTF-8, and stops the job if it is not.
func (v Bytes) Text() Str { return cast[Str](tree.Cast, v.n, types.String) }

// TryText is [Bytes.Text] with NULL for what is not UTF-8.
func (v Bytes) TryText() Str { return cast[Str](tree.TryCast, v.n, types.String) }
