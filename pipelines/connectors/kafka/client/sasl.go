package client

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

const bearer = "OAUTHBEARER"

type saslConfig struct {
	Node           *schema.Node
	Mechanism      string            `yaml:"mechanism" required:"true" enum:"PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER" doc:"The SASL mechanism."`
	Username       string            `yaml:"username" doc:"For PLAIN and SCRAM."`
	Password       schema.Secret     `yaml:"password" doc:"The user's password."`
	PasswordFile   string            `yaml:"password_file" doc:"A file that holds it instead, and is read at each login."`
	Token          schema.Secret     `yaml:"token" doc:"For OAUTHBEARER: a token that stays valid while the process runs."`
	TokenFile      string            `yaml:"token_file" doc:"A file that holds the token instead, and is read at each login."`
	OAuth          *oauthConfig      `yaml:"oauth" doc:"A service that issues tokens instead, for client credentials."`
	Extensions     map[string]string `yaml:"extensions" doc:"SASL extensions to send with the token, such as Confluent Cloud's logicalCluster."`
	AllowPlaintext bool              `yaml:"allow_plaintext" doc:"Send a PLAIN password or a token to another machine without tls."`

	secret Secret
}

// validate takes exposed, which is set if the credentials would cross the network unencrypted.
func (c *saslConfig) validate(b *pipelines.Builder, exposed bool) (err error) {
	inapplicable := []string{"token", "token_file", "oauth", "extensions"}
	if c.Mechanism == bearer {
		inapplicable = []string{"username", "password", "password_file"}
	}
	for _, key := range inapplicable {
		if c.Node.Has(key) {
			return c.Node.Errorf("%s cannot be used with %s", key, c.Mechanism)
		}
	}
	switch {
	case exposed && !c.AllowPlaintext && !strings.HasPrefix(c.Mechanism, "SCRAM"):
		return c.Node.Get("mechanism").Errorf("the login would cross the network in the clear; add tls: {} beside sasl, or else set allow_plaintext: true")
	case c.Mechanism != bearer && c.Username == "":
		return c.Node.Errorf("%s needs a username", c.Mechanism)
	case c.Mechanism != bearer:
		c.secret, err = NewSecret(b, c.Node, "password", c.Password, c.PasswordFile)
	case (c.OAuth == nil) == (c.Token == "" && c.TokenFile == ""):
		return c.Node.Errorf("%s needs one of token, token_file and oauth", bearer)
	case c.OAuth != nil:
		err = c.OAuth.validate(b)
	default:
		c.secret, err = NewSecret(b, c.Node, "token", c.Token, c.TokenFile)
	}
	return err
}

// load returns a mechanism that asks for the secret at each login, so that one
// which is replaced needs no restart.
func (c *saslConfig) load() (sasl.Mechanism, error) {
	get := func(context.Context) (string, error) { return c.secret.Read() }
	if c.OAuth != nil {
		tokens, err := c.OAuth.newTokenSource()
		if err != nil {
			return nil, err
		}
		get = tokens.getToken
	}
	withScram := func(ctx context.Context) (scram.Auth, error) {
		password, err := get(ctx)
		return scram.Auth{User: c.Username, Pass: password}, err
	}
	switch c.Mechanism {
	case "SCRAM-SHA-256":
		return scram.Sha256(withScram), nil
	case "SCRAM-SHA-512":
		return scram.Sha512(withScram), nil
	case bearer:
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := get(ctx)
			return oauth.Auth{Token: token, Extensions: c.Extensions}, err
		}), nil
	default:
		return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
			password, err := get(ctx)
			return plain.Auth{User: c.Username, Pass: password}, err
		}), nil
	}
}
