package baseline

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
)

// Renames pairs new steps with the stale ones that they replace, and leaves out those
// in doubt. A step replaces another of the same classes if its function has moved and
// kept its name, or if the two are the only ones left.
func Renames(stale, added []Step) (replaced map[Step]Step) {
	replaced = map[Step]Step{}
	stale, added = slices.Clone(stale), slices.Clone(added)
	moved := func(a, b Step) bool { return sameClasses(a, b) && lastName(a.By) == lastName(b.By) }
	for _, alike := range []func(a, b Step) bool{moved, sameClasses} {
		for _, step := range slices.Clone(added) {
			isAlike := func(other Step) bool { return alike(step, other) }
			if old := slices.IndexFunc(stale, isAlike); count(stale, isAlike) == 1 && count(added, isAlike) == 1 {
				replaced[step] = stale[old]
				stale, added = slices.Delete(stale, old, old+1), slices.DeleteFunc(added, isAlike)
			}
		}
	}
	return replaced
}

// sameClasses is false for migrations, since another statement is another migration.
func sameClasses(a, b Step) bool {
	return a.Held == b.Held && a.Wanted == b.Wanted && !a.Migration && !b.Migration
}

func lastName(function string) string {
	name := callsite.ShortName(function)
	return name[strings.LastIndexByte(name, '.')+1:]
}

func count(steps []Step, matches func(Step) bool) (n int) {
	for _, s := range steps {
		if matches(s) {
			n++
		}
	}
	return n
}
