package tracer

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// announceBatch tells the tap of a batch in exec mode, which pgx writes straight
// to the socket.
func (c *connection) announceBatch(ctx context.Context, stack []uintptr, conn *pgx.Conn, batch *pgx.Batch) {
	if ctx.Err() != nil {
		c.tap.EndCall() // pgx will send nothing.
		return
	}
	requests := make([]*Request, len(batch.QueuedQueries))
	for i, query := range batch.QueuedQueries {
		requests[i] = c.requestFor(conn, query)
	}
	c.tap.Announce(ctx, stack, conn.PgConn().Conn(), requests)
}

// requestFor encodes a query as pgx is about to. It leaves out arguments that it
// cannot encode.
func (c *connection) requestFor(conn *pgx.Conn, queued *pgx.QueuedQuery) *Request {
	query, rewritten := rewrite(*queued)
	request := &Request{SQL: query.SQL}
	var description *pgconn.StatementDescription
	sql, types, isName := c.tap.Prepared(query.SQL)
	if isName {
		request.SQL, description = sql, &pgconn.StatementDescription{ParamOIDs: types}
	}
	if !rewritten {
		return request
	}
	var encoded pgx.ExtendedQueryBuilder
	err := encoded.Build(conn.TypeMap(), description, query.Arguments)
	if err != nil {
		return request
	}
	for i, data := range encoded.ParamValues {
		arg := Arg{Binary: encoded.ParamFormats[i] == pgx.BinaryFormatCode, Data: data}
		if i < len(types) {
			arg.Type = types[i]
		}
		request.Args = append(request.Args, arg)
	}
	return request
}
