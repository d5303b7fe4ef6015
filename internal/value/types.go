package value

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
)

// A Type is a family of SQL types whose values compare in one way.
type Type uint8

// The types.
const (
	// Untyped is a string constant, or an argument whose type the driver left to the server.
	Untyped Type = iota
	Numeric
	Boolean
	Text
	Bpchar
	Citext
	UUID
	Bytea
	Date
	Timestamp
	Timestamptz
	// UserDefined may be an enum, or a domain over any type.
	UserDefined
	// Opaque has equal values that [Canonical] does not spell alike, as interval does.
	Opaque
)

// typeNames has a name that [Canonical] knows each type by.
var typeNames = [Opaque + 1]string{
	Numeric: "numeric", Boolean: "bool", Bpchar: "bpchar", Citext: "citext", UUID: "uuid", Bytea: "bytea",
	Date: "date", Timestamp: "timestamp", Timestamptz: "timestamptz",
}

// TypeNamed returns the family of the type that pg_type calls name.
func TypeNamed(name string) Type {
	switch name {
	case "int2", "int4", "int8", "oid", "float4", "float8":
		return Numeric
	case "text", "varchar", "name", "char":
		return Text
	case "interval", "time", "timetz", "jsonb", "money", "inet", "cidr", "macaddr", "regclass":
		return Opaque
	case "", "anyelement", "anycompatible":
		return Untyped
	}
	for t, known := range typeNames {
		if name == known {
			return Type(t)
		}
	}
	if strings.HasPrefix(name, "_") || strings.HasSuffix(name, "range") {
		return Opaque
	}
	return UserDefined
}

func typeOfOID(oid uint32) Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return Numeric
	case pgtype.BoolOID:
		return Boolean
	case pgtype.TextOID, pgtype.VarcharOID:
		return Text
	}
	return Untyped
}

// As returns the value as one of a type. Untyped leaves it as it is.
func (v Value) As(t Type) Value {
	if t != Untyped {
		v.Type = t
	}
	return v
}

// Cast converts a known value to the type that pg_type calls name. length is 0 if the type has none.
func (v Value) Cast(name string, length int) Value {
	to, isInteger := TypeNamed(name), name == "int2" || name == "int4" || name == "int8"
	holds, _ := v.Truth()
	switch {
	case v.Type == Boolean && to == Text:
		v.Text = strconv.FormatBool(holds)
	case v.Type == Boolean && isInteger:
		v.Text = map[bool]string{false: "0", true: "1"}[holds]
	case isInteger, to == UUID, to == Boolean:
		v.Text = Canonical(name, v.Text)
	}
	if to == Numeric && (isInteger || length > 0) && strings.Contains(v.Text, ".") {
		return Value{} // It may be rounded.
	}
	if (to == Text || to == Bpchar) && length > 0 && utf8.RuneCountInString(v.Text) > length {
		v.Text = string([]rune(v.Text)[:length])
	}
	return v
}

// commonType is the type in which the server compares two values, or Untyped if that is not known.
func commonType(a, b Value) Type {
	switch {
	case a.Type == Untyped:
		return b.Type
	case b.Type == Untyped, a.Type == b.Type:
		return a.Type
	case a.Type == Opaque, b.Type == Opaque, a.Type.isMoment(), b.Type.isMoment():
		return Opaque
	}
	return Untyped
}

func (t Type) isMoment() bool { return t == Date || t == Timestamp || t == Timestamptz }

// Equal reports whether two known values are equal, and whether that is sure.
func Equal(a, b Value) (equal, sure bool) {
	if a.Text == b.Text {
		return true, true
	}
	equalAs := func(t Type) bool { return Canonical(typeNames[t], a.Text) == Canonical(typeNames[t], b.Text) }
	switch t := commonType(a, b); t {
	case Untyped, UserDefined:
		return false, !equalAs(Numeric) && !equalAs(Boolean)
	case Opaque:
		return false, false
	default:
		equal = equalAs(t)
		return equal, equal || !t.isMoment() || isISO(a.Text) && isISO(b.Text) // not 'today'
	}
}

// Order compares two known values. When a collation, an enum or an unknown type has
// the last word it is not sure, but is still the same for the same values.
func Order(a, b Value) (order int, sure bool) {
	equal, sure := Equal(a, b)
	if equal {
		return 0, true
	}
	t := commonType(a, b)
	x, y := Canonical(typeNames[t], a.Text), Canonical(typeNames[t], b.Text)
	switch t {
	case Numeric:
		return Compare(x, y), looksNumeric(x) && looksNumeric(y)
	case Text, Bpchar, Citext:
		return strings.Compare(x, y), collatesByBytes(x + y)
	case Untyped:
		order = Compare(x, y)
		return order, sure && order == strings.Compare(x, y) && collatesByBytes(x+y)
	case UserDefined, Opaque:
		return Compare(x, y), false
	default:
		return strings.Compare(x, y), sure
	}
}

func isISO(moment string) bool {
	_, err := time.Parse(time.DateOnly, moment[:min(len(moment), len(time.DateOnly))])
	return err == nil
}

// collatesByBytes reports whether a text has only digits and letters of one case,
// which the usual collations order alike.
func collatesByBytes(text string) bool {
	return strings.Trim(text, "0123456789abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}
