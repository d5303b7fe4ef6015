package wire

import "github.com/jackc/pgx/v5/pgproto3"

// A command is the SQL command that the server is replying to. A request sent by
// the simple protocol may hold several.
type command struct {
	// request is the one that the observer was last told to start, until it ends.
	request *Request
	// begun is set once the observer has been asked about the result set, if there is one.
	begun, wantsRows bool

	columns []Column
	// describes is the portal whose description is in columns, if any.
	describes   *portal
	description pgproto3.RowDescription
	values      [][]byte
	texts       interner
}

func (c *command) end() {
	c.begun, c.wantsRows = false, false
}

// decodeColumns never returns nil, as a result set may have no columns.
func (c *command) decodeColumns(body []byte) []Column {
	if c.columns == nil {
		c.columns = []Column{}
	}
	c.columns, c.describes = c.columns[:0], nil
	err := c.description.Decode(body)
	if err != nil {
		return c.columns // The driver will close the connection.
	}
	for i := range c.description.Fields {
		field := &c.description.Fields[i]
		c.columns = append(c.columns, Column{
			Name:   c.texts.of(field.Name),
			Table:  field.TableOID,
			Number: field.TableAttributeNumber,
			Type:   field.DataTypeOID,
			Binary: field.Format == pgproto3.BinaryFormat,
		})
		field.Name = nil // It points into the message.
	}
	return c.columns
}

// columnsOf returns nil for a portal that has no result set, or was never described.
func (c *command) columnsOf(executed *portal) []Column {
	switch {
	case executed == nil:
		return nil
	case c.describes == executed:
		return c.columns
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

func (c *command) decodeRow(message fields) [][]byte {
	c.values = c.values[:0]
	for range message.count(4) {
		c.values = append(c.values, message.value())
	}
	return c.values
}

// An interner saves allocating the same column names and command tags over and over.
type interner map[string]string

const maxTexts = 1024

func (t *interner) of(text []byte) string {
	if known, ok := (*t)[string(text)]; ok {
		return known
	}
	if *t == nil || len(*t) == maxTexts {
		*t = interner{}
	}
	made := string(text)
	(*t)[made] = made
	return made
}
