//go:build recipe

package gorm

import (
	"context"
	"testing"

	"gorm.io/gorm"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/recipes"
)

// sandbox returns a transaction that is rolled back, in which Transaction makes savepoints.
func sandbox(t *testing.T, db *gorm.DB) *gorm.DB {
	tx := db.WithContext(lockdep.Sandbox(context.Background())).Begin()
	recipes.Must(t, tx.Error)
	t.Cleanup(func() { tx.Rollback() })
	return tx
}

// The rows are the test's own, and both paths share one transaction. Neither may hide the cycle.
func TestInSandbox(t *testing.T) {
	tx := sandbox(t, open(t))
	recipes.Must(t, tx.Create(&Account{ID: 3}).Error)
	recipes.Must(t, tx.Create(&Invoice{ID: 3}).Error)
	recipes.Must(t, Pay(t.Context(), tx, 3, 3))
	recipes.Must(t, Refund(t.Context(), tx, 3, 3))
}
