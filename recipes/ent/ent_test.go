//go:build recipe

package ent

import (
	"database/sql"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/lib/pq"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) dialect.Driver {
	connector, err := pq.NewConnector(recipes.Database(t))
	recipes.Must(t, err)
	connector.Dialer(lockdep.NewDialer())
	sqlDB := sql.OpenDB(connector)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	driver := entsql.OpenDB(dialect.Postgres, sqlDB)
	return driver
}

func TestPay(t *testing.T) { recipes.Must(t, Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, Refund(t.Context(), open(t), 2, 2)) }
