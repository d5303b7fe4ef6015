package value

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Canonical returns the one spelling of a value of the type that pg_type calls
// typeName. Text that it does not understand is returned as it is.
func Canonical(typeName, text string) string {
	switch typeName {
	case "int2", "int4", "int8", "oid", "numeric", "float4", "float8":
		return number(text)
	case "uuid":
		return uuid(text)
	case "bool":
		return boolean(text)
	case "bpchar":
		return strings.TrimRight(text, " ")
	case "citext", "macaddr":
		return strings.ToLower(text)
	case "bytea":
		if strings.HasPrefix(text, `\x`) {
			return strings.ToLower(text)
		}
		return `\x` + hex.EncodeToString([]byte(text))
	case "date", "timestamp", "timestamptz":
		return moment(typeName, text)
	case "time":
		if t, err := time.Parse(time.TimeOnly, text); err == nil {
			return t.Format("15:04:05.999999")
		}
	case "inet", "cidr":
		if prefix, err := netip.ParsePrefix(text); err == nil && prefix.IsSingleIP() {
			return prefix.Addr().String()
		}
	}
	return text
}

func number(text string) string {
	if text == "" || text == "0" || text[0] > '0' && text[0] <= '9' && !strings.ContainsAny(text, ".eE ") {
		return text
	}
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && (len(text) < 16 || strings.ContainsAny(text, "eE")) {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	if strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func uuid(text string) string {
	var id pgtype.UUID
	if len(text) != 36 && id.Scan(strings.Trim(text, "{}")) == nil {
		return id.String()
	}
	return strings.ToLower(text)
}

func boolean(text string) string {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "on", "1":
		return "t"
	case "f", "false", "n", "no", "off", "0":
		return "f"
	}
	return text
}

var momentLayouts = []string{
	"2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07:00:00",
	time.DateTime, "2006-01-02 15:04", time.DateOnly,
}

// moment reads a time without a zone as UTC, since the session's zone is not known.
func moment(typeName, text string) string {
	spaced := strings.Replace(text, "T", " ", 1)
	for _, layout := range momentLayouts {
		t, err := time.Parse(layout, spaced)
		switch {
		case err != nil:
			continue
		case typeName == "date":
			return t.Format(time.DateOnly)
		case typeName == "timestamp":
			return t.Format("2006-01-02 15:04:05.999999")
		}
		return t.UTC().Format("2006-01-02 15:04:05.999999") + "+00"
	}
	return text
}
