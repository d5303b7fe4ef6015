package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// Keys masks the secrets that name rows, advisory keys and classes. That comes last,
// so that the rules and the order of rows go by the real values. The zero Keys is
// ready, and is safe for concurrent use.
type Keys struct {
	mu sync.Mutex
	// An advisory key has no column to show that it is a secret. Once a statement has
	// shown it, it is masked wherever it is taken, so that it stays one key.
	advisoryKeys    map[request.Digest]bool
	advisoryClasses map[string]bool
}

// minSecret is the length below which a text is in a key by chance.
const minSecret = 4

// Advisory takes note of a statement's advisory keys. The mask may be nil.
func (k *Keys) Advisory(mask *Mask, class model.Class, rows []request.Row) {
	if holdsSecret(class.Name) || mask.isWithin(class.Name) {
		remember(k, &k.advisoryClasses, class.Name)
	}
	for _, row := range rows {
		for _, name := range row.Names {
			if mask.isWithin(name.Value) {
				remember(k, &k.advisoryKeys, request.DigestOf(name.Value))
			}
		}
	}
}

func remember[T comparable](k *Keys, set *map[T]bool, member T) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if *set == nil {
		*set = map[T]bool{}
	}
	(*set)[member] = true
}

// isWithin reports whether a key was made from a text that may be a secret. The key may have been cut.
func (m *Mask) isWithin(key string) bool {
	const telling = 32
	if m == nil {
		return false
	}
	for text, place := range m.places {
		if place != elsewhere && len(text) >= minSecret && strings.Contains(key, text[:min(len(text), telling)]) {
			return true
		}
	}
	return false
}

// Hide masks what is about to be stored. It copies whatever edges may share before it changes it.
func (k *Keys) Hide(edges []model.Edge, notes []model.Note, classes []model.Class) {
	k.mu.Lock()
	defer k.mu.Unlock()
	h := hider{Keys: k, held: map[*model.Lock]*model.Lock{}, columns: map[[2]string]bool{}}
	for i := range edges {
		h.edge(&edges[i])
	}
	for i := range notes {
		notes[i].Message = h.message(notes[i].Message)
	}
	for i := range classes {
		classes[i] = h.class(classes[i])
	}
	slices.SortFunc(classes, model.Class.Compare)
}

type hider struct {
	*Keys
	// held has the masked copy of each held lock, or nil if it needs none.
	held map[*model.Lock]*model.Lock
	// columns remembers which are secret, by table and column.
	columns map[[2]string]bool
}

func (h hider) edge(edge *model.Edge) {
	if want := h.lock(&edge.Want); want != nil {
		edge.Want = *want
	}
	shared := edge.Held
	for i := range shared {
		lock, done := h.held[&shared[i]]
		if !done {
			lock = h.lock(&shared[i])
			h.held[&shared[i]] = lock
		}
		if lock == nil {
			continue
		}
		if &edge.Held[0] == &shared[0] {
			edge.Held = slices.Clone(shared)
		}
		edge.Held[i] = *lock
	}
}

// lock returns a masked copy, or nil if there is nothing to mask.
func (h hider) lock(l *model.Lock) *model.Lock {
	labelled := false
	instances, instancesDiffer := rewritten(l.Instances, func(instance model.Instance) (model.Instance, bool) {
		return rewritten(instance, func(name model.Name) (model.Name, bool) {
			labelled = labelled || l.Pins != nil && hasName(name.Value)
			shown := h.name(l.Class, name)
			return shown, shown != name
		})
	})
	labelled = labelled || slices.ContainsFunc(l.Pins, func(pin model.Pin) bool { return hasName(pin.Value) })
	hide := func(pin model.Pin) (model.Pin, bool) {
		isSecret := h.isSecretColumn(l.Class.Name, pin.Column) || looksSecret(pin.Value) || labelled && !hasName(pin.Value)
		if !isSecret || strings.HasSuffix(pin.Column, " IS NULL") {
			return pin, false
		}
		return model.Pin{Column: pin.Column, Value: standIn(pin.Value)}, true
	}
	pins, pinsDiffer := rewritten(l.Pins, hide)
	values, valuesDiffer := rewritten(l.Values, hide)
	aliases, aliasesDiffer := rewritten(l.Aliases, func(alias model.Class) (model.Class, bool) { return h.class(alias), h.class(alias) != alias })
	class := h.class(l.Class)
	if !aliasesDiffer && !instancesDiffer && !pinsDiffer && !valuesDiffer && class == l.Class {
		return nil
	}
	shown := *l
	shown.Class, shown.Instances, shown.Pins, shown.Values, shown.Aliases = class, instances, pins, values, aliases
	return &shown
}

// rewritten returns the list itself, and false, if no element changes.
func rewritten[List ~[]E, E any](list List, rewrite func(E) (E, bool)) (_ List, differs bool) {
	for i, element := range list {
		if element, changed := rewrite(element); changed {
			if !differs {
				list, differs = slices.Clone(list), true
			}
			list[i] = element
		}
	}
	return list, differs
}

func (h hider) isSecretColumn(table, column string) bool {
	is, known := h.columns[[2]string{table, column}]
	if !known {
		is = isSecretColumn(table, column)
		h.columns[[2]string{table, column}] = is
	}
	return is
}

func (h hider) name(class model.Class, name model.Name) model.Name {
	isAdvisory := class.Kind == model.Advisory
	values, columns := name.Values(), strings.Split(name.Key, ",")
	for i, value := range values {
		isSecret := isAdvisory && h.advisoryKeys[request.DigestOf(name.Value)] ||
			!isAdvisory && h.isSecretColumn(class.Name, columns[min(i, len(columns)-1)])
		if isSecret || looksSecret(value) || isCutURL(value) {
			values[i] = standIn(value)
		}
	}
	return model.Name{Key: name.Key, Value: strings.Join(values, "\x00")}
}

// isCutURL reports whether a long name ends within what may be a URL's user and password.
func isCutURL(value string) bool {
	_, rest, isURL := strings.Cut(value, "://")
	return isURL && strings.Contains(rest, "...") && !strings.Contains(rest, "/")
}

func (h hider) class(class model.Class) model.Class {
	if class.Kind == model.Advisory && (h.advisoryClasses[class.Name] || h.advisoryKeys[request.DigestOf(class.Name)] || holdsSecret(class.Name)) {
		class.Name = standIn(class.Name)
	}
	return class
}

// message also drops the constant that a syntax error quotes.
func (h hider) message(message string) string {
	for class := range h.advisoryClasses {
		message = strings.ReplaceAll(message, class, standIn(class))
	}
	if before, quoted, found := strings.Cut(message, " at or near "); found && strings.ContainsAny(quoted, "'$") {
		return before
	}
	return message
}
