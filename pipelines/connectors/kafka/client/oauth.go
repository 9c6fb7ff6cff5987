package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

const (
	tokenTimeout = 10 * time.Second
	// defaultTokenLifetime is assumed for a token without expires_in.
	defaultTokenLifetime = time.Minute
)

type oauthConfig struct {
	Node             *schema.Node
	TokenURL         string           `yaml:"token_url" required:"true" doc:"The token endpoint, with https unless it is on this machine."`
	ClientID         string           `yaml:"client_id" required:"true" doc:"The client's id."`
	ClientSecret     schema.Secret    `yaml:"client_secret" doc:"The client's secret."`
	ClientSecretFile string           `yaml:"client_secret_file" doc:"A file that holds it instead, and is read for each token."`
	Scopes           []string         `yaml:"scopes" doc:"The scopes to ask for."`
	TLS              tlsconfig.Client `yaml:"tls" doc:"TLS options for the token endpoint."`

	secret Secret
}

func (c *oauthConfig) validate(b *pipelines.Builder) error {
	u, err := url.Parse(c.TokenURL)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || !listen.IsLoopback(u.Hostname())) {
		return c.Node.Get("token_url").Errorf("expected https://host/path, with no user or password")
	}
	c.secret, err = NewSecret(b, c.Node, "client_secret", c.ClientSecret, c.ClientSecretFile)
	return schema.Join(err, c.TLS.Resolve(b.Path))
}

// A tokenSource gets tokens for all the connections to a cluster.
type tokenSource struct {
	*oauthConfig
	client *http.Client

	mu      sync.Mutex
	current string
	renewAt time.Time
}

func (c *oauthConfig) newTokenSource() (*tokenSource, error) {
	tlsConfig, err := c.TLS.Load()
	return &tokenSource{oauthConfig: c, client: &http.Client{
		Timeout:   tokenTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		// A redirect could take the secret elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, err
}

// getToken returns a token with at least half its lifetime left, since a session ends with its token.
func (s *tokenSource) getToken(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.renewAt) {
		return s.current, nil
	}
	clientSecret, err := s.secret.Read()
	if err != nil {
		return "", err
	}
	request := clientcredentials.Config{TokenURL: s.TokenURL, ClientID: s.ClientID, ClientSecret: clientSecret, Scopes: s.Scopes}
	issued, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
	if rejection, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Without the body, which may repeat the request.
		err = fmt.Errorf("the response is %s", strings.TrimSpace(fmt.Sprint(rejection.Response.StatusCode, " ", rejection.ErrorCode)))
	}
	if err != nil {
		return "", credentialError{fmt.Errorf("cannot get a token for client %s from oauth.token_url: %w", s.ClientID, err)}
	}
	lifetime := defaultTokenLifetime
	if !issued.Expiry.IsZero() {
		lifetime = time.Until(issued.Expiry)
	}
	s.current, s.renewAt = issued.AccessToken, time.Now().Add(lifetime/2)
	return s.current, nil
}
