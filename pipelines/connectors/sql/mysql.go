package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/pipectl/pipectl/pipelines/tlsconfig"
)

// mysqlSettings replace the server's, under which a bad value may become a
// warning, 0 the next id, and a time that of another zone.
const mysqlSettings = "SET NAMES utf8mb4, time_zone='+00:00', autocommit=1, " +
	"sql_mode='STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"

type mysqlServer struct {
	// name omits the user and the parameters, which may both hold a password.
	name   string
	config *mysql.Config
	// authorities is the path of the trusted CA certificates, or empty.
	authorities string
}

func newMySQL(text string, resolve func(string) string) (database, error) {
	u, err := url.Parse(text)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	// An @ after the host means that a part of the password was taken for the host.
	if err != nil || u.Opaque != "" || strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errMalformedURL
	}
	c := mysql.NewConfig()
	c.User, c.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	c.Passwd, _ = u.User.Password()
	c.Net, c.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	c.TLSConfig = "preferred"
	c.MultiStatements = true // for init; rows go through prepared statements
	c.MaxAllowedPacket = 0   // ask the server
	c.Logger = &mysql.NopLogger{}
	s := &mysqlServer{name: u.Scheme + "://" + u.Host + u.Path, config: c}
	query := u.Query()
	for name := range query {
		switch value := query.Get(name); {
		case name == "tls" && slices.Contains([]string{"true", "false", "skip-verify", "preferred"}, value):
			c.TLSConfig = value
		case name == "tls_ca" && cmp.Or(query.Get("tls"), "true") == "true":
			s.authorities = resolve(value)
		case name == "socket":
			c.Net, c.Addr = "unix", resolve(value)
		default:
			return nil, errors.New("the parameters of a MySQL URL are tls (true, false, skip-verify or preferred), tls_ca (which implies tls=true) and socket")
		}
	}
	return s, nil
}

func (s *mysqlServer) String() string { return s.name }

func (s *mysqlServer) getEndpoint() endpoint {
	c := s.config
	e := endpoint{host: c.Addr, port: "3306"}
	if c.Net == "tcp" {
		e.host, e.port, _ = net.SplitHostPort(c.Addr)
	}
	tlsMode := strings.Replace(c.TLSConfig, "false", "preferred", 1)
	e.name, e.login = c.DBName, fmt.Sprintf("mysql %q", []string{c.User, c.Passwd, c.DBName, tlsMode, s.authorities})
	return e
}

func (s *mysqlServer) connect(ctx context.Context) (connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	config := s.config.Clone()
	if s.authorities != "" {
		roots, err := tlsconfig.Authorities(s.authorities)
		if err != nil {
			return nil, newValueError("tls_ca: %w", err)
		}
		config.TLS = &tls.Config{RootCAs: roots}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, newValueError("%w", err)
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return setUp(ctx, &mysqlConn{newDriverConn(conn)}, mysqlSettings)
}

type mysqlConn struct{ driverConn }

// readIdentity names the server, as its databases can refer to each other. Containers share
// host names, so it adds the end of a UUID: the network address and a random number of the process.
func (c *mysqlConn) readIdentity(ctx context.Context) (serverID, role string, err error) {
	rows, err := c.query(ctx, "SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir, RIGHT(UUID(), 17)), CURRENT_USER()")
	if err != nil {
		return "", "", err
	}
	return rows[0][0], rows[0][1], nil
}
