package locks

import (
	"slices"
	"sync"
	"time"
)

// This file keeps track of what each connection is waiting for, so that the victim
// of a deadlock can tell what the other parties had sent.

const (
	// minDeadlockWait is the least deadlock_timeout, so a younger flight is no victim's.
	minDeadlockWait = time.Millisecond
	// maxOverlaps and maxPipelined bound a flight that never ends.
	maxOverlaps  = 256
	maxPipelined = 1000
)

// A backend is the server process of a connection.
type backend struct {
	server string
	pid    uint32
}

// A flight is what a connection has sent, until the server is ready again. The server
// holds a batch's replies back, so nothing shows which of its statements is waiting.
type flight struct {
	session *Session
	backend backend
	// sent is the time since the process began.
	sent time.Duration
	// executions are the first write's, and pipelined those of the writes that followed.
	executions []Execution
	pipelined  [][]Execution
	// before is the transaction as it was then.
	before transactionSoFar
}

// transactionSoFar is the start of a transaction. It is zero outside any.
type transactionSoFar struct {
	opener *Caller
	// statements lacks the first few, which were analysed and let go.
	statements []*executed
	analysed   int
}

// An overlap is another connection's flight that ended during one that is still under way.
type overlap struct {
	flight
	// longest is the most time that any flight of that connection shared with it.
	longest time.Duration
}

// An ongoing flight remembers the others, because the survivor of a deadlock may run
// on, commit and close before the victim's error is read.
type ongoing struct {
	flight
	overlaps map[backend]overlap
}

// flights has the ongoing ones of all sessions. Its mutex guards their fields.
type flights struct {
	mu sync.Mutex
	// ongoing has the oldest first.
	ongoing []*ongoing
}

var processStart = time.Now()

// begin starts a session's flight, or adds to it in a pipeline.
func (fs *flights) begin(o *ongoing, f flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	switch {
	case o.session == nil:
		o.flight, o.sent = f, time.Since(processStart)
		fs.ongoing = append(fs.ongoing, o)
	case len(o.pipelined) < maxPipelined:
		o.pipelined = append(o.pipelined, f.executions)
	}
}

// end ends a session's flight, if it has one.
func (fs *flights) end(o *ongoing) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	i := slices.Index(fs.ongoing, o)
	if i < 0 {
		return
	}
	fs.ongoing = slices.Delete(fs.ongoing, i, i+1)
	if len(fs.ongoing) > 0 {
		now := time.Since(processStart)
		for _, other := range fs.ongoing {
			if now-other.sent < minDeadlockWait {
				break
			}
			other.consider(&o.flight, now)
		}
	}
	*o = ongoing{}
}

// consider keeps, of each other connection, the flight that is likeliest to have waited
// in a deadlock with this one: the latest that lasted nearly as long as any.
func (o *ongoing) consider(f *flight, ended time.Duration) {
	const nearly = 4
	known, isKnown := o.overlaps[f.backend]
	shared := ended - max(f.sent, o.sent)
	if f.backend.server != o.backend.server || nearly*shared < known.longest || !isKnown && len(o.overlaps) >= maxOverlaps {
		return
	}
	if !f.mayWait() {
		return
	}
	if o.overlaps == nil {
		o.overlaps = map[backend]overlap{}
	}
	o.overlaps[f.backend] = overlap{*f, max(shared, known.longest)}
}

func (f *flight) mayWait() bool {
	for x := range f.all {
		if x.Plan.err != nil || slices.ContainsFunc(x.Plan.statements, mayWait) {
			return true
		}
	}
	return false
}

func (f *flight) all(yield func(*Execution) bool) {
	for write := -1; write < len(f.pipelined); write++ {
		executions := f.executions
		if write >= 0 {
			executions = f.pipelined[write]
		}
		for i := range executions {
			if !yield(&executions[i]) {
				return
			}
		}
	}
}

// parties returns the victim's flight, and those of the other processes that are traced.
func (fs *flights) parties(victim *ongoing, pids []uint32) []flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	now := time.Since(processStart)
	for _, other := range fs.ongoing {
		if other != victim && slices.Contains(pids, other.backend.pid) {
			victim.consider(&other.flight, now)
		}
	}
	parties := []flight{victim.flight}
	for backend, other := range victim.overlaps {
		if slices.Contains(pids, backend.pid) {
			parties = append(parties, other.flight)
		}
	}
	return parties
}
