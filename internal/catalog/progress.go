package catalog

import "fmt"

// Progress says how far the server's transactions have got. Only those that write
// or lock rows are counted, and they are numbered one after the other.
type Progress struct {
	// Oldest is the first that is still running, or else Next. Next follows the last that has ended.
	Oldest, Next uint64
}

// UnmarshalText reads a pg_snapshot.
func (p *Progress) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d:%d:", &p.Oldest, &p.Next)
	return err
}

// Progress reads no table, so it needs no preamble and is the cheapest of queries.
func (q Query) Progress() (Progress, error) {
	return decode[Progress](q(mark + "SELECT pg_catalog.to_json(pg_catalog.pg_current_snapshot())"))
}

// OnlyEnded reports whether at most so many transactions have ended since an earlier time.
func (p Progress) OnlyEnded(count uint64, since Progress) bool {
	return since.Oldest == since.Next && p.Next == since.Next+count
}

// A Position says where a connection is, and how far the server has got.
type Position struct {
	Server   Server   `json:"server"`
	Database string   `json:"database"`
	Progress Progress `json:"progress"`
	Path     []string `json:"path"`
}

// Position reads no table either, which matters most on a new backend, whose caches are empty.
func (q Query) Position() (Position, error) {
	return decode[Position](q(mark + `SELECT pg_catalog.json_build_object(
  'server', pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()), 'database', pg_catalog.current_database(),
  'progress', pg_catalog.pg_current_snapshot(), 'path', pg_catalog.current_schemas(true))`))
}
