//go:build recipe

package pgdriver

import (
	"database/sql"
	"testing"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"github.com/uptrace/bun/driver/pgdriver"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	billing "github.com/lockdep/lockdep/recipes/bun"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) *bun.DB {
	connector := pgdriver.NewConnector(pgdriver.WithDSN(recipes.Database(t)))
	connector.Config().Dialer = lockdep.NewDialer().DialContext
	db := bun.NewDB(sql.OpenDB(connector), pgdialect.New())
	t.Cleanup(func() { recipes.Must(t, db.Close()) })
	return db
}

func TestPay(t *testing.T) { recipes.Must(t, billing.Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, billing.Refund(t.Context(), open(t), 2, 2)) }
