// Package value gives one spelling to a key's value, whether it came as a
// literal, as text or as binary.
package value

import (
	"cmp"
	"strconv"
	"strings"
)

// State says how much is known of a value.
type State uint8

// The states. The zero Value is unknown.
const (
	Unknown State = iota
	Null
	Known
	// Generated is made up by the server, so that it equals no other.
	Generated
	// Default is the keyword DEFAULT, until it meets its column.
	Default
)

// Steadiness says of an unknown value that it is the same all through a transaction.
type Steadiness uint8

// The kinds. Only a setting may be NULL.
const (
	// Instant is the time of the transaction, which others do not share.
	Instant Steadiness = iota + 1
	// Clock is made from that, as today's date is.
	Clock
	Setting
)

// A Value is a SQL value, as far as it is known.
type Value struct {
	State State
	Type  Type
	// Literal is set when the value is written in the statement's text.
	Literal bool
	// TooLarge is set for an argument that is unknown because it was not kept.
	TooLarge bool
	Steady   Steadiness
	// Argument is 1 for a value that came as $1 or as an element of it, or is [Inlined].
	Argument int32
	Text     string
	// elements is set for an array that was built from its parts, which need not be known.
	elements *[]Value
}

// Inlined is the Argument of a value that a driver wrote into the statement's text.
const Inlined = -1

// Of returns the known value with this text.
func Of(text string) Value { return Value{State: Known, Text: text} }

// Int returns a known integer.
func Int(n int) Value { return Of(strconv.Itoa(n)).As(Numeric) }

// Bool returns a known boolean.
func Bool(b bool) Value {
	if b {
		return Of("t").As(Boolean)
	}
	return Of("f").As(Boolean)
}

// Array returns the array of these elements.
func Array(elements []Value) Value { return Value{elements: &elements} }

// Int returns the value as an integer, if it is one.
func (v Value) Int() (n int, ok bool) {
	if v.State != Known {
		return 0, false
	}
	n, err := strconv.Atoi(v.Text)
	return n, err == nil
}

// Truth returns how the value acts as a condition, if that is known.
func (v Value) Truth() (holds, known bool) {
	return v.State == Known && Canonical("bool", v.Text) == "t", v.State == Known || v.State == Null
}

// Compare orders two canonical texts, or two NUL-separated lists of them:
// numbers by size, and anything else by bytes.
func Compare(a, b string) int {
	for a != b {
		x, restA, _ := strings.Cut(a, "\x00")
		y, restB, _ := strings.Cut(b, "\x00")
		if x != y {
			return compareOne(x, y)
		}
		if restA == restB {
			break
		}
		a, b = restA, restB
	}
	return 0
}

func compareOne(a, b string) int {
	if looksNumeric(a) && looksNumeric(b) {
		x, errA := strconv.ParseFloat(a, 64)
		y, errB := strconv.ParseFloat(b, 64)
		if errA == nil && errB == nil && x != y {
			return cmp.Compare(x, y)
		}
	}
	return strings.Compare(a, b)
}

func looksNumeric(text string) bool {
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && c != '-' && c != '.' {
			return false
		}
	}
	return true
}
