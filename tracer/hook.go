package tracer

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A hook is what pgx said of a call whose requests are not yet written. It lasts
// until they are, because pgx does not always call the matching End hook.
type hook struct {
	call  Call
	query pgx.TraceQueryStartData
	batch *pgx.Batch
	// failures is the conversation's count when the call began. An error since
	// then came from preparing, and ended the call.
	failures int
}

func (t *tap) open(ctx context.Context, conn *pgx.Conn, opened hook, stack []uintptr) {
	t.closeHook()
	call := t.called(ctx, stack)
	if opened.batch != nil && t.mode == pgx.QueryExecModeExec {
		t.announceBatch(ctx, conn, opened.batch, call)
		return
	}
	opened.call, opened.failures = call, t.failures
	t.hook = opened
}

func (t *tap) closeHook() {
	t.hook, t.bypassing = hook{}, nil
}

// attribute gives the requests of one write their caller.
func (t *tap) attribute(sent *write) {
	if t.hook.failures != t.failures {
		t.hook = hook{}
	}
	call := t.hook.call
	if call == nil {
		call = t.callHere()
	}
	for _, request := range sent.requests {
		request.Call = call
	}
	if sent.simple != nil {
		sent.simple.Templates = t.hook.templates(sent.simple.SQL)
	}
	if sent.executes {
		t.closeHook()
	}
}

// templates returns the texts into which pgx wrote arguments to make sent.
func (h *hook) templates(sent string) []string {
	if h.batch == nil {
		if len(h.query.Args) == 0 || h.query.SQL == sent {
			return nil
		}
		rewritten, _ := rewrite(pgx.QueuedQuery{SQL: h.query.SQL, Arguments: h.query.Args})
		return []string{rewritten.SQL}
	}
	// By now pgx has rewritten the batch in place.
	queued := h.batch.QueuedQueries
	if !slices.ContainsFunc(queued, func(query *pgx.QueuedQuery) bool { return len(query.Arguments) > 0 }) {
		return nil
	}
	texts := make([]string, len(queued))
	for i, query := range queued {
		texts[i] = query.SQL
	}
	return texts
}

// rewrite drops the options that lead a query's arguments, and applies named
// arguments. It fails for any other rewriter, which may not bear a second call.
func rewrite(query pgx.QueuedQuery) (rewritten pgx.QueuedQuery, ok bool) {
	var rewriter pgx.QueryRewriter
options:
	for ; len(query.Arguments) > 0; query.Arguments = query.Arguments[1:] {
		switch option := query.Arguments[0].(type) {
		case pgx.QueryRewriter:
			rewriter = option
		case pgx.QueryExecMode, pgx.QueryResultFormats, pgx.QueryResultFormatsByOID:
		default:
			break options
		}
	}
	switch rewriter.(type) {
	case nil:
		return query, true
	case pgx.NamedArgs, pgx.StrictNamedArgs:
		sql, args, err := rewriter.RewriteQuery(context.Background(), nil, query.SQL, query.Arguments)
		if err == nil {
			return pgx.QueuedQuery{SQL: sql, Arguments: args}, true
		}
	}
	return query, false
}
