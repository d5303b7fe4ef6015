// Package billing is a small application for lockdep to look at. Its tests pass,
// yet [Store.Pay] can deadlock with [Store.Refund], and [Store.Transfer] with itself.
package billing

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Schema creates the tables.
//
//go:embed schema.sql
var Schema string

// A Store keeps prepaid accounts, their invoices and their payments. Amounts are in cents.
type Store struct {
	Pool *pgxpool.Pool
}

// OpenAccount returns the ID of a new account.
func (s Store) OpenAccount(ctx context.Context, name string, balance int64) (id int64, err error) {
	err = s.Pool.QueryRow(ctx, "INSERT INTO account (name, balance) VALUES ($1, $2) RETURNING id", name, balance).Scan(&id)
	return id, err
}

// Balance returns what an account has left to spend.
func (s Store) Balance(ctx context.Context, account int64) (balance int64, err error) {
	err = s.Pool.QueryRow(ctx, "SELECT balance FROM account WHERE id = $1", account).Scan(&balance)
	return balance, err
}
