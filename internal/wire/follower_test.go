package wire

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgproto3"
)

func encode(tb testing.TB, messages ...pgproto3.Message) []byte {
	tb.Helper()
	var stream []byte
	for _, message := range messages {
		var err error
		stream, err = message.Encode(stream)
		must(tb, err)
	}
	return stream
}

var (
	idColumn   = &pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("id"), DataTypeOID: 23}}}
	oneRow     = &pgproto3.DataRow{Values: [][]byte{[]byte("1")}}
	oneDone    = &pgproto3.CommandComplete{CommandTag: []byte("SELECT 1")}
	serverIdle = &pgproto3.ReadyForQuery{TxStatus: 'I'}
	prepare    = []pgproto3.Message{
		&pgproto3.Parse{Name: "s", Query: "SELECT $1"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{},
	}
	prepared = []pgproto3.Message{
		&pgproto3.ParseComplete{}, &pgproto3.ParameterDescription{ParameterOIDs: []uint32{23}}, idColumn, serverIdle,
	}
	execute = []pgproto3.Message{
		&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{1}, nil}, ResultFormatCodes: []int16{1}},
		&pgproto3.Execute{}, &pgproto3.Sync{},
	}
)

// FuzzWire checks that no bytes make the decoder panic or break its promises to
// an observer, and that where reads end makes no difference.
func FuzzWire(f *testing.F) {
	refused := &pgproto3.ErrorResponse{Severity: "ERROR", Code: "22012"}
	f.Add(encode(f, &pgproto3.Query{String: "SELECT 1"}), encode(f, idColumn, oneRow, oneDone, refused, serverIdle), uint8(1))
	f.Add(encode(f, slices.Concat(prepare, execute)...),
		append(encode(f, prepared...), encode(f, &pgproto3.BindComplete{}, oneRow, oneDone, serverIdle)...), uint8(3))
	f.Add(encode(f, &pgproto3.Parse{}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Describe{ObjectType: 'P', Name: "p"},
		&pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Close{ObjectType: 'P', Name: "p"}, &pgproto3.Sync{}),
		encode(f, &pgproto3.ParseComplete{}, &pgproto3.BindComplete{}, idColumn, oneRow, &pgproto3.PortalSuspended{},
			&pgproto3.CloseComplete{}, serverIdle), uint8(7))
	f.Add(encode(f, execute...), encode(f, &pgproto3.BindComplete{}, &pgproto3.CopyInResponse{},
		&pgproto3.NotificationResponse{}, &pgproto3.ErrorResponse{Severity: "FATAL", Code: "57P01"}), uint8(0))
	f.Add(encode(f, &pgproto3.Query{String: `DEALLOCATE "s"`}),
		encode(f, &pgproto3.CommandComplete{CommandTag: []byte("DEALLOCATE")}, serverIdle), uint8(2))
	f.Add([]byte("B\x00\x00\x00\x04Q\xff\xff\xff\xff"), []byte("T\x00\x00\x00\x05\x01Z\x00\x00\x00\x00"), uint8(0))

	f.Fuzz(func(t *testing.T, client, server []byte, chunkSize uint8) {
		whole := follow(t, client, server, len(client)+len(server)+1)
		if diff := cmp.Diff(whole, follow(t, client, server, int(chunkSize)+1)); diff != "" {
			t.Errorf("events (-whole +in chunks):\n%s", diff)
		}

		lookups := link{r: bytes.NewReader(server), w: io.Discard}
		if _, err := lookups.query("SELECT 1", inTransaction); err == nil && lookups.owed != 0 {
			t.Errorf("a lookup succeeded with %d replies to come", lookups.owed)
		}
	})
}

func follow(t *testing.T, client, server []byte, chunkSize int) []string {
	j := &orderlyJournal{t: t}
	var f follower
	f.watch(j, outsideTransaction)
	for chunk := range slices.Chunk(client, chunkSize) {
		if _, err := f.sending(chunk, "", false); err != nil {
			break
		}
	}
	for chunk := range slices.Chunk(server, chunkSize) {
		if f.received(chunk) != nil {
			break
		}
	}
	return j.events
}

// An orderlyJournal fails a test for a row or a tag outside any request.
type orderlyJournal struct {
	journal
	t         *testing.T
	inRequest bool
}

func (j *orderlyJournal) Start(r *Request)     { j.inRequest = true; j.journal.Start(r) }
func (j *orderlyJournal) Fail(sqlState string) { j.inRequest = false; j.journal.Fail(sqlState) }
func (j *orderlyJournal) Ready(status byte)    { j.inRequest = false; j.journal.Ready(status) }
func (j *orderlyJournal) Row(values [][]byte)  { j.check(); j.journal.Row(values) }
func (j *orderlyJournal) Complete(tag string)  { j.check(); j.journal.Complete(tag) }

func (j *orderlyJournal) check() {
	if !j.inRequest {
		j.t.Errorf("a result came outside any request, after %q", j.events)
	}
}

// silent is a watcher and observer that costs nothing.
type silent struct{ journal }

func (s *silent) Connected(string) Observer            { return s }
func (*silent) Called(context.Context, []uintptr) Call { return stackCall(nil) }
func (*silent) Start(*Request)                         {}
func (*silent) Columns([]Column) bool                  { return false }
func (*silent) Complete(string)                        {}
func (*silent) Ready(byte)                             {}

// replay returns a function that passes one execution of a prepared statement,
// with its result set, through a tap.
func replay(tb testing.TB, rows int) func() {
	tb.Helper()
	var server bytes.Reader
	observer := &silent{}
	tap := NewTap(&server, io.Discard)
	tap.Watch(observer, "", outsideTransaction)
	buffer := make([]byte, readSize)
	pass := func(request, reply []byte) {
		tap.BeginCall(context.Background(), nil, Origin{})
		_, _ = tap.Write(request)
		for server.Reset(reply); server.Len() > 0; {
			_, _ = tap.Read(buffer)
		}
		tap.EndCall()
		if !tap.follower.watching() || !tap.idle() {
			tb.Fatalf("the tap lost track: %v", observer.faults)
		}
	}
	pass(encode(tb, prepare...), encode(tb, prepared...))
	request := encode(tb, execute...)
	reply := slices.Concat(encode(tb, &pgproto3.BindComplete{}), bytes.Repeat(encode(tb, oneRow), rows), encode(tb, oneDone, serverIdle))
	return func() { pass(request, reply) }
}

func TestAllocationsDoNotGrowWithUnwantedRows(t *testing.T) {
	few, many := testing.AllocsPerRun(20, replay(t, 1)), testing.AllocsPerRun(20, replay(t, 10_000))
	if many > few {
		t.Errorf("a statement took %v allocations with one row, and %v with 10,000", few, many)
	}
}

func BenchmarkStatementWithoutItsStack(b *testing.B) {
	pass := replay(b, 1)
	b.ReportAllocs()
	for b.Loop() {
		pass()
	}
}
