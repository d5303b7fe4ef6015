package value

import (
	"net/netip"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

func TestOneSpelling(t *testing.T) {
	noon := time.Date(2030, 1, 2, 12, 0, 0, 500_000_000, time.UTC)
	var price pgtype.Numeric
	if err := price.Scan("1.50"); err != nil {
		t.Fatal(err)
	}
	types := pgtype.NewMap()
	for _, c := range []struct {
		typeName string
		value    any
		literals []string
	}{
		{"int2", 7, []string{"7", " 07", "+7"}},
		{"int4", -7, []string{"-7"}},
		{"int8", int64(1) << 60, []string{"1152921504606846976"}},
		{"numeric", price, []string{"1.5", "1.500", "15e-1"}},
		{"float8", 0.25, []string{".25"}},
		{"bool", true, []string{"t", "TRUE", "on"}},
		{"text", "A b", []string{"A b"}},
		{"bpchar", "a  ", []string{"a"}},
		{"bytea", []byte("hi"), []string{"hi", `\x6869`}},
		{"uuid", [16]byte{15: 0xab}, []string{"00000000-0000-0000-0000-0000000000AB", "000000000000000000000000000000ab"}},
		{"date", noon, []string{"2030-01-02", "2030-01-02 12:00:00Z"}},
		{"timestamp", noon, []string{"2030-01-02T12:00:00.50"}},
		{"timestamptz", noon, []string{"2030-01-02 14:00:00.5+02", "2030-01-02T17:30:00.5+05:30"}},
		{"time", noon, []string{"12:00:00.5"}},
		{"inet", netip.MustParsePrefix("10.0.0.1/32"), []string{"10.0.0.1"}},
	} {
		dataType, _ := types.TypeForName(c.typeName)
		data, err := types.Encode(dataType.OID, pgtype.BinaryFormatCode, c.value, nil)
		if err != nil {
			t.Fatal(err)
		}
		decoded := Decode(dataType.OID, true, data)
		for _, literal := range c.literals {
			if got, want := Canonical(c.typeName, literal), Canonical(c.typeName, decoded.Text); got != want || decoded.State != Known {
				t.Errorf("%s: the literal %q is %q, but in binary it is %q", c.typeName, literal, got, want)
			}
		}
	}
}

func TestWhatCannotBeDecodedIsUnknown(t *testing.T) {
	for _, oid := range []uint32{pgtype.Int8OID, pgtype.UUIDOID, pgtype.Int4ArrayOID, 999_999} {
		if v := Decode(oid, true, []byte{1, 2, 3}); v.State != Unknown {
			t.Errorf("type %d gave %+v", oid, v)
		}
	}
}

func TestElements(t *testing.T) {
	got, ok := Of(`{a,"b,c",NULL}`).Elements()
	if !ok || len(got) != 3 || got[1].Text != "b,c" || got[2].State != Null {
		t.Errorf("got %+v", got)
	}
	if _, ok := Of("a").Elements(); ok {
		t.Error("a plain text was taken for an array")
	}
}

func TestCompare(t *testing.T) {
	for _, pair := range [][2]string{
		{"9", "10"}, {"-10", "-9"}, {"9007199254740992", "9007199254740993"}, {"a10", "a9"}, {"1\x009", "1\x0010"}, {"2030-01-09", "2030-01-10"},
	} {
		if Compare(pair[0], pair[1]) >= 0 || Compare(pair[1], pair[0]) <= 0 || Compare(pair[0], pair[0]) != 0 {
			t.Errorf("%q does not come before %q", pair[0], pair[1])
		}
	}
}
