package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

// A connection is a session with the server, used by one call at a time.
//
// It uses go-mail's protocol client. The Client above that cannot be cancelled,
// and reports a failed reset after a delivery as if the mail had failed.
type connection struct {
	socket  net.Conn
	client  *smtp.Client
	lastUse time.Time
}

func (s *server) connect(ctx context.Context) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.address())
	if err != nil {
		return nil, wrapStageError(connectStage, err)
	}
	c := &connection{socket: socket}
	if err := c.runWithDeadline(ctx, func() error { return c.open(s) }); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// runWithDeadline runs talk, and breaks the connection off if ctx ends first.
func (c *connection) runWithDeadline(ctx context.Context, talk func() error) error {
	defer context.AfterFunc(ctx, c.close)()
	err := talk()
	if err != nil && ctx.Err() != nil && getResponseCode(err) == 0 {
		return ctx.Err()
	}
	return err
}

func (c *connection) close() { c.socket.Close() }

func (c *connection) open(s *server) (err error) {
	stream := c.socket
	if s.TLS == implicitTLS {
		stream = tls.Client(stream, s.tlsConfig)
	}
	if c.client, err = smtp.NewClient(stream, s.Host); err != nil {
		return wrapStageError(connectStage, err)
	}
	hostname, _ := os.Hostname()
	if err := c.client.Hello(cmp.Or(s.Helo, getDefaultHelo(hostname, c.socket.LocalAddr().(*net.TCPAddr).IP))); err != nil {
		return wrapStageError(heloStage, err)
	}
	if s.TLS == startTLS {
		if offered, _ := c.client.Extension("STARTTLS"); !offered {
			return errors.New("it does not offer STARTTLS; tls: none sends mail in plaintext")
		}
		if err := c.client.StartTLS(s.tlsConfig); err != nil {
			return wrapStageError(startTLSStage, err)
		}
	}
	if s.Username == "" {
		return nil
	}
	return wrapStageError(authStage, c.authenticate(s))
}

// getDefaultHelo returns hostname if it is fully qualified, and otherwise the
// address literal that RFC 5321, section 4.1.4, prescribes.
func getDefaultHelo(hostname string, localAddress net.IP) string {
	switch {
	case fullyQualifiedName.MatchString(hostname):
		return hostname
	case localAddress.To4() != nil:
		return "[" + localAddress.String() + "]"
	default:
		return "[IPv6:" + localAddress.String() + "]"
	}
}

func (c *connection) authenticate(s *server) error {
	const checkedAlready = true // newServer allows a password over TLS or loopback only
	_, list := c.client.Extension("AUTH")
	offered, password := strings.Fields(strings.ToUpper(list)), string(s.Password)
	switch {
	case slices.Contains(offered, "PLAIN"):
		return c.client.Auth(smtp.PlainAuth("", s.Username, password, s.Host, checkedAlready))
	case slices.Contains(offered, "LOGIN"):
		return c.client.Auth(smtp.LoginAuth(s.Username, password, s.Host, checkedAlready))
	case slices.Contains(offered, "SCRAM-SHA-256"):
		return c.client.Auth(smtp.ScramSHA256Auth(s.Username, password))
	case slices.Contains(offered, "CRAM-MD5"):
		return c.client.Auth(smtp.CRAMMD5Auth(s.Username, password))
	case s.TLS == noTLS:
		return errors.New("it offers no authentication mechanism without TLS; try tls: starttls")
	default:
		return errors.New("it offers none of PLAIN, LOGIN, SCRAM-SHA-256 and CRAM-MD5")
	}
}

func (c *connection) send(m *message) error {
	if err := c.client.Mail(m.sender); err != nil {
		return wrapStageError(senderStage, err)
	}
	for _, recipient := range m.recipients {
		if err := c.client.Rcpt(recipient); err != nil {
			return recipientError{wrapStageError(recipientStage, err), recipient}
		}
	}
	data, err := c.client.Data()
	if err == nil {
		_, err = data.Write(m.content)
	}
	if err == nil {
		err = data.Close()
	}
	return wrapStageError(dataStage, err)
}
