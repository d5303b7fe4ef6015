package parser

import (
	"errors"
	"fmt"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// Returns is what a routine's header says that it returns, as far as the
// PL/pgSQL grammar cares.
type Returns uint8

// The kinds of result.
const (
	ReturnsValue Returns = iota
	ReturnsVoid
	ReturnsSet
	ReturnsTrigger
)

// A Routine is a function, a procedure or a DO block, as the catalog has it.
type Routine struct {
	Language string
	Source   string
	// Standard is set when Source is a BEGIN ATOMIC or RETURN clause.
	Standard bool
	Params   []Parameter
	Returns  Returns
}

// A Parameter is one of a routine's parameters. Its name may be empty.
type Parameter struct {
	Name string
	Out  bool
}

// A Body is a routine's code.
type Body struct {
	Steps []Step
	// Statements has every statement of Steps, at any depth.
	Statements []*Statement
	// Dynamic is set when any step is a RunDynamic.
	Dynamic bool
	// DynamicDDL is set when one of those is not plainly a query or a write.
	DynamicDDL bool
	// Assigns has the columns of NEW that a trigger's function may change.
	Assigns []string
	// Err says why the body could not be read. It then has no steps.
	Err error
}

// StepKind is the sort of a [Step].
type StepKind uint8

// The kinds of step.
const (
	RunSQL     StepKind = iota // runs Statement, and puts its first row in Into
	RunDynamic                 // runs a text made at run time, into Into
	Choose                     // runs the first of Branches whose condition holds
	Try                        // runs Steps, or after an error one of Branches
	Loop                       // runs Steps for each row of Statement, or some number of times without one
	Return                     // ends the routine, with Statement's value if it has one
	Raise                      // ends the transaction with an error
	Leave                      // ends this turn of the loop
	EndTransaction
)

// A Step is one statement of a body. An expression is held as a SELECT of it.
type Step struct {
	Kind      StepKind
	Line      int
	Statement *Statement
	// Into names variables, or fields as "record.field".
	Into     []string
	Steps    []Step
	Branches []Branch
	// Template is set on a RunDynamic, or a Loop over one, whose text is constant but for some values and names.
	Template *Template
}

// A Branch is one arm of an IF or a CASE. ELSE and handlers have no condition.
type Branch struct {
	Condition *Statement
	Steps     []Step
	// OnConflict is set on a handler of unique_violation.
	OnConflict bool
}

// ParseBody reads a routine in SQL or PL/pgSQL.
func ParseBody(routine Routine) *Body {
	body := &Body{}
	if err := body.read(routine); err != nil {
		return &Body{Err: err}
	}
	return body
}

func (b *Body) read(routine Routine) (err error) {
	defer recoverInto(&err)
	if err := checkLimits(routine.Source); err != nil {
		return err
	}
	switch {
	case routine.Language == "plpgsql":
		return b.readProcedural(routine)
	case routine.Language != "sql":
		return fmt.Errorf("it is written in %s", routine.Language)
	case routine.Standard:
		return b.readStandard(routine.Source)
	}
	statements, err := Parse(routine.Source)
	var offset int
	for _, s := range statements {
		offset += strings.Index(routine.Source[offset:], s.SQL)
		b.addPlain(s, 1+strings.Count(routine.Source[:offset], "\n"))
	}
	b.returnLast()
	return err
}

func (b *Body) addPlain(s *Statement, line int) {
	b.Statements = append(b.Statements, s)
	b.Steps = append(b.Steps, Step{Kind: RunSQL, Line: line, Statement: s})
}

func (b *Body) returnLast() {
	if len(b.Steps) > 0 {
		b.Steps[len(b.Steps)-1].Kind = Return
	}
}

func (b *Body) readStandard(source string) error {
	if expression, ok := strings.CutPrefix(source, "RETURN "); ok {
		return b.read(Routine{Language: "sql", Source: "SELECT " + expression})
	}
	tree, err := pg.Parse("CREATE PROCEDURE p() " + source)
	if err != nil {
		return err
	}
	lists := tree.Stmts[0].Stmt.GetCreateFunctionStmt().SqlBody.GetList().GetItems()
	if len(lists) == 0 {
		return errors.New("it has no statements")
	}
	for _, node := range lists[0].GetList().GetItems() {
		r := reader{Statement: &Statement{}}
		r.command(node)
		b.addPlain(r.Statement, 0)
	}
	b.returnLast()
	return nil
}
