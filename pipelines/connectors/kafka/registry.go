package kafka

import (
	"net/http"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/schema"
)

// registryConfig is the part of a cluster's options that formats use.
type registryConfig struct {
	SchemaRegistry *registryOptions `yaml:"schema_registry" doc:"The Schema Registry, for the formats avro, protobuf and json_schema."`
	registry       *registry.Registry
}

type registryOptions struct {
	registry.Config
	Username     string        `yaml:"username" doc:"The user, or API key, for basic authentication."`
	Password     schema.Secret `yaml:"password" doc:"Its password."`
	PasswordFile string        `yaml:"password_file" doc:"A file that holds it instead, and is read for each request."`
	Token        schema.Secret `yaml:"token" doc:"A bearer token, instead of a user."`
	TokenFile    string        `yaml:"token_file" doc:"A file that holds the token instead, and is read for each request."`

	// secret is the password or the token, and has no name if there is neither.
	secret client.Secret
}

// getRegistry returns the cluster's one registry.
func (c *registryConfig) getRegistry(b *pipelines.Builder) (_ *registry.Registry, err error) {
	switch options := c.SchemaRegistry; {
	case c.registry != nil:
	case options == nil:
		c.registry, err = registry.New(b, nil, nil)
	default:
		c.registry, err = registry.New(b, &options.Config, options.authorize)
		err = schema.Join(err, options.validate(b))
	}
	return c.registry, err
}

func (o *registryOptions) validate(b *pipelines.Builder) (err error) {
	switch token := o.Node.Has("token") || o.Node.Has("token_file"); {
	case o.Username != "" && token:
		err = o.Node.Errorf("give a username or a token, not both")
	case o.Username != "":
		o.secret, err = client.NewSecret(b, o.Node, "password", o.Password, o.PasswordFile)
	case o.Password != "" || o.PasswordFile != "":
		err = o.Node.Errorf("a password needs a username")
	case token:
		o.secret, err = client.NewSecret(b, o.Node, "token", o.Token, o.TokenFile)
	}
	return err
}

func (o *registryOptions) authorize(request *http.Request) error {
	text, err := o.secret.Read()
	if o.Username != "" {
		request.SetBasicAuth(o.Username, text)
	} else if text != "" {
		request.Header.Set("Authorization", "Bearer "+text)
	}
	return err
}
