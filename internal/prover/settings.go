package prover

import (
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/wire"
)

// The role comes last, as it may lack the right to set the others.
const settingsQuery = `/* lockdep */ SELECT pg_catalog.json_agg(s ORDER BY name = 'role') FROM (
	SELECT name, setting AS value FROM pg_catalog.pg_settings
	WHERE source = 'session' AND name NOT LIKE 'transaction%' OR name = 'search_path'
	UNION ALL SELECT 'role', pg_catalog.current_setting('role')) s`

// readSettings keeps what the connection has set since it was made. Without them a play may fail, and then says why.
func (c *Connection) readSettings(lookup wire.Lookup) {
	var settings []replay.Setting
	if text, err := lookup(settingsQuery); err == nil && json.Unmarshal(text, &settings) == nil {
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
