package types

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Field is a column of a table or a member of a struct.
type Field struct {
	Name    string
	Type    Type
	NotNull bool
}

func (f Field) String() string {
	if f.NotNull {
		return f.Name + " " + f.Type.String() + " not null"
	}
	return f.Name + " " + f.Type.String()
}

// Schema is the columns of a table, in order.
type Schema []Field

// Index returns the position of the named field, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return f.Name == name })
}

// Field returns the named field, and whether there is one.
func (s Schema) Field(name string) (Field, bool) {
	if i := s.Index(name); i >= 0 {
		return s[i], true
	}
	return Field{}, false
}

// Names returns the names of the fields, in order.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

// Validate checks each field's name and type, and that no two names differ
// only in letter case, which most engines cannot tell apart.
func (s Schema) Validate() error {
	seen := make(map[string]string, len(s))
	for _, f := range s {
		if err := ValidateName(f.Name); err != nil {
			return err
		}
		if err := f.Type.Validate(); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		folded := strings.ToLower(f.Name)
		switch first, taken := seen[folded]; {
		case taken && first == f.Name:
			return fmt.Errorf("two columns are named %q", f.Name)
		case taken:
			return fmt.Errorf("columns %q and %q differ only in letter case", first, f.Name)
		}
		seen[folded] = f.Name
	}
	return nil
}

const longestName = 1024

// ValidateName says why no engine could hold a column of that name, or returns nil.
func ValidateName(name string) error {
	switch {
	case name == "":
		return errors.New("a name is empty")
	case len(name) > longestName:
		return fmt.Errorf("name %.40q... is over %d bytes long", name, longestName)
	case ValidateText(name) != nil:
		return fmt.Errorf("name %q %w", name, ValidateText(name))
	}
	return nil
}

// ValidateText says why text cannot be written in a program, or returns nil.
// The error does not show the text, and reads on from its name.
func ValidateText(text string) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errors.New("must be UTF-8 with no NUL")
	}
	return nil
}

func (s Schema) String() string {
	fields := make([]string, len(s))
	for i, f := range s {
		fields[i] = f.String()
	}
	return strings.Join(fields, ", ")
}
