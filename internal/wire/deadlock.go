package wire

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
)

// deadlockParties returns the process IDs in an error from the server's deadlock
// detector. RAISE can give the same code, but not from the same routine.
//
// The detail has a line for each party, in the server's language: "Process 7 waits for
// ShareLock on transaction 9; blocked by process 8." Only a line's first number is
// taken, since a later one may be a transaction's or an OID and yet equal a process ID.
func deadlockParties(err *pgconn.PgError) (pids []uint32, isDeadlock bool) {
	const deadlockDetected = "40P01"
	if err.Code != deadlockDetected || err.Routine != "DeadLockReport" {
		return nil, false
	}
	for line := range strings.Lines(err.Detail) {
		for number := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsDigit(r) }) {
			if pid, err := strconv.ParseUint(number, 10, 32); err == nil {
				pids = append(pids, uint32(pid))
				break
			}
		}
	}
	return pids, true
}
