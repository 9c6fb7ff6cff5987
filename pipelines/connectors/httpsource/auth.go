package httpsource

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/schema"
)

type authConfig struct {
	Bearer []schema.Secret `yaml:"bearer" doc:"The tokens that may follow \"Authorization: Bearer\", for posting a job and for getting its status. List two during a rotation."`
	HMAC   *hmacConfig     `yaml:"hmac" doc:"A signature of the raw body, as webhooks send it. Getting a job's status then needs only its id."`
}

type hmacConfig struct {
	Secret []schema.Secret `yaml:"secret" required:"true" doc:"The keys of HMAC-SHA256 that are accepted."`
	Header string          `yaml:"header" default:"X-Signature" doc:"The header with the signature: hexadecimal or base64, with or without a leading sha256=."`
}

func (c *authConfig) check(node *schema.Node) error {
	blank := func(s schema.Secret) bool { return strings.TrimSpace(string(s)) == "" }
	padded := func(s schema.Secret) bool { return strings.TrimSpace(string(s)) != string(s) }
	switch {
	case (len(c.Bearer) > 0) == (c.HMAC != nil):
		return node.Errorf("auth takes either bearer or hmac")
	case slices.ContainsFunc(c.Bearer, blank), c.HMAC != nil && slices.ContainsFunc(c.HMAC.Secret, blank):
		return node.Errorf("auth has an empty secret, which would authenticate any client")
	case slices.ContainsFunc(c.Bearer, padded):
		return node.Errorf("a bearer token starts or ends with white space, which no request can carry")
	case c.HMAC != nil && !httpguts.ValidHeaderFieldName(c.HMAC.Header):
		return node.Errorf("%q is not the name of a header", c.HMAC.Header)
	}
	return nil
}

// acceptsToken returns true if no token is required. c may be nil.
func (c *authConfig) acceptsToken(r *http.Request) bool {
	if c == nil || len(c.Bearer) == 0 {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hashes are compared, so that timing does not leak the token's length.
	shown := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return strings.EqualFold(scheme, "Bearer") && slices.ContainsFunc(c.Bearer, func(known schema.Secret) bool {
		expected := sha256.Sum256([]byte(known))
		return hmac.Equal(shown[:], expected[:])
	})
}

// parseSignature returns the signature in r, or false if one is required and missing. c may be nil.
func (c *authConfig) parseSignature(r *http.Request) ([]byte, bool) {
	if c == nil || c.HMAC == nil {
		return nil, true
	}
	text := strings.TrimPrefix(r.Header.Get(c.HMAC.Header), "sha256=")
	signature, err := hex.DecodeString(text)
	if err != nil {
		signature, err = base64.StdEncoding.DecodeString(text)
	}
	return signature, err == nil && len(signature) == sha256.Size
}

func (c *hmacConfig) accepts(signature, body []byte) bool {
	return slices.ContainsFunc(c.Secret, func(key schema.Secret) bool {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write(body)
		return hmac.Equal(signature, mac.Sum(nil))
	})
}

// acceptsHost defeats DNS rebinding, in which a page points its own host name at
// this service to become its origin. That page has no secret, and its name is
// in no certificate, so auth and TLS defeat it too.
func (c *config) acceptsHost(host string) bool {
	if len(c.Hosts) == 0 && (c.Auth != nil || c.TLS != nil) {
		return true
	}
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return true
	}
	// Browsers always send a host.
	return host == "" || listen.IsLoopback(host) ||
		slices.ContainsFunc(c.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}
