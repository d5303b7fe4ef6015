package model

import (
	"fmt"
	"slices"
)

// Mode is the strength in which a lock is held or asked for. The zero Mode is
// no lock. Its text form is PostgreSQL's own wording.
type Mode uint8

// The modes of a table, weakest first.
const (
	AccessShare Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// The modes of a row, weakest first.
const (
	ForKeyShare Mode = iota + AccessExclusive + 1
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

const (
	// UniqueKey is a row's entry in a unique index. Writing one waits for any
	// transaction that has written the same key and not yet ended.
	UniqueKey Mode = iota + ForUpdate + 1
	// AdvisoryShared is the mode of the pg_advisory_*_shared functions.
	AdvisoryShared
	// AdvisoryExclusive is the mode of the other advisory functions.
	AdvisoryExclusive
	// OpenSnapshot is held by a statement for as long as it runs or waits.
	OpenSnapshot
	// AwaitSnapshots is how a concurrent index build waits for older snapshots.
	AwaitSnapshots
)

type modeSet uint32

func setOf(modes ...Mode) (set modeSet) {
	for _, m := range modes {
		set |= 1 << m
	}
	return set
}

// between is every mode from first to last.
func between(first, last Mode) modeSet { return 1<<(last+1) - 1<<first }

var conflicts = [...]modeSet{
	AccessShare:          setOf(AccessExclusive),
	RowShare:             between(Exclusive, AccessExclusive),
	RowExclusive:         between(Share, AccessExclusive),
	ShareUpdateExclusive: between(ShareUpdateExclusive, AccessExclusive),
	Share:                between(RowExclusive, AccessExclusive) &^ setOf(Share),
	ShareRowExclusive:    between(RowExclusive, AccessExclusive),
	Exclusive:            between(RowShare, AccessExclusive),
	AccessExclusive:      between(AccessShare, AccessExclusive),
	ForKeyShare:          setOf(ForUpdate),
	ForShare:             between(ForNoKeyUpdate, ForUpdate),
	ForNoKeyUpdate:       between(ForShare, ForUpdate),
	ForUpdate:            between(ForKeyShare, ForUpdate),
	UniqueKey:            setOf(UniqueKey),
	AdvisoryShared:       setOf(AdvisoryExclusive),
	AdvisoryExclusive:    between(AdvisoryShared, AdvisoryExclusive),
	OpenSnapshot:         setOf(AwaitSnapshots),
	AwaitSnapshots:       setOf(OpenSnapshot),
}

var modeNames = []string{
	AccessShare:          "ACCESS SHARE",
	RowShare:             "ROW SHARE",
	RowExclusive:         "ROW EXCLUSIVE",
	ShareUpdateExclusive: "SHARE UPDATE EXCLUSIVE",
	Share:                "SHARE",
	ShareRowExclusive:    "SHARE ROW EXCLUSIVE",
	Exclusive:            "EXCLUSIVE",
	AccessExclusive:      "ACCESS EXCLUSIVE",
	ForKeyShare:          "FOR KEY SHARE",
	ForShare:             "FOR SHARE",
	ForNoKeyUpdate:       "FOR NO KEY UPDATE",
	ForUpdate:            "FOR UPDATE",
	UniqueKey:            "unique key",
	AdvisoryShared:       "shared",
	AdvisoryExclusive:    "exclusive",
	OpenSnapshot:         "open snapshot",
	AwaitSnapshots:       "end of older snapshots",
}

// Conflicts reports whether two transactions are unable to hold one lock in
// these two modes at once.
func (m Mode) Conflicts(other Mode) bool {
	return int(m) < len(conflicts) && conflicts[m]&setOf(other) != 0
}

func (m Mode) String() string {
	if int(m) >= len(modeNames) {
		return fmt.Sprintf("Mode(%d)", uint8(m))
	}
	return modeNames[m]
}

// MarshalText implements [encoding.TextMarshaler].
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Mode) UnmarshalText(text []byte) error {
	i := slices.Index(modeNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown lock mode %q", text)
	}
	*m = Mode(i)
	return nil
}
