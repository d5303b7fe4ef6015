package testbinary

import (
	"flag"
	"net/url"
	"slices"
	"strings"
)

// Withheld stands for the value of a flag that may be a secret.
const Withheld = "***"

// OwnFlags returns the flags that a rerun needs: -short, and those that the tests define.
// Call it once they have been parsed.
func OwnFlags() (flags []string) {
	flag.Visit(func(f *flag.Flag) {
		if strings.HasPrefix(f.Name, "test.") && f.Name != "test.short" {
			return
		}
		value := f.Value.String()
		if mayBeSecret(f.Name, value) {
			value = Withheld
		}
		flags = append(flags, "-"+f.Name+"="+value)
	})
	return flags
}

func mayBeSecret(name, value string) bool {
	if value == "true" || value == "false" {
		return false
	}
	text := strings.ToLower(name + "=" + value)
	if slices.ContainsFunc([]string{"pass", "pwd", "secret", "token", "key", "credential"}, func(word string) bool { return strings.Contains(text, word) }) {
		return true
	}
	address, err := url.Parse(value)
	if err != nil || address.User == nil {
		return strings.Contains(value, "@")
	}
	_, hasPassword := address.User.Password()
	return hasPassword
}
