// Package sqlx uses sqlx's named parameters.
package sqlx

import (
	"context"

	"github.com/jmoiron/sqlx"
)

type change struct {
	Account, Invoice, Amount int64
	State                    string
}

const (
	addToBalance = "UPDATE accounts SET balance = balance + :amount WHERE id = :account"
	setState     = "UPDATE invoices SET state = :state WHERE id = :invoice"
)

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, db *sqlx.DB, account, invoice int64) error {
	tx, err := db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	c := change{account, invoice, -10, "paid"}
	if _, err := tx.NamedExecContext(ctx, addToBalance, c); err != nil { // holds accounts
		return err
	}
	if _, err := tx.NamedExecContext(ctx, setState, c); err != nil { // wants invoices
		return err
	}
	return tx.Commit()
}

// Refund locks them the other way round.
func Refund(ctx context.Context, db *sqlx.DB, account, invoice int64) error {
	tx, err := db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	c := change{account, invoice, 10, "refunded"}
	if _, err := tx.NamedExecContext(ctx, setState, c); err != nil { // holds invoices
		return err
	}
	if _, err := tx.NamedExecContext(ctx, addToBalance, c); err != nil { // wants accounts
		return err
	}
	return tx.Commit()
}
