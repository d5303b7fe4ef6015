//go:build recipe

package sqlx

import (
	"database/sql"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) *sqlx.DB {
	connector, err := pq.NewConnector(recipes.Database(t))
	recipes.Must(t, err)
	connector.Dialer(lockdep.NewDialer())
	sqlDB := sql.OpenDB(connector)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	db := sqlx.NewDb(sqlDB, "postgres")
	return db
}

func TestPay(t *testing.T) { recipes.Must(t, Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, Refund(t.Context(), open(t), 2, 2)) }
