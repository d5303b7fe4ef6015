//go:build recipe

package pq

import (
	"database/sql"
	"testing"

	"github.com/lib/pq"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	"github.com/lockdep/lockdep/recipes/databasesql"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) *sql.DB {
	connector, err := pq.NewConnector(recipes.Database(t))
	recipes.Must(t, err)
	connector.Dialer(lockdep.NewDialer())
	sqlDB := sql.OpenDB(connector)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	return sqlDB
}

// Under prove its commit fails, and its clean-up must still find the same connection.
func TestPay(t *testing.T) {
	db := open(t)
	_, err := db.Exec("SET application_name = 'first'")
	recipes.Must(t, err)
	t.Cleanup(func() {
		var name string
		recipes.Must(t, db.QueryRow("SHOW application_name").Scan(&name))
		t.Log("the clean-up has the connection named", name)
	})
	recipes.Must(t, databasesql.Pay(t.Context(), db, 1, 1))
}

func TestRefund(t *testing.T) { recipes.Must(t, databasesql.Refund(t.Context(), open(t), 2, 2)) }

func TestClose(t *testing.T) { recipes.Must(t, Close(t.Context(), open(t), []int64{1})) }

func TestAudit(t *testing.T) { recipes.Must(t, Audit(t.Context(), open(t))) }

func TestCharge(t *testing.T) { recipes.Must(t, Charge(t.Context(), open(t), 1, 2)) }

func TestLead(t *testing.T) { recipes.Must(t, Lead(t.Context(), open(t))) }

func TestQuietAfterRows(t *testing.T) { recipes.Must(t, AuditAfterwards(t.Context(), open(t))) }

// Each subtest runs in a transaction that ends with its context.
func TestQuietInSandboxes(t *testing.T) {
	for _, tables := range [][]string{{"accounts", "invoices"}, {"invoices", "accounts"}} {
		t.Run(tables[0], func(t *testing.T) {
			tx, err := open(t).BeginTx(t.Context(), nil)
			recipes.Must(t, err)
			for _, table := range tables {
				recipes.Must(t, Touch(t.Context(), tx, table))
			}
		})
	}
}

func TestSwap(t *testing.T) {
	db := open(t)
	recipes.Must(t, Swap(t.Context(), db, "a", "b"))
	recipes.Must(t, Swap(t.Context(), db, "b", "a"))
}
