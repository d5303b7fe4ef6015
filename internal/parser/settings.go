package parser

import (
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// The settings that decide which table a name means.
const (
	SessionAuthorization = "session_authorization"
	Role                 = "role"
	SearchPath           = "search_path"
)

// A Setting is a SET or RESET, written as the arguments of set_config. A Value of
// NULL resets it.
type Setting struct{ Name, Value, Local *Expr }

func text(s string) *Expr { return &Expr{Kind: String, Text: s} }

func (r *reader) addSetting(s Setting) {
	name := strings.ToLower(s.Name.Text)
	if s.Name.Kind != String || name == SessionAuthorization || name == Role || name == SearchPath {
		r.Settings = append(r.Settings, s)
	}
}

func (r *reader) reset(name string, local bool) {
	r.addSetting(Setting{text(name), absent, text(strconv.FormatBool(local))})
}

func (r *reader) set(n *pg.VariableSetStmt) {
	switch n.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL: // It leaves the role as it is.
		r.reset(SearchPath, false)
	case pg.VariableSetKind_VAR_RESET, pg.VariableSetKind_VAR_SET_DEFAULT:
		r.reset(n.Name, n.IsLocal)
	case pg.VariableSetKind_VAR_SET_VALUE:
		var items []string
		for _, arg := range n.Args {
			item := r.expr(arg).Text
			if strings.EqualFold(n.Name, SearchPath) {
				item = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
			}
			items = append(items, item)
		}
		r.addSetting(Setting{text(n.Name), text(strings.Join(items, ",")), text(strconv.FormatBool(n.IsLocal))})
	}
}

func (r *reader) discard(target pg.DiscardMode) {
	r.DiscardsTemporary = target == pg.DiscardMode_DISCARD_ALL || target == pg.DiscardMode_DISCARD_TEMP
	if target == pg.DiscardMode_DISCARD_ALL {
		r.Command = Discard
		r.reset(SessionAuthorization, false)
		r.reset(SearchPath, false)
	}
}
