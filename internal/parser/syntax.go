// Package parser reads SQL and PL/pgSQL with PostgreSQL's own grammar, and keeps
// only what bears on locks. It is the only importer of that grammar.
package parser

// A Name is a table or function, with its schema if one was written.
type Name struct{ Schema, Name string }

// TableMode is a table lock's mode, numbered as the server does.
type TableMode uint8

// The table modes.
const (
	AccessShare TableMode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// Command is the sort of a [Statement].
type Command uint8

// The commands.
const (
	Inert  Command = iota // takes no lock that matters, such as SHOW
	Run                   // runs Query
	Define                // DDL or TRUNCATE: makes Changes, then runs Query if any
	Lock                  // LOCK TABLE
	Do                    // runs Body
	Begin
	Commit
	Rollback
	Savepoint
	Release
	RollbackTo
	SetConstraints
	Prepare // stores Query under Name
	Execute // runs the query stored under Name, with Args
	Discard // DISCARD ALL
	Fetch   // FETCH or MOVE in Cursor
	Close   // closes Cursor, or all if that is empty
)

// A Statement is one command.
type Statement struct {
	Command Command
	SQL     string
	Query   *Query
	// Tables has the tables named, in the order in which the server locks them.
	Tables []TableUse
	// Functions has the functions called.
	Functions []Name
	Changes   []Change
	Body      *Body

	// Name is a savepoint's or a prepared statement's.
	Name string
	Args []*Expr
	// Cursor is also set on a Run that only opens a cursor for its Query.
	Cursor   string
	WithHold bool
	// Constraints has the names given to SET CONSTRAINTS, or none for ALL.
	Constraints []string
	Deferred    bool
	Chain       bool
	NoWait      bool
	Listens     bool

	// Locks is set when the statement may lock more than the tables that it reads.
	Locks bool
	// Draws is set when it calls a function that makes up a value, and UsesSequence for nextval and setval.
	Draws, UsesSequence bool
	// Settings has those that may make names mean other tables afterwards.
	Settings []Setting
	// Configures is set when it calls set_config, so that Settings depends on its constants.
	Configures bool
	// DiscardsTemporary is set when it drops all the session's temporary tables.
	DiscardsTemporary bool
	// Uncounted is set when the command tag and result set are not those of Query.
	Uncounted bool
}

// Access is a set of things that a statement does to a table's rows.
type Access uint8

// The accesses.
const (
	Inserts Access = 1 << iota
	Updates
	Deletes
)

// A TableUse is a table named by a statement.
type TableUse struct {
	Name   Name
	Mode   TableMode
	Access Access
	// Sets has the columns that the statement updates.
	Sets []string
	Only bool
}

// Verb is the sort of a [Query].
type Verb uint8

// The verbs.
const (
	Select Verb = iota
	Values
	Combine // UNION and the like
	Insert
	Update
	Delete
	Merge
	DoNothing // an action of Merge
)

// Match says which rows an action of MERGE is for.
type Match uint8

// The kinds of WHEN clause.
const (
	Matched Match = iota
	NotMatchedBySource
	NotMatchedByTarget
)

// A Query is a SELECT, a write, or a part of one.
type Query struct {
	Verb   Verb
	With   []CTE
	Target *Source
	From   []*Source
	// Where has the conditions that every row meets, inner joins' included.
	Where []*Expr
	// Other has expressions that matter only for their subqueries and calls.
	Other []*Expr
	// Outputs is the select list or RETURNING.
	Outputs []Output
	// Versions has the names by which RETURNING calls the old and the new row.
	Versions []string
	Order    []Sort
	Limit    *Expr
	Locking  []Locking
	// Grouped is set by GROUP BY and DISTINCT, and Aggregated by an aggregate without them.
	Grouped, Aggregated bool

	Rows [][]*Expr // of Values
	Arms []*Query  // of Combine

	Columns  []string // of Insert
	Input    *Query   // of Insert; nil for DEFAULT VALUES and COPY
	Copy     *Copy    // set if the rows come from COPY
	Conflict *Conflict
	Set      []Assignment
	Actions  []*Query // of Merge: an Insert, Update, Delete or DoNothing for each WHEN
	Match    Match    // of such an action
}

// Copy says where COPY FROM gets its rows.
type Copy struct {
	// File is the server's file or program, or is empty for rows that the client sends.
	File string
	// Format is "text", "csv" or "binary". It is empty if other options change how that is read.
	Format string
}

// A CTE is one entry of a WITH clause.
type CTE struct {
	Name    string
	Columns []string
	Query   *Query
}

// A Source is one item of a FROM clause, or the target of a write. It has a
// table or CTE name, a query, or function calls.
type Source struct {
	Alias   string
	Columns []string
	Table   Name
	IsCTE   bool
	Query   *Query
	Calls   []*Expr
	// Ordinality adds a column that numbers the calls' rows.
	Ordinality bool
	// Only leaves out the table's partitions and inheritance children.
	Only bool
	// Optional is set on the side of an outer join that need not have a row.
	Optional bool
}

// An Output is one entry of a select list.
type Output struct {
	Name string
	Expr *Expr
}

// A Sort is one entry of an ORDER BY.
type Sort struct {
	Expr       *Expr
	Descending bool
}

// Strength is the strength of a locking clause.
type Strength uint8

// The strengths, weakest first.
const (
	ForKeyShare Strength = iota + 1
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// Locking is a FOR UPDATE clause or one like it.
type Locking struct {
	Strength Strength
	Of       []string
	// NoWait is set by NOWAIT and by SKIP LOCKED.
	NoWait bool
}

// Conflict is an ON CONFLICT clause.
type Conflict struct {
	// Columns has the [Spelling] of an expression.
	Columns    []string
	Constraint string
	Updates    bool
	Set        []Assignment
}

// An Assignment is one entry of a SET clause.
type Assignment struct {
	Column string
	Expr   *Expr
}

// ExprKind is the sort of an [Expr].
type ExprKind uint8

// The kinds of expression.
const (
	Opaque   ExprKind = iota // anything else; Args has its parts
	Number                   // Text; Index is where the grammar found it, from 1, or 0
	String                   // likewise
	Null                     //
	Default                  //
	Param                    // Index, from 1
	Column                   // Qualifier and Text
	Star                     // Qualifier
	Call                     // Qualifier, Text, Args and ArgNames; Index is set by VARIADIC
	Operator                 // Text and Args
	In                       // Args[0] = ANY (Args[1])
	Array                    // Args
	Row                      // Args
	Cast                     // Args[0] to the type Text, whose length is Index if it has one
	Subquery                 // Query, as one value
	Gather                   // Query, as an array
	Case                     // Args: conditions and results in turn, then the default
	Element                  // Args[0][Args[1]]
)

// The operators that SQL spells in words.
const (
	And        = "and"
	Or         = "or"
	Not        = "not"
	IsNull     = "is null"
	IsDistinct = "is distinct from"
	Coalesce   = "coalesce"
	NullIf     = "nullif"
	Least      = "least"
	Greatest   = "greatest"
)

// An Expr is an expression.
type Expr struct {
	Kind ExprKind
	// Active is set when it holds a call or a subquery.
	Active    bool
	Index     int
	Text      string
	Qualifier string
	Args      []*Expr
	// ArgNames has a name or "" for each argument, if any is named.
	ArgNames []string
	Query    *Query
}
