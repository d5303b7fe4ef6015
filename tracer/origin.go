package tracer

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/wire"
)

// queryOrigin lets the tap find the caller's text when pgx writes arguments into it.
func queryOrigin(query pgx.TraceQueryStartData) wire.Origin {
	origin := wire.Origin{SQL: query.SQL}
	if len(query.Args) == 0 {
		return origin
	}
	origin.Templates = func(sent string) []string {
		if sent == query.SQL {
			return nil
		}
		rewritten, _ := rewrite(pgx.QueuedQuery{SQL: query.SQL, Arguments: query.Args})
		return []string{rewritten.SQL}
	}
	return origin
}

// batchOrigin is like queryOrigin, for a batch that pgx joins into one text.
func batchOrigin(batch *pgx.Batch) wire.Origin {
	return wire.Origin{Templates: func(string) []string {
		// By now pgx has rewritten the batch in place.
		queued := batch.QueuedQueries
		if !slices.ContainsFunc(queued, func(query *pgx.QueuedQuery) bool { return len(query.Arguments) > 0 }) {
			return nil
		}
		texts := make([]string, len(queued))
		for i, query := range queued {
			texts[i] = query.SQL
		}
		return texts
	}}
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
