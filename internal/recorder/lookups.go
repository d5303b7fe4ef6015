package recorder

// LookupErr returns why the recorder's lookups have been of no use, or nil.
func (r *Recorder) LookupErr() error { return r.ledger.LookupErr() }
