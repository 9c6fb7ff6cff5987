package queue

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/queue/disk"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
)

const (
	socketName = "control-1.sock"
	// maxSocketPathLength is the lowest limit of any supported system.
	maxSocketPathLength = 103
)

// A controlServer lets `pipectl jobs` and `pipectl state` reach a queue on the local disk,
// which only one process can have open. It serves HTTP on a Unix socket, which the
// permissions of the queue's directory protect from other users.
type controlServer struct {
	socketPath string
	server     http.Server
}

// A controlRoute writes a successful response, or returns an error.
type controlRoute func(s *disk.Store, r *http.Request, out *json.Encoder) error

// A storedPair is one key of the hosted state. The last item of a scan has End or Error instead.
type storedPair struct {
	Key, Value []byte
	End        bool   `json:",omitempty"`
	Error      string `json:",omitempty"`
}

var controlRoutes = map[string]controlRoute{
	"GET /jobs": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		limit, err := strconv.Atoi(r.FormValue("limit"))
		if err != nil {
			return err
		}
		jobs, err := s.List(r.Context(), State(r.FormValue("state")), limit)
		return encodeUnlessError(out, jobs, err)
	},
	"GET /status": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		status, err := s.GetStatus(r.Context(), r.FormValue("id"))
		return encodeUnlessError(out, status, err)
	},
	"GET /request": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		request, err := s.GetRequest(r.Context(), r.FormValue("id"))
		return encodeUnlessError(out, request, err)
	},
	"POST /retry": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		return encodeUnlessError(out, nil, s.Retry(r.Context(), r.FormValue("id")))
	},
	"POST /remove": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		return encodeUnlessError(out, nil, s.Remove(r.Context(), r.FormValue("id")))
	},
	"GET /state": func(s *disk.Store, r *http.Request, out *json.Encoder) error {
		err := s.ScanState(r.Context(), []byte(r.FormValue("prefix")), func(key, value []byte) error {
			return out.Encode(storedPair{Key: key, Value: value})
		})
		if err != nil {
			return out.Encode(storedPair{Error: err.Error()})
		}
		return out.Encode(storedPair{End: true})
	},
}

func encodeUnlessError(out *json.Encoder, response any, err error) error {
	if err != nil {
		return err
	}
	return out.Encode(response)
}

// serveControl needs the directory's lock, since it replaces a socket left by a crash.
func (q *Queue) serveControl(directory string, store *disk.Store) (*controlServer, error) {
	mux := http.NewServeMux()
	for pattern, route := range controlRoutes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			out := json.NewEncoder(w)
			out.SetEscapeHTML(false) // Results keep their spelling.
			err := q.useStore(func(jobstore.Store) error { return route(store, r, out) })
			if errors.Is(err, ErrNotFound) {
				w.WriteHeader(http.StatusGone) // 404 is the mux's, for an unknown route.
			} else if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	c := &controlServer{socketPath: filepath.Join(directory, socketName), server: http.Server{Handler: mux, ReadHeaderTimeout: jobstore.Timeout}}
	os.Remove(c.socketPath)
	listener, err := openSocket(directory, net.Listen)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // close does, while the lock is held
	go func() { _ = c.server.Serve(listener) }()         // It returns when close is called.
	return c, nil
}

// close cancels the requests in progress, and does not wait for them.
func (c *controlServer) close() {
	_ = c.server.Close()
	os.Remove(c.socketPath)
}

// openSocket calls open on the directory's socket. If that path is too long for a socket,
// it goes through a temporary symbolic link.
func openSocket[T any](directory string, open func(network, path string) (T, error)) (opened T, err error) {
	if directory, err = filepath.Abs(directory); err != nil {
		return opened, err
	}
	if path := filepath.Join(directory, socketName); len(path) <= maxSocketPathLength {
		return open("unix", path)
	}
	linkDirectory, err := os.MkdirTemp("", "pipectl")
	if err != nil {
		return opened, err
	}
	defer os.Remove(linkDirectory)
	link := filepath.Join(linkDirectory, "q")
	if err := os.Symlink(directory, link); err != nil {
		return opened, err
	}
	defer os.Remove(link)
	return open("unix", filepath.Join(link, socketName))
}
