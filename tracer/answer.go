package tracer

import "github.com/jackc/pgx/v5/pgproto3"

// An answer is the state of the command that the server is replying to. Its
// buffers serve one command after another.
type answer struct {
	// request is the one that the observer was last told to start, until it ends.
	request          *Request
	begun, wantsRows bool

	columns []Column
	// describes is the portal whose description is in columns, if any.
	describes   *portal
	description pgproto3.RowDescription
	values      [][]byte
	texts       texts
}

func (a *answer) endCommand() {
	a.begun, a.wantsRows = false, false
}

// decodeColumns never returns nil, as an answer may have no columns.
func (a *answer) decodeColumns(body []byte) []Column {
	if a.columns == nil {
		a.columns = []Column{}
	}
	a.columns, a.describes = a.columns[:0], nil
	if a.description.Decode(body) != nil {
		return a.columns // pgx will close the connection.
	}
	for i := range a.description.Fields {
		field := &a.description.Fields[i]
		a.columns = append(a.columns, Column{
			Name:   a.texts.of(field.Name),
			Table:  field.TableOID,
			Number: field.TableAttributeNumber,
			Type:   field.DataTypeOID,
			Binary: field.Format == pgproto3.BinaryFormat,
		})
		field.Name = nil
	}
	return a.columns
}

// columnsOf returns nil for a portal that has no answer, or was never described.
func (a *answer) columnsOf(executed *portal) []Column {
	switch {
	case executed == nil:
		return nil
	case a.describes == executed:
		return a.columns
	case executed.statement == nil || executed.statement.columns == nil:
		return nil
	}
	// A statement's description always says text. Bind has the real formats.
	columns := executed.statement.columns
	for i := range columns {
		columns[i].Binary = executed.resultFormats.isBinary(i)
	}
	return columns
}

func (a *answer) decodeRow(message fields) [][]byte {
	a.values = a.values[:0]
	for range message.count(4) {
		a.values = append(a.values, message.value())
	}
	return a.values
}

// texts saves allocating the same column names and command tags over and over.
type texts map[string]string

const maxTexts = 1024

func (t *texts) of(text []byte) string {
	if known, ok := (*t)[string(text)]; ok {
		return known
	}
	if *t == nil || len(*t) == maxTexts {
		*t = texts{}
	}
	made := string(text)
	(*t)[made] = made
	return made
}
