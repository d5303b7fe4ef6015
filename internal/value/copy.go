package value

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// CopiedRows reads the whole rows at the start of a COPY's data. typeNames has pg_type's name for each column.
func CopiedRows(format string, data []byte, typeNames []string) (rows [][]Value) {
	if format == "binary" {
		return binaryRows(data, typeNames)
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	var records [][]string
	null := `\N`
	switch format {
	case "csv":
		records, _ = csv.NewReader(bytes.NewReader(data)).ReadAll() // Data that is cut within quotes names no rows.
		null = ""
	case "text":
		for line := range strings.Lines(string(data)) {
			records = append(records, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
		}
	}
	for _, record := range records {
		row := make([]Value, len(typeNames))
		if len(record) != len(row) || record[0] == `\.` {
			break
		}
		for i, field := range record {
			if field == null {
				row[i].State = Null
			} else if format == "csv" || !strings.Contains(field, `\`) { // One with an escape stays unknown.
				row[i] = Of(field)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func binaryRows(data []byte, typeNames []string) (rows [][]Value) {
	const headerSize, countSize, lengthSize = 19, 2, 4
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	for data = data[min(len(data), headerSize):]; len(data) >= countSize && int(binary.BigEndian.Uint16(data)) == len(typeNames); {
		data = data[countSize:]
		row := make([]Value, len(typeNames))
		for i, name := range typeNames {
			if len(data) < lengthSize {
				return rows
			}
			length := int(int32(binary.BigEndian.Uint32(data)))
			switch t, isKnown := types.TypeForName(name); {
			case length < 0:
				row[i].State, length = Null, 0
			case length > len(data)-lengthSize:
				return rows
			case isKnown:
				row[i] = Decode(t.OID, true, data[lengthSize:lengthSize+length])
			}
			data = data[lengthSize+length:]
		}
		rows = append(rows, row)
	}
	return rows
}
