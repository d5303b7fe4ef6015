package catalog

// This file has what few tables need. No version covers it, so it is read anew whenever DDL may have happened.

// An Heir is a partition of a table, or an inheritance child.
type Heir struct {
	OID      OID  `json:"oid"`
	Parent   OID  `json:"parent"`
	HasHeirs bool `json:"hasHeirs"`
	// Bound is a partition's FOR VALUES clause.
	Bound string `json:"bound"`
	// Triggers and Indexes have those that it does not get from its parent.
	Triggers []OID `json:"triggers"`
	Indexes  []OID `json:"indexes"`
}

// ReadHeirs returns the direct heirs of some tables, in the order in which the server locks them.
func (q Query) ReadHeirs(tables []OID) ([]Heir, error) { return ask[[]Heir](q, "heirs.sql", tables) }

// A Policy is a rule of row-level security.
type Policy struct {
	Name string `json:"name"`
	// Command is pg_policy.polcmd: "r" for SELECT, "a" for INSERT, "w" for UPDATE, "d" for DELETE or "*".
	Command string `json:"command"`
	Using   string `json:"using"`
	Check   string `json:"check"`
}

// ReadPolicies returns those of a table to which the connection would be subject after some settings.
func (q Query) ReadPolicies(table OID, settings []Setting) ([]Policy, error) {
	return ask[[]Policy](q, "policies.sql", struct {
		Table    OID
		Settings []Setting
	}{table, settings})
}
