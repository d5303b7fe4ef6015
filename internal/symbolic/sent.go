package symbolic

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
)

// A sending is one time that a run reaches a statement, or one row of it.
type sending struct {
	// key has the value of each column. It is nil if they were not found.
	key []value
	// given has all the arguments.
	given []value
	guard *guard
	// by is the call that passes the arguments, and turn counts the sendings of the run.
	by   token.Pos
	turn int
	// nth is its place among the rows of one statement.
	nth int
}

// noteSent looks at a call on the line from which a statement was sent.
func (r *run) noteSent(c outCall, chain []call) {
	for i, route := range c.next {
		if !route.arrived {
			continue
		}
		chains := [][]call{chain}
		if c.name == "SendBatch" && len(c.args) > 0 {
			chains = r.queued(c.args[len(c.args)-1].value, r.asked[i].SQL)
		}
		for _, chain := range chains {
			last := chain[len(chain)-1]
			s := sending{guard: last.guard, by: c.at}
			for _, one := range chain {
				s.given = append(s.given, valuesIn(one.args)...)
			}
			keys := r.keysIn(chain, r.asked[i])
			if keys == nil {
				keys = [][]value{nil}
			}
			for s.nth, s.key = range keys {
				r.turns++
				s.turn = r.turns
				r.sent[i] = append(r.sent[i], s)
			}
		}
	}
}

// noteLock follows what the transaction has locked before the first sending.
func (r *run) noteLock(c outCall) {
	locks := func(arg argument) bool {
		sql := r.sqlOf(textOf(arg.value))
		return sql.isStatement() && slices.ContainsFunc(sql.lexemes, func(l parser.Lexeme) bool {
			return l.Is("update") || l.Is("delete") || strings.Contains(l.Text, "advisory")
		})
	}
	switch {
	case r.turns > 0:
	case hasPrefix(c.name, "Begin", "Commit", "Transaction", "RunInTx"):
		r.lastLock, r.unseenLock = token.NoPos, token.NoPos
	case isDriverMethod(c.name) && slices.ContainsFunc(c.args, locks):
		r.lastLock = c.at
	}
}

// queued returns the statements of a batch whose text is most like one that the server got.
func (r *run) queued(batch value, sql string) (chains [][]call) {
	words, best := strings.Fields(sql), 0
	h := r.historyFor(batch)
	if h == nil {
		return nil
	}
	for _, c := range h.calls {
		if c.name != "Queue" || len(c.args) == 0 {
			continue
		}
		own, common := strings.Fields(textOf(c.args[0].value)), 0
		for common < min(len(own), len(words)) && own[common] == words[common] {
			common++
		}
		if common > best {
			best, chains = common, nil
		}
		if common == best {
			chains = append(chains, []call{c})
		}
	}
	return chains
}

// keysIn returns the key of each row that a statement is given, or nil if they are not found.
func (r *run) keysIn(chain []call, s Statement) (keys [][]value) {
	var columns [][]value
	rows := 1
	for _, column := range s.Key {
		values := r.byPosition(chain, column, s)
		if values == nil {
			values = r.byName(chain, normal(column.Name), s.TakesList)
		}
		if last := chain[len(chain)-1]; values == nil && len(s.Key) == 1 && len(last.args) == 2 && hasPrefix(last.name, "First", "Take", "Find", "Delete") {
			values = []value{last.args[1].value} // GORM's way to give the primary key
		}
		if values == nil && column.Argument == 0 {
			values = []value{integer(0)} // a constant of the SQL
		}
		if len(values) == 0 {
			return nil
		}
		columns, rows = append(columns, values), max(rows, len(values))
	}
	for i := range min(rows, maxItems) {
		var key []value
		for _, values := range columns {
			key = append(key, values[min(i, len(values)-1)])
		}
		keys = append(keys, key)
	}
	return keys
}

// parameters returns what the last call that has a whole statement passes after it.
func (r *run) parameters(chain []call) (sql *sqlText, args []argument, found bool) {
	isPrepared := false
	for _, c := range chain {
		all := slices.DeleteFunc(slices.Clone(r.spreadOut(c.args)), func(arg argument) bool {
			mode, isExternal := arg.value.(external)
			return isExternal && strings.HasPrefix(mode.name, "QueryExecMode")
		})
		i := slices.IndexFunc(all, func(arg argument) bool { return r.sqlOf(textOf(arg.value)).isStatement() })
		isDriver := hasPrefix(c.name, "Exec", "Query", "Queue", "MustExec", "Raw")
		switch {
		case i >= 0:
			sql, args, found = r.sqlOf(textOf(all[i].value)), all[i+1:], true
		case isDriver && len(all) > 0:
			if r.isContext(all[0].value) || strings.HasSuffix(c.name, "Context") {
				all = all[1:]
			}
			if !isPrepared && len(all) > 0 && !found {
				sql, all = &sqlText{}, all[1:]
			}
			if len(all) > 0 {
				args, found = all, true
			}
		}
		isPrepared = isPrepared || strings.Contains(c.name, "Prepare") || strings.HasPrefix(c.name, "Stmt")
	}
	if sql == nil {
		sql = &sqlText{}
	}
	return sql, args, found
}

// isContext tells a driver call's first argument from a statement. A program may have a context type of its own.
func (r *run) isContext(v value) bool {
	shape := r.shapeOf(typeOf(v))
	if _, isInterface := shape.expr.(*ast.InterfaceType); isInterface || shape.isStruct() || shape.importPath != "" {
		return true
	}
	s, isSymbol := v.(*symbol)
	return isSymbol && (strings.HasPrefix(s.op, "context.") || s.typ.expr == nil && s.origin != computed)
}

func (r *run) byPosition(chain []call, column Column, s Statement) []value {
	sql, args, found := r.parameters(chain)
	n := column.Argument
	if n < 0 || sql.names != nil && sql.placeholderFor(normal(column.Name)) > 0 {
		n = sql.placeholderFor(normal(column.Name))
	}
	if found && len(args) == 1 && 0 < n && n <= len(sql.names) {
		return r.named(args[0].value, normal(sql.names[n-1]), s.TakesList)
	}
	if !found || n <= 0 || n > len(args) || isSpread(args[len(args)-1].value) {
		return nil
	}
	first := args[n-1]
	if column.InArray {
		return r.valuesOf(r.asList(first.value))
	}
	values := []value{first.value}
	for i, arg := range args[n:] {
		if s.TakesList && arg.at == first.at && first.at.IsValid() && (i+1)%max(1, s.RowWidth) == 0 {
			values = append(values, arg.value)
		}
	}
	return values
}

// takeConditions are the methods of ORMs in which a column's name is followed by its value, and not by more names.
var takeConditions = []string{"Where", "Or", "First", "Take", "Last", "Find", "Delete"}

// byName looks through what an ORM is given: first its conditions, and then its structs and maps.
func (r *run) byName(chain []call, column string, takesList bool) []value {
	for _, c := range slices.Backward(chain) {
		args := r.spreadOut(c.args)
		i := slices.IndexFunc(args, func(arg argument) bool { return textOf(arg.value) != "" })
		if i < 0 || hasPrefix(c.name, "Update", "Set") {
			continue
		}
		sql := r.sqlOf(textOf(args[i].value))
		n := sql.placeholderFor(column)
		if len(sql.lexemes) == 1 && normal(sql.lexemes[0].Text) == column && slices.Contains(takeConditions, c.name) {
			n = 1 // as in Where("id", id)
		}
		if n > 0 && i+n < len(args) && !isSpread(args[i+n].value) {
			return []value{args[i+n].value}
		}
	}
	for _, c := range chain {
		for _, arg := range c.args {
			if values := r.named(arg.value, column, takesList); values != nil {
				return values
			}
		}
	}
	return nil
}

// named returns a column's value in a struct or a map, or in each of a slice of them.
func (r *run) named(v value, column string, takesList bool) (values []value) {
	if !r.isList(v) {
		if one := r.columnIn(v, column); one != nil {
			return []value{one}
		}
		return nil
	}
	for _, item := range r.valuesOf(r.asList(v)) {
		if one := r.columnIn(item, column); one != nil && takesList {
			values = append(values, one)
		}
	}
	return values
}

func (r *run) columnIn(v value, column string) value {
	return r.through(v, func(v value) value {
		switch v := r.deref(v).(type) {
		case *choice:
			if r.step() {
				return r.columnIn(v, column)
			}
		case *mapping:
			if i := slices.IndexFunc(v.keys, func(key value) bool { return normal(textOf(key)) == column }); i >= 0 {
				return r.read(v.cells[i])
			}
		case *record, *symbol:
			if path := r.pathTo(typeOf(v), func(f field) bool { return f.column == column }, 0); path != nil {
				return r.field(v, path[len(path)-1].name)
			}
			// gorm.Model brings the ID.
			if column == "id" && r.pathTo(typeOf(v), func(f field) bool { return f.embedded && f.name == "Model" }, 0) != nil {
				return r.field(v, "ID")
			}
		}
		return nil
	})
}
