package op

import "github.com/egret/egret/expr/types"

var (
	textToText = takes(text).gives(text)
	textTest   = takes(text).gives(boolean)
)

// Strings and bytes.
var (
	Length     = total("length", takes(text).gives(int32T), "The count of code points.")
	ByteLength = total("byte_length", takes(bytesT).gives(int32T), "The count of bytes.")
	Upper      = total("upper", textToText, "Each code point in upper case, as in Go.")
	Lower      = total("lower", textToText, "Each code point in lower case, as in Go.")
	TrimLeft   = total("trim_left", textToText, "Without the leading characters that are in a constant set, which is not empty.")
	TrimRight  = total("trim_right", textToText, "Without the trailing characters that are in a constant set, which is not empty.")
	Substr     = partial("substr", takes(text, int64T).gives(text), "From a start, for a length if one is given, or as much of that as there is. NULL if either is negative.")
	Find       = total("find", takes(text).gives(int32T), "Where the second first occurs in the first, or -1. The empty string occurs at 0.")
	Contains   = total("contains", textTest, "Whether the second occurs in the first.")
	StartsWith = total("starts_with", textTest, "Whether the first starts with the second.")
	EndsWith   = total("ends_with", textTest, "Whether the first ends with the second.")
	Replace    = total("replace", textToText, "The first with each occurrence of the second replaced by the third. An empty second replaces nothing.")
	Repeat     = total("repeat", takes(text, int32T).gives(text), "The string so many times; empty for a count below 1.")
	Reverse    = total("reverse", textToText, "The code points in reverse order.")
	Concat     = total("concat", textToText, "Two or more strings end to end.")
	Split      = total("split", takes(text).gives(types.Array(text)), "The pieces between a constant separator, which is not empty. Empty pieces stay, so the empty string has one.")
	Join       = total("join", takes(types.Array(text), text).gives(text), "An array's strings with a constant separator between. NULL elements are passed over.")

	MD5        = total("md5", textToText, "The MD5 of a string's UTF-8, in lower-case hex.")
	SHA256     = total("sha256", textToText, "The SHA-256 of a string's UTF-8, in lower-case hex.")
	ToBase64   = total("to_base64", takes(bytesT).gives(text), "Standard, padded base64 on one line.")
	FromBase64 = partial("from_base64", takes(text).gives(bytesT), "The bytes of standard, padded base64 on one line. NULL for any other text.")
)

// Regular expressions. The second operand is a constant RE2 pattern, which
// means what it does in Go.
var (
	RegexpMatch   = total("regexp_match", textTest, "Whether the pattern matches anywhere.")
	RegexpExtract = partial("regexp_extract", takes(text, text, int32T).gives(text), "A constant group of the first match, 0 for all of it. "+
		"NULL with no match; empty if the group took no part.")
	RegexpReplace = total("regexp_replace", textToText, "With each match replaced by a constant, taken literally. The pattern cannot match the empty string.")
)

// JSON text. The second operand is a constant path such as $.a.b[0], whose
// names are letters, digits and underscores. Malformed JSON gives NULL.
var (
	JSONString = partial("json_string", textToText, "The string at the path. NULL if anything else, or nothing, is there.")
	JSONScalar = partial("json_scalar", textToText, "The string, number or bool at the path as text, else NULL. "+
		"An engine may respell a number, so the result is only ever parsed.")
)
