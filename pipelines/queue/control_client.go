package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// A controlClient is a [jobstore.Admin] over the [controlServer] of a running pipeline.
type controlClient struct{ transport *http.Transport }

// dialControl fails if nothing listens on the directory's socket.
func dialControl(directory string) (controlClient, error) {
	dial := func(context.Context, string, string) (net.Conn, error) { return openSocket(directory, net.Dial) }
	conn, err := openSocket(directory, net.Dial)
	if err != nil {
		return controlClient{}, err
	}
	return controlClient{&http.Transport{DialContext: dial}}, conn.Close()
}

func (c controlClient) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

func wrapConnectionError(err error) error {
	return fmt.Errorf("no response from the running pipeline, which has stopped or is another version of pipectl: %w", err)
}

// send returns the body of a successful response.
func (c controlClient) send(ctx context.Context, method, path string, query url.Values) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://queue"+path+"?"+query.Encode(), http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, wrapConnectionError(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusGone {
		return nil, ErrNotFound
	}
	message, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, wrapConnectionError(err)
	}
	return nil, errors.New(strings.TrimSpace(string(message)))
}

func callControl[T any](ctx context.Context, c controlClient, method, path string, query url.Values) (result T, _ error) {
	body, err := c.send(ctx, method, path, query)
	if err != nil {
		return result, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&result); err != nil {
		return result, wrapConnectionError(err)
	}
	return result, nil
}

func (c controlClient) List(ctx context.Context, state State, limit int) ([]Status, error) {
	return callControl[[]Status](ctx, c, http.MethodGet, "/jobs", url.Values{"state": {string(state)}, "limit": {strconv.Itoa(limit)}})
}

func (c controlClient) GetStatus(ctx context.Context, id string) (Status, error) {
	return callControl[Status](ctx, c, http.MethodGet, "/status", url.Values{"id": {id}})
}

func (c controlClient) GetRequest(ctx context.Context, id string) ([]byte, error) {
	return callControl[[]byte](ctx, c, http.MethodGet, "/request", url.Values{"id": {id}})
}

func (c controlClient) Retry(ctx context.Context, id string) error {
	_, err := callControl[any](ctx, c, http.MethodPost, "/retry", url.Values{"id": {id}})
	return err
}

func (c controlClient) Remove(ctx context.Context, id string) error {
	_, err := callControl[any](ctx, c, http.MethodPost, "/remove", url.Values{"id": {id}})
	return err
}

func (c controlClient) ScanState(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	body, err := c.send(ctx, http.MethodGet, "/state", url.Values{"prefix": {string(prefix)}})
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var pair storedPair
		switch err := decoder.Decode(&pair); {
		case err != nil:
			return wrapConnectionError(err)
		case pair.Error != "":
			return errors.New(pair.Error)
		case pair.End:
			return nil
		}
		if err := visit(pair.Key, pair.Value); err != nil {
			return err
		}
	}
}
