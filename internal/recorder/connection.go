package recorder

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/bulk"
	"github.com/lockdep/lockdep/internal/routine"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// maxAnswerRows bounds the rows kept of one answer. A longer one names nothing.
const maxAnswerRows = 1_000_000

// datumBytes is the size of a locks.Datum.
const datumBytes = 32

// executionMemory supplies the parts of executions.
type executionMemory struct {
	columns bulk.Supply[locks.AnswerColumn]
	data    bulk.Supply[locks.Datum]
	bytes   bulk.Supply[byte]
}

// A connection turns the tracer's events into a session's executions.
type connection struct {
	ledger    *locks.Ledger
	lagging   *lagging
	session   *locks.Session
	isRoutine routine.Test
	expected  expected
	// ended is set when a transaction may have ended since the last write.
	ended bool

	// running is the command that the server is working on, if any.
	running       *locks.Execution
	command, next locks.Execution
	started       bool
	size          int // roughly the bytes of the request and its answers
	kept          []locks.AnswerColumn
	formats       []locks.Datum // the type and format of each kept column
	memory        executionMemory
}

// expected has the requests of the last write, so that each is planned once.
type expected struct {
	requests []*tracer.Request
	plans    []*locks.Plan
	started  int
}

func (e *expected) forget() {
	clear(e.requests)
	clear(e.plans)
	*e = expected{requests: e.requests[:0], plans: e.plans[:0]}
}

func (c *connection) Expect(requests []*tracer.Request, lookup tracer.Lookup) {
	if len(requests) == 0 {
		return
	}
	e := &c.expected
	e.forget()
	for _, request := range requests {
		e.requests, e.plans = append(e.requests, request), append(e.plans, c.ledger.Plan(request.SQL))
	}
	c.session.Expect(e.plans, callerOf(requests[0].Call), fkeys.Query(lookup))
}

func (c *connection) planOf(request *tracer.Request) *locks.Plan {
	if e := &c.expected; e.started < len(e.requests) && e.requests[e.started] == request {
		e.started++
		return e.plans[e.started-1]
	}
	return c.ledger.Plan(request.SQL)
}

func (c *connection) Routine(sql string, call tracer.Call) bool {
	return c.isRoutine(sql, callerOf(call).Root)
}

func (c *connection) Lags(catchUp func()) { c.lagging.add(c, catchUp) }

func (c *connection) Sent() {
	if c.ended {
		c.ended = false
		c.session.CatchUp()
	}
}

func (c *connection) Start(request *tracer.Request) {
	c.next = locks.Execution{Plan: c.planOf(request), Caller: callerOf(request.Call), Templates: request.Templates}
	c.size = len(request.SQL)
	if len(request.Args) > 0 {
		c.next.Args = c.memory.data.Slice(len(request.Args))
		for i, arg := range request.Args {
			c.next.Args[i] = locks.Datum(arg)
			c.size += len(arg.Data)
		}
	}
	c.started, c.running = true, nil
}

// execution returns the current command of the request.
func (c *connection) execution() *locks.Execution {
	if c.running == nil {
		c.command, c.running = c.next, &c.command
		c.next.Command++
	}
	return c.running
}

func (c *connection) Columns(columns []tracer.Column) bool {
	if !c.started {
		return false
	}
	x := c.execution()
	c.kept, c.formats = c.kept[:0], c.formats[:0]
	for i, column := range columns {
		if c.session.Keeps(x.Plan, x.Command, column.Table, int(column.Number), column.Type == pgtype.BoolOID) {
			firstRow := c.memory.data.Room(1)
			c.kept = append(c.kept, locks.AnswerColumn{Name: column.Name, Index: i, Table: column.Table, Values: firstRow})
			c.formats = append(c.formats, locks.Datum{Type: column.Type, Binary: column.Binary})
		}
	}
	if x.Answer = nil; len(c.kept) > 0 {
		x.Answer = c.memory.columns.Clone(c.kept)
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
			datum.Data = c.memory.bytes.Clone(values[column.Index])
			c.size += datumBytes + len(datum.Data)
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
	c.record(x)
}

func (c *connection) Fail(sqlState string) {
	if !c.started {
		return
	}
	x := c.execution()
	x.SQLState, c.running, c.started = sqlState, nil, false
	c.record(x)
}

func (c *connection) record(x *locks.Execution) {
	c.session.Record(x)
	*x = locks.Execution{}
	if c.size > bulk.Small {
		c.memory = executionMemory{} // which would keep x alive
	}
}

func (c *connection) Ready(status byte) {
	c.next, c.running, c.started = locks.Execution{}, nil, false
	c.expected.forget()
	c.ended = c.ended || status == 'I'
	c.session.Ready(status != 'I')
}

func (c *connection) Released() { c.session.Released() }

func (c *connection) Closed(closer tracer.Call) {
	if c.started && (c.running != nil || c.next.Command == 0) {
		const queryCanceled = "57014"
		c.Fail(queryCanceled) // it was sent, so it asked for its locks
	}
	c.session.Close(callerOf(closer))
	c.lagging.remove(c)
}
