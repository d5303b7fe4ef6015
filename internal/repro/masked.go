package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// Mask begins whatever a record has in place of a secret.
const Mask = "***"

func isMasked(l parser.Lexeme) bool { return l.Constant && strings.Contains(l.Value, Mask) }

// checkSecrets refuses a terminal that would look for a joint's row by a masked value, and find none.
func (t *terminal) checkSecrets() error {
	for _, l := range []model.Lock{t.step.Held, t.want()} {
		if l.Class.Kind != model.Rows || l.At < 0 || l.At >= len(t.statements) {
			continue
		}
		s := t.statements[l.At]
		where := slices.IndexFunc(s, func(l parser.Lexeme) bool { return l.Is("where") })
		inKey := l.Mode != model.UniqueKey && slices.ContainsFunc(l.Instances, func(i model.Instance) bool { return strings.Contains(i[0].Value, Mask) })
		if inKey || where >= 0 && slices.ContainsFunc(s[where:], isMasked) {
			return fmt.Errorf("it finds its row of %s by a value that may be a secret, which lockdep does not store", phrase.Class(l.Class))
		}
	}
	return nil
}

// masks lists where the server may reject a mask, as it does for a uuid or JSON.
func (r ring) masks() (places []string) {
	for _, t := range r {
		if slices.ContainsFunc(slices.Concat(t.statements...), isMasked) {
			places = append(places, fmt.Sprintf("in terminal %d", t.number))
		}
	}
	return places
}
