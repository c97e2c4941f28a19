package dialect

import "github.com/egret/egret/compile/sqlgen"

// floatToDecimal goes by a float's shortest digits. Flink's cast goes by those
// that Java prints, which before Java 19 may be others: for floats of over 16
// whole digits, and for some tiny powers of two.
func floatToDecimal(c *sqlgen.Call) string {
	const wholeDigitsOfExact, scaleOfTinyPowers = 16, 22
	template := "CASE"
	if c.Type.WholeDigits() > wholeDigitsOfExact {
		template += " WHEN " + isLarge + " THEN TRY_CAST(" + shortestWhole(c) + " * CAST(SIGN({0}) AS INT) AS {type})"
	}
	if c.Type.Scale() > scaleOfTinyPowers {
		const short = "PRINTF('%.15e', {0})"
		template += " WHEN ABS({0}) < 1E-7 AND TRY_CAST(" + short + " AS DOUBLE) = {0} THEN TRY_CAST(" + short + " AS {type})"
	}
	plain := "TRY_CAST(CASE WHEN " + signClass("{0} - {0}") + " = 2 THEN {0} END AS {type})"
	if template == "CASE" {
		return plain
	}
	return template + " ELSE " + plain + " END"
}

const isLarge = "ABS({0}) > 1E16 AND ABS({0}) < 1E38"

// shortestWhole writes the size of a large float as a decimal: its exact value,
// rounded to the fewest digits that still read as that float.
func shortestWhole(c *sqlgen.Call) string {
	const (
		limb   = "8796093022208" // 2^43, so that each of three is exact as a float
		middle = "FLOOR(ABS({0}) / " + limb + "E0)"
		high   = "FLOOR(" + middle + " / " + limb + "E0)"
	)
	whole := func(float string) string { return Cast(Cast(float, "BIGINT"), "DECIMAL(13, 0)") }
	exact := c.Let("CASE WHEN " + isLarge + " THEN (" + whole(high) + " * " + limb + " + " + whole(middle+" - "+high+" * "+limb+"E0") + ") * " + limb +
		" + " + whole("ABS({0}) - "+middle+" * "+limb+"E0") + " END")
	// rounded keeps so many digits, after adding so many tenths of the last.
	rounded := func(digits, tenths string) string {
		dropped := "CHAR_LENGTH(CAST(" + exact + " AS STRING)) - " + digits
		raised := c.Let(Cast(exact+" + CAST(RPAD('0"+tenths+"', "+dropped+" + 1, '0') AS DECIMAL(25, 0))", "STRING"))
		length := "CHAR_LENGTH(" + raised + ")"
		return c.Let("RPAD(LEFT(" + raised + ", " + length + " - (" + dropped + ")), " + length + ", '0')")
	}
	choice := "CASE"
	// Above a power of two floats are further apart, so there the nearest may not do where the next does.
	for _, digits := range []string{rounded("15", "5"), rounded("16", "5"), rounded("16", "9")} {
		choice += " WHEN CAST(" + digits + " AS DOUBLE) = ABS({0}) THEN " + digits
	}
	return Cast(choice+" ELSE "+rounded("17", "5")+" END", "DECIMAL(38, 0)")
}
