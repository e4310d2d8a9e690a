package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// FindOption returns a unit's first option of that section and name, to be changed in place, or nil.
func FindOption(options []*unit.UnitOption, section, name string) *unit.UnitOption {
	for _, option := range options {
		if option.Section == section && option.Name == name {
			return option
		}
	}
	return nil
}

// AddOption appends an option to a unit, unless it has that very one. Others of the name, such as ExecStartPre, stay.
func AddOption(options *[]*unit.UnitOption, section, name, value string) {
	// A unit that is read again has no space around its values.
	option := unit.NewUnitOption(section, name, strings.TrimSpace(value))
	if !slices.ContainsFunc(*options, option.Match) {
		*options = append(*options, option)
	}
}

// word matches one argument, with its quotes and escapes. A backslash before space only continues the line.
var word = regexp.MustCompile(`(?s)(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\\S|[^\s\\])+`)

// Command lets change edit the words of a service's ExecStart, if it has one, and then writes an argument on each line.
// The words are as systemd reads them: put one that holds a space in quotes.
func Command(options []*unit.UnitOption, change func(words *[]string)) {
	option := FindOption(options, "Service", "ExecStart")
	if option == nil {
		return
	}
	words := word.FindAllString(option.Value, -1)
	change(&words)
	program := min(1, len(words))
	option.Value = strings.TrimSpace(strings.Join(words[:program], "") + " " + strings.Join(words[program:], " \\\n    "))
}
