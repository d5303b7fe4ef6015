package parser

import (
	"fmt"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// The grammar has no limits of its own, and a stack overflow cannot be recovered.
const (
	maxBytes  = 2 << 20
	maxTokens = 500_000
	maxDepth  = 200
	// maxProceduralTokens is lower, as the PL/pgSQL grammar takes quadratic time to write its tree.
	maxProceduralTokens = 30_000
	// maxChain bounds the tokens between two commas, and so the depth of a tree of operators.
	maxChain = 50_000
	// maxRereads bounds the grammar's work: it reads what follows "((SELECT" twice,
	// so the cost doubles with each level.
	maxRereads = 2_000_000
)

// A LimitError says that a text was not parsed because it is past a limit.
type LimitError struct{ limit string }

func (e *LimitError) Error() string { return "it is past the limit of " + e.limit }

func pastLimit(n int, unit string) error { return &LimitError{fmt.Sprintf("%d %s", n, unit)} }

func checkLimits(sql string) error {
	if len(sql) > maxBytes {
		return pastLimit(maxBytes, "bytes")
	}
	if len(sql) <= 2048 && strings.Count(sql, "(") <= 8 {
		return nil // too small to reach any limit that matters, and scanning costs more than parsing
	}
	tokens, err := scan(sql)
	if err != nil {
		return err
	}
	if len(tokens) > maxTokens {
		return pastLimit(maxTokens, "tokens")
	}
	return checkNesting(tokens)
}

func checkNesting(tokens []*pg.ScanToken) error {
	readings := []int{1} // at each open level, how often the grammar reads a token
	var chain, rereads int
	for i, token := range tokens {
		times := readings[len(readings)-1]
		chain++
		rereads += times - 1
		switch token.Token {
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE:
			if token.Token == pg.Token_CASE && i > 0 && tokens[i-1].Token == pg.Token_END_P {
				break // PL/pgSQL's END CASE
			}
			if opensNestedQuery(tokens[i:]) {
				times *= 2
			}
			readings = append(readings, times)
		case pg.Token_ASCII_41, pg.Token_ASCII_93, pg.Token_END_P:
			readings = readings[:max(1, len(readings)-1)]
		case pg.Token_ASCII_44, pg.Token_ASCII_59:
			chain = 0
		}
		switch {
		case len(readings) > maxDepth:
			return pastLimit(maxDepth, "levels of nesting")
		case chain > maxChain:
			return pastLimit(maxChain, "tokens in one expression")
		case rereads > maxRereads:
			return pastLimit(maxRereads, "rereadings of nested subqueries")
		}
	}
	return nil
}

func checkProceduralLimits(tokens []*pg.ScanToken) error {
	if len(tokens) > maxProceduralTokens {
		return pastLimit(maxProceduralTokens, "tokens of PL/pgSQL")
	}
	depth := 0
	for _, token := range tokens {
		switch token.Token {
		case pg.Token_BEGIN_P:
			if depth++; depth > maxDepth {
				return pastLimit(maxDepth, "nested blocks")
			}
		case pg.Token_END_P:
			depth = max(0, depth-1) // It may be an IF's or a loop's, which errs on the lenient side.
		}
	}
	return nil
}

// opensNestedQuery reports whether two or more parentheses lead to a query.
func opensNestedQuery(tokens []*pg.ScanToken) bool {
	for i, token := range tokens[:min(len(tokens), maxDepth+1)] {
		switch token.Token {
		case pg.Token_ASCII_40:
		case pg.Token_SELECT, pg.Token_WITH, pg.Token_VALUES, pg.Token_TABLE:
			return i >= 2
		default:
			return false
		}
	}
	return false
}

// scan returns the tokens of a text, without its comments.
func scan(sql string) ([]*pg.ScanToken, error) {
	result, err := pg.Scan(sql)
	if err != nil {
		return nil, err
	}
	tokens := result.Tokens[:0]
	for _, token := range result.Tokens {
		if token.Token != pg.Token_SQL_COMMENT && token.Token != pg.Token_C_COMMENT {
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}
