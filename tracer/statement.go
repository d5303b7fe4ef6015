package tracer

import "strings"

// A statement is a prepared statement. Since 5.9 pgx asks for its description
// once, so the description is kept for all its executions.
type statement struct {
	name, sql      string
	parameterTypes []uint32
	columns        []Column
	// Until the server has accepted it, displaced is the statement that had its name.
	accepted  bool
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
	Request
	statement         *statement
	resultFormats     formats
	started, finished bool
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
