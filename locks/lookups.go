package locks

// LookupErr returns an error if a server is too old, or if statements have used
// tables and none could be looked up. The edges then lack the locks of keys and
// triggers, so finding no cycle among them proves nothing.
func (l *Ledger) LookupErr() error { return l.catalog.Err() }
