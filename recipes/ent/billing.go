// Package ent uses ent's driver and builders, as a generated client does.
package ent

import (
	"context"
	"errors"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
)

func inTx(ctx context.Context, driver dialect.Driver, work func(dialect.Tx) error) error {
	tx, err := driver.Tx(ctx)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func update(table string, id int64) *entsql.UpdateBuilder {
	return entsql.Dialect(dialect.Postgres).Update(table).Where(entsql.EQ("id", id))
}

func exec(ctx context.Context, tx dialect.Tx, builder *entsql.UpdateBuilder) error {
	query, args := builder.Query()
	return tx.Exec(ctx, query, args, nil)
}

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, driver dialect.Driver, account, invoice int64) error {
	return inTx(ctx, driver, func(tx dialect.Tx) error {
		if err := exec(ctx, tx, update("accounts", account).Add("balance", -10)); err != nil { // holds accounts
			return err
		}
		return exec(ctx, tx, update("invoices", invoice).Set("state", "paid")) // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, driver dialect.Driver, account, invoice int64) error {
	return inTx(ctx, driver, func(tx dialect.Tx) error {
		if err := exec(ctx, tx, update("invoices", invoice).Set("state", "refunded")); err != nil { // holds invoices
			return err
		}
		return exec(ctx, tx, update("accounts", account).Add("balance", 10)) // wants accounts
	})
}
