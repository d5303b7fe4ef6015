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
