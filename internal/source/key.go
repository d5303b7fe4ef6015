package source

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// Origin says how much the source shows of where an advisory key comes from.
type Origin uint8

// The origins.
const (
	// Lost is for a key whose expression was not found. It is named for the function
	// that sends it, past wrappers, if there is one.
	Lost Origin = iota
	// Constant is for a key that is the same on every run of its call.
	Constant
	// Made is for a key that is named for what makes it: a text such as "order:*", a
	// key function, or a constant that is added to it.
	Made
	// Passed is for a key that varies, with nothing to show its purpose. It is named
	// for the variable or the field that it comes from.
	Passed
	// Anonymous is for a key that a test chose, that is made in one of several ways, or
	// that is a bare number, which may be a hash worked out elsewhere.
	Anonymous
	// Unlabelled is for a key that varies, and has passed only through generic functions.
	Unlabelled
)

// A Key is what is known of the advisory keys that one call sends.
type Key struct {
	Origin Origin
	// Name has no line in it, so it survives most edits. It may be empty.
	Name string
}

// KeyOf follows an advisory key back to the place that gives it its purpose.
func (t *Tree) KeyOf(site *model.Site, arg Argument) Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	frames := callsite.Frames(site)
	v, sender := t.sent(t.scopesOf(frames), arg)
	switch {
	case sender == nil || v.parts == nil:
		return Key{Lost, pastWrappers(frames)}
	case v.ambiguous, !v.varies() && sender.file.IsTest, v.isBareNumber():
		return Key{Origin: Anonymous}
	case !v.varies():
		return Key{Origin: Constant}
	}
	if name := cmp.Or(pattern(v), namespace(v), maker(v)); name != "" {
		return Key{Made, name}
	}
	if name := cmp.Or(inputs(v), pastWrappers(frames)); name != "" {
		return Key{Passed, name}
	}
	return Key{Origin: Unlabelled}
}

// pattern writes the text that goes into a value, with * for what varies, if it has a word.
func pattern(v value) string {
	hasWord := func(s string) bool { return strings.ContainsFunc(s, unicode.IsLetter) }
	segments := v.segments()
	if !slices.ContainsFunc(segments, hasWord) {
		return ""
	}
	// What follows the last colon is the start of an id, which only some callers show.
	if end := strings.LastIndexByte(segments[0], ':'); hasWord(segments[0][:end+1]) {
		segments[0] = segments[0][:end+1]
	}
	var name strings.Builder
	for i, segment := range segments {
		if i > 0 && !strings.HasSuffix(name.String(), "*") {
			name.WriteByte('*')
		}
		if hasWord(segment) {
			name.WriteString(segment)
		}
	}
	words := strings.FieldsFunc(name.String(), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(append(words, constants(v)...), " ")
}

// constants names the numbers that go into a value, other than a generic hash's own.
func constants(v value) (names []string) {
	for _, p := range v.parts {
		if p.kind == constant && p.text != "" && !isGeneric(p.usedIn) && !slices.Contains(names, p.text) {
			names = append(names, p.text)
		}
	}
	return names
}

func namespace(v value) string {
	if names := constants(v); names != nil {
		return strings.Join(names, "+") + "+*"
	}
	return ""
}

func maker(v value) string {
	if i := slices.IndexFunc(v.makers, func(function string) bool { return !isGeneric(function) }); i >= 0 {
		return v.makers[i]
	}
	return ""
}

// inputs names what goes into a value, as the innermost function that is no wrapper knows it.
func inputs(v value) string {
	var function string
	var names []string
	for _, p := range v.parts {
		for _, in := range slices.Backward(p.inputs) {
			if p.kind != unknown || isGeneric(in.function) {
				continue
			}
			if name := cmp.Or(in.field, in.expression); !slices.Contains(names, name) {
				names = append(names, name)
			}
			if in.field == "" {
				function = cmp.Or(function, in.function)
			}
			break
		}
	}
	if function == "" {
		return strings.Join(names, "+")
	}
	return function + "(" + strings.Join(names, "+") + ")"
}

// pastWrappers returns the innermost function under test that is not generic, or "".
func pastWrappers(frames []model.Frame) string {
	for _, f := range frames {
		if callsite.IsTestCode(f) {
			break
		}
		if name := callsite.ShortName(f.Function); !isGeneric(name) {
			return name
		}
	}
	return ""
}
