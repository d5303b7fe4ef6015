// Package pq has what lockdep finds besides opposite orders, on lib/pq.
package pq

import (
	"context"
	"database/sql"

	"github.com/lib/pq"
)

// Close locks invoices in whatever order it is given them.
func Close(ctx context.Context, db *sql.DB, ids []int64) error {
	_, err := db.ExecContext(ctx, "INSERT INTO invoices SELECT unnest($1::int8[]), 'closed' ON CONFLICT (id) DO UPDATE SET state = 'closed'", pq.Array(ids))
	return err
}

// Audit uses the pool while its rows are open.
func Audit(ctx context.Context, db *sql.DB) error {
	rows, err := db.QueryContext(ctx, "SELECT id FROM accounts WHERE balance > $1", 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if _, err := db.ExecContext(ctx, "SELECT count(*) FROM invoices"); err != nil {
			return err
		}
	}
	return rows.Err()
}

// AuditAfterwards reads its rows to their end first.
func AuditAfterwards(ctx context.Context, db *sql.DB) error {
	rows, err := db.QueryContext(ctx, "SELECT id FROM accounts WHERE balance > $1", 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	accounts := 0
	for rows.Next() {
		accounts++
	}
	_, err = db.ExecContext(ctx, "SELECT count(*) / $1 FROM invoices", accounts)
	return err
}

// Charge locks an account, and then asks for one on another connection.
func Charge(ctx context.Context, db *sql.DB, payer, payee int64) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, "UPDATE accounts SET balance = balance - 1 WHERE id = $1", payer); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "UPDATE accounts SET balance = balance + 1 WHERE id = $1", payee); err != nil {
		return err
	}
	return tx.Commit()
}

// Lead takes a lock on whichever connection the pool gives.
func Lead(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "SELECT pg_advisory_lock($1)", 7)
	return err
}

// Touch locks one row, in a transaction of its caller's.
func Touch(ctx context.Context, tx *sql.Tx, table string) error {
	_, err := tx.ExecContext(ctx, "SELECT FROM "+pq.QuoteIdentifier(table)+" WHERE id = 1 FOR UPDATE")
	return err
}

// Swap takes two session-level locks, in the order that it is given them.
func Swap(ctx context.Context, db *sql.DB, first, second string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock(hashtext('job:' || $1))", first); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock(hashtext('job:' || $1))", second); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "SELECT pg_advisory_unlock_all()")
	return err
}
