package parser

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// standIn writes a CREATE FUNCTION that the PL/pgSQL grammar can read. It has no
// catalog and rejects many user types, so every type becomes text or record.
// Lines keep their numbers.
func standIn(routine Routine) (string, error) {
	tokens, err := scan(routine.Source)
	if err != nil {
		return "", err
	}
	if err := checkProceduralLimits(tokens); err != nil {
		return "", err
	}
	s := source{text: routine.Source, tokens: tokens}
	s.types = s.typesInUse()
	var params []string
	outs := 0
	for _, p := range routine.Params {
		param := s.typeOf(p.Name)
		if p.Name != "" {
			param = `"` + strings.ReplaceAll(p.Name, `"`, `""`) + `" ` + param
		}
		if p.Out {
			param = "INOUT " + param
			outs++
		}
		params = append(params, param)
	}
	result := "text"
	switch {
	case routine.Returns == ReturnsTrigger:
		result = "trigger"
	case outs > 1:
		result = "record"
	case routine.Returns == ReturnsVoid && outs == 0:
		result = "void"
	}
	if routine.Returns == ReturnsSet {
		result = "SETOF " + result
	}
	return "CREATE FUNCTION f(" + strings.Join(params, ", ") + ") RETURNS " + result +
		" LANGUAGE plpgsql AS '" + strings.ReplaceAll(s.withPlainTypes(), "'", "''") + "'", nil
}

type source struct {
	text   string
	tokens []*pg.ScanToken
	types  map[string]string // by variable, for those that cannot be text
}

// word returns a token as a name, or "" past the end.
func (s source) word(i int) string {
	if i >= len(s.tokens) {
		return ""
	}
	text := s.text[s.tokens[i].Start:s.tokens[i].End]
	if strings.HasPrefix(text, `"`) {
		return strings.Trim(text, `"`)
	}
	return strings.ToLower(text)
}

// typesInUse picks stand-in types from how the body first uses each variable.
func (s source) typesInUse() map[string]string {
	types := map[string]string{}
	for i := range slices.Backward(s.tokens) {
		switch s.word(i + 1) {
		case ".":
			types[s.word(i)] = "record"
		case "[":
			types[s.word(i)] = "text[]"
		}
	}
	return types
}

func (s source) typeOf(variable string) string { return cmp.Or(s.types[variable], "text") }

var (
	keptDeclarations = []string{"alias", "cursor", "no", "scroll", "refcursor"}
	afterType        = []string{";", ":=", "=", "default", "not", ""}
)

func (s source) withPlainTypes() string {
	var out strings.Builder
	done, declaring := 0, false
	for i := 0; i < len(s.tokens); i++ {
		if word := s.word(i); word == "declare" || word == "begin" {
			declaring = word == "declare"
			continue
		}
		if !declaring {
			continue
		}
		variable, first := s.word(i), i+1
		if s.word(first) == "constant" {
			first++
		}
		end := first
		for !slices.Contains(afterType, s.word(end)) {
			end++
		}
		if end > first && !slices.Contains(keptDeclarations, s.word(first)) {
			from, to := int(s.tokens[first].Start), int(s.tokens[end-1].End)
			out.WriteString(s.text[done:from] + s.typeOf(variable) + strings.Repeat("\n", strings.Count(s.text[from:to], "\n")))
			done = to
		}
		for i = end; i < len(s.tokens) && s.word(i) != ";"; {
			i++
		}
	}
	return out.String() + s.text[done:]
}

// repairJSON drops the extra brace that the grammar writes after each of a
// trigger's special variables: ",{}}" where ",{}" belongs.
func repairJSON(text string) []byte {
	out := make([]byte, 0, len(text))
	inString := false
	for i := 0; i < len(text); i++ {
		out = append(out, text[i])
		switch {
		case inString && text[i] == '\\' && i+1 < len(text):
			i++
			out = append(out, text[i])
		case text[i] == '"':
			inString = !inString
		case !inString && strings.HasPrefix(text[i:], ",{}}"):
			out = append(out, "{}"...)
			i += len("{}}")
		}
	}
	return out
}
