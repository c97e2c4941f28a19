package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Flink's CSV format knows no header, fails on a blank line and cannot tell ""
// from NULL. So a program reads and writes lines, and does the rest in SQL.

// Layout is a header line, and the files that have it.
type Layout struct {
	Columns []string
	Files   []string
}

// HeaderQuery finds the header of each file of a CSV source.
type HeaderQuery struct {
	Source string
	Format connectors.CSV
	// Columns are those that a header must name.
	Columns []string
	// Setup declares the table that SQL reads. SQL gives each file's path, one of
	// its lines that names the columns, and the count of such lines.
	Setup, SQL string
}

const optionalBOM = `(?:\A\x{FEFF})?`

func literalPattern(text string) string { return sqlgen.JavaRegexp.Translate(regexp.QuoteMeta(text)) }

func separatorPattern(format connectors.CSV) string {
	if comma := format.Comma(); !strings.ContainsAny(comma, ",;|") {
		return fmt.Sprintf(`\x{%X}`, []rune(comma)[0])
	}
	return regexp.QuoteMeta(format.Comma())
}

// cellPattern matches a field and the separator after it. Its one group is the
// text inside any quotes, and takes no part for NULL.
func cellPattern(format connectors.CSV) string {
	comma, null := separatorPattern(format), ""
	if format.Null != "" {
		null = literalPattern(format.Null)
	}
	return optionalBOM + `(?:` + null + `|"?((?<=")(?:[^"]++|"")*+(?=")|(?<!")(?!"|[^` + comma + `]*"")[^` + comma + `]*+)"?)` + comma
}

// namesAll is true for a line in which each of the columns is a field.
func namesAll(format connectors.CSV, line string, columns []string) string {
	comma, pattern := separatorPattern(format), `(?iu)\A\x{FEFF}?`
	for _, column := range columns {
		pattern += `(?=(?:.*` + comma + `)?[ "]*` + literalPattern(strings.ReplaceAll(column, `"`, `""`)) + `[ "]*(?:` + comma + `|\z))`
	}
	return "REGEXP(" + line + ", " + dialect.String(pattern) + ")"
}

func (r *reading) fromCSV(format connectors.CSV, line string, declared, fields types.Schema) {
	layouts := []Layout{{Columns: declared.Names()}}
	if files, ok := r.source.Connector.(connectors.Files); ok {
		r.record = line + " <> ''"
		if format.Skip > 0 {
			r.refuse(r.source.Site, "cannot skip the first lines of %s, since it does not number lines", r.source.Name).Instead("remove them from the files")
		}
		if !format.NoHeader {
			layouts = r.headers(files, format, line, layouts, fields)
		}
		r.program.note("A line break inside a quoted CSV field is a bad record in the files of " + r.source.Name + ".")
	}
	ended, cell := line+" || "+dialect.String(format.Comma()), cellPattern(format)
	wellFormed := r.byFile(layouts, func(layout Layout) string {
		return dialect.String(fmt.Sprintf(`\A(?:%s){%d}\z`, cell, len(layout.Columns)))
	})
	reason := fmt.Sprintf("is not one line of %d CSV fields with the separator %q", len(layouts[0].Columns), format.Comma())
	r.reject("NOT REGEXP("+ended+", "+wellFormed+")", "", reason, line)
	for _, field := range fields {
		place := r.byFile(layouts, func(layout Layout) string {
			return strconv.Itoa(1 + slices.IndexFunc(layout.Columns, func(name string) bool { return strings.EqualFold(name, field.Name) }))
		})
		text := "REGEXP_EXTRACT_ALL(" + ended + ", " + dialect.String(`\G`+cell) + ", 1)[" + place + "]"
		if field.Type == types.String {
			text = "REPLACE(" + text + `, '""', '"')`
		} else if field.Type != types.Bytes {
			text = "NULLIF(" + text + ", '')"
		}
		r.fromText(field, text, format.Epoch)
	}
}

// headers has header lines left out, and returns the layouts of the files. A
// program is static, so the driver looks for them as the job starts; a later
// file with another header stops the job until it is started again.
func (r *reading) headers(files connectors.Files, format connectors.CSV, line string, assumed []Layout, fields types.Schema) []Layout {
	probe := &table{}
	probe.fileOptions(files.Path)
	probe.set("format", "raw")
	text, file := probe.column("line", "STRING"), probe.column("file", filePathMetadata)
	name, isHeader := dialect.Quote(r.fresh(r.source.Name+"_headers")), namesAll(format, text, fields.Names())
	r.program.Headers = append(r.program.Headers, HeaderQuery{
		Source: r.source.Name, Format: format, Columns: fields.Names(), Setup: probe.statement(name),
		SQL: fmt.Sprintf("SELECT %[1]s, MAX(%[2]s) FILTER (WHERE %[3]s), COUNT(*) FILTER (WHERE %[3]s) FROM %[4]s WHERE %[2]s <> '' GROUP BY %[1]s",
			file, text, isHeader, name),
	})

	layouts := assumed
	if found := r.facts.Layouts[r.source.Name]; len(found) > 0 {
		layouts = found
	}
	expected := r.byFile(layouts, func(layout Layout) string {
		names := make([]string, len(layout.Columns))
		for i, column := range layout.Columns {
			names[i] = `[ "]*` + literalPattern(strings.ReplaceAll(column, `"`, `""`)) + `[ "]*`
		}
		return dialect.String(`(?iu)\A\x{FEFF}?` + strings.Join(names, separatorPattern(format)) + `\z`)
	})
	changed := dialect.Raise(r.position + " || ' has a header that was not there when the job started; start the job again to read it'")
	r.record += " AND CASE WHEN NOT " + namesAll(format, line, fields.Names()) + " THEN TRUE WHEN REGEXP(" + line + ", " + expected + ") THEN FALSE" +
		" ELSE " + changed + " = 0 END"
	return layouts
}

// byFile chooses by the file that a record is in. The first layout is for any other file.
func (r *reading) byFile(layouts []Layout, sql func(Layout) string) string {
	if len(layouts) == 1 {
		return sql(layouts[0])
	}
	choice := "CASE"
	for _, layout := range layouts[1:] {
		paths := make([]string, len(layout.Files))
		for i, path := range layout.Files {
			paths[i] = dialect.String(path)
		}
		choice += " WHEN " + r.position + " IN (" + strings.Join(paths, ", ") + ") THEN " + sql(layout)
	}
	return choice + " ELSE " + sql(layouts[0]) + " END"
}

// csvLine writes the texts of a row's fields as a line, quoting those that need it.
func csvLine(format connectors.CSV, texts []string) string {
	needsQuotes := `["\r\n` + separatorPattern(format) + `]|\A(?:` + literalPattern(format.Null) + `)?\z`
	cells := make([]string, len(texts))
	for i, text := range texts {
		quoted := `'"' || REPLACE(` + text + `, '"', '""') || '"'`
		cells[i] = "CASE WHEN " + text + " IS NULL THEN " + dialect.String(format.Null) +
			" WHEN REGEXP(" + text + ", " + dialect.String(needsQuotes) + ") THEN " + quoted + " ELSE " + text + " END"
	}
	return "CONCAT(" + sqlgen.Break + "    " + strings.Join(cells, ", "+dialect.String(format.Comma())+","+sqlgen.Break+"    ") + ")"
}
