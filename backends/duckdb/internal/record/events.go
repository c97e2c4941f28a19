package record

import (
	"errors"
	"slices"
)

// Events is JSON whose objects are Debezium's change events. The first cell is the operation.
type Events struct{ JSON }

// NewEvents returns the format of events that lie under the keys of envelope.
func NewEvents(envelope []string) Events {
	events := Events{NewJSON()}
	events.Want(slices.Concat(envelope, []string{"op"}), 0, false)
	return events
}

// Begin implements [Format].
func (e Events) Begin([]byte, bool) (Splitter, int, error) { return e, 0, nil }

// Split implements [Splitter].
func (e Events) Split(record []byte, cells [][]byte) error {
	if err := e.JSON.Split(record, cells); err != nil {
		return err
	}
	switch string(cells[0]) {
	case "c", "r", "u", "d":
		return nil
	}
	return errors.New(`is not a Debezium event whose "op" is c, r, u or d (the format's setting "wrapped" says whether events lie under "payload")`)
}
