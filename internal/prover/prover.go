// Package prover is the part of the command prove that runs inside a test. It waits for one
// path of a finding, and then tries the finding on the server, with the rows that the path has found.
package prover

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/model"
)

const (
	// maxTries bounds how many runs of the path are tried, of a test that has several.
	maxTries = 3
	// playLimit ends a play that waits for something of the test's own.
	playLimit = 20 * time.Second
)

// A Prover carries out one trial. It is safe for concurrent use.
type Prover struct {
	trial proof.Trial
	step  cycles.Step
	// interrupted ends at Ctrl-C, which the test outlives so that its clean-up runs.
	interrupted context.Context
	connections sync.Map // by *locks.Session
	// stage is held during a play, so that the test's other goroutines begin nothing.
	stage sync.RWMutex

	mu    sync.Mutex
	best  proof.Result
	tries int
}

// FromEnvironment returns nil unless the command prove has started this process.
func FromEnvironment() (*Prover, error) {
	path := os.Getenv(proof.Variable)
	if path == "" {
		return nil, nil
	}
	trial, err := proof.ReadTrial(path)
	if err != nil {
		return nil, fmt.Errorf("%s is for lockdep prove alone: %w", proof.Variable, err)
	}
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) // It lasts as long as the process.
	return &Prover{trial: trial, step: trial.Step, interrupted: ctx}, nil
}

// Connections returns how many a trial may need besides the test's: the ring's, a gate and a watcher.
func (p *Prover) Connections() int { return max(len(p.trial.Finding.Ring), 2) + 2 }

// try runs one attempt, unless enough have been made, and leaves the best result for the command.
// An attempt that returns the zero result does not count.
func (p *Prover) try(attempt func(context.Context) proof.Result) {
	if !p.mu.TryLock() {
		return // Another goroutine has come to the same path.
	}
	defer p.mu.Unlock()
	if p.best.Outcome == proof.Proved || p.tries >= maxTries || p.interrupted.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeoutCause(p.interrupted, playLimit, fmt.Errorf("the play was still waiting after %s", playLimit))
	defer cancel()
	result := attempt(ctx)
	if result.Outcome != "" {
		p.tries++
	}
	if result.Outranks(p.best) {
		p.best = result
		if err := p.trial.Answer(result); err != nil {
			fmt.Fprintln(os.Stderr, "lockdep:", err)
		}
	}
}

// A Connection is one of the test's. It is not safe for concurrent use.
type Connection struct {
	prover  *Prover
	session *locks.Session
	config  *pgconn.Config
	pid     uint32

	settings []replay.Setting
	// custom has the names that it may have set and pg_settings does not list, such as app.tenant.
	custom []string
	status byte
	// opener is where the open transaction began.
	opener *model.Site
	// requests are those being sent. reached is set once the step's statement has been among them.
	requests []*wire.Request
	reached  bool
}

// Connection starts to follow one.
func (p *Prover) Connection(session *locks.Session) *Connection {
	c := &Connection{prover: p, session: session, status: idle}
	p.connections.Store(session, c)
	return c
}

// The transaction statuses.
const (
	idle    = 'I'
	aborted = 'E'
)

// ServedBy names the server's process.
func (c *Connection) ServedBy(pid uint32) { c.pid = pid }

// ReachedBy says how to make more connections like this one.
func (c *Connection) ReachedBy(config *pgconn.Config) { c.config = config }

// Ready takes the server's transaction status, once it is idle.
func (c *Connection) Ready(status byte) { c.status = status }

// Sending is called just before requests are sent. next has one execution for each. lookup may be nil.
func (c *Connection) Sending(requests []*wire.Request, next []locks.Execution, lookup wire.Lookup) {
	p, site := c.prover, next[0].Caller.Site
	if c.status == idle {
		c.opener = site
		p.stage.RLock()
		p.stage.RUnlock() //nolint:staticcheck // It only waits for the play to end.
	}
	c.requests = requests
	c.noteCustomSettings(requests)
	isHang, want := p.trial.Finding.Kind.IsHang(), p.step.Edge.Want.Site
	if path := p.step.Edge.Path; lookup != nil && (isSame(site, path.Site) || isHang && isSame(site, want)) {
		c.readSettings(lookup)
	}
	switch {
	case p.trial.Finding.Kind == cycles.LeftHeld:
		c.reached = c.reached || isSame(site, p.step.Held.Site)
	case isHang:
	case requests[0].OnlyPrepares:
		// A driver may lose its statement to any query between this and the run.
		if c.status == idle && lookup != nil && isSame(site, want) {
			_, _ = lookup(unlock) // If that fails, the play waits and says so.
		}
	default:
		if c.reached = c.reached && c.status != idle || isSame(site, want); c.reached {
			p.try(func(ctx context.Context) proof.Result { return c.tryDeadlock(ctx, next, lookup) })
		}
	}
}

func isSame(a, b *model.Site) bool { return slices.Equal(callsite.Frames(a), callsite.Frames(b)) }

// open makes connections like the test's, and closes them once they have given a result.
func (c *Connection) open(ctx context.Context, schemas []string, use func(*replay.Sessions) proof.Result) proof.Result {
	if c.config == nil {
		return proof.Untried("nothing shows how to make more connections like the test's")
	}
	sessions, err := replay.Open(ctx, c.config, withSchemas(c.settings, schemas))
	if err != nil {
		return proof.Untried("no more connections could be made: " + err.Error())
	}
	result := use(sessions)
	if err := sessions.Close(); err != nil {
		result.Detail += "\nThe clean-up failed: " + err.Error()
	}
	return result
}

func notReproduced(err error) proof.Result {
	return proof.Result{Outcome: proof.NotReproduced, Detail: err.Error()}
}
