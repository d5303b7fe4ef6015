package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

// A scanner walks JSON without decoding it, some ten times faster than
// encoding/json decodes. After an error it stands at the end, and keeps the error.
type scanner struct {
	data  []byte
	at    int
	depth int
	err   error
}

// maxDepth keeps a damaged file from exhausting the stack.
const maxDepth = 100

func (s *scanner) fail() {
	switch {
	case s.err != nil:
	case s.at >= len(s.data):
		s.err = errors.New("unexpected end of JSON input")
	default:
		s.err = fmt.Errorf("unexpected character %q", s.data[s.at])
	}
	s.at = len(s.data)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.fail()
	}
}

// end checks that nothing follows.
func (s *scanner) end() {
	s.peek()
	if s.at < len(s.data) {
		s.fail()
	}
}

// skip reads any value and returns its JSON.
func (s *scanner) skip() []byte {
	c := s.peek()
	start := s.at
	switch c {
	case '"':
		s.text()
	case '{':
		s.object(func([]byte) { s.skip() })
	case '[':
		s.array(func() { s.skip() })
	default:
		s.literal()
	}
	return s.data[start:s.at]
}

// text reads a string and returns what is between its quotes, still escaped.
func (s *scanner) text() []byte {
	s.expect('"')
	data, start := s.data, s.at
	for i := start; i < len(data) && data[i] >= ' '; i++ {
		switch data[i] {
		case '"':
			s.at = i + 1
			return data[start:i]
		case '\\':
			i++
		}
	}
	s.at = len(data)
	s.fail()
	return nil
}

// plainText reads a string that needs no decoding, and fails on any other.
func (s *scanner) plainText() string {
	text := s.text()
	if bytes.IndexByte(text, '\\') >= 0 || !utf8.Valid(text) {
		s.fail()
	}
	return string(text)
}

// literal reads a number, true, false or null.
func (s *scanner) literal() []byte {
	s.peek()
	start, digits := s.at, true
	for ; s.at < len(s.data); s.at++ {
		c := s.data[s.at]
		if c <= ' ' || c == ',' || c == ']' || c == '}' {
			break
		}
		digits = digits && '0' <= c && c <= '9'
	}
	word := s.data[start:s.at]
	if len(word) == 0 || !digits && string(word) != "true" && !json.Valid(word) {
		s.at = start
		s.fail()
	}
	return word
}

func (s *scanner) ref() ref {
	if s.null() {
		return 0
	}
	start, n := s.at, uint64(0)
	for ; s.at < len(s.data) && s.data[s.at]-'0' <= 9 && n <= math.MaxUint32; s.at++ {
		n = 10*n + uint64(s.data[s.at]-'0')
	}
	if s.at == start || n > math.MaxUint32 {
		s.fail()
	}
	return ref(n)
}

func (s *scanner) null() bool {
	if s.peek() != 'n' {
		return false
	}
	s.literal()
	return true
}

// array calls element for each one, which must read it. null is an empty array.
func (s *scanner) array(element func()) {
	for more := s.open('[', ']'); more; more = s.next(']') {
		element()
	}
}

// object calls member with each name, which must read the value. null is an empty object.
func (s *scanner) object(member func(name []byte)) {
	for more := s.open('{', '}'); more; more = s.next('}') {
		name := s.text()
		s.expect(':')
		member(name)
	}
}

// open enters an array or an object, and reports whether anything is in it.
func (s *scanner) open(opening, closing byte) bool {
	if s.null() {
		return false
	}
	s.expect(opening)
	if s.depth == maxDepth {
		s.fail()
	}
	if s.err != nil || s.accept(closing) {
		return false
	}
	s.depth++
	return true
}

// next moves on to the next element or member, and reports whether there is one.
func (s *scanner) next(closing byte) bool {
	if s.accept(',') {
		return true
	}
	s.expect(closing)
	s.depth--
	return false
}
