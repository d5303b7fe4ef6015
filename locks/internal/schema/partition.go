package schema

import (
	"sync"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/model"
)

// partitionPins returns what tells a partition's rows from its siblings': its place under each
// ancestor and, for statements that go through the parent, the one value that it may be for.
func partitionPins(d *definition) (pins []model.Pin) {
	const maxValueBytes = 200 // Pins abridge a longer one.
	partition := d.Name
	for _, parent := range d.Ancestors {
		pins, partition = append(pins, model.Pin{Column: "partition of " + parent, Value: partition}), parent
	}
	column := d.Column(d.List.Column)
	if column < 0 || parser.MentionsSecret(d.List.Column) {
		return pins
	}
	if text, ok := parser.ParseBound(d.List.Bound).SoleValue(); ok && len(text) <= maxValueBytes {
		pins = append(pins, model.Pin{Column: d.List.Column, Value: value.Canonical(d.Columns[column].Type, text)})
	}
	return pins
}

// An Heir is a partition or an inheritance child.
type Heir struct {
	catalog.Heir
	// Values is a partition's bound. Few are ever needed.
	Values func() parser.Bound
}

// IsPeculiar reports whether a row that goes to it may meet more than its parent shows.
func (h *Heir) IsPeculiar() bool { return h.HasHeirs || len(h.Triggers)+len(h.Indexes) > 0 }

func (s *snapshot) heirsOf(d *definition) []*Heir {
	heirs, known := s.heirs[d.OID]
	if !known && d.HasHeirs {
		want(s, &s.wantedHeirs, d.OID)
	}
	return heirs
}

func (s *snapshot) loadHeirs(query catalog.Query, tables []catalog.OID) error {
	if len(tables) == 0 {
		return nil
	}
	heirs, err := query.ReadHeirs(tables)
	for _, table := range tables {
		s.heirs[table] = nil
	}
	for _, h := range heirs {
		s.heirs[h.Parent] = append(s.heirs[h.Parent], &Heir{h, sync.OnceValue(func() parser.Bound { return parser.ParseBound(h.Bound) })})
	}
	return err
}
