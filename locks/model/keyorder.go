package model

import "slices"

// A Chooser says who decides the order in which a path takes two keys of one class.
type Chooser string

// The choosers.
const (
	ByCaller   Chooser = "caller"     // a parameter, a request, a map or a channel, so any order
	BySort     Chooser = "sort"       // a sort, a comparison or an ORDER BY
	ByCode     Chooser = "code"       // constants, or a row's reference to its parent
	Declared   Chooser = "declared"   // a //lockdep:ordered comment says that it is safe
	Unshared   Chooser = "unshared"   // the keys are new IDs, which no other path has
	Unfollowed Chooser = "unfollowed" // the source could not be followed to the end
)

// Constants is the Rule of two keys that are the same in every call.
const Constants = "constants"

// A KeyOrder is what the Go source says of the order of a held key and a wanted one.
type KeyOrder struct {
	Chooser Chooser `json:"chooser"`
	// By is set for [BySort]. It has the columns of the key that vary.
	By []SortKey `json:"by,omitempty"`
	// Rule is set for [ByCode], and is such as "the parent first".
	Rule string `json:"rule,omitempty"`
	// Trail leads from where the order comes from towards the statement.
	Trail []Waypoint `json:"trail,omitempty"`
	// Loop is the one that takes the keys or gathers them, if there is one.
	Loop Frame `json:"loop,omitzero"`
	// Imagined is set when the test had one key, and the wanted one is made up.
	Imagined bool `json:"imagined,omitempty"`
	// PlainInsert is set when the keys are inserted without ON CONFLICT.
	PlainInsert bool `json:"plainInsert,omitempty"`
}

// A SortKey is one column of a sort.
type SortKey struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
}

// A Waypoint is a line of a trail. Its frame has no function.
type Waypoint struct {
	Frame
	Text string `json:"text"`
}

// Opposes reports whether two fixed orders of one key are sure to disagree on some two keys.
func (o *KeyOrder) Opposes(other *KeyOrder) bool {
	if o.Chooser != other.Chooser {
		return false
	}
	common := func(a, b []SortKey) []SortKey {
		return slices.DeleteFunc(slices.Clone(a), func(k SortKey) bool {
			return !slices.ContainsFunc(b, func(l SortKey) bool { return l.Column == k.Column })
		})
	}
	rules := [2]string{min(o.Rule, other.Rule), max(o.Rule, other.Rule)}
	return !slices.Equal(common(o.By, other.By), common(other.By, o.By)) || rules == [2]string{"the child first", "the parent first"}
}
