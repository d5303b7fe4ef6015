package wire

import "strings"

// A statement is a prepared statement. A driver may ask for its description only
// once, so the description is kept for all its executions.
type statement struct {
	name, sql      string
	parameterTypes []uint32
	columns        []Column
	// accepted is set by ParseComplete.
	accepted bool
	// displaced is the statement that had this name, and keeps it if the Parse fails.
	displaced *statement
}

func (s *statement) parameterType(i int) uint32 {
	if i < len(s.parameterTypes) {
		return s.parameterTypes[i]
	}
	return 0
}

// A portal is a statement with its arguments.
type portal struct {
	// request is nil once the observer has been told to start it. The portal may last
	// until its transaction ends, and must not keep large arguments alive.
	request       *Request
	statement     *statement
	resultFormats formats
	finished      bool
}

// deallocatedName returns the name in a text that is one plain DEALLOCATE
// command, or else "". A statement that is missed stays until its name is reused.
func deallocatedName(sql string) string {
	words := strings.Fields(strings.TrimRight(sql, "; \t\r\n"))
	if len(words) == 3 && strings.EqualFold(words[1], "PREPARE") {
		words = []string{words[0], words[2]}
	}
	if len(words) != 2 || !strings.EqualFold(words[0], "DEALLOCATE") {
		return ""
	}
	if quoted, ok := strings.CutPrefix(words[1], `"`); ok {
		return strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return strings.ToLower(words[1])
}
