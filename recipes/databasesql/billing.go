// Package databasesql uses the standard library alone.
package databasesql

import (
	"context"
	"database/sql"
	"errors"
)

func inTx(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func exec[V int | string](ctx context.Context, tx *sql.Tx, query string, id int64, value V) error {
	_, err := tx.ExecContext(ctx, query, id, value)
	return err
}

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, db *sql.DB, account, invoice int64) error {
	return inTx(ctx, db, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, "UPDATE accounts SET balance = balance + $2 WHERE id = $1", account, -10); err != nil { // holds accounts
			return err
		}
		return exec(ctx, tx, "UPDATE invoices SET state = $2 WHERE id = $1", invoice, "paid") // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, db *sql.DB, account, invoice int64) error {
	return inTx(ctx, db, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, "UPDATE invoices SET state = $2 WHERE id = $1", invoice, "refunded"); err != nil { // holds invoices
			return err
		}
		return exec(ctx, tx, "UPDATE accounts SET balance = balance + $2 WHERE id = $1", account, 10) // wants accounts
	})
}
