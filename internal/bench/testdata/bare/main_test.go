package bare

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

func TestMain(m *testing.M) {
	if _, err := pgxpool.ParseConfig(""); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
