package catalog

import (
	"maps"
	"slices"
)

// A Version changes whenever an object's definition does. On one run of one
// server, objects with the same OID and version are the same, even in two
// databases, which are then copies of one template.
type Version int64

// A Probe lists what to check.
type Probe struct {
	// Tables and Functions are names, to be looked for in each of Schemas and of
	// the connection's search path.
	Schemas, Tables, Functions []string
	TableOIDs, FunctionOIDs    []OID
	// Dependents has the tables whose [Dependents] to check.
	Dependents []OID
	// Referenced has the tables of which to learn the columns that foreign keys may refer to.
	Referenced []OID
}

// IsEmpty reports whether it lists nothing.
func (p Probe) IsEmpty() bool {
	return len(p.Tables)+len(p.Functions)+len(p.TableOIDs)+len(p.FunctionOIDs)+len(p.Dependents)+len(p.Referenced) == 0
}

// An Object is a table or function that a check found.
type Object struct {
	OID     OID     `json:"oid"`
	Version Version `json:"version"`
	Name    string  `json:"name"`
	// Schema is among [State.Schemas], unless the object was found by its OID.
	Schema OID `json:"schema"`
}

// A Server stands for one run of one server. It is the time of its start.
type Server float64

// A State is the result of a check.
type State struct {
	Server   Server   `json:"server"`
	Release  Release  `json:"release"`
	Database string   `json:"database"`
	Progress Progress `json:"progress"`
	// Path has the schemas in which the connection finds a name, in order.
	Path []string `json:"path"`
	// Schemas has the names of those that were searched and exist.
	Schemas map[OID]string `json:"schemas"`
	// SchemasVersion covers all the database's schemas, and who may use them.
	SchemasVersion Version `json:"schemasVersion"`

	Tables     []Object `json:"tables"`
	Dependents []Object `json:"dependents"`
	// Referenced has column numbers, by table.
	Referenced map[OID][]int `json:"referenced"`
	// Functions is sorted by OID, and leaves out those written in C.
	Functions []Object `json:"functions"`
}

// Check resolves names, and gives the version of everything that it finds.
func (q Query) Check(probe Probe) (State, error) {
	state, err := ask[State](q, "check.sql", probe)
	if err != nil {
		return state, q.blameRelease(err)
	}
	slices.SortFunc(state.Functions, func(a, b Object) int { return int(a.OID) - int(b.OID) })
	return state, state.Release.Supported()
}

// NameOf returns an object's name, which has no schema if that was not searched.
func (s State) NameOf(object Object) Name {
	return Name{Schema: s.Schemas[object.Schema], Name: object.Name}
}

// Searched returns the schemas in which a probe's names were looked for.
func (s State) Searched(probe Probe) []string {
	schemas := slices.AppendSeq(slices.Clone(probe.Schemas), maps.Values(s.Schemas))
	slices.Sort(schemas)
	return slices.Compact(schemas)
}

// A Setting is a value for role, search_path or session_authorization.
type Setting struct {
	Name, Value string
	// Reset stands for the value with which the connection began.
	Reset bool
}

// PathWith returns what [State.Path] would be after these settings, and changes none.
func (q Query) PathWith(settings []Setting) ([]string, error) {
	return ask[[]string](q, "path.sql", settings)
}
