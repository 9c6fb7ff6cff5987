// Package tlsconfig is the tls key of everything that connects or listens: its
// options, the loading of certificates, and words for a failed handshake.
package tlsconfig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// Every option here contains the name of a PEM file, or the PEM text itself.
func isPEMText(option string) bool { return strings.Contains(option, "-----BEGIN") }

// resolve makes the names of files independent of the working directory.
func resolve(path func(string) string, options ...*string) {
	for _, option := range options {
		if *option != "" && !isPEMText(*option) {
			*option = path(*option)
		}
	}
}

func read(option string) ([]byte, error) {
	if isPEMText(option) {
		return []byte(option), nil
	}
	return os.ReadFile(option)
}

// Authorities loads the certificates in a PEM file, or in PEM text.
func Authorities(option string) (*x509.CertPool, error) {
	pem, err := read(option)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	switch {
	case pool.AppendCertsFromPEM(pem):
		return pool, nil
	case isPEMText(option):
		return nil, errors.New("the text contains no certificate in PEM form; its line breaks must be real ones")
	default:
		return nil, fmt.Errorf("%s contains no certificate in PEM form", option)
	}
}

func loadKeyPair(cert string, key schema.Secret) (*tls.Certificate, error) {
	certPEM, err := read(cert)
	if err != nil {
		return nil, fmt.Errorf("cannot read cert: %w", err)
	}
	keyPEM, err := read(string(key))
	if err != nil {
		// Without the name, which may be a key in some other form than PEM.
		return nil, fmt.Errorf("cannot read the file that key names: %w", errors.Unwrap(err))
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	switch {
	case err == nil:
		return &pair, nil
	case bytes.Contains(keyPEM, []byte("ENCRYPTED")):
		return nil, errors.New("the key has a passphrase; remove it with: openssl pkey -in KEY -out PLAIN")
	default:
		return nil, fmt.Errorf("cannot load cert and key: %w", err)
	}
}
