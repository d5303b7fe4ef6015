package model

// The classes of the edges of a [Hang]. Nobody holds the wanted ones, so they are on no ring.
var (
	Connection       = Class{Kind: "connection"}
	SecondConnection = Class{Kind: "second connection"}
	Pool             = Class{Kind: "pool"}
)

// A Holding says why code has a connection.
type Holding string

// The holdings.
const (
	InTransaction Holding = "transaction"
	OpenRows      Holding = "rows"
	Acquired      Holding = "acquire" // by Pool.Acquire or DB.Conn
)

// A Hang is a wait that the server cannot see. Its edge holds one lock, and has one of three shapes:
//
//   - [Connection], then [SecondConnection]: code holds a connection and asks its pool for another.
//   - A lock, then [SecondConnection]: it asks on another connection for a class that it holds.
//   - A session-level lock, then [Pool]: the connection goes back to its pool with the lock.
type Hang struct {
	Holding Holding `json:"holding,omitempty"`
	// Function is the one that holds the connection.
	Function string `json:"function"`
	// Wait is where it waits for a goroutine, if a goroutine takes the second connection.
	Wait Frame `json:"wait,omitzero"`
	// Alone is set if the holder may run only once at a time, as a listener, a leader or a migration does.
	Alone bool `json:"alone,omitempty"`
	// Unlocks is set if the wanted lock is the statement that was meant to let go of the held one.
	Unlocks bool `json:"unlocks,omitempty"`
}
