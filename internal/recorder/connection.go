package recorder

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/hangs"
	"github.com/lockdep/lockdep/internal/prover"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A result set that is past either limit names no rows.
const (
	maxResultRows  = 25_000
	maxResultBytes = 4 << 20
)

// A connection turns the tracer's events into a session's executions.
type connection struct {
	ledger  *locks.Ledger
	session *locks.Session
	holder  *hangs.Connection
	// trial is nil, except under the command prove.
	trial *prover.Connection
	// expected has the requests of the last write that have not started, so that each is parsed once.
	expected   []*tracer.Request
	executions []locks.Execution
	// ended is set when a transaction may have ended since the last write.
	ended bool
	// ctx is that of the latest call, until one of its commands completes.
	ctx        context.Context
	lacksHooks bool

	// next is the started request's next command, or nil. running is the one that
	// the server is working on, once there is a sign of it.
	next, running *locks.Execution
	formats       []locks.Datum // the type and format of each of its kept columns
	resultBytes   int
}

var _ wire.Insider = (*connection)(nil)

func (c *connection) LacksHooks() {
	c.lacksHooks = true
	c.holder.LacksHooks()
}

// anyContext stands for one that cannot be seen. It has ended, so a transaction that its owner never ends counts as abandoned.
var anyContext = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func (c *connection) ServedBy(server string, pid uint32) {
	if c.session.ServedBy(server, pid); c.trial != nil {
		c.trial.ServedBy(pid)
	}
}

func (c *connection) ReachedBy(config *pgconn.Config) {
	if c.trial != nil {
		c.trial.ReachedBy(config)
	}
}

func (c *connection) CalledWith(ctx context.Context) { c.ctx = ctx }

func (c *connection) Deadlocked(pids []uint32) { c.session.Deadlocked(pids, c.next) }

func (c *connection) Copied(data []byte) {
	if c.next != nil {
		c.command().Copied = data
	}
}

func (c *connection) Refused(call tracer.Call) { c.session.Refused(callerOf(call)) }

func (c *connection) executionOf(request *tracer.Request) locks.Execution {
	x := locks.Execution{Plan: c.ledger.Plan(request.SQL), Caller: callerOf(request.Call), Templates: request.Templates}
	if len(request.Args) > 0 {
		x.Args = make([]locks.Datum, len(request.Args))
		for i, arg := range request.Args {
			x.Args[i] = locks.Datum(arg)
		}
	}
	return x
}

func (c *connection) Expect(requests []*tracer.Request, lookup tracer.Lookup) {
	c.expected, c.executions = append([]*tracer.Request{}, requests...), make([]locks.Execution, len(requests))
	for i, request := range requests {
		c.executions[i] = c.executionOf(request)
	}
	c.session.ExpectExecutions(c.executions, fkeys.Query(lookup))
	if len(requests) == 0 {
		return
	}
	if c.trial != nil {
		c.trial.Sending(c.expected, c.executions, lookup)
	}
	c.holder.Sending(useOf(requests[0].Call), c.executions)
}

func (c *connection) Sent() {
	if c.ended {
		c.ended = false
		c.session.CatchUp()
	}
}

func (c *connection) Start(request *tracer.Request) {
	c.running = nil
	if len(c.expected) > 0 && c.expected[0] == request {
		c.next, c.expected, c.executions = &c.executions[0], c.expected[1:], c.executions[1:]
		return
	}
	x := c.executionOf(request)
	c.next = &x
}

// command returns the current command of the request.
func (c *connection) command() *locks.Execution {
	if c.running == nil {
		x := *c.next
		c.running = &x
		c.next.Command++
	}
	return c.running
}

func (c *connection) Columns(columns []tracer.Column) bool {
	if c.next == nil {
		return false
	}
	x := c.command()
	x.Answer, c.formats, c.resultBytes = nil, nil, 0
	for i, column := range columns {
		if c.session.Keeps(x.Plan, x.Command, column.Table, int(column.Number), column.Type == pgtype.BoolOID) {
			x.Answer = append(x.Answer, locks.AnswerColumn{Name: column.Name, Index: i, Table: column.Table})
			c.formats = append(c.formats, locks.Datum{Type: column.Type, Binary: column.Binary})
		}
	}
	return x.Answer != nil
}

func (c *connection) Row(values [][]byte) {
	x := c.command()
	if len(x.Answer) > 0 && (len(x.Answer[0].Values) >= maxResultRows || c.resultBytes > maxResultBytes) {
		x.Answer = nil
		c.ledger.Note(locks.Note{Kind: locks.Limit, Site: x.Caller.Site, Message: fmt.Sprintf(
			"a result set is past the limit of %d rows or %d MiB of keys, so it was not used to name the locked rows", maxResultRows, maxResultBytes>>20)})
	}
	for i := range x.Answer {
		if column, datum := &x.Answer[i], c.formats[i]; column.Index < len(values) {
			datum.Data = bytes.Clone(values[column.Index])
			c.resultBytes += len(datum.Data)
			column.Values = append(column.Values, datum)
		}
	}
}

func (c *connection) Complete(tag string) {
	if c.next == nil {
		return
	}
	x := c.command()
	if c.lacksHooks {
		c.ctx = anyContext
	}
	if c.ctx != nil && (tag == "BEGIN" || tag == "START TRANSACTION") {
		x.Done = c.ctx.Done()
	}
	x.Tag, c.running, c.ctx = tag, nil, nil
	c.session.Record(x)
}

func (c *connection) Fail(sqlState string) {
	if c.next == nil {
		return
	}
	x := c.command()
	x.SQLState, c.running, c.next, c.ctx = sqlState, nil, nil, nil
	c.session.Record(x)
}

func (c *connection) Ready(status byte) {
	c.next, c.running, c.expected, c.executions = nil, nil, nil, nil
	c.ended = c.ended || status == 'I'
	if c.trial != nil {
		c.trial.Ready(status)
	}
	c.session.Ready(status != 'I')
	c.holder.Ready(status != 'I')
}

func (c *connection) CallEnded() { c.holder.CallEnded() }

func (c *connection) Acquired(pool wire.Pool, call tracer.Call) {
	var by hangs.Call
	if call != nil {
		by = useOf(call)
	}
	c.holder.Acquired(pool, by)
}

func (c *connection) Released() { c.holder.Released() }

func (c *connection) Closed(closer tracer.Call) {
	if c.next != nil && (c.running != nil || c.next.Command == 0) {
		const queryCanceled = "57014"
		c.Fail(queryCanceled) // It was sent, so it asked for its locks.
	}
	c.holder.Closed(useOf(closer))
	c.session.Close(callerOf(closer))
}
