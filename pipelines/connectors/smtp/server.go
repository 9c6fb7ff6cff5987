package smtp

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

type serverConfig struct {
	URL      schema.Secret `yaml:"url" doc:"smtp://user:password@host:port, or smtps:// for implicit TLS. It replaces host and port, and username and password if it has them."`
	Host     string        `yaml:"host" doc:"The server's name or address."`
	Port     int           `yaml:"port" min:"1" max:"65535" doc:"Defaults to 587 with starttls, 465 with implicit and 25 with none."`
	TLS      tlsMode       `yaml:"tls" enum:"starttls,implicit,none" doc:"starttls sends nothing to a server that does not offer it. Defaults to implicit for smtps:// or port 465, none for a loopback host, and else starttls."`
	CA       string        `yaml:"ca" doc:"A PEM file of the certificate authorities (CAs) to trust instead of the system's."`
	Username string        `yaml:"username" doc:"For PLAIN, LOGIN, SCRAM-SHA-256 or CRAM-MD5, the first of them that the server offers."`
	Password schema.Secret `yaml:"password" doc:"It is sent over TLS or loopback only."`
	Helo     string        `yaml:"helo" doc:"The fully qualified domain name to send in EHLO or HELO. Defaults to this machine's host name if that is fully qualified, and else the connection's local address, as in [192.0.2.1]."`
}

type tlsMode string

const (
	startTLS    tlsMode = "starttls"
	implicitTLS tlsMode = "implicit"
	noTLS       tlsMode = "none"
)

var defaultPorts = map[tlsMode]int{startTLS: 587, implicitTLS: 465, noTLS: 25}

var fullyQualifiedName = regexp.MustCompile(`^(?i)([a-z\d]([a-z\d-]*[a-z\d])?\.)+[a-z]([a-z\d-]*[a-z\d])?$`)

// A server is a serverConfig with nothing left unset.
type server struct {
	serverConfig
	trust     tlsconfig.Client
	tlsConfig *tls.Config
}

func newServer(b *pipelines.Builder, config *serverConfig) (*server, error) {
	s, at := &server{serverConfig: *config}, b.Node
	switch {
	case (s.URL == "") == (s.Host == ""):
		return nil, at.Errorf("smtp needs either url or host")
	case s.URL != "":
		if err := s.readURL(); err != nil {
			return nil, at.Get("url").Errorf("%w", err)
		}
	case strings.ContainsAny(s.Host, ":/@ ") && net.ParseIP(s.Host) == nil:
		return nil, at.Get("host").Errorf("host is a name or an address alone; see port and url")
	}
	s.TLS = cmp.Or(s.TLS, s.defaultTLS())
	s.Port = cmp.Or(s.Port, defaultPorts[s.TLS])
	s.trust = tlsconfig.Client{Node: at, CA: s.CA, ServerName: s.Host}
	switch {
	case (s.Username == "") != (s.Password == ""):
		return nil, at.Errorf("username and password must be set together, and one of them is missing or empty")
	case s.TLS == noTLS && s.Password != "" && !listen.IsLoopback(s.Host):
		return nil, at.Get("tls").Errorf("the password would cross the network in plaintext; use starttls or implicit")
	case s.Helo != "" && !fullyQualifiedName.MatchString(s.Helo):
		return nil, at.Get("helo").Errorf("helo must be a fully qualified domain name, such as app.example.com")
	case s.TLS == noTLS && s.CA != "":
		return nil, at.Get("ca").Errorf("ca needs tls: starttls or tls: implicit")
	}
	return s, s.trust.Resolve(b.Path)
}

// readURL leaves the URL out of its errors.
func (s *server) readURL() error {
	u, err := url.Parse(string(s.URL))
	switch {
	case err != nil, u.Scheme != "smtp" && u.Scheme != "smtps", u.Hostname() == "", len(u.Path) > 1, u.RawQuery != "", u.Fragment != "":
		return errors.New("expected smtp://user:password@host:port or smtps://…, with any / ? # or % in the password escaped")
	case s.Port != 0, u.User != nil && s.Username != "":
		return errors.New("give the port and the user name once: url includes both")
	case u.Scheme == "smtps" && cmp.Or(s.TLS, implicitTLS) != implicitTLS:
		return errors.New("smtps:// means tls: implicit; for another mode, write smtp://")
	case u.Scheme == "smtps":
		s.TLS = implicitTLS
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port must be from 1 to 65535")
		}
		s.Port = int(port)
	}
	password, _ := u.User.Password()
	s.Host, s.Username, s.Password = u.Hostname(), cmp.Or(s.Username, u.User.Username()), cmp.Or(s.Password, schema.Secret(password))
	return nil
}

func (s *server) defaultTLS() tlsMode {
	switch {
	case s.Port == defaultPorts[implicitTLS]:
		return implicitTLS
	case listen.IsLoopback(s.Host) && s.CA == "":
		return noTLS
	default:
		return startTLS
	}
}

func (s *server) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }
