package locks

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/locks/internal/held"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/secret"
)

// mask returns nil if all of the statement may be stored.
func (x *executed) mask() *secret.Mask {
	if x.searched {
		return x.secrets
	}
	s := secret.Statement{SQL: x.sql(), Names: x.names, Texts: make([]string, len(x.Args))}
	if x.Plan.err == nil {
		s.Parsed = x.statement
	}
	for i, arg := range x.Args {
		if arg.mayBeText() {
			s.Texts[i] = arg.value().Text
		}
	}
	x.secrets, x.searched = secret.MaskOf(s), true
	return x.secrets
}

var numbersAndTimes = []uint32{
	pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID,
	pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID,
	pgtype.BoolArrayOID, pgtype.Int2ArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID, pgtype.Float8ArrayOID, pgtype.NumericArrayOID,
	pgtype.DateArrayOID, pgtype.TimestampArrayOID, pgtype.TimestamptzArrayOID,
}

func (d Datum) mayBeText() bool { return !slices.Contains(numbersAndTimes, d.Type) }

// An advisoryWatch passes requests on to the tracker, and shows the ledger the advisory
// keys among them, which only their statement can tell for secrets.
type advisoryWatch struct {
	*held.Tracker
	analyser *analyser
}

func (w *advisoryWatch) Lock(lock request.Lock, targets request.Targets) {
	if lock.Class.Kind == Advisory {
		w.show(lock.Class.Class, targets.Named)
	}
	w.Tracker.Lock(lock, targets)
}

func (w *advisoryWatch) LockForSession(lock request.Lock, key request.Row, order Order) {
	w.show(lock.Class.Class, []request.Row{key})
	w.Tracker.LockForSession(lock, key, order)
}

func (w *advisoryWatch) show(class Class, keys []request.Row) {
	w.analyser.ledger.secrets.Advisory(w.analyser.path.last.mask(), class, keys)
}
