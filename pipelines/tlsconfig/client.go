package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/pipectl/pipectl/schema"
)

// Client is the tls key of a client. The zero Client trusts the system's CAs and presents no certificate.
type Client struct {
	Node       *schema.Node
	CA         string        `yaml:"ca" doc:"The certificate authorities (CAs) to trust instead of the system's. Like cert and key, it is the name of a PEM file, or the PEM text."`
	Cert       string        `yaml:"cert" doc:"A certificate, with its chain, for a server that asks for one. It is read again for each connection."`
	Key        schema.Secret `yaml:"key" doc:"Its private key, with no passphrase."`
	ServerName string        `yaml:"server_name" doc:"The name that the server's certificate must have. Defaults to the host that is dialled."`
}

// Resolve checks the options, and passes each file's name through path. It does no I/O.
func (c *Client) Resolve(path func(string) string) error {
	if (c.Cert == "") != (c.Key == "") {
		return c.Node.Errorf("cert and key must be set together")
	}
	resolve(path, &c.CA, &c.Cert, (*string)(&c.Key))
	return nil
}

// Load reads the files.
func (c *Client) Load() (_ *tls.Config, err error) {
	config := &tls.Config{ServerName: c.ServerName}
	if c.CA != "" {
		if config.RootCAs, err = Authorities(c.CA); err != nil {
			return nil, c.Node.Get("ca").Errorf("%w", err)
		}
	}
	if c.Cert != "" {
		if _, err := loadKeyPair(c.Cert, c.Key); err != nil {
			return nil, c.Node.Get("cert").Errorf("%w", err)
		}
		// A certificate that is renewed on disk then needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return loadKeyPair(c.Cert, c.Key) }
	}
	return config, nil
}

// Distrust describes why a client rejected a server's certificate, without any name
// from the request. It returns "" for any other err.
func Distrust(err error) string {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return ""
	}
	switch {
	case errors.As(failed, new(x509.UnknownAuthorityError)):
		return "the certificate is signed by an unknown authority"
	case errors.As(failed, new(x509.HostnameError)):
		return "the certificate is for another host"
	default:
		return "the certificate has expired or is not valid"
	}
}
