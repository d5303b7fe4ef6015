// Package keys sorts advisory keys that the SQL shows only as numbers. A constant is one
// lock for everybody, and is a class of its own. A key that the program computes, as by
// hashing "order:" and an id, is a member of the class of the place that makes it.
package keys

import (
	"sync"

	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// A Number is an advisory key of one integer, or of two.
type Number struct {
	// Class is the one that it has by the SQL alone, such as "42" or "(7, *)".
	Class request.Class
	Name  model.Name
	Parts []Part
	// ForSession is set when the lock outlives its transaction, and for an unlock.
	ForSession bool
}

// A Part is one of a key's integers.
type Part struct {
	value.Value
	// FromSQL is set when the server hashes it, or reads it from a column.
	FromSQL bool
}

// looksComputed tells a hash from a number that somebody chose, when the source does not.
func (p Part) looksComputed() bool {
	const small = 1 << 16
	n, isInteger := p.Int()
	return isInteger && (n >= small || n <= -small)
}

// A Sender is the code that sent a key, and the text that it sent.
type Sender struct {
	Site *model.Site
	SQL  string
}

// Classes has what a process has learnt of its keys. The zero value is ready, and is
// safe for concurrent use.
type Classes struct {
	mu      sync.Mutex
	origins map[call]source.Key
	uses    map[model.Class]*use // by the class of the number
}

type call struct {
	site     *model.Site
	argument source.Argument
}

// classOf returns the class of a key by the code that sends it.
func (c *Classes) classOf(n Number, from Sender) request.Class {
	c.mu.Lock()
	defer c.mu.Unlock()
	class := n.Class
	// The first of a pair is usually a small number that names the purpose.
	isPair := len(n.Parts) > 1
	if !isPair || n.Parts[0].looksComputed() {
		if name, shape := c.purposeOf(n, 0, from); shape != "" && isPair && name != n.Class.Name {
			class = request.NewClass(model.Advisory, "("+name+", *)", shape)
		} else if shape != "" {
			class = request.NewClass(model.Advisory, name, shape)
		}
	}
	if isPair && class == n.Class {
		if _, shape := c.purposeOf(n, 1, from); shape != "" {
			class = request.NewClass(model.Advisory, n.Class.Name, model.MadeAt)
		}
	}
	c.saw(n.Class.Class, class.Class, from.Site)
	return class
}

// purposeOf names the class of one of a key's integers. The shape is empty for a constant.
func (c *Classes) purposeOf(n Number, i int, from Sender) (name, shape string) {
	part := n.Parts[i]
	// A literal that looks like a hash may have been put there by Sprintf.
	if part.FromSQL || part.Argument == 0 && (!part.Literal || !part.looksComputed()) {
		return "", ""
	}
	argument := source.Argument{SQL: from.SQL, Number: int(part.Argument)}
	if part.Argument <= 0 {
		argument.Number, argument.Of = i+1, len(n.Parts)
	}
	switch key := c.originOf(from.Site, argument); {
	case key.Origin == source.Made:
		return key.Name, model.MadeAt
	case key.Origin == source.Passed:
		return key.Name, model.SentAt
	case key.Origin == source.Constant, part.Literal, !part.looksComputed():
		return "", ""
	case key.Name != "":
		return key.Name, model.SentAt
	}
	return n.Class.Name, model.SentAt
}

// originOf reads the source once for each call.
func (c *Classes) originOf(site *model.Site, argument source.Argument) source.Key {
	id := call{site, argument}
	if argument.Of != 0 {
		id.argument.SQL = "" // It differs for each key.
	}
	key, known := c.origins[id]
	if !known {
		key = source.UnderTest().KeyOf(site, argument)
		put(&c.origins, id, key)
	}
	return key
}

// Held has the classes in which one connection has taken its keys. A key keeps its class
// while it may be held, whichever code takes it again or unlocks it.
type Held struct {
	inPath, inSession map[model.Name]request.Class
}

// BeginPath forgets the keys that are no longer held.
func (h *Held) BeginPath(holdsSessionLocks bool) {
	h.inPath = nil
	if !holdsSessionLocks {
		h.inSession = nil
	}
}

// ClassOf returns the class of a key that the connection locks or unlocks.
func (h *Held) ClassOf(n Number, from Sender, all *Classes) request.Class {
	class := all.classOf(n, from)
	if earlier, found := h.inSession[n.Name]; found {
		return earlier
	}
	if earlier, found := h.inPath[n.Name]; found {
		class = earlier
	}
	if n.ForSession {
		put(&h.inSession, n.Name, class)
	} else {
		put(&h.inPath, n.Name, class)
	}
	return class
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
