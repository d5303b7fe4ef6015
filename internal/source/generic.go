package source

import (
	"slices"
	"strings"
	"unicode"
)

// genericWords say how a key is made or sent, and not what it is for.
var genericWords = strings.Fields(`
	a abs acquire advisory all and arg args as at attempt batch big bigint blocking build by byte bytes calc calculate
	checksum compute conn context convert crc ctx db derive digest do encode exclusive exec execute fn fnv fold for from func
	gen generate get hash hashed helper hold id ids if impl in inner int integer internal key keys lock locked locker locking
	locks make many md multi multiple murmur must mutex name named names namespace new no num number obtain of on once or ordered
	pair parts pg pgx postgres query raw release resource retry row run scope scoped send session sha shared signed sorted sql
	stable str string strings sum take text timeout to transaction try tx txn uint under unlock uuid value wait with within
	xact xx xxhash`)

// isGeneric reports whether a function, such as "db.TryAdvisoryLock" or "keys.hash64",
// serves keys of any purpose. Only its name can show that: the code of lockFolder(id)
// is the same as that of lock(key).
func isGeneric(function string) bool {
	name := function[strings.LastIndexByte(function, '.')+1:]
	return !slices.ContainsFunc(wordsOf(name), func(word string) bool { return !slices.Contains(genericWords, word) })
}

// wordsOf splits a name such as "hashUUIDToInt64" into words in lower case, without digits.
func wordsOf(name string) []string {
	var spaced strings.Builder
	letters := []rune(strings.ReplaceAll(name, "IDs", "Ids"))
	for i, letter := range letters {
		endsWord := i > 0 && unicode.IsLower(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])
		if unicode.IsUpper(letter) && endsWord {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
