package pgsink

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/expr/types"
)

// copyIsInsert asks whether COPY would do to a table what the insert of JSON
// does. It passes over rules, and is refused by views and under row security.
// It would parse a string for a json column, and a domain may hide one.
const copyIsInsert = `SELECT relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity AND NOT EXISTS (
	SELECT FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
	WHERE attrelid = pg_class.oid AND attname = ANY ($2::text[]) AND (typtype = 'd' OR atttypid IN ('json'::regtype, 'jsonb'::regtype))
) FROM pg_class WHERE oid = $1::text::regclass`

// chooseCopy has flat rows appended by COPY where it can, which takes the server a fraction of the time.
func (w *Writer) chooseCopy(ctx context.Context, table string) error {
	if slices.ContainsFunc(w.schema, func(field types.Field) bool { return field.Type.IsNested() }) {
		return nil
	}
	var same bool
	err := w.conn.QueryRow(ctx, copyIsInsert, table, w.schema.Names()).Scan(&same)
	if same {
		w.copy = "COPY " + table + " (" + join(w.schema.Names(), "%s", ", ") + ") FROM STDIN"
	}
	return err
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (w *Writer) sendCopy(ctx context.Context, tx pgx.Tx, rows []types.Row) error {
	text := make([]byte, 0, 16*len(rows)*len(w.schema))
	for _, row := range rows {
		for i := range row {
			switch value := &row[i]; {
			case value.IsNull():
				text = append(text, `\N`...)
			case value.Type() == types.String:
				text = append(text, copyEscapes.Replace(value.Text())...)
			case value.Type() == types.Bytes:
				text = hex.AppendEncode(append(text, `\\x`...), value.Bytes())
			default:
				text = append(text, value.Text()...)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	_, err := tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(text), w.copy)
	return err
}
