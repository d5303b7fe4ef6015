package tracer

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// announceBatch stands in for the write of a batch in exec mode, which pgx hands
// straight to the socket. Only its replies pass the tap.
func (t *tap) announceBatch(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch, call Call) {
	if ctx.Err() != nil {
		return
	}
	requests := make([]*Request, len(batch.QueuedQueries))
	for i, query := range batch.QueuedQueries {
		portal := &portal{Request: t.requestFor(conn, query)}
		portal.Call = call
		requests[i] = &portal.Request
		t.bypassing = append(t.bypassing, step{kind: executeMessage, portal: portal})
	}
	t.bypassing = append(t.bypassing, step{kind: syncMessage})
	t.expect(requests, t.idle() && !t.unnamedInUse(), func(sql string) ([]byte, error) {
		return t.lookUpWithin(ctx, conn.PgConn().Conn(), sql)
	})
}

// requestFor encodes a query as pgx is about to. It leaves out arguments that it
// cannot encode.
func (t *tap) requestFor(conn *pgx.Conn, queued *pgx.QueuedQuery) Request {
	query, ok := rewrite(*queued)
	request := Request{SQL: query.SQL}
	prepared := &statement{}
	var description *pgconn.StatementDescription
	if named := t.statements[query.SQL]; named != nil && query.SQL != "" {
		prepared, request.SQL = named, named.sql
		description = &pgconn.StatementDescription{ParamOIDs: named.parameterTypes}
	}
	var encoded pgx.ExtendedQueryBuilder
	if !ok || encoded.Build(conn.TypeMap(), description, query.Arguments) != nil {
		return request
	}
	for i, data := range encoded.ParamValues {
		isBinary := encoded.ParamFormats[i] == pgx.BinaryFormatCode
		request.Args = append(request.Args, Arg{Type: prepared.parameterType(i), Binary: isBinary, Data: data})
	}
	return request
}

// lookUpWithin is a lookup from a hook, where pgx is not yet watching the context.
// One that runs out of time is left for the next read to finish, as pgx will
// refuse the batch and keep the connection.
func (t *tap) lookUpWithin(ctx context.Context, socket net.Conn, sql string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.checkAlive(socket)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	answer, err := t.lookUp(sql)
	if !stop() {
		<-interrupted
		_ = socket.SetReadDeadline(time.Time{})
		t.link.forgetTimeout()
	}
	return answer, err
}

// checkAlive reads the last words of a server that has hung up. A write to it
// would reset the connection, and the batch would fail with a broken pipe in
// place of those words.
func (t *tap) checkAlive(socket net.Conn) {
	if !keepsDeadlines(socket) {
		return
	}
	// A deadline can pass before the read begins, so one try is not enough.
	for range 2 {
		if t.link.broken() || socket.SetReadDeadline(time.Now().Add(time.Millisecond)) != nil {
			return
		}
		t.link.readUnasked()
		_ = socket.SetReadDeadline(time.Time{})
	}
}

func keepsDeadlines(socket net.Conn) bool {
	switch socket := socket.(type) {
	case *net.TCPConn, *net.UnixConn:
		return true
	case *tls.Conn:
		return keepsDeadlines(socket.NetConn())
	}
	return false
}
