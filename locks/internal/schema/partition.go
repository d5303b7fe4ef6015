package schema

import (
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
	if text, ok := parser.SoleValue(d.List.Bound); ok && len(text) <= maxValueBytes {
		pins = append(pins, model.Pin{Column: d.List.Column, Value: value.Canonical(d.Columns[column].Type, text)})
	}
	return pins
}
