package tracer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep/internal/testserver"
)

func TestArgumentsAndResultSets(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		const sql = "SELECT $1::int4 AS id, $2::text, $3::text"
		wantArgs, wantID := `[{23 true "\x00\x00\x00\a"} {25 false ""} {25 false NULL}]`, `\x00\x00\x00\a`
		switch conn.Config().DefaultQueryExecMode {
		case pgx.QueryExecModeExec:
			wantArgs, wantID = `[{0 false "7"} {0 false ""} {0 false NULL}]`, "7"
		case pgx.QueryExecModeSimpleProtocol:
			wantArgs, wantID = "[]", "7"
		default:
		}
		// The second run finds the statement in pgx's cache.
		for range 2 {
			args := pgx.NamedArgs{"id": 7, "empty": "", "null": nil}
			must(t, conn.QueryRow(t.Context(), "SELECT @id::int4 AS id, @empty::text, @null::text", args).Scan(nil, nil, nil))
			request := j.last()
			j.want(t, "start "+request.SQL, `row ["`+wantID+`" "" ""]`, "complete SELECT 1", "ready I")
			equal(t, "the arguments", describeArgs(request.Args), wantArgs)
			equal(t, "the first column", j.columns[0], Column{Name: "id", Type: pgtype.Int4OID, Binary: wantID != "7"})
			if isSimple(conn) {
				equal(t, "the template", strings.Join(request.Templates, "|"), sql)
			} else {
				equal(t, "the SQL", request.SQL, sql)
				equal(t, "the number of templates", len(request.Templates), 0)
			}
		}
	})
}

func describeArgs(args []Arg) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		data := fmt.Sprintf("%q", arg.Data)
		if arg.Data == nil {
			data = "NULL"
		}
		texts[i] = fmt.Sprintf("{%d %t %s}", arg.Type, arg.Binary, data)
	}
	return fmt.Sprint(texts)
}

func TestSeveralCommandsInOneText(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	const sql = "BEGIN; SELECT 1; SELECT 1/0; SELECT 2"
	_, _ = conn.Exec(t.Context(), sql)
	j.want(t, "start "+sql, "complete BEGIN", `row ["1"]`, "complete SELECT 1", "fail 22012", "ready E")
	must(t, conn.Close(t.Context()))
	j.want(t, "closed")
}

func TestSentComesWhileTheServerWorks(t *testing.T) {
	config := testserver.Config(t)
	conn, j := watched(t, config)
	other := connect(t, config)
	j.onSent = func() {
		j.add("sent")
		// The sequence appears only if the server has the statement already.
		for range 50_000 {
			var exists bool
			if must(t, other.QueryRow(t.Context(), "SELECT to_regclass('s') IS NOT NULL").Scan(&exists)); exists {
				return
			}
		}
		t.Error("the server never got the statement")
	}
	run(t, conn, "CREATE SEQUENCE s")
	j.want(t, "sent", "start CREATE SEQUENCE s", "complete CREATE SEQUENCE", "ready I")
}

func TestDeferredFailureFollowsSuccess(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	run(t, conn, "CREATE TABLE t (id int UNIQUE INITIALLY DEFERRED)")
	j.events = nil
	const sql = "INSERT INTO t VALUES ($1), ($1)"
	_, _ = conn.Exec(t.Context(), sql, 1)
	j.want(t, "start "+sql, "complete INSERT 0 2", "fail 23505", "ready I")
}

func TestBatchThatFailsMidway(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		batch := &pgx.Batch{}
		batch.Queue("SELECT @word::text", pgx.NamedArgs{"word": "a"})
		batch.Queue("SELECT 1 / $1::int", 0)
		batch.Queue("SELECT 'skipped'")
		_ = conn.SendBatch(t.Context(), batch).Close()
		if isSimple(conn) {
			j.want(t, "start "+j.last().SQL, `row ["a"]`, "complete SELECT 1", "fail 22012", "ready I")
			equal(t, "the templates", strings.Join(j.last().Templates, "|"), "SELECT $1::text|SELECT 1 / $1::int|SELECT 'skipped'")
		} else {
			j.want(t, "start SELECT $1::text", `row ["a"]`, "complete SELECT 1", "start SELECT 1 / $1::int", "fail 22012", "ready I")
			equal(t, "the first argument", string(j.started[0].Args[0].Data), "a")
		}
		run(t, conn, "BEGIN")
		j.want(t, "start BEGIN", "complete BEGIN", "ready T")
	})
}

func TestBatchThatIsNeverSent(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		batch := &pgx.Batch{}
		batch.Queue("SELECT $1::int", make(chan int))
		equal(t, "failure", conn.SendBatch(t.Context(), batch).Close() != nil, true)
		run(t, conn, "BEGIN")
		j.want(t, "start BEGIN", "complete BEGIN", "ready T")
	})
}

func TestStatementPreparedByName(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		ctx := t.Context()
		_, err := conn.Prepare(ctx, "echo", "SELECT $1::text")
		must(t, err)
		_, _ = conn.PgConn().Prepare(ctx, "echo", "SELECT 'refused'", nil)
		j.want(t, "fail 42P05", "ready I")

		events := []string{"start SELECT $1::text", `row ["a"]`, "complete SELECT 1", "ready I"}
		must(t, conn.QueryRow(ctx, "echo", "a").Scan(nil))
		j.want(t, events...)
		if !isSimple(conn) {
			batch := &pgx.Batch{}
			batch.Queue("echo", "a")
			must(t, conn.SendBatch(ctx, batch).Close())
			j.want(t, events...)
			equal(t, "the arguments", describeArgs(j.last().Args), `[{25 false "a"}]`)
		}
	})
}

func TestCopyFrom(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		run(t, conn, "CREATE TEMP TABLE t (id int)")
		j.events = nil
		rows := slices.Repeat([][]any{{1}}, 20_000)
		_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id"}, pgx.CopyFromRows(rows))
		must(t, err)
		j.want(t, `start copy "t" ( "id" ) from stdin binary;`, "complete COPY 20000", "ready I")
	})
}

func TestSuspendedPortalIsOneRequest(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	const sql = "SELECT generate_series(1, 2)"
	exchange(t, conn, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'},
		&pgproto3.Execute{MaxRows: 1}, &pgproto3.Execute{}, &pgproto3.Sync{})
	j.want(t, "start "+sql, `row ["1"]`, "complete ", "ready I")
}

// exchange sends messages, and reads the replies until the server is idle.
func exchange(t *testing.T, conn *pgx.Conn, messages ...pgproto3.FrontendMessage) {
	t.Helper()
	for _, message := range messages {
		conn.PgConn().Frontend().Send(message)
	}
	must(t, conn.PgConn().Frontend().Flush())
	for {
		reply, err := conn.PgConn().ReceiveMessage(t.Context())
		must(t, err)
		switch reply := reply.(type) {
		case *pgproto3.ErrorResponse:
			t.Error(reply.Message)
		case *pgproto3.ReadyForQuery:
			return
		}
	}
}

func TestCallSites(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	run(t, conn, "SELECT")
	equal(t, "a hook's stack", fmt.Sprint(functionsOf(j.last().Call)[:3]), "[v5.(*Conn).Exec tracer.run tracer.TestCallSites]")

	// pgx calls no End hook for this failure.
	_, _ = conn.CopyFrom(t.Context(), pgx.Identifier{"missing"}, []string{"id"}, pgx.CopyFromRows(nil))
	must(t, conn.PgConn().Exec(t.Context(), "SELECT").Close())
	stack := functionsOf(j.last().Call)
	if !slices.Contains(stack, "pgconn.(*PgConn).Exec") || !slices.Contains(stack, "tracer.TestCallSites") {
		t.Errorf("the stack of a request without a hook is %v", stack)
	}

	j.events = nil
	must(t, conn.Ping(t.Context()))
	j.want(t, "ready I")
}

func TestOneTapPerConnection(t *testing.T) {
	first, second := &journal{}, &journal{}
	config := testserver.Config(t)
	config.Tracer = multitracer.New(New(first), New(second))
	original := connect(t, config)
	run(t, connect(t, original.Config()), "BEGIN")
	first.want(t, "connected", "connected", "start BEGIN", "complete BEGIN", "ready T")

	untraced := original.Config()
	untraced.Tracer = nil
	run(t, connect(t, untraced), "BEGIN")
	first.want(t)
	second.want(t)
}

func TestWrapperThatHidesTheConnectHook(t *testing.T) {
	j := &journal{}
	config := testserver.Config(t)
	config.Tracer = struct{ pgx.QueryTracer }{New(j)}
	run(t, connect(t, config), "SELECT")
	j.want(t, "hidden")
}

func TestRelease(t *testing.T) {
	j := &journal{}
	config, err := pgxpool.ParseConfig(testserver.URL(t))
	must(t, err)
	config.ConnConfig.Tracer = New(j)
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	_, err = pool.Exec(t.Context(), "RESET ALL")
	pool.Close()
	must(t, err)
	j.want(t, "connected", "start RESET ALL", "complete RESET", "released", "closed")
}

func TestCancelledQueryBreaksTheConnection(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	ctx, cancel := context.WithCancel(t.Context())
	j.onExpect = func([]*Request, Lookup) { cancel() }
	_, _ = conn.Exec(ctx, "SELECT pg_sleep(60)")
	<-conn.PgConn().CleanupDone()
	j.want(t, "start SELECT pg_sleep(60)", "broke")
}

func TestObserverPanic(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	j.onExpect = func([]*Request, Lookup) { panic("on purpose") }
	for i := range 2 {
		var got int
		must(t, conn.QueryRow(t.Context(), "SELECT $1::int", i).Scan(&got))
		equal(t, "the answer", got, i)
	}
	j.want(t)
	equal(t, "the faults", fmt.Sprint(j.faults), "[panic: on purpose]")
	j.faults = nil
}

func TestSQLWithNULIsTheServersToRefuse(t *testing.T) {
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		equal(t, "failure", conn.QueryRow(t.Context(), "SELECT 1\x00 and more").Scan(nil) != nil, true)
		j.events = nil
		run(t, conn, "BEGIN")
		j.want(t, "start BEGIN", "complete BEGIN", "ready T")
	})
}

// If pgx starts to write batches through its frontend, announceBatch must go.
func TestPgxStillWritesExecBatchPastTheFrontend(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	for range 2 {
		batch := &pgconn.Batch{}
		batch.ExecParams("SELECT 1", nil, nil, nil, nil)
		must(t, conn.PgConn().ExecBatch(t.Context(), batch).Close())
	}
	if len(j.faults) != 1 || !strings.Contains(j.faults[0].Error(), "sent past the tracer") {
		t.Errorf("the faults are %v, want one unseen request", j.faults)
	}
	j.faults = nil
	run(t, conn, "BEGIN")
	j.want(t, "start BEGIN", "complete BEGIN", "ready T")
}

func TestPgxStillConnectsWithTheHooksOwnCopyOfTheConfig(t *testing.T) {
	j := &journal{}
	config := testserver.Config(t)
	config.Tracer = New(j)
	before := fmt.Sprintf("%p", config.BuildFrontend)
	if connectionOf(connect(t, config)) == nil {
		t.Fatalf("pgx ignores a BuildFrontend set in TraceConnectStart: %v", j.faults)
	}
	equal(t, "the caller's BuildFrontend", fmt.Sprintf("%p", config.BuildFrontend), before)
}
