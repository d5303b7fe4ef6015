package recorder

import "sync"

// lagging has the open connections, whose tracers may be holding statements back.
type lagging struct {
	catchUps sync.Map // by *connection: a func() that has the tracer tell all
}

func (l *lagging) add(c *connection, catchUp func()) { l.catchUps.Store(c, catchUp) }

func (l *lagging) remove(c *connection) { l.catchUps.Delete(c) }

func (l *lagging) catchUp() {
	for _, catchUp := range l.catchUps.Range {
		catchUp.(func())()
	}
}
