package locks_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/locks"
)

func modesFrom(first, last locks.Mode) (modes []locks.Mode) {
	for m := first; m <= last; m++ {
		modes = append(modes, m)
	}
	return modes
}

func TestConflictTablesMatchTheServer(t *testing.T) {
	b := newBench(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
	other := b.connect(b.config)
	b.exec(other, "SET lock_timeout = 1")
	advisory := map[locks.Mode]string{locks.AdvisoryShared: "_shared"}
	for _, family := range []struct {
		modes []locks.Mode
		sql   func(locks.Mode) string
	}{
		{modesFrom(locks.AccessShare, locks.AccessExclusive), func(m locks.Mode) string { return fmt.Sprintf("LOCK t IN %s MODE NOWAIT", m) }},
		{modesFrom(locks.ForKeyShare, locks.ForUpdate), func(m locks.Mode) string { return fmt.Sprintf("SELECT FROM t %s NOWAIT", m) }},
		{modesFrom(locks.AdvisoryShared, locks.AdvisoryExclusive), func(m locks.Mode) string { return "SELECT pg_advisory_xact_lock" + advisory[m] + "(1)" }},
	} {
		for _, held := range family.modes {
			for _, wanted := range family.modes {
				b.exec(b.admin, "BEGIN; "+family.sql(held))
				_, err := other.Exec(context.Background(), "BEGIN; "+family.sql(wanted))
				var refusal *pgconn.PgError
				blocked := errors.As(err, &refusal) && refusal.Code == "55P03"
				if err != nil && !blocked {
					t.Fatal(err)
				}
				if wanted.Conflicts(held) != blocked {
					t.Errorf("%s against %s: the server blocks it: %t", wanted, held, blocked)
				}
				b.exec(other, "ROLLBACK")
				b.exec(b.admin, "ROLLBACK")
			}
		}
	}
}

func TestModesRoundTripAsText(t *testing.T) {
	for _, mode := range modesFrom(0, locks.AwaitSnapshots) {
		text, _ := mode.MarshalText()
		var back locks.Mode
		if err := back.UnmarshalText(text); err != nil || back != mode {
			t.Errorf("%q came back as %v, %v", text, back, err)
		}
	}
	if err := new(locks.Mode).UnmarshalText([]byte("FOR FUN")); err == nil {
		t.Error("an unknown mode was accepted")
	}
}
