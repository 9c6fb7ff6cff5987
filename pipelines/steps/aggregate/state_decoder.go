package aggregate

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
)

// newStandaloneWorker gives a decoder a scope of its own.
func newStandaloneWorker() *pipelines.Worker { return &pipelines.Worker{Scope: expression.NewScope()} }

type groupDecoder struct{ operator *groupOperator }

func (a *aggregate) NewStateDecoder() pipelines.StateDecoder {
	return groupDecoder{a.newGroupOperator(newStandaloneWorker(), nil, nil)}
}

func (groupDecoder) DecodeKey(storedKey []byte) ([]byte, bool) { return storedKey, true }

func (d groupDecoder) DecodeState(state []byte) (record.Value, *record.Window, error) {
	t := d.operator.table
	defer t.clear(scratchRow)
	if err := d.operator.decodeRow(scratchRow, state); err != nil {
		return record.Value{}, nil, err
	}
	value, err := t.getResult(scratchRow)
	return value.WithoutTypes(t.arena), nil, err
}

type windowDecoder struct{ operator *windowOperator }

func (w *windowed) NewStateDecoder() pipelines.StateDecoder {
	return windowDecoder{w.newWindowOperator(newStandaloneWorker(), nil, nil)}
}

func (windowDecoder) DecodeKey(storedKey []byte) ([]byte, bool) {
	_, key, ok := stateful.CutTimerKey(storedKey)
	return key, ok
}

func (d windowDecoder) DecodeState(state []byte) (record.Value, *record.Window, error) {
	t := d.operator.table
	defer t.clear(scratchRow)
	window, _, err := d.operator.decodeRow(scratchRow, state)
	if err != nil {
		return record.Value{}, nil, err
	}
	value, err := t.getResult(scratchRow)
	return value.WithoutTypes(t.arena), &window, err
}
