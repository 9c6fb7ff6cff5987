package state

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Query selects one key's state, or that of the first keys of a range.
type Query struct {
	// Key, unless it is nil, overrides the other fields.
	Key []byte
	// To is not in the range. Limit counts keys. Each may be left unset.
	From, To, Prefix string
	Limit            int
}

// An Entry is a key's state, or that of one of its windows.
type Entry struct {
	Key    string
	Window *record.Window
	// Err is why the state has no Value.
	Value record.Value
	Err   error
}

// A Scan visits the changes to a step's stored keys: to all, or at least to those
// of key. A stored key's last change is its state, and nil deletes it.
type Scan func(key []byte, visit func(stored, state []byte) error) error

// Run returns the entries in order. If there are more keys than the limit, next
// is the From of the next page.
func (q Query) Run(decoder pipelines.StateDecoder, scan Scan) (entries []Entry, next string, err error) {
	if q.Key != nil {
		q = Query{Key: q.Key, From: string(q.Key), To: string(q.Key) + "\x00"}
	}
	found := &keyRange{Query: q, decoder: decoder, states: map[string]map[string][]byte{}}
	if err := scan(q.Key, found.applyChange); err != nil {
		return nil, "", err
	}
	for _, key := range found.trim() {
		for _, stored := range slices.Sorted(maps.Keys(found.states[key])) {
			value, window, err := decoder.DecodeState(found.states[key][stored])
			value.Data = bytes.Clone(value.Data)
			entries = append(entries, Entry{key, window, value, err})
		}
	}
	if found.To != q.To {
		next = found.To
	}
	return entries, next, nil
}

// A keyRange keeps the latest state of the first keys of a range. It narrows
// the range as it goes, so that its memory depends only on the limit.
type keyRange struct {
	Query
	decoder pipelines.StateDecoder
	// states is keyed by the user's key, and then by the stored one.
	states map[string]map[string][]byte
}

func (r *keyRange) applyChange(stored, state []byte) error {
	key, isUserKey := r.decoder.DecodeKey(stored)
	switch k := string(key); {
	case !isUserKey || k < r.From || r.To != "" && k >= r.To || !strings.HasPrefix(k, r.Prefix):
	case state == nil:
		if delete(r.states[k], string(stored)); len(r.states[k]) == 0 {
			delete(r.states, k)
		}
	default:
		if r.states[k] == nil {
			r.states[k] = map[string][]byte{}
		}
		if r.states[k][string(stored)] = bytes.Clone(state); r.Limit > 0 && len(r.states) > 2*r.Limit {
			r.trim()
		}
	}
	return nil
}

// trim returns the keys within the limit, in order.
func (r *keyRange) trim() []string {
	keys := slices.Sorted(maps.Keys(r.states))
	if r.Limit <= 0 || len(keys) <= r.Limit {
		return keys
	}
	r.To = keys[r.Limit]
	for _, key := range keys[r.Limit:] {
		delete(r.states, key)
	}
	return keys[:r.Limit]
}
