package report

import (
	"fmt"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// maxColumns is the longest ring that fits across a screen.
const maxColumns = 4

// interleaving draws the ring with a column for each transaction and time running down.
func interleaving(c cycles.Cycle) []string {
	n := len(c.Ring)
	if n == 0 || n > maxColumns || c.Kind == cycles.Detected || c.Kind.IsHang() {
		return nil
	}
	rows := make([][]string, 2+2*n)
	for i := range rows {
		rows[i] = make([]string, n)
	}
	for i, s := range c.Ring {
		rows[0][i] = pathName(s)
		rows[2+i][i] = "locks " + jointName(c, i)
		rows[2+n+i][i] = "waits for " + jointName(c, (i+1)%n)
		if c.Kind == cycles.Upgrade {
			rows[2+i][i] += " " + s.Held.Mode.String()
			rows[2+n+i][i] += " " + s.Edge.Want.Mode.String()
		}
		rows[1][i] = strings.Repeat("-", max(width(rows[0][i]), width(rows[2+n+i][i])))
	}
	rows[1+2*n][n-1] += ": deadlock"
	return aligned(rows)
}

// jointName names what step i of the ring holds. Letters tell apart rows of one class.
func jointName(c cycles.Cycle, i int) string {
	class := c.Ring[i].Held.Class
	before, all := 0, 0
	for j, s := range c.Ring {
		if s.Held.Class == class {
			all++
			if j < i {
				before++
			}
		}
	}
	if all == 1 || c.Kind == cycles.Upgrade || class.Kind == model.Table {
		return phrase.Class(class)
	}
	return fmt.Sprintf("%s %c", phrase.Class(class), 'A'+before)
}
