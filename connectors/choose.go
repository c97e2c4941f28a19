package connectors

import (
	"fmt"
	"strings"
)

// choose sets *target to the choice that text names, in any letter case.
func choose[T fmt.Stringer](target *T, text []byte, choices ...T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = choice.String()
		if strings.EqualFold(names[i], string(text)) {
			*target = choice
			return nil
		}
	}
	return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
}
