package source

import (
	"slices"
	"strings"
)

// A value is what the source shows of an expression: the parts that go into it, in
// order. That of a slice or a map is the value of any one element.
type value struct {
	parts []part
	// computed is set for the result of a hash or of arithmetic.
	computed bool
	// makers has the functions that returned it once it was computed, innermost first.
	makers []string
	// ambiguous is set if it is made in one of several ways.
	ambiguous bool
}

type partKind uint8

const (
	// unknown is where a trail ends.
	unknown partKind = iota
	text
	// constant is a number, or one of several texts.
	constant
)

type part struct {
	kind partKind
	// text is a text's content, or the name of a constant that has one.
	text string
	// isLiteral is set for a number that has no name.
	isLiteral bool
	// usedIn is the function that mentions a constant.
	usedIn string
	// inputs has the names that an unknown part goes by, from the end of its trail.
	inputs []input
}

// An input is a variable, or a field of one, in a function on the stack.
type input struct {
	function, expression string
	// field is such as "Order.ID", if the variable's type is written out.
	field string
}

func textValue(s string) value { return value{parts: []part{{kind: text, text: s}}} }

func (v value) varies() bool {
	return v.ambiguous || slices.ContainsFunc(v.parts, func(p part) bool { return p.kind == unknown })
}

func (v value) isBareNumber() bool {
	return !v.computed && len(v.parts) == 1 && v.parts[0].isLiteral
}

// segments returns the texts before, between and after the unknown parts.
func (v value) segments() []string {
	segments := []string{""}
	for _, p := range v.parts {
		switch p.kind {
		case text:
			segments[len(segments)-1] += p.text
		case unknown:
			segments = append(segments, "")
		}
	}
	return segments
}

// recipe is the same for values that are made in the same way.
func (v value) recipe() string {
	recipe := slices.Concat(slices.Compact(v.segments()), v.makers[:min(1, len(v.makers))])
	for _, p := range v.parts {
		if p.kind == constant && p.text != "" {
			recipe = append(recipe, p.text)
		}
	}
	return strings.Join(recipe, "\x00")
}

// knownAs returns the value with one more name for each unknown part.
func (v value) knownAs(name input) value {
	v.parts = slices.Clone(v.parts)
	for i := range v.parts {
		v.parts[i].inputs = append(slices.Clip(v.parts[i].inputs), name)
	}
	return v
}

// joined returns a value that all of these go into.
func joined(values ...value) (all value) {
	for _, v := range values {
		all.parts, all.makers = append(all.parts, v.parts...), append(all.makers, v.makers...)
		all.computed, all.ambiguous = all.computed || v.computed, all.ambiguous || v.ambiguous
	}
	return all
}

// oneOf returns a value that is any of these. A constant beside values that vary is
// taken for a default, or for what comes with an error.
func oneOf(values ...value) (one value) {
	for _, v := range values {
		switch {
		case v.parts == nil:
		case one.parts == nil, v.varies() && !one.varies():
			one = v
		case v.recipe() == one.recipe():
			one.ambiguous = one.ambiguous || v.ambiguous
		case v.varies():
			one.ambiguous = true
		case !one.varies():
			one = value{parts: []part{{kind: constant}}}
		}
	}
	return one
}

// listOf returns the value of a list: of finished keys, or of the pieces of one.
func listOf(elements ...value) value {
	if slices.ContainsFunc(elements, func(v value) bool { return v.computed }) {
		return oneOf(elements...)
	}
	return joined(elements...)
}

// hashed returns the hash of a value. Whatever made its input is no maker of the hash.
func hashed(v value) value {
	v.computed, v.makers = true, nil
	return v
}
