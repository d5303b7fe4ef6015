// Package secret keeps passwords and the like out of what lockdep stores. It goes by
// names: in a statement that has to do with a secret, a text is kept only if it is
// known to belong to something else.
package secret

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockdep/lockdep/internal/parser"
)

// masked stands where a text was.
const masked = "***"

// standIn is for a secret that may be a key, where equal values must stay equal, in
// every test binary. It is too short to tell one long secret from many others.
func standIn(value string) string {
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("%s%x", masked, sum[:4])
}

// A stem counts anywhere in a name, and a word only between characters that are not letters.
var (
	stems = []string{
		"passw", "passphrase", "passcode", "secret", "token", "credential", "encrypt",
		"apikey", "api_key", "privatekey", "private_key", "accesskey", "access_key",
	}
	words = []string{"pass", "pwd", "dsn", "crypt"}
)

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// hasName reports whether a text has a name that suggests a secret.
func hasName(text string) bool {
	text = strings.ToLower(text)
	within := func(part string) bool { return strings.Contains(text, part) }
	if slices.ContainsFunc(stems, within) {
		return true
	}
	return slices.ContainsFunc(words, within) &&
		slices.ContainsFunc(strings.FieldsFunc(text, isNoLetter), func(word string) bool { return slices.Contains(words, word) })
}

// isSecretColumn takes any column of a table such as api_keys, but for its IDs and times.
func isSecretColumn(table, column string) bool {
	isAboutOne := column == "id" || strings.HasSuffix(column, "_id") || strings.HasSuffix(column, "_at")
	return !isAboutOne && (hasName(column) || hasName(table))
}

// holdsSecret reports whether a text has a secret inside it, as a connection string does.
func holdsSecret(text string) bool {
	return parser.HasUserInfo(text) || givesValue(text, "=") || givesValue(text, `":`) || givesValue(text, ": ")
}

// givesValue reports whether a separator stands between a secret's name and a value.
func givesValue(text, separator string) bool {
	for {
		before, after, found := strings.Cut(text, separator)
		if !found {
			return false
		}
		before = strings.TrimRight(before, " ")
		name := before[strings.LastIndexAny(before, " \n\t;&?,")+1:]
		if hasName(name) && strings.Trim(after, " *") != "" {
			return true
		}
		text = after
	}
}

// looksSecret reports whether a value is masked wherever it belongs.
func looksSecret(value string) bool { return parser.MentionsSecret(value) || holdsSecret(value) }
