// Package suggest finds the name that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that is closest to name, if one is close
// enough to be a slip of the fingers or of letter case.
func Nearest(name string, known []string) (string, bool) {
	nearest, least := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < min(least, len(name)) {
			nearest, least = candidate, distance
		}
	}
	return nearest, nearest != ""
}
