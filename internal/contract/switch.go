package contract

import "strings"

// ParseSwitch reads the value of an annotation that turns something on or off, however a person has typed it.
func ParseSwitch(value string) (on, readable bool) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}
