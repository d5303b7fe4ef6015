package wire

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestDeadlockPartiesInAnyLanguage(t *testing.T) {
	for _, detail := range []string{
		"Process 71 waits for ShareLock on transaction 900; blocked by process 82.\nProcess 82 waits for ExclusiveLock on advisory lock [16384,0,5,1]; blocked by process 71.",
		"进程71等待在事务 900上的ShareLock; 由进程82阻塞.\n进程82等待在事务 901上的ShareLock; 由进程71阻塞.",
	} {
		pids, isDeadlock := deadlockParties(&pgconn.PgError{Code: "40P01", Routine: "DeadLockReport", Detail: detail})
		if !isDeadlock || !slices.Equal(pids, []uint32{71, 82}) {
			t.Errorf("%q gave %v, %t", detail, pids, isDeadlock)
		}
	}
}
