package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/expr/types"
)

// FreshName returns a column name like base that schema does not have, in any letter case.
func FreshName(schema types.Schema, base string) string {
	return fresh(base, func(name string) bool {
		return slices.ContainsFunc(schema, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
	})
}

// FreshNames is [FreshName] for a caller that needs a name for each column.
func FreshNames(schema types.Schema) func(base string) string {
	if len(schema) <= fewNames {
		return func(base string) string { return FreshName(schema, base) }
	}
	taken := make(map[string]bool, len(schema))
	for _, field := range schema {
		taken[strings.ToLower(field.Name)] = true
	}
	return func(base string) string {
		return fresh(base, func(name string) bool { return taken[strings.ToLower(name)] })
	}
}

func fresh(base string, taken func(string) bool) string {
	name := base
	for n := 2; taken(name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// Pick returns the named fields of schema, in the order of names.
func Pick(schema types.Schema, names []string) types.Schema {
	picked, index := make(types.Schema, len(names)), schema.Index
	if len(names) > fewNames {
		places := make(map[string]int, len(schema))
		for i, field := range schema {
			places[field.Name] = i + 1
		}
		index = func(name string) int { return places[name] - 1 }
	}
	for i, name := range names {
		if at := index(name); at >= 0 {
			picked[i] = schema[at]
		}
	}
	return picked
}

// fewNames is as many as are quicker to search for than to put in a map.
const fewNames = 32

func subset(part, whole []string) bool {
	has := func(name string) bool { return slices.Contains(whole, name) }
	if len(part) > fewNames {
		sorted := slices.Sorted(slices.Values(whole))
		has = func(name string) bool { _, found := slices.BinarySearch(sorted, name); return found }
	}
	return !slices.ContainsFunc(part, func(name string) bool { return !has(name) })
}

// Namer hands out column names that differ in more than letter case. It maps
// each one taken to the last number that was put after it.
type Namer map[string]int

// Reserve marks the names of a schema as taken, and returns n.
func (n Namer) Reserve(schema types.Schema) Namer {
	for _, field := range schema {
		n[strings.ToLower(field.Name)] = 1
	}
	return n
}

// Take returns a name like want that was not taken, and now is.
func (n Namer) Take(want string) string {
	name, base := want, strings.ToLower(want)
	for key := base; n[key] > 0; key = strings.ToLower(name) {
		n[base]++
		name = want + "_" + strconv.Itoa(n[base])
	}
	n[strings.ToLower(name)] = max(n[strings.ToLower(name)], 1)
	return name
}
