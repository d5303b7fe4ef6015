package recorder

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// maxAnswerRows bounds the rows kept of one answer. A longer one names nothing.
const maxAnswerRows = 1_000_000

// A connection turns the tracer's events into a session's executions.
type connection struct {
	ledger  *locks.Ledger
	session *locks.Session
	plans   []*locks.Plan
	// running is the command that the server is working on, if any.
	running *locks.Execution
	next    locks.Execution
	started bool
	formats []locks.Datum // the type and format of each kept column
}

func (c *connection) Expect(requests []*tracer.Request, lookup tracer.Lookup) {
	if len(requests) == 0 {
		return
	}
	c.plans = c.plans[:0]
	for _, request := range requests {
		if plan := c.ledger.Plan(request.SQL); len(c.plans) == 0 || c.plans[len(c.plans)-1] != plan {
			c.plans = append(c.plans, plan)
		}
	}
	c.session.Expect(c.plans, callerOf(requests[0].Call), fkeys.Query(lookup))
}

func (c *connection) Sent() { c.session.CatchUp() }

func (c *connection) Start(request *tracer.Request) {
	c.next = locks.Execution{Plan: c.ledger.Plan(request.SQL), Caller: callerOf(request.Call), Templates: request.Templates}
	if len(request.Args) > 0 {
		c.next.Args = make([]locks.Datum, len(request.Args))
		for i, arg := range request.Args {
			c.next.Args[i] = locks.Datum(arg)
		}
	}
	c.started, c.running = true, nil
}

// execution returns the current command of the request.
func (c *connection) execution() *locks.Execution {
	if c.running == nil {
		x := c.next
		c.running = &x
		c.next.Command++
	}
	return c.running
}

func (c *connection) Columns(columns []tracer.Column) bool {
	if !c.started {
		return false
	}
	x := c.execution()
	x.Answer, c.formats = nil, c.formats[:0]
	for i, column := range columns {
		if c.session.Keeps(x.Plan, x.Command, column.Table, int(column.Number), column.Type == pgtype.BoolOID) {
			x.Answer = append(x.Answer, locks.AnswerColumn{Name: column.Name, Index: i, Table: column.Table})
			c.formats = append(c.formats, locks.Datum{Type: column.Type, Binary: column.Binary})
		}
	}
	return x.Answer != nil
}

func (c *connection) Row(values [][]byte) {
	x := c.execution()
	if len(x.Answer) > 0 && len(x.Answer[0].Values) >= maxAnswerRows {
		x.Answer = nil
	}
	for i := range x.Answer {
		if column, datum := &x.Answer[i], c.formats[i]; column.Index < len(values) {
			datum.Data = bytes.Clone(values[column.Index])
			column.Values = append(column.Values, datum)
		}
	}
}

func (c *connection) Complete(tag string) {
	if !c.started {
		return
	}
	x := c.execution()
	x.Tag, c.running = tag, nil
	c.session.Record(x)
}

func (c *connection) Fail(sqlState string) {
	if !c.started {
		return
	}
	x := c.execution()
	x.SQLState, c.running, c.started = sqlState, nil, false
	c.session.Record(x)
}

func (c *connection) Ready(status byte) {
	c.next, c.running, c.started = locks.Execution{}, nil, false
	c.plans = slices.Delete(c.plans, 0, len(c.plans))
	c.session.Ready(status != 'I')
}

func (c *connection) Released() { c.session.Released() }

func (c *connection) Closed(closer tracer.Call) {
	if c.started && (c.running != nil || c.next.Command == 0) {
		const queryCanceled = "57014"
		c.Fail(queryCanceled) // it was sent, so it asked for its locks
	}
	c.session.Close(callerOf(closer))
}
