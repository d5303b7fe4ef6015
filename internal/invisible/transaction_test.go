package invisible

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/internal/testserver"
)

// The server refuses SET TRANSACTION once a query has run.
func TestSetTransactionAfterBegin(t *testing.T) {
	compare(t, func(s *side) {
		for _, opening := range []string{"SET LOCAL lock_timeout = '1min'", "LOCK account IN SHARE MODE", "SHOW search_path"} {
			s.reconnect()
			s.exec("BEGIN")
			s.exec(opening)
			s.exec("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, DEFERRABLE")
			s.query("SHOW transaction_isolation")
			s.query(deposit, 1, 1)
			s.exec("COMMIT")
		}
	}, "row [serializable]")
}

func TestSnapshotIsTakenNoEarlier(t *testing.T) {
	compare(t, func(s *side) {
		for _, level := range []string{"REPEATABLE READ", "SERIALIZABLE"} {
			s.reconnect()
			s.exec("BEGIN ISOLATION LEVEL " + level)
			s.exec("LOCK invoice")
			s.exec("SAVEPOINT mine")
			s.elsewhere("UPDATE account SET balance = balance + 400")
			s.query(deposit, 1, 1)
			s.elsewhere("UPDATE account SET balance = 0 WHERE id = 2")
			s.query(deposit, 1, 2)
			s.exec("COMMIT")
		}
	}, "row [1 501]", "row [1 901]", "40001")
}

func TestWriteSkewIsStillRefused(t *testing.T) {
	compare(t, func(s *side) {
		s.exec("BEGIN ISOLATION LEVEL SERIALIZABLE")
		s.query(balances, 0)
		s.elsewhere("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM account; UPDATE account SET balance = 0 WHERE id = 2")
		s.query(deposit, -100, 1)
		s.elsewhere("COMMIT")
		s.exec("COMMIT")
	}, "40001")
}

func TestLookupsLeaveNothingInTheTransaction(t *testing.T) {
	compare(t, func(s *side) {
		s.exec("BEGIN READ ONLY")
		s.exec("SET LOCAL statement_timeout = '1min'")
		s.query(balances, 0)
		s.query(`SELECT relation::regclass::text, mode FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL ORDER BY 1, 2`)
		s.query("SELECT pg_current_xact_id_if_assigned() IS NULL")
		s.query("SELECT name, setting FROM pg_settings WHERE source = 'session' ORDER BY 1")
		s.query("SELECT count(*) FROM pg_prepared_statements")
		s.exec("COMMIT")
	}, "row [account AccessShareLock]", "row [statement_timeout 60000]")
}

func TestAbortedTransaction(t *testing.T) {
	compare(t, func(s *side) {
		s.exec("BEGIN")
		s.exec("SAVEPOINT mine")
		s.query(deposit, -1000, 1)
		s.exec(bill, 2, 1)
		s.exec("ROLLBACK TO mine")
		s.exec(bill, 2, 1)
		s.exec("UPDATE missing SET id = $1", 1)
		s.exec("COMMIT")
		s.exec("not SQL at all")
		s.exec(bill, 3, 99)
	}, "23514", "25P02", "42P01", `COMMIT: tag "ROLLBACK"`, "42601", "23503")
}

func TestUncommittedDDL(t *testing.T) {
	compare(t, func(s *side) {
		s.exec("BEGIN")
		s.exec("CREATE TABLE payment (id int PRIMARY KEY, invoice_id int REFERENCES invoice)")
		s.exec("INSERT INTO payment VALUES ($1, $2)", 1, 1)
		s.exec("ALTER TABLE account ADD note text DEFAULT 'new'")
		s.query("SELECT * FROM account WHERE id = $1 FOR UPDATE", 1)
		s.exec("DROP TABLE IF EXISTS missing")
		s.exec("ROLLBACK")
		s.exec("INSERT INTO payment VALUES ($1, $2)", 1, 1)
		s.exec("CREATE INDEX CONCURRENTLY ON account (balance)")
	}, "row [1 100 new]", "notice: ", "42P01", `tag "CREATE INDEX"`)
}

// A lookup that waited for the other session's lock would never end.
func TestUncommittedDDLOfAnotherSession(t *testing.T) {
	compare(t, func(s *side) {
		s.elsewhere(`
			CREATE VIEW open_invoice AS SELECT * FROM invoice;
			CREATE UNIQUE INDEX ON invoice ((id + 1)) WHERE id > 0`)
		s.elsewhere("BEGIN; ALTER TABLE invoice ADD note text")
		s.query(deposit, 1, 1)
		s.exec("SET lock_timeout = '10ms'")
		s.exec("UPDATE open_invoice SET account_id = $1", 2)
		s.elsewhere("ROLLBACK")
	}, "row [1 101]", "55P03")
}

func TestRoleWithoutRights(t *testing.T) {
	role := newRole(t, "")
	compare(t, func(s *side) {
		s.elsewhere(`
			DROP SCHEMA IF EXISTS secret CASCADE; CREATE SCHEMA secret;
			CREATE TABLE secret.owner (id int PRIMARY KEY); INSERT INTO secret.owner VALUES (1);
			CREATE TABLE pet (id int PRIMARY KEY, owner_id int REFERENCES secret.owner);
			GRANT USAGE ON SCHEMA app TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA app TO PUBLIC;
			GRANT SELECT ON pg_index, pg_constraint TO PUBLIC`)
		for id := range 2 {
			s.reconnect()
			s.exec("SET ROLE " + role)
			s.exec("BEGIN")
			s.exec("INSERT INTO pet VALUES ($1, $2)", id, 1)
			s.query(deposit, 1, 1)
			s.exec("COMMIT AND CHAIN")
			s.exec("DELETE FROM secret.owner WHERE id = $1", 1)
			s.exec("ROLLBACK")
			s.elsewhere("REVOKE SELECT ON pg_index, pg_constraint FROM PUBLIC")
		}
	}, "row [1 102]", "42501")
}

func TestPreparedStatements(t *testing.T) {
	compare(t, func(s *side) {
		for name, sql := range map[string]string{"deposit": deposit, "": balances} {
			_, err := s.conn.Prepare(s.ctx, name, sql)
			must(s.t, err)
		}
		s.query("deposit", 1, 1)
		result := s.conn.PgConn().ExecPrepared(s.ctx, "", [][]byte{[]byte("0")}, nil, nil).Read()
		s.outcome("unnamed", result.CommandTag, result.Err)
		s.exec("DELETE FROM invoice WHERE id = @id", pgx.NamedArgs{"id": 9})
		s.outcome("deallocate", pgconn.CommandTag{}, s.conn.DeallocateAll(s.ctx))
		s.query("deposit", 1, 1)
	}, `unnamed: tag "SELECT 2"`, "row [1 101]")
}

// newRole makes a role that lasts until the test's own databases are dropped.
func newRole(t *testing.T, attributes string) string {
	t.Helper()
	admin, err := pgx.ConnectConfig(t.Context(), testserver.Config(t))
	must(t, err)
	role := "lockdep_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		defer disconnect(admin)
		_, err := admin.Exec(context.Background(), "DROP ROLE "+role)
		must(t, err)
	})
	_, err = admin.Exec(t.Context(), "CREATE ROLE "+role+" "+attributes)
	must(t, err)
	return role
}
