package lookup

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// NewMock implements [pipelines.Mockable]. The responses are the topic's records,
// as they are once decoded.
func (l *lookup) NewMock(responses []pipelines.Reply) (pipelines.Step, error) {
	rows := map[string]record.Value{}
	var errs []error
	for _, reply := range responses {
		key := reply.Key.Value()
		if key.IsNil() || !reply.Value.IsSet() || reply.URL != "" || reply.Method != "" || reply.Status != 0 {
			errs = append(errs, reply.Node.Errorf("a reply for lookup has a key and a value, and nothing else"))
		}
		rows[string(key.Data)] = reply.Value.Value()
	}
	return &lookup{l.lookupConfig, func(key []byte) (record.Value, error) { return rows[string(key)], nil }}, schema.Join(errs...)
}
