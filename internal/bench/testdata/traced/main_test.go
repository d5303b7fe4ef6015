package traced

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
)

func TestMain(m *testing.M) {
	cfg, err := pgxpool.ParseConfig("")
	if err != nil {
		panic(err)
	}
	cfg.ConnConfig.Tracer = lockdep.NewTracer()
	lockdeptest.Verify(m, lockdeptest.AllowEmpty())
}
