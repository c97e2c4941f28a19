package expr

import (
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Str is Unicode text. Comparisons and further aggregates are in [Ordered].
type Str struct{ Ordered[Str] }

func (Str) wrap(n *tree.Value) Str  { return Str{ordered[Str](n)} }
func (Str) holds(t types.Type) bool { return t == types.String }

func str(s string) Str { return wrap[Str](text(s)) }

func nonEmpty(what, s string) *tree.Value {
	if s == "" {
		return mistake("%s must not be empty", what)
	}
	return text(s)
}

// Length is the count of code points.
func (v Str) Length() Num { return call[Num](op.Length, v.n) }

// Upper is v in upper case.
func (v Str) Upper() Str { return call[Str](op.Upper, v.n) }

// Lower is v in lower case.
func (v Str) Lower() Str { return call[Str](op.Lower, v.n) }

// Trim removes the characters in set from both ends.
func (v Str) Trim(set string) Str { return v.TrimLeft(set).TrimRight(set) }

// TrimLeft removes the characters in set from the start.
func (v Str) TrimLeft(set string) Str {
	return call[Str](op.TrimLeft, v.n, nonEmpty("the set to trim", set))
}

// TrimRight removes the characters in set from the end.
func (v Str) TrimRight(set string) Str {
	return call[Str](op.TrimRight, v.n, nonEmpty("the set to trim", set))
}

// PadLeft puts fill before v until it is width long. It never cuts v.
func (v Str) PadLeft(width int, fill rune) Str { return v.padding("PadLeft", width, fill).Concat(v) }

// PadRight puts fill after v until it is width long. It never cuts v.
func (v Str) PadRight(width int, fill rune) Str { return v.Concat(v.padding("PadRight", width, fill)) }

func (v Str) padding(method string, width int, fill rune) Str {
	missing := wrap[Num](count(method, width, 0, maxCount)).Sub(v.Length())
	return call[Str](op.Repeat, text(string(fill)), missing.TryCast(types.Int32).n)
}

// Substr is length code points from start, or as many as there are. It is NULL if either is negative.
func (v Str) Substr(start, length Operand[Num]) Str {
	return call[Str](op.Substr, v.n, nodeOf(start), nodeOf(length))
}

// From is v from start to its end. It is NULL if start is negative.
func (v Str) From(start Operand[Num]) Str { return call[Str](op.Substr, v.n, nodeOf(start)) }

// Find is the index at which part first occurs, or -1.
func (v Str) Find(part Operand[Str]) Num { return call[Num](op.Find, v.n, nodeOf(part)) }

// Contains reports whether part occurs in v.
func (v Str) Contains(part Operand[Str]) Bool { return call[Bool](op.Contains, v.n, nodeOf(part)) }

// StartsWith reports whether v starts with prefix.
func (v Str) StartsWith(prefix Operand[Str]) Bool {
	return call[Bool](op.StartsWith, v.n, nodeOf(prefix))
}

// EndsWith reports whether v ends with suffix.
func (v Str) EndsWith(suffix Operand[Str]) Bool { return call[Bool](op.EndsWith, v.n, nodeOf(suffix)) }

// Replace puts replacement in the place of each occurrence of old. An empty old replaces nothing.
func (v Str) Replace(old, replacement Operand[Str]) Str {
	return call[Str](op.Replace, v.n, nodeOf(old), nodeOf(replacement))
}

// Repeat is v so many times.
func (v Str) Repeat(times int) Str {
	return call[Str](op.Repeat, v.n, count("Repeat", times, 0, maxCount))
}

// Reverse is the code points in reverse order.
func (v Str) Reverse() Str { return call[Str](op.Reverse, v.n) }

// Concat is v followed by the others. It is NULL if any is.
func (v Str) Concat(next Operand[Str], more ...Operand[Str]) Str {
	return call[Str](op.Concat, append([]*tree.Value{v.n, nodeOf(next)}, nodesOf(more)...)...)
}

// Split is the pieces between each separator, empty ones included.
func (v Str) Split(separator string) Array[Str] {
	return call[Array[Str]](op.Split, v.n, nonEmpty("the separator", separator))
}

// JoinStrings puts an array's strings end to end with separator between, passing over NULL.
func JoinStrings(parts Operand[Array[Str]], separator string) Str {
	return call[Str](op.Join, nodeOf(parts), text(separator))
}

// GroupConcat is the aggregate that joins the values, in ascending order, with separator between.
func (v Str) GroupConcat(separator string) Str { return JoinStrings(Collect(v), separator) }

// In reports whether v equals one of values.
func (v Str) In(values ...string) Bool {
	list := make([]*tree.Value, len(values))
	for i, value := range values {
		list[i] = text(value)
	}
	return in(v.n, list)
}

// MD5 is the MD5 of v's UTF-8, in hex.
func (v Str) MD5() Str { return call[Str](op.MD5, v.n) }

// SHA256 is the SHA-256 of v's UTF-8, in hex.
func (v Str) SHA256() Str { return call[Str](op.SHA256, v.n) }

// Bytes is v's UTF-8.
func (v Str) Bytes() Bytes { return call[Bytes](op.ToUTF8, v.n) }

// FromBase64 decodes standard, padded base64. It is NULL for any other text.
func (v Str) FromBase64() Bytes { return call[Bytes](op.FromBase64, v.n) }

// Cast reads v as a number of the given type, and stops the job if it is not one.
func (v Str) Cast(to types.Type) Num { return cast[Num](tree.Cast, v.n, to) }

// TryCast is [Str.Cast] with NULL for what is not such a number.
func (v Str) TryCast(to types.Type) Num { return cast[Num](tree.TryCast, v.n, to) }

// ToBool reads true or false, in any letter case, and stops the job on other text.
func (v Str) ToBool() Bool { return cast[Bool](tree.Cast, v.n, types.Bool) }

// TryBool is [Str.ToBool] with NULL for other text.
func (v Str) TryBool() Bool { return cast[Bool](tree.TryCast, v.n, types.Bool) }

// ToDate reads a date such as 2024-03-01, and stops the job on other text.
func (v Str) ToDate() Date { return cast[Date](tree.Cast, v.n, types.Date) }

// TryDate is [Str.ToDate] with NULL for other text.
func (v Str) TryDate() Date { return cast[Date](tree.TryCast, v.n, types.Date) }

// ToTime reads an ISO 8601 time, with T or a space, and stops the job on other
// text. With no zone it is in UTC.
func (v Str) ToTime() Time { return cast[Time](tree.Cast, v.n, types.Time) }

// TryTime is [Str.ToTime] with NULL for other text.
func (v Str) TryTime() Time { return cast[Time](tree.TryCast, v.n, types.Time) }
