// Package application stands for production code, which lockdep tells from a test's by its file.
package application

import (
	"context"
	"database/sql"
	"errors"
)

// Begin hands a transaction to its caller.
func Begin(ctx context.Context, db *sql.DB) (*sql.Tx, error) { return db.BeginTx(ctx, nil) }

// Lock locks a row of two tables, in a savepoint.
func Lock(tx *sql.Tx, first, second string) error {
	_, errBegin := tx.Exec("SAVEPOINT s")
	_, errFirst := tx.Exec("SELECT FROM " + first + " WHERE id = 1 FOR UPDATE")
	_, errSecond := tx.Exec("SELECT FROM " + second + " WHERE id = 1 FOR UPDATE")
	_, errEnd := tx.Exec("RELEASE s")
	return errors.Join(errBegin, errFirst, errSecond, errEnd)
}

// Run runs statements in a transaction, calls then, and rolls back.
func Run(ctx context.Context, db *sql.DB, then func(*sql.Tx), statements ...string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, statement := range statements {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	then(tx)
	return nil
}
