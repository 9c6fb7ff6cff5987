package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
)

// diagnose puts the cause of a failed connection before its error. A cause that
// is certain is marked fatal, so a start does not retry a wrong password.
func (c *Connection) diagnose(err error) error {
	if err == nil {
		return nil
	}
	if cause := c.explainRejection(err); cause != "" {
		return pipelines.Fatal(fmt.Errorf("%s (%w)", cause, err))
	}
	if errors.As(err, new(credentialError)) {
		return pipelines.Fatal(err)
	}
	return err
}

// explainRejection returns "" unless the client or the broker has rejected the other.
func (c *Connection) explainRejection(err error) string {
	alert, _ := errors.AsType[*net.OpError](err)
	alerted := alert != nil && alert.Op == "remote error"
	switch distrust := tlsconfig.Distrust(err); {
	case distrust != "":
		return "the broker is not trusted: " + distrust + "; see ca and server_name under tls"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the port does not use TLS"
	case alerted && c.TLS.Cert == "":
		return "the broker ended the TLS handshake; if it requires a client certificate, set cert and key under tls"
	case alerted:
		return "the broker ended the TLS handshake; it may not trust the client certificate"
	case c.TLS == nil && strings.Contains(err.Error(), "tls alert"): // the client's error has no type
		return "the port requires TLS; add tls: {} beside brokers"
	case c.SASL == nil:
		return ""
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the broker does not offer " + c.SASL.Mechanism + " on this port"
	case errors.Is(err, kerr.IllegalSaslState):
		return "the port does not accept SASL authentication"
	case !errors.Is(err, kerr.SaslAuthenticationFailed):
		return ""
	case c.SASL.Mechanism == bearer:
		return "the broker rejected the token"
	default:
		return fmt.Sprintf("the broker rejected user %s or the password, for %s", c.SASL.Username, c.SASL.Mechanism)
	}
}
