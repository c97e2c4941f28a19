package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/console"
)

// A display shows a running job's progress.
type display interface {
	interval() time.Duration
	// show takes the rows read a second, or nil if that is not known.
	show(status backends.Status, rate *int64)
	end()
}

// A rateMeter turns readings of a count into a rate. It gives none for the
// first reading, which may include the rows of earlier runs.
type rateMeter struct {
	count *int64
	at    time.Time
}

func (m *rateMeter) rate(count *int64, now time.Time) *int64 {
	last := *m
	m.count, m.at = count, now
	if count == nil || last.count == nil || *count < *last.count {
		return nil
	}
	return new(int64(float64(*count-*last.count) / now.Sub(last.at).Seconds()))
}

// A logDisplay logs a line when something has changed.
type logDisplay struct {
	log  *slog.Logger
	last []slog.Attr
}

func (*logDisplay) interval() time.Duration { return 5 * time.Second }
func (*logDisplay) end()                    {}

func (d *logDisplay) show(status backends.Status, rate *int64) {
	attrs := append([]slog.Attr{slog.String("state", string(status.State))}, figures(status)...)
	if status.Cause != "" {
		attrs = append(attrs, slog.String("cause", status.Cause))
	}
	if slices.EqualFunc(attrs, d.last, slog.Attr.Equal) {
		return
	}
	d.last = attrs
	if rate != nil {
		attrs = append(attrs, slog.Int64("rows_per_second", *rate))
	}
	d.log.LogAttrs(context.Background(), levelOf(status), "progress", attrs...)
}

// A liveLine is the last line of a terminal, redrawn in place.
type liveLine struct {
	terminal io.Writer
	width    func() int

	mu   sync.Mutex
	text string
}

const eraseLine = "\r\x1b[K"

func newLiveLine(w io.Writer) (*liveLine, bool) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, false
	}
	return &liveLine{terminal: w, width: func() int {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}}, true
}

func (*liveLine) interval() time.Duration { return 500 * time.Millisecond }
func (l *liveLine) end()                  { l.draw("") }

func (l *liveLine) show(status backends.Status, rate *int64) {
	// A line that wraps could not be erased.
	l.draw(runewidth.Truncate(progressText(status, rate), l.width()-1, "…"))
}

func (l *liveLine) draw(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = text
	_, _ = io.WriteString(l.terminal, eraseLine+text)
}

// terminalLogger leaves out what a person who is watching does not need, so that lines seldom wrap.
func terminalLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey && attr.Value.String() == slog.LevelInfo.String() {
			return slog.Attr{}
		}
		return attr
	}}))
}

// above returns a writer whose lines scroll above the live one.
func (l *liveLine) above(w io.Writer) io.Writer { return aboveLine{l, w} }

type aboveLine struct {
	line *liveLine
	w    io.Writer
}

func (a aboveLine) Write(p []byte) (int, error) {
	a.line.mu.Lock()
	defer a.line.mu.Unlock()
	if a.line.text != "" {
		_, _ = io.WriteString(a.line.terminal, eraseLine)
		defer func() { _, _ = io.WriteString(a.line.terminal, a.line.text) }()
	}
	return a.w.Write(p)
}

// progressText puts first what must survive a narrow terminal.
func progressText(status backends.Status, rate *int64) string {
	parts := []string{string(status.State)}
	if status.Cause != "" {
		parts[0] += ": " + console.Printable(status.Cause)
	}
	if status.Done != nil {
		const cells = 12
		filled := min(max(int(*status.Done*cells), 0), cells)
		parts = append(parts, fmt.Sprintf("[%s%s] %.0f%%", strings.Repeat("█", filled), strings.Repeat("░", cells-filled), 100**status.Done))
	}
	count := func(format string, n *int64, least int64) {
		if n != nil && *n >= least {
			parts = append(parts, fmt.Sprintf(format, short(*n)))
		}
	}
	count("%s late", status.LateRows, 1)
	count("%s bad", status.BadRows, 1)
	count("%s in", status.RowsIn, 0)
	count("%s out", status.RowsOut, 0)
	count("%s rows/s", rate, 0)
	count("lag %s", status.Lag, 0)
	if !status.Watermark.IsZero() {
		parts = append(parts, "watermark "+status.Watermark.UTC().Format(time.RFC3339))
	}
	return strings.Join(parts, "  ")
}

func short(n int64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.1fG", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}
