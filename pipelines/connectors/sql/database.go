package sql

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"strings"
)

// A database is a connection target. Its String contains no password.
type database interface {
	fmt.Stringer
	connect(ctx context.Context) (connection, error)
	getEndpoint() endpoint
	// translateError returns what the server meant by err, or nil if it is not the server's.
	translateError(err error, l *layout) *rejection
}

// An endpoint is the identity of a database according to its URL alone.
type endpoint struct {
	host, port, name string
	// login has the kind of database, the credentials and the session's settings.
	login string
}

// isAliasOf reports whether two URLs probably name one database.
func (e endpoint) isAliasOf(other endpoint) bool {
	isLocal := func(host string) bool {
		return host == "" || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() || isSocketPath(host)
	}
	return e.port == other.port && e.name == other.name && (strings.EqualFold(e.host, other.host) || isLocal(e.host) && isLocal(other.host))
}

// A connection serves one call at a time. Its errors are the driver's own.
type connection interface {
	// exec runs statements that have no parameters.
	exec(ctx context.Context, statements string) error
	runInit(ctx context.Context, statements []string) error
	// readIdentity returns a serverID that is equal only for connections to one database.
	readIdentity(ctx context.Context) (serverID, role string, err error)
	// describe looks the table up, and readies the connection to write to it.
	describe(ctx context.Context, t *table) (*layout, error)
	// readSignature returns the current [tableInfo.signature].
	readSignature(ctx context.Context, l *layout) (string, error)
	begin(ctx context.Context) error
	// write applies the rows in order, within the open transaction. commonLayout is
	// that of all the rows, or nil if they are those of several sinks.
	write(ctx context.Context, chunks iter.Seq[[]row], commonLayout *layout) error
	close()
}

func execEach(ctx context.Context, c interface {
	exec(context.Context, string) error
}, statements []string) error {
	for _, statement := range statements {
		if err := c.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// setUp returns a new connection once it has its settings, or closes it.
func setUp(ctx context.Context, c connection, settings string) (connection, error) {
	if err := c.exec(ctx, settings); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

var errMalformedURL = errors.New("expected a URL of the form SCHEME://USER:PASSWORD@HOST:PORT/NAME; " +
	"in a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")

// parseURL quotes nothing of text in an error: what cannot be parsed cannot be redacted.
func parseURL(text string, resolve func(path string) string) (database, error) {
	switch scheme, rest, _ := strings.Cut(text, ":"); scheme {
	case "sqlite":
		return newSQLite(rest, resolve)
	case "mysql", "mariadb":
		return newMySQL(text, resolve)
	case "postgres", "postgresql":
		return newPostgres(text, resolve)
	default:
		return nil, errors.New("expected a URL that starts with mysql://, postgres:// or sqlite:, such as sqlite:data.db")
	}
}
