package tlsconfig

import (
	"crypto/tls"
	"fmt"

	"github.com/pipectl/pipectl/schema"
)

// Server is the tls key of something that listens.
type Server struct {
	Cert     string        `yaml:"cert" required:"true" doc:"The certificate, with its chain. Like key and client_ca, it is the name of a PEM file, or the PEM text, and is read at the start."`
	Key      schema.Secret `yaml:"key" required:"true" doc:"Its private key, with no passphrase."`
	ClientCA string        `yaml:"client_ca" doc:"Enables mutual TLS: every client must present a certificate signed by one of these CAs."`
}

// Resolve passes each file's name through path. It does no I/O.
func (s *Server) Resolve(path func(string) string) {
	resolve(path, &s.Cert, (*string)(&s.Key), &s.ClientCA)
}

// Load reads the files. It returns nil if s is.
func (s *Server) Load() (*tls.Config, error) {
	if s == nil {
		return nil, nil
	}
	pair, err := loadKeyPair(s.Cert, s.Key)
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{*pair}, MinVersion: tls.VersionTLS12}
	if s.ClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		if config.ClientCAs, err = Authorities(s.ClientCA); err != nil {
			return nil, fmt.Errorf("tls.client_ca: %w", err)
		}
	}
	return config, nil
}
