package fkeys

import "github.com/lockdep/lockdep/internal/catalog"

// What a [Catalog] reads. Follow a link for the type's fields.
type (
	Action       = catalog.Action
	Column       = catalog.Column
	ForeignKey   = catalog.ForeignKey
	Function     = catalog.Function
	Key          = catalog.Key
	Name         = catalog.Name
	OID          = catalog.OID
	Param        = catalog.Param
	ParamMode    = catalog.ParamMode
	RelationKind = catalog.RelationKind
	Table        = catalog.Table
	Trigger      = catalog.Trigger
	TriggerType  = catalog.TriggerType
)

// The kinds of relation that are not treated as plain tables.
const (
	View             = catalog.View
	MaterializedView = catalog.MaterializedView
	Sequence         = catalog.Sequence
)

// The actions of a foreign key.
const (
	NoAction   = catalog.NoAction
	Restrict   = catalog.Restrict
	Cascade    = catalog.Cascade
	SetNull    = catalog.SetNull
	SetDefault = catalog.SetDefault
)

// The bits of a [TriggerType]. A trigger that is neither Before nor InsteadOf fires after.
const (
	EachRow    = catalog.EachRow
	Before     = catalog.Before
	OnInsert   = catalog.OnInsert
	OnDelete   = catalog.OnDelete
	OnUpdate   = catalog.OnUpdate
	OnTruncate = catalog.OnTruncate
	InsteadOf  = catalog.InsteadOf
)

// The modes of a parameter. Any other is an output.
const (
	In       = catalog.In
	InOut    = catalog.InOut
	Variadic = catalog.Variadic
)
