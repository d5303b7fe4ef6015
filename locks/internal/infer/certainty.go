package infer

import (
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// A certainty is an answer that may not be known. The lesser of two is that of both.
type certainty uint8

const (
	no certainty = iota
	perhaps
	yes
)

func certaintyOf(condition value.Value) certainty {
	switch holds, known := condition.Truth(); {
	case !known:
		return perhaps
	case holds:
		return yes
	}
	return no
}

func equals(a, b value.Value) certainty { return certaintyOf(equality(true)([]value.Value{a, b})) }

// doubt has the flags of what follows from it.
func (c certainty) doubt() request.Flags {
	if c == yes {
		return 0
	}
	return request.Uncertain
}
