package parser

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func compound(kind ExprKind, text string, args ...*Expr) *Expr {
	active := kind == Call || slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Active })
	return &Expr{Kind: kind, Text: text, Args: args, Active: active}
}

func (r *reader) exprs(nodes []*pg.Node) []*Expr {
	out := make([]*Expr, len(nodes))
	for i, n := range nodes {
		out[i] = r.expr(n)
	}
	return out
}

// absent stands for a clause that was not written.
var absent = &Expr{Kind: Null}

func (r *reader) expr(node *pg.Node) *Expr {
	r.size++
	switch n := node.GetNode().(type) {
	case nil:
		return absent
	case *pg.Node_AConst:
		return constant(n.AConst)
	case *pg.Node_ParamRef:
		return &Expr{Kind: Param, Index: int(n.ParamRef.Number)}
	case *pg.Node_ColumnRef:
		name := qualified(n.ColumnRef.Fields)
		if name.Name == "" {
			return &Expr{Kind: Star, Qualifier: name.Schema}
		}
		return &Expr{Kind: Column, Qualifier: name.Schema, Text: name.Name}
	case *pg.Node_SqlvalueFunction:
		return &Expr{Kind: Call, Qualifier: "pg_catalog", Text: valueFunction(n.SqlvalueFunction.Op)}
	case *pg.Node_SetToDefault:
		return &Expr{Kind: Default}
	case *pg.Node_AExpr:
		return r.operator(n.AExpr)
	case *pg.Node_BoolExpr:
		return compound(Operator, booleanOperators[n.BoolExpr.Boolop], r.exprs(n.BoolExpr.Args)...)
	case *pg.Node_NullTest:
		return negatedIf(n.NullTest.Nulltesttype == pg.NullTestType_IS_NOT_NULL, compound(Operator, IsNull, r.expr(n.NullTest.Arg)))
	case *pg.Node_FuncCall:
		return r.call(n.FuncCall)
	case *pg.Node_TypeCast:
		if len(n.TypeCast.TypeName.ArrayBounds) > 0 {
			return r.expr(n.TypeCast.Arg)
		}
		cast := compound(Cast, qualified(n.TypeCast.TypeName.Names).Name, r.expr(n.TypeCast.Arg))
		if modifiers := n.TypeCast.TypeName.Typmods; len(modifiers) > 0 {
			cast.Index = int(modifiers[0].GetAConst().GetIval().GetIval())
		}
		return cast
	case *pg.Node_CollateClause:
		return r.expr(n.CollateClause.Arg)
	case *pg.Node_AArrayExpr:
		return compound(Array, "", r.exprs(n.AArrayExpr.Elements)...)
	case *pg.Node_RowExpr:
		return compound(Row, "", r.exprs(n.RowExpr.Args)...)
	case *pg.Node_CoalesceExpr:
		return compound(Operator, Coalesce, r.exprs(n.CoalesceExpr.Args)...)
	case *pg.Node_MinMaxExpr:
		if n.MinMaxExpr.Op == pg.MinMaxOp_IS_LEAST {
			return compound(Operator, Least, r.exprs(n.MinMaxExpr.Args)...)
		}
		return compound(Operator, Greatest, r.exprs(n.MinMaxExpr.Args)...)
	case *pg.Node_CaseExpr:
		return r.choice(n.CaseExpr)
	case *pg.Node_SubLink:
		return r.subquery(n.SubLink)
	case *pg.Node_AIndirection:
		if steps := n.AIndirection.Indirection; len(steps) == 1 && steps[0].GetAIndices() != nil && !steps[0].GetAIndices().IsSlice {
			return compound(Element, "", r.expr(n.AIndirection.Arg), r.expr(steps[0].GetAIndices().Uidx))
		}
	}
	return compound(Opaque, "", r.parts(node.ProtoReflect(), nil)...)
}

// valueFunction names a function that is written without parentheses, such as CURRENT_DATE.
func valueFunction(op pg.SQLValueFunctionOp) string {
	switch name := strings.ToLower(op.String()); {
	case strings.Contains(name, "timestamp"):
		return "now"
	case strings.Contains(name, "date"), strings.Contains(name, "time"):
		return "current_date"
	}
	return "current_user"
}

// decimal respells an integer that is written as 0xFF or 1_000.
func decimal(number string) string {
	if n, ok := new(big.Int).SetString(number, 0); ok && strings.ContainsAny(number, "xXoObB") {
		return n.String()
	}
	return strings.ReplaceAll(number, "_", "")
}

// IsBoolean reports whether a String is TRUE or FALSE.
func (e *Expr) IsBoolean() bool { return e.Kind == String && e.Qualifier == "bool" }

// Spelling writes an expression roughly, but the same way each time, and whatever casts the server has added.
func Spelling(e *Expr) string {
	if e.Kind == Cast {
		return Spelling(e.Args[0])
	}
	if len(e.Args) == 0 {
		return e.Text
	}
	parts := make([]string, len(e.Args))
	for i, arg := range e.Args {
		parts[i] = Spelling(arg)
	}
	return e.Text + "(" + strings.Join(parts, " ") + ")"
}

// Columns returns the names of those that an expression reads, outside its subqueries.
func Columns(e *Expr) (names []string) {
	if e.Kind == Column {
		return []string{e.Text}
	}
	for _, arg := range e.Args {
		names = append(names, Columns(arg)...)
	}
	return names
}

// parts finds the expressions inside a node of any other type.
func (r *reader) parts(message protoreflect.Message, found []*Expr) []*Expr {
	visit := func(child protoreflect.Message) {
		if node, ok := child.Interface().(*pg.Node); ok {
			found = append(found, r.expr(node))
		} else {
			found = r.parts(child, found)
		}
	}
	message.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				visit(v.List().Get(i).Message())
			}
		default:
			visit(v.Message())
		}
		return true
	})
	return found
}

var booleanOperators = map[pg.BoolExprType]string{
	pg.BoolExprType_AND_EXPR: And, pg.BoolExprType_OR_EXPR: Or, pg.BoolExprType_NOT_EXPR: Not,
}

func negatedIf(negate bool, e *Expr) *Expr {
	if negate {
		return compound(Operator, Not, e)
	}
	return e
}

func constant(n *pg.A_Const) *Expr {
	switch place := int(n.Location) + 1; {
	case n.Isnull:
		return &Expr{Kind: Null}
	case n.GetIval() != nil:
		return &Expr{Kind: Number, Index: place, Text: strconv.Itoa(int(n.GetIval().Ival))}
	case n.GetFval() != nil:
		return &Expr{Kind: Number, Index: place, Text: decimal(n.GetFval().Fval)}
	case n.GetBoolval() != nil:
		return &Expr{Kind: String, Qualifier: "bool", Text: strconv.FormatBool(n.GetBoolval().Boolval)[:1]}
	case n.GetSval() != nil:
		return &Expr{Kind: String, Index: place, Text: n.GetSval().Sval}
	}
	return &Expr{}
}

func (r *reader) operator(n *pg.A_Expr) *Expr {
	symbol := qualified(n.Name).Name
	left := r.expr(n.Lexpr)
	if list := n.Rexpr.GetList(); list != nil {
		items := compound(Array, "", r.exprs(list.Items)...)
		if n.Kind == pg.A_Expr_Kind_AEXPR_IN {
			return negatedIf(symbol != "=", compound(In, "", left, items))
		}
		return compound(Opaque, "", left, items)
	}
	right := r.expr(n.Rexpr)
	switch {
	case n.Kind == pg.A_Expr_Kind_AEXPR_OP && n.Lexpr != nil:
		return compound(Operator, symbol, left, right)
	case n.Kind == pg.A_Expr_Kind_AEXPR_NULLIF:
		return compound(Operator, NullIf, left, right)
	case n.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY && symbol == "=":
		return compound(In, "", left, right)
	case n.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT, n.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negatedIf(n.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT, compound(Operator, IsDistinct, left, right))
	}
	return compound(Opaque, "", left, right)
}

func (r *reader) choice(n *pg.CaseExpr) *Expr {
	// The subject stands in each condition, so nested ones would double the tree with each level.
	const maxRepeatedSize = 64
	var args []*Expr
	before := r.size
	subject := r.expr(n.Arg)
	subjectSize := r.size - before
	for _, node := range n.Args {
		when := node.GetCaseWhen()
		condition := r.expr(when.Expr)
		if n.Arg != nil {
			condition = compound(Operator, "=", subject, condition)
		}
		args = append(args, condition, r.expr(when.Result))
		if subjectSize > maxRepeatedSize {
			subject = &Expr{}
		} else {
			r.size += subjectSize
		}
	}
	return compound(Case, "", append(args, r.expr(n.Defresult))...)
}

func (r *reader) subquery(n *pg.SubLink) *Expr {
	tested := r.expr(n.Testexpr)
	e := &Expr{Kind: Gather, Active: true, Query: r.query(n.Subselect, 0)}
	switch symbol := qualified(n.OperName).Name; {
	case n.SubLinkType == pg.SubLinkType_EXPR_SUBLINK:
		e.Kind = Subquery
		return e
	case n.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK:
		return e
	case n.SubLinkType == pg.SubLinkType_ANY_SUBLINK && (symbol == "" || symbol == "="):
		return compound(In, "", tested, e)
	}
	return compound(Opaque, "", tested, e)
}

func (r *reader) call(n *pg.FuncCall) *Expr {
	name := qualified(n.Funcname)
	e := &Expr{Kind: Call, Active: true, Qualifier: name.Schema, Text: name.Name}
	for i, arg := range n.Args {
		if named := arg.GetNamedArgExpr(); named != nil {
			if e.ArgNames == nil {
				e.ArgNames = make([]string, len(n.Args))
			}
			e.ArgNames[i], arg = named.Name, named.Arg
		}
		e.Args = append(e.Args, r.expr(arg))
	}
	if n.FuncVariadic {
		e.Index = len(e.Args)
	}
	if n.Over != nil && name.Schema == "" {
		e.Qualifier, name.Schema = "pg_catalog", "pg_catalog" // No window function has a body.
	}
	r.Draws = r.Draws || generators[name.Name] || seeds[name.Name]
	switch {
	case !IsBuiltin(name):
		r.Locks = true
		if !slices.Contains(r.Functions, name) {
			r.Functions = append(r.Functions, name)
		}
	case strings.Contains(name.Name, "advisory"):
		r.Locks = true
	case name.Name == "nextval", name.Name == "setval":
		r.UsesSequence = true
	case name.Name == "set_config" && len(e.Args) == 3:
		r.Configures = true
		r.addSetting(Setting{Name: e.Args[0], Value: e.Args[1], Local: e.Args[2]})
	case aggregates[name.Name] && n.Over == nil:
		r.sawAggregate = true
	}
	return e
}
