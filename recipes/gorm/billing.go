// Package gorm uses GORM.
package gorm

import (
	"context"

	"gorm.io/gorm"
)

// An Account is a row of accounts.
type Account struct {
	ID      int64
	Balance int64
}

// An Invoice is a row of invoices.
type Invoice struct {
	ID    int64
	State string
}

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, db *gorm.DB, account, invoice int64) error {
	return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := tx.Model(&Account{ID: account}).Update("balance", gorm.Expr("balance + ?", -10)).Error; err != nil { // holds accounts
			return err
		}
		return tx.Model(&Invoice{ID: invoice}).Update("state", "paid").Error // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, db *gorm.DB, account, invoice int64) error {
	return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := tx.Model(&Invoice{ID: invoice}).Update("state", "refunded").Error; err != nil { // holds invoices
			return err
		}
		return tx.Model(&Account{ID: account}).Update("balance", gorm.Expr("balance + ?", 10)).Error // wants accounts
	})
}
