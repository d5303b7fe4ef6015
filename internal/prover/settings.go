package prover

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/wire"
)

// The role comes last, as it may lack the right to set the others.
const settingsQuery = `/* lockdep */ SELECT pg_catalog.json_agg(s ORDER BY name = 'role') FROM (
	SELECT name, setting AS value FROM pg_catalog.pg_settings
	WHERE source = 'session' AND name NOT LIKE 'transaction%%' OR name = 'search_path'
	UNION ALL SELECT name, value FROM pg_catalog.unnest('{%s}'::text[]) name, pg_catalog.current_setting(name, true) value WHERE value <> '') s`

// noteCustomSettings looks in a SET, or a call of set_config, for names with a dot.
func (c *Connection) noteCustomSettings(requests []*wire.Request) {
	for _, request := range requests {
		if !strings.Contains(strings.ToLower(request.SQL), "set") {
			continue
		}
		lexemes, _ := parser.Lexemes(request.SQL) // The server will refuse what cannot be scanned.
		for i := 2; i < len(lexemes); i++ {
			var name string
			switch l := lexemes[i]; {
			case lexemes[i-2].Is("set_config") && l.Param > 0 && l.Param <= len(request.Args):
				name = string(request.Args[l.Param-1].Data)
			case lexemes[i-2].Is("set_config"):
				name = l.Value
			case l.Is(".") && i+1 < len(lexemes) && (lexemes[i-2].Is("set") || lexemes[i-2].Is("session")):
				name = lexemes[i-1].Identifier() + "." + lexemes[i+1].Identifier()
			}
			if strings.Contains(name, ".") && !strings.ContainsFunc(name, isNoPartOfName) && !slices.Contains(c.custom, name) {
				c.custom = append(c.custom, name)
			}
		}
	}
}

func isNoPartOfName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
}

// readSettings keeps what the connection has set since it was made. Without them a play may fail, and then says why.
func (c *Connection) readSettings(lookup wire.Lookup) {
	var settings []replay.Setting
	if text, err := lookup(fmt.Sprintf(settingsQuery, strings.Join(append([]string{"role"}, c.custom...), ","))); err == nil && json.Unmarshal(text, &settings) == nil {
		c.settings = settings
	}
}

// withSchemas adds to the search path, since a plan's gates and rows name their tables without a schema.
func withSchemas(settings []replay.Setting, schemas []string) []replay.Setting {
	settings = slices.Clone(settings)
	if i := slices.IndexFunc(settings, func(s replay.Setting) bool { return s.Name == "search_path" }); i >= 0 {
		for _, schema := range schemas {
			if settings[i].Value != "" {
				settings[i].Value += ", "
			}
			settings[i].Value += pgx.Identifier{schema}.Sanitize()
		}
	}
	return settings
}
