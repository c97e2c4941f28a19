package op

// Comparisons, of operands of one type. Strings order by code point, bytes by
// byte and false before true. NaN equals NaN and is above every other float;
// -0 equals 0. Every sort, group, minimum and maximum follows the same rules.
var (
	Eq = total("eq", comparison, "Whether they are equal.")
	Ne = total("ne", comparison, "Whether they differ.")
	Lt = total("lt", comparison, "Whether the first is below the second.")
	Le = total("le", comparison, "Whether the first is at or below the second.")
	Gt = total("gt", comparison, "Whether the first is above the second.")
	Ge = total("ge", comparison, "Whether the first is at or above the second.")
	In = total("in", comparison, "Whether the first equals one of the rest, which are constants and not NULL.")

	Identical = declare("identical", Scalar, comparison, NeverIsNull, "Whether they are equal or both NULL.")
	IsNull    = declare("is_null", Scalar, gives(boolean), NeverIsNull, "Whether it is NULL.")
	NotNull   = declare("not_null", Scalar, gives(boolean), NeverIsNull, "Whether it is not NULL.")

	Greatest = declare("greatest", Scalar, flat(unify), IfAllNull, "The greater of two. A NULL is passed over.")
	Least    = declare("least", Scalar, flat(unify), IfAllNull, "The lesser of two. A NULL is passed over.")
)

// Logic and choice.
var (
	And = total("and", takes(boolean).gives(boolean), "Of two: false if either is false, else NULL if either is NULL, else true.")
	Or  = total("or", takes(boolean).gives(boolean), "Of two: true if either is true, else NULL if either is NULL, else false.")
	Not = total("not", takes(boolean).gives(boolean), "The opposite.")

	Case     = partial("case", branches, "Conditions and results by turns, then a last result: the one after the first true condition, else the last. No other result is evaluated.")
	Coalesce = declare("coalesce", Scalar, unify, IfAllNull, "The first that is not NULL. Those after it are not evaluated.")

	Fail = partial("fail", nil, "Stops the job with its operand, a string, as the message. It stands for a value of any type.")
)
