package value

import (
	"encoding/binary"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// A pgtype.Map caches plans and is not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// Decode reads a value off the wire. A binary value of a type that pgx does not
// know comes back unknown.
func Decode(oid uint32, isBinary bool, data []byte) Value {
	return decode(oid, isBinary, data).As(typeOfOID(oid))
}

func decode(oid uint32, isBinary bool, data []byte) Value {
	switch {
	case data == nil:
		return Value{State: Null}
	case !isBinary, oid == pgtype.TextOID, oid == pgtype.VarcharOID:
		return Of(string(data))
	// Most keys are integers, and a trip through the codecs would double a statement's cost.
	case oid == pgtype.Int8OID && len(data) == 8:
		return Of(strconv.FormatInt(int64(binary.BigEndian.Uint64(data)), 10))
	case oid == pgtype.Int4OID && len(data) == 4:
		return Int(int(int32(binary.BigEndian.Uint32(data))))
	}
	return decodeBinary(oid, data)
}

func decodeBinary(oid uint32, data []byte) Value {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	t, ok := types.TypeForOID(oid)
	if !ok {
		return Value{}
	}
	decoded, err := t.Codec.DecodeValue(types, oid, pgtype.BinaryFormatCode, data)
	if err != nil {
		return Value{}
	}
	text, err := types.Encode(oid, pgtype.TextFormatCode, decoded, []byte{})
	if err != nil {
		return Value{}
	}
	return Of(string(text))
}

// Elements returns the elements of an array, if it is known to be one.
func (v Value) Elements() (elements []Value, ok bool) {
	switch {
	case v.elements != nil:
		return *v.elements, true
	case v.State != Known:
		return nil, v.State == Null
	}
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	var texts pgtype.FlatArray[pgtype.Text]
	if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(v.Text), &texts); err != nil {
		return nil, false
	}
	elements = make([]Value, len(texts))
	for i, text := range texts {
		elements[i] = Value{State: Null}
		if text.Valid {
			elements[i] = Value{State: Known, Text: text.String, Argument: v.Argument}
		}
	}
	return elements, true
}

// Range reads a range. Its ends are canonical, and are empty where it has none.
func (v Value) Range(elementType string) (ends [2]string, inclusive [2]bool, ok bool) {
	const unusedOID = 1
	types := pgtype.NewMap()
	text, _ := types.TypeForOID(pgtype.TextOID)
	types.RegisterType(&pgtype.Type{Name: "textrange", OID: unusedOID, Codec: &pgtype.RangeCodec{ElementType: text}})
	var r pgtype.Range[pgtype.Text]
	if v.State != Known || types.Scan(unusedOID, pgtype.TextFormatCode, []byte(v.Text), &r) != nil || r.LowerType == pgtype.Empty {
		return ends, inclusive, false
	}
	return [2]string{Canonical(elementType, r.Lower.String), Canonical(elementType, r.Upper.String)},
		[2]bool{r.LowerType == pgtype.Inclusive, r.UpperType == pgtype.Inclusive}, true
}
