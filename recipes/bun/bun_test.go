//go:build recipe

package bun

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) *bun.DB {
	cfg, err := pgx.ParseConfig(recipes.Database(t))
	recipes.Must(t, err)
	cfg.Tracer = lockdep.NewTracer()
	sqlDB := stdlib.OpenDB(*cfg)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	db := bun.NewDB(sqlDB, pgdialect.New())
	return db
}

func TestPay(t *testing.T) { recipes.Must(t, Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, Refund(t.Context(), open(t), 2, 2)) }

func TestClose(t *testing.T) { recipes.Must(t, Close(t.Context(), open(t), []Invoice{{ID: 1}})) }
