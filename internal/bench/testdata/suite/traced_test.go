//go:build traced

package suite

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
)

// Verify fails if nothing was traced.
func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func trace(config *pgx.ConnConfig) { lockdep.Attach(config) }
